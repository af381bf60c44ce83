half-rolled:
  manifest: &id013
  - apiVersion: leaderworkerset.x-k8s.io/v1
    kind: LeaderWorkerSet
    metadata: {name: serve}
    spec:
      replicas: 2
      leaderWorkerTemplate:
        size: 4
        workerTemplate:
          metadata:
            annotations: {rankwire.io/plugins: pytorch}
          spec:
            containers:
            - {name: main, image: 'trainer:1'}
      rolloutStrategy:
        type: RollingUpdate
        rollingUpdateConfiguration: {partition: 1, maxUnavailable: 1}
  objects:
  - apiVersion: leaderworkerset.x-k8s.io/v1
    kind: LeaderWorkerSet
    metadata: {name: serve, uid: uid-001}
    spec: &id014
      leaderWorkerTemplate:
        restartPolicy: RecreateGroupOnPodRestart
        size: 4
        workerTemplate:
          metadata:
            annotations: {rankwire.io/plugins: pytorch}
          spec:
            containers:
            - {image: 'trainer:1', name: main}
      networkConfig: {subdomainPolicy: Shared}
      replicas: 2
      rolloutStrategy:
        rollingUpdateConfiguration: {maxSurge: 0, maxUnavailable: 1, partition: 1}
        type: RollingUpdate
      startupPolicy: LeaderCreated
    status:
      conditions:
      - {lastTransitionTime: '2027-01-04T13:04:41Z', message: Replicas are progressing, observedGeneration: 2, reason: GroupsProgressing, status: 'False', type: Progressing}
      - {lastTransitionTime: '2027-01-04T13:04:41Z', message: All replicas are ready, observedGeneration: 2, reason: AllGroupsReady, status: 'True', type: Available}
      - &id015 {lastTransitionTime: '2027-01-04T13:04:41Z', message: Rolling Upgrade is in progress, observedGeneration: 2, reason: GroupsUpdating, status: 'False', type: UpdateInProgress}
      hpaPodSelector: leaderworkerset.sigs.k8s.io/name=serve,leaderworkerset.sigs.k8s.io/worker-index=0
      observedGeneration: 2
      readyReplicas: 2
      replicas: 2
      updatedReplicas: 1
  - &id016
    apiVersion: apps/v1
    kind: StatefulSet
    metadata:
      name: serve
      uid: uid-002
      labels: {leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 687c99d4b}
      annotations: {leaderworkerset.sigs.k8s.io/replicas: '2'}
      ownerReferences: &id001
      - {apiVersion: leaderworkerset.x-k8s.io/v1, kind: LeaderWorkerSet, name: serve, uid: uid-001, controller: true}
    spec:
      replicas: 2
      selector:
        matchLabels: {leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/worker-index: '0'}
      template:
        metadata:
          labels: {leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 687c99d4b, leaderworkerset.sigs.k8s.io/worker-index: '0'}
          annotations: &id002 {leaderworkerset.sigs.k8s.io/size: '4', rankwire.io/plugins: pytorch}
        spec: &id005
          containers:
          - {name: main, image: 'trainer:1'}
          restartPolicy: Always
      serviceName: serve
      podManagementPolicy: Parallel
      updateStrategy:
        type: RollingUpdate
        rollingUpdate: {partition: 1}
    status: {observedGeneration: 3, replicas: 2, readyReplicas: 2, currentReplicas: 1, updatedReplicas: 1, currentRevision: serve-967766c5f, updateRevision: serve-576f9c57bf, collisionCount: 0, availableReplicas: 2}
  - &id017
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
      labels: &id018 {apps.kubernetes.io/pod-index: '0', controller-revision-hash: serve-967766c5f, leaderworkerset.sigs.k8s.io/group-index: '0', leaderworkerset.sigs.k8s.io/group-key: 1f97fdca, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 95c7bf7bf, leaderworkerset.sigs.k8s.io/worker-index: '0', statefulset.kubernetes.io/pod-name: serve-0}
      annotations: &id019 {leaderworkerset.sigs.k8s.io/size: '3', rankwire.io/plugins: pytorch}
      ownerReferences: &id003
      - {apiVersion: apps/v1, kind: StatefulSet, name: serve, uid: uid-002, controller: true}
      uid: uid-004
    spec: &id020
      containers:
      - name: main
        image: trainer:1
        env:
        - &id008 {name: LWS_LEADER_ADDRESS, value: serve-0.serve.NAMESPACE}
        - {name: LWS_GROUP_SIZE, value: '3'}
        - {name: LWS_WORKER_INDEX, value: '0'}
      restartPolicy: Always
      hostname: serve-0
      subdomain: serve
    status: {phase: Running}
  - &id021
    apiVersion: v1
    kind: Pod
    metadata:
      name: serve-1
      generateName: serve-
      labels: {apps.kubernetes.io/pod-index: '1', controller-revision-hash: serve-576f9c57bf, leaderworkerset.sigs.k8s.io/group-index: '1', leaderworkerset.sigs.k8s.io/group-key: a93b5756, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 687c99d4b, leaderworkerset.sigs.k8s.io/worker-index: '0', statefulset.kubernetes.io/pod-name: serve-1}
      annotations: *id002
      ownerReferences: *id003
      uid: uid-005
    spec:
      containers:
      - name: main
        image: trainer:1
        env:
        - &id011 {name: LWS_LEADER_ADDRESS, value: serve-1.serve.NAMESPACE}
        - {name: LWS_GROUP_SIZE, value: '4'}
        - {name: LWS_WORKER_INDEX, value: '0'}
      restartPolicy: Always
      hostname: serve-1
      subdomain: serve
    status: {phase: Running}
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata:
      name: serve-0
      uid: uid-006
      labels: &id004 {leaderworkerset.sigs.k8s.io/group-index: '0', leaderworkerset.sigs.k8s.io/group-key: 1f97fdca, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 95c7bf7bf}
      ownerReferences:
      - {apiVersion: v1, kind: Pod, name: serve-0, uid: uid-004, controller: true}
    spec:
      replicas: 2
      selector: &id022
        matchLabels: {leaderworkerset.sigs.k8s.io/group-index: '0', leaderworkerset.sigs.k8s.io/group-key: 1f97fdca, leaderworkerset.sigs.k8s.io/name: serve}
      template:
        metadata:
          labels: *id004
          annotations: &id007 {leaderworkerset.sigs.k8s.io/leader-name: serve-0, leaderworkerset.sigs.k8s.io/size: '3', rankwire.io/plugins: pytorch}
        spec: *id005
      serviceName: serve
      podManagementPolicy: Parallel
      updateStrategy:
        type: RollingUpdate
        rollingUpdate: {partition: 0}
      ordinals: {start: 1}
    status: {observedGeneration: 1, replicas: 2, readyReplicas: 2, currentReplicas: 2, updatedReplicas: 2, currentRevision: serve-0-5f596f57f, updateRevision: serve-0-5f596f57f, collisionCount: 0, availableReplicas: 2}
  - &id023
    apiVersion: apps/v1
    kind: StatefulSet
    metadata:
      name: serve-1
      uid: uid-007
      labels: &id006 {leaderworkerset.sigs.k8s.io/group-index: '1', leaderworkerset.sigs.k8s.io/group-key: a93b5756, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 687c99d4b}
      ownerReferences:
      - {apiVersion: v1, kind: Pod, name: serve-1, uid: uid-005, controller: true}
    spec:
      replicas: 3
      selector:
        matchLabels: {leaderworkerset.sigs.k8s.io/group-index: '1', leaderworkerset.sigs.k8s.io/group-key: a93b5756, leaderworkerset.sigs.k8s.io/name: serve}
      template:
        metadata:
          labels: *id006
          annotations: &id010 {leaderworkerset.sigs.k8s.io/leader-name: serve-1, leaderworkerset.sigs.k8s.io/size: '4', rankwire.io/plugins: pytorch}
        spec: *id005
      serviceName: serve
      podManagementPolicy: Parallel
      updateStrategy:
        type: RollingUpdate
        rollingUpdate: {partition: 0}
      ordinals: {start: 1}
    status: {observedGeneration: 1, replicas: 3, readyReplicas: 3, currentReplicas: 3, updatedReplicas: 3, currentRevision: serve-1-5946cdf8f9, updateRevision: serve-1-5946cdf8f9, collisionCount: 0, availableReplicas: 3}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: serve-0-1
      generateName: serve-0-
      labels: {apps.kubernetes.io/pod-index: '1', controller-revision-hash: serve-0-5f596f57f, leaderworkerset.sigs.k8s.io/group-index: '0', leaderworkerset.sigs.k8s.io/group-key: 1f97fdca, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 95c7bf7bf, leaderworkerset.sigs.k8s.io/worker-index: '1', statefulset.kubernetes.io/pod-name: serve-0-1}
      annotations: *id007
      ownerReferences: &id009
      - {apiVersion: apps/v1, kind: StatefulSet, name: serve-0, uid: uid-006, controller: true}
      uid: uid-008
    spec:
      containers:
      - name: main
        image: trainer:1
        env:
        - *id008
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
      labels: {apps.kubernetes.io/pod-index: '2', controller-revision-hash: serve-0-5f596f57f, leaderworkerset.sigs.k8s.io/group-index: '0', leaderworkerset.sigs.k8s.io/group-key: 1f97fdca, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 95c7bf7bf, leaderworkerset.sigs.k8s.io/worker-index: '2', statefulset.kubernetes.io/pod-name: serve-0-2}
      annotations: *id007
      ownerReferences: *id009
      uid: uid-009
    spec:
      containers:
      - name: main
        image: trainer:1
        env:
        - *id008
        - {name: LWS_GROUP_SIZE, value: '3'}
        - {name: LWS_WORKER_INDEX, value: '2'}
      restartPolicy: Always
      hostname: serve-0-2
      subdomain: serve
    status: {phase: Running}
  - &id026
    apiVersion: v1
    kind: Pod
    metadata:
      name: serve-1-1
      generateName: serve-1-
      labels: {apps.kubernetes.io/pod-index: '1', controller-revision-hash: serve-1-5946cdf8f9, leaderworkerset.sigs.k8s.io/group-index: '1', leaderworkerset.sigs.k8s.io/group-key: a93b5756, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 687c99d4b, leaderworkerset.sigs.k8s.io/worker-index: '1', statefulset.kubernetes.io/pod-name: serve-1-1}
      annotations: *id010
      ownerReferences: &id012
      - {apiVersion: apps/v1, kind: StatefulSet, name: serve-1, uid: uid-007, controller: true}
      uid: uid-010
    spec:
      containers:
      - name: main
        image: trainer:1
        env:
        - *id011
        - {name: LWS_GROUP_SIZE, value: '4'}
        - {name: LWS_WORKER_INDEX, value: '1'}
      restartPolicy: Always
      hostname: serve-1-1
      subdomain: serve
    status: {phase: Running}
  - &id027
    apiVersion: v1
    kind: Pod
    metadata:
      name: serve-1-2
      generateName: serve-1-
      labels: {apps.kubernetes.io/pod-index: '2', controller-revision-hash: serve-1-5946cdf8f9, leaderworkerset.sigs.k8s.io/group-index: '1', leaderworkerset.sigs.k8s.io/group-key: a93b5756, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 687c99d4b, leaderworkerset.sigs.k8s.io/worker-index: '2', statefulset.kubernetes.io/pod-name: serve-1-2}
      annotations: *id010
      ownerReferences: *id012
      uid: uid-011
    spec:
      containers:
      - name: main
        image: trainer:1
        env:
        - *id011
        - {name: LWS_GROUP_SIZE, value: '4'}
        - {name: LWS_WORKER_INDEX, value: '2'}
      restartPolicy: Always
      hostname: serve-1-2
      subdomain: serve
    status: {phase: Running}
  - &id028
    apiVersion: v1
    kind: Pod
    metadata:
      name: serve-1-3
      generateName: serve-1-
      labels: {apps.kubernetes.io/pod-index: '3', controller-revision-hash: serve-1-5946cdf8f9, leaderworkerset.sigs.k8s.io/group-index: '1', leaderworkerset.sigs.k8s.io/group-key: a93b5756, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 687c99d4b, leaderworkerset.sigs.k8s.io/worker-index: '3', statefulset.kubernetes.io/pod-name: serve-1-3}
      annotations: *id010
      ownerReferences: *id012
      uid: uid-012
    spec:
      containers:
      - name: main
        image: trainer:1
        env:
        - *id011
        - {name: LWS_GROUP_SIZE, value: '4'}
        - {name: LWS_WORKER_INDEX, value: '3'}
      restartPolicy: Always
      hostname: serve-1-3
      subdomain: serve
    status: {phase: Running}
