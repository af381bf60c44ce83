running:
  manifest:
  - apiVersion: leaderworkerset.x-k8s.io/v1
    kind: LeaderWorkerSet
    metadata: {name: serve}
    spec:
      replicas: 1
      leaderWorkerTemplate:
        size: 3
        workerTemplate:
          metadata:
            annotations: {rankwire.io/plugins: 'ray, svc'}
          spec:
            containers:
            - {name: main, image: 'trainer:1'}
  objects:
  - apiVersion: leaderworkerset.x-k8s.io/v1
    kind: LeaderWorkerSet
    metadata: {name: serve, uid: uid-001}
    spec:
      leaderWorkerTemplate:
        restartPolicy: RecreateGroupOnPodRestart
        size: 3
        workerTemplate:
          metadata:
            annotations: {rankwire.io/plugins: 'ray, svc'}
          spec:
            containers:
            - {image: 'trainer:1', name: main}
      networkConfig: {subdomainPolicy: Shared}
      replicas: 1
      rolloutStrategy: &id008
        rollingUpdateConfiguration: {maxSurge: 0, maxUnavailable: 1, partition: 0}
        type: RollingUpdate
      startupPolicy: LeaderCreated
    status: &id009
      conditions:
      - {lastTransitionTime: '2027-01-04T13:21:34Z', message: Replicas are progressing, observedGeneration: 2, reason: GroupsProgressing, status: 'False', type: Progressing}
      - {lastTransitionTime: '2027-01-04T13:21:34Z', message: All replicas are ready, observedGeneration: 2, reason: AllGroupsReady, status: 'True', type: Available}
      - {lastTransitionTime: '2027-01-04T13:21:34Z', message: Rolling Upgrade is in progress, observedGeneration: 2, reason: GroupsUpdating, status: 'False', type: UpdateInProgress}
      hpaPodSelector: leaderworkerset.sigs.k8s.io/name=serve,leaderworkerset.sigs.k8s.io/worker-index=0
      observedGeneration: 2
      readyReplicas: 1
      replicas: 1
      updatedReplicas: 1
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata:
      name: serve
      uid: uid-002
      labels: {leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 549685778b}
      annotations: {leaderworkerset.sigs.k8s.io/replicas: '1'}
      ownerReferences: &id001
      - {apiVersion: leaderworkerset.x-k8s.io/v1, kind: LeaderWorkerSet, name: serve, uid: uid-001, controller: true}
    spec:
      replicas: 1
      selector: &id010
        matchLabels: {leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/worker-index: '0'}
      template:
        metadata:
          labels: {leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 549685778b, leaderworkerset.sigs.k8s.io/worker-index: '0'}
          annotations: &id002 {leaderworkerset.sigs.k8s.io/size: '3', rankwire.io/plugins: 'ray, svc'}
        spec: &id004
          containers:
          - {name: main, image: 'trainer:1'}
          restartPolicy: Always
      serviceName: serve
      podManagementPolicy: Parallel
      updateStrategy:
        type: RollingUpdate
        rollingUpdate: {partition: 0}
    status: &id011 {observedGeneration: 3, replicas: 1, readyReplicas: 1, currentReplicas: 1, updatedReplicas: 1, currentRevision: serve-7f8c6cccdc, updateRevision: serve-7f8c6cccdc, collisionCount: 0, availableReplicas: 1}
  - &id012
    apiVersion: v1
    kind: Service
    metadata:
      name: serve
      uid: uid-003
      labels: {leaderworkerset.sigs.k8s.io/name: serve}
      ownerReferences: *id001
    spec:
      selector: {leaderworkerset.sigs.k8s.io/name: serve}
      clusterIP: None
      type: ClusterIP
      publishNotReadyAddresses: true
  - apiVersion: v1
    kind: Pod
    metadata:
      name: serve-0
      generateName: serve-
      labels: {apps.kubernetes.io/pod-index: '0', controller-revision-hash: serve-7f8c6cccdc, leaderworkerset.sigs.k8s.io/group-index: '0', leaderworkerset.sigs.k8s.io/group-key: cb9440e2, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 549685778b, leaderworkerset.sigs.k8s.io/worker-index: '0', statefulset.kubernetes.io/pod-name: serve-0}
      annotations: *id002
      ownerReferences: &id014
      - {apiVersion: apps/v1, kind: StatefulSet, name: serve, uid: uid-002, controller: true}
      uid: uid-004
    spec: &id015
      containers:
      - name: main
        image: trainer:1
        env:
        - &id006 {name: LWS_LEADER_ADDRESS, value: serve-0.serve.NAMESPACE}
        - {name: LWS_GROUP_SIZE, value: '3'}
        - {name: LWS_WORKER_INDEX, value: '0'}
      restartPolicy: Always
      hostname: serve-0
      subdomain: serve
    status: {phase: Running}
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata:
      name: serve-0
      uid: uid-005
      labels: &id003 {leaderworkerset.sigs.k8s.io/group-index: '0', leaderworkerset.sigs.k8s.io/group-key: cb9440e2, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 549685778b}
      ownerReferences:
      - {apiVersion: v1, kind: Pod, name: serve-0, uid: uid-004, controller: true}
    spec:
      replicas: 2
      selector: &id016
        matchLabels: {leaderworkerset.sigs.k8s.io/group-index: '0', leaderworkerset.sigs.k8s.io/group-key: cb9440e2, leaderworkerset.sigs.k8s.io/name: serve}
      template:
        metadata:
          labels: *id003
          annotations: &id005 {leaderworkerset.sigs.k8s.io/leader-name: serve-0, leaderworkerset.sigs.k8s.io/size: '3', rankwire.io/plugins: 'ray, svc'}
        spec: *id004
      serviceName: serve
      podManagementPolicy: Parallel
      updateStrategy:
        type: RollingUpdate
        rollingUpdate: {partition: 0}
      ordinals: {start: 1}
    status: &id018 {observedGeneration: 1, replicas: 2, readyReplicas: 2, currentReplicas: 2, updatedReplicas: 2, currentRevision: serve-0-5bb8cc6b8c, updateRevision: serve-0-5bb8cc6b8c, collisionCount: 0, availableReplicas: 2}
  - apiVersion: v1
    kind: Service
    metadata:
      name: serve-0-head-svc
      uid: uid-006
      labels: {app.kubernetes.io/managed-by: rankwire}
      ownerReferences:
      - &id019 {apiVersion: apps/v1, kind: StatefulSet, name: serve, uid: uid-002}
      - {apiVersion: apps/v1, kind: StatefulSet, name: serve-0, uid: uid-005}
    spec: &id020
      ports:
      - {name: gcs, protocol: TCP, port: 6379, targetPort: 6379}
      - {name: dashboard, protocol: TCP, port: 8265, targetPort: 8265}
      - {name: client-server, protocol: TCP, port: 10001, targetPort: 10001}
      selector: {rankwire.io/index: '0', rankwire.io/job: serve-0, rankwire.io/task: leader}
      clusterIP: 10.96.169.106
      type: ClusterIP
  - apiVersion: v1
    kind: Pod
    metadata:
      name: serve-0-1
      generateName: serve-0-
      labels: {apps.kubernetes.io/pod-index: '1', controller-revision-hash: serve-0-5bb8cc6b8c, leaderworkerset.sigs.k8s.io/group-index: '0', leaderworkerset.sigs.k8s.io/group-key: cb9440e2, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 549685778b, leaderworkerset.sigs.k8s.io/worker-index: '1', statefulset.kubernetes.io/pod-name: serve-0-1}
      annotations: *id005
      ownerReferences: &id007
      - {apiVersion: apps/v1, kind: StatefulSet, name: serve-0, uid: uid-005, controller: true}
      uid: uid-007
    spec: &id022
      containers:
      - name: main
        image: trainer:1
        env:
        - *id006
        - {name: LWS_GROUP_SIZE, value: '3'}
        - {name: LWS_WORKER_INDEX, value: '1'}
      restartPolicy: Always
      hostname: serve-0-1
      subdomain: serve
    status: {phase: Running}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: serve-0-2
      generateName: serve-0-
      labels: {apps.kubernetes.io/pod-index: '2', controller-revision-hash: serve-0-5bb8cc6b8c, leaderworkerset.sigs.k8s.io/group-index: '0', leaderworkerset.sigs.k8s.io/group-key: cb9440e2, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 549685778b, leaderworkerset.sigs.k8s.io/worker-index: '2', statefulset.kubernetes.io/pod-name: serve-0-2}
      annotations: *id005
      ownerReferences: *id007
      uid: uid-008
    spec: &id024
      containers:
      - name: main
        image: trainer:1
        env:
        - *id006
        - {name: LWS_GROUP_SIZE, value: '3'}
        - {name: LWS_WORKER_INDEX, value: '2'}
      restartPolicy: Always
      hostname: serve-0-2
      subdomain: serve
    status: {phase: Running}
svc-removed:
  manifest:
  - apiVersion: leaderworkerset.x-k8s.io/v1
    kind: LeaderWorkerSet
    metadata: {name: serve}
    spec:
      replicas: 1
      leaderWorkerTemplate:
        size: 3
        workerTemplate:
          metadata:
            annotations: {rankwire.io/plugins: ray}
          spec:
            containers:
            - {name: main, image: 'trainer:1'}
  objects:
  - apiVersion: leaderworkerset.x-k8s.io/v1
    kind: LeaderWorkerSet
    metadata: {name: serve, uid: uid-001}
    spec:
      leaderWorkerTemplate:
        restartPolicy: RecreateGroupOnPodRestart
        size: 3
        workerTemplate:
          metadata:
            annotations: {rankwire.io/plugins: ray}
          spec:
            containers:
            - {image: 'trainer:1', name: main}
      networkConfig: {subdomainPolicy: Shared}
      replicas: 1
      rolloutStrategy: *id008
      startupPolicy: LeaderCreated
    status: *id009
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata:
      name: serve
      uid: uid-002
      labels: {leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 5d6b987d5b}
      annotations: {leaderworkerset.sigs.k8s.io/replicas: '1'}
      ownerReferences: *id001
    spec:
      replicas: 1
      selector: *id010
      template:
        metadata:
          labels: {leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 5d6b987d5b, leaderworkerset.sigs.k8s.io/worker-index: '0'}
          annotations: &id013 {leaderworkerset.sigs.k8s.io/size: '3', rankwire.io/plugins: ray}
        spec: *id004
      serviceName: serve
      podManagementPolicy: Parallel
      updateStrategy:
        type: RollingUpdate
        rollingUpdate: {partition: 0}
    status: *id011
  - *id012
  - apiVersion: v1
    kind: Pod
    metadata:
      name: serve-0
      generateName: serve-
      labels: {apps.kubernetes.io/pod-index: '0', controller-revision-hash: serve-7f8c6cccdc, leaderworkerset.sigs.k8s.io/group-index: '0', leaderworkerset.sigs.k8s.io/group-key: cb9440e2, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 5d6b987d5b, leaderworkerset.sigs.k8s.io/worker-index: '0', statefulset.kubernetes.io/pod-name: serve-0}
      annotations: *id013
      ownerReferences: *id014
      uid: uid-009
    spec: *id015
    status: {phase: Running}
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata:
      name: serve-0
      uid: uid-010
      labels: &id017 {leaderworkerset.sigs.k8s.io/group-index: '0', leaderworkerset.sigs.k8s.io/group-key: cb9440e2, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 5d6b987d5b}
      ownerReferences:
      - {apiVersion: v1, kind: Pod, name: serve-0, uid: uid-009, controller: true}
    spec:
      replicas: 2
      selector: *id016
      template:
        metadata:
          labels: *id017
          annotations: &id021 {leaderworkerset.sigs.k8s.io/leader-name: serve-0, leaderworkerset.sigs.k8s.io/size: '3', rankwire.io/plugins: ray}
        spec: *id004
      serviceName: serve
      podManagementPolicy: Parallel
      updateStrategy:
        type: RollingUpdate
        rollingUpdate: {partition: 0}
      ordinals: {start: 1}
    status: *id018
  - apiVersion: v1
    kind: Service
    metadata:
      name: serve-0-head-svc
      uid: uid-006
      labels: {app.kubernetes.io/managed-by: rankwire}
      ownerReferences:
      - *id019
      - {apiVersion: apps/v1, kind: StatefulSet, name: serve-0, uid: uid-010}
    spec: *id020
  - apiVersion: v1
    kind: Pod
    metadata:
      name: serve-0-1
      generateName: serve-0-
      labels: {apps.kubernetes.io/pod-index: '1', controller-revision-hash: serve-0-5bb8cc6b8c, leaderworkerset.sigs.k8s.io/group-index: '0', leaderworkerset.sigs.k8s.io/group-key: cb9440e2, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 5d6b987d5b, leaderworkerset.sigs.k8s.io/worker-index: '1', statefulset.kubernetes.io/pod-name: serve-0-1}
      annotations: *id021
      ownerReferences: &id023
      - {apiVersion: apps/v1, kind: StatefulSet, name: serve-0, uid: uid-010, controller: true}
      uid: uid-011
    spec: *id022
    status: {phase: Running}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: serve-0-2
      generateName: serve-0-
      labels: {apps.kubernetes.io/pod-index: '2', controller-revision-hash: serve-0-5bb8cc6b8c, leaderworkerset.sigs.k8s.io/group-index: '0', leaderworkerset.sigs.k8s.io/group-key: cb9440e2, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 5d6b987d5b, leaderworkerset.sigs.k8s.io/worker-index: '2', statefulset.kubernetes.io/pod-name: serve-0-2}
      annotations: *id021
      ownerReferences: *id023
      uid: uid-012
    spec: *id024
    status: {phase: Running}