old-group-recreated:
  manifest: *id013
  objects:
  - apiVersion: leaderworkerset.x-k8s.io/v1
    kind: LeaderWorkerSet
    metadata: {name: serve, uid: uid-001}
    spec: *id014
    status:
      conditions:
      - {lastTransitionTime: '2027-01-04T13:04:55Z', message: Replicas are progressing, observedGeneration: 2, reason: GroupsProgressing, status: 'False', type: Progressing}
      - {lastTransitionTime: '2027-01-04T13:04:55Z', message: All replicas are ready, observedGeneration: 2, reason: AllGroupsReady, status: 'True', type: Available}
      - *id015
      hpaPodSelector: leaderworkerset.sigs.k8s.io/name=serve,leaderworkerset.sigs.k8s.io/worker-index=0
      observedGeneration: 2
      readyReplicas: 2
      replicas: 2
      updatedReplicas: 1
  - *id016
  - *id017
  - apiVersion: v1
    kind: Pod
    metadata:
      name: serve-0
      generateName: serve-
      labels: *id018
      annotations: *id019
      ownerReferences: *id003
      uid: uid-013
    spec: *id020
    status: {phase: Running}
  - *id021
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata:
      name: serve-0
      uid: uid-014
      labels: *id004
      ownerReferences:
      - {apiVersion: v1, kind: Pod, name: serve-0, uid: uid-013, controller: true}
    spec:
      replicas: 3
      selector: *id022
      template:
        metadata:
          labels: *id004
          annotations: &id024 {leaderworkerset.sigs.k8s.io/leader-name: serve-0, leaderworkerset.sigs.k8s.io/size: '4', rankwire.io/plugins: pytorch}
        spec: *id005
      serviceName: serve
      podManagementPolicy: Parallel
      updateStrategy:
        type: RollingUpdate
        rollingUpdate: {partition: 0}
      ordinals: {start: 1}
    status: {observedGeneration: 1, replicas: 3, readyReplicas: 3, currentReplicas: 3, updatedReplicas: 3, currentRevision: serve-0-5ff59f98, updateRevision: serve-0-5ff59f98, collisionCount: 0, availableReplicas: 3}
  - *id023
  - apiVersion: v1
    kind: Pod
    metadata:
      name: serve-0-1
      generateName: serve-0-
      labels: {apps.kubernetes.io/pod-index: '1', controller-revision-hash: serve-0-5ff59f98, leaderworkerset.sigs.k8s.io/group-index: '0', leaderworkerset.sigs.k8s.io/group-key: 1f97fdca, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 95c7bf7bf, leaderworkerset.sigs.k8s.io/worker-index: '1', statefulset.kubernetes.io/pod-name: serve-0-1}
      annotations: *id024
      ownerReferences: &id025
      - {apiVersion: apps/v1, kind: StatefulSet, name: serve-0, uid: uid-014, controller: true}
      uid: uid-015
    spec:
      containers:
      - name: main
        image: trainer:1
        env:
        - *id008
        - {name: LWS_GROUP_SIZE, value: '4'}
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
      labels: {apps.kubernetes.io/pod-index: '2', controller-revision-hash: serve-0-5ff59f98, leaderworkerset.sigs.k8s.io/group-index: '0', leaderworkerset.sigs.k8s.io/group-key: 1f97fdca, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 95c7bf7bf, leaderworkerset.sigs.k8s.io/worker-index: '2', statefulset.kubernetes.io/pod-name: serve-0-2}
      annotations: *id024
      ownerReferences: *id025
      uid: uid-016
    spec:
      containers:
      - name: main
        image: trainer:1
        env:
        - *id008
        - {name: LWS_GROUP_SIZE, value: '4'}
        - {name: LWS_WORKER_INDEX, value: '2'}
      restartPolicy: Always
      hostname: serve-0-2
      subdomain: serve
    status: {phase: Running}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: serve-0-3
      generateName: serve-0-
      labels: {apps.kubernetes.io/pod-index: '3', controller-revision-hash: serve-0-5ff59f98, leaderworkerset.sigs.k8s.io/group-index: '0', leaderworkerset.sigs.k8s.io/group-key: 1f97fdca, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 95c7bf7bf, leaderworkerset.sigs.k8s.io/worker-index: '3', statefulset.kubernetes.io/pod-name: serve-0-3}
      annotations: *id024
      ownerReferences: *id025
      uid: uid-017
    spec:
      containers:
      - name: main
        image: trainer:1
        env:
        - *id008
        - {name: LWS_GROUP_SIZE, value: '4'}
        - {name: LWS_WORKER_INDEX, value: '3'}
      restartPolicy: Always
      hostname: serve-0-3
      subdomain: serve
    status: {phase: Running}
  - *id026
  - *id027
  - *id028
