running:
  manifest:
  - apiVersion: leaderworkerset.x-k8s.io/v1
    kind: LeaderWorkerSet
    metadata: {name: serve}
    spec:
      replicas: 2
      leaderWorkerTemplate: &id014
        size: 3
        workerTemplate:
          metadata: &id001
            annotations: {rankwire.io/plugins: 'pytorch, svc, ssh'}
          spec:
            containers:
            - {name: main, image: 'trainer:1'}
  objects:
  - apiVersion: leaderworkerset.x-k8s.io/v1
    kind: LeaderWorkerSet
    metadata: {name: serve, uid: uid-001}
    spec:
      leaderWorkerTemplate: &id015
        restartPolicy: RecreateGroupOnPodRestart
        size: 3
        workerTemplate:
          metadata: *id001
          spec:
            containers:
            - {image: 'trainer:1', name: main}
      networkConfig: {subdomainPolicy: Shared}
      replicas: 2
      rolloutStrategy: &id016
        rollingUpdateConfiguration: {maxSurge: 0, maxUnavailable: 1, partition: 0}
        type: RollingUpdate
      startupPolicy: LeaderCreated
    status:
      conditions:
      - {lastTransitionTime: '2027-01-04T13:04:08Z', message: Replicas are progressing, observedGeneration: 1, reason: GroupsProgressing, status: 'False', type: Progressing}
      - {lastTransitionTime: '2027-01-04T13:04:08Z', message: All replicas are ready, observedGeneration: 1, reason: AllGroupsReady, status: 'True', type: Available}
      hpaPodSelector: leaderworkerset.sigs.k8s.io/name=serve,leaderworkerset.sigs.k8s.io/worker-index=0
      observedGeneration: 1
      readyReplicas: 2
      replicas: 2
      updatedReplicas: 2
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata:
      name: serve
      uid: uid-002
      labels: &id017 {leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 57b44bd5fc}
      annotations: {leaderworkerset.sigs.k8s.io/replicas: '2'}
      ownerReferences: &id002
      - {apiVersion: leaderworkerset.x-k8s.io/v1, kind: LeaderWorkerSet, name: serve, uid: uid-001, controller: true}
    spec:
      replicas: 2
      selector: &id018
        matchLabels: {leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/worker-index: '0'}
      template: &id019
        metadata:
          labels: {leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 57b44bd5fc, leaderworkerset.sigs.k8s.io/worker-index: '0'}
          annotations: &id003 {leaderworkerset.sigs.k8s.io/size: '3', rankwire.io/plugins: 'pytorch, svc, ssh'}
        spec: &id006
          containers:
          - {name: main, image: 'trainer:1'}
          restartPolicy: Always
      serviceName: serve
      podManagementPolicy: Parallel
      updateStrategy:
        type: RollingUpdate
        rollingUpdate: {partition: 0}
    status: {observedGeneration: 1, replicas: 2, readyReplicas: 2, currentReplicas: 2, updatedReplicas: 2, currentRevision: serve-55cd9fdfd6, updateRevision: serve-55cd9fdfd6, collisionCount: 0, availableReplicas: 2}
  - &id020
    apiVersion: v1
    kind: Service
    metadata:
      name: serve
      uid: uid-003
      labels: {leaderworkerset.sigs.k8s.io/name: serve}
      ownerReferences: *id002
    spec:
      selector: {leaderworkerset.sigs.k8s.io/name: serve}
      clusterIP: None
      type: ClusterIP
      publishNotReadyAddresses: true
  - &id021
    apiVersion: v1
    kind: Pod
    metadata:
      name: serve-0
      generateName: serve-
      labels: {apps.kubernetes.io/pod-index: '0', controller-revision-hash: serve-55cd9fdfd6, leaderworkerset.sigs.k8s.io/group-index: '0', leaderworkerset.sigs.k8s.io/group-key: 0a4d19cc, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 57b44bd5fc, leaderworkerset.sigs.k8s.io/worker-index: '0', statefulset.kubernetes.io/pod-name: serve-0}
      annotations: *id003
      ownerReferences: &id004
      - {apiVersion: apps/v1, kind: StatefulSet, name: serve, uid: uid-002, controller: true}
      uid: uid-004
    spec:
      containers:
      - name: main
        image: trainer:1
        env:
        - &id009 {name: LWS_LEADER_ADDRESS, value: serve-0.serve.NAMESPACE}
        - {name: LWS_GROUP_SIZE, value: '3'}
        - {name: LWS_WORKER_INDEX, value: '0'}
      restartPolicy: Always
      hostname: serve-0
      subdomain: serve
    status: {phase: Running}
  - &id022
    apiVersion: v1
    kind: Pod
    metadata:
      name: serve-1
      generateName: serve-
      labels: {apps.kubernetes.io/pod-index: '1', controller-revision-hash: serve-55cd9fdfd6, leaderworkerset.sigs.k8s.io/group-index: '1', leaderworkerset.sigs.k8s.io/group-key: 15e00532, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 57b44bd5fc, leaderworkerset.sigs.k8s.io/worker-index: '0', statefulset.kubernetes.io/pod-name: serve-1}
      annotations: *id003
      ownerReferences: *id004
      uid: uid-005
    spec:
      containers:
      - name: main
        image: trainer:1
        env:
        - &id012 {name: LWS_LEADER_ADDRESS, value: serve-1.serve.NAMESPACE}
        - {name: LWS_GROUP_SIZE, value: '3'}
        - {name: LWS_WORKER_INDEX, value: '0'}
      restartPolicy: Always
      hostname: serve-1
      subdomain: serve
    status: {phase: Running}
  - &id023
    apiVersion: apps/v1
    kind: StatefulSet
    metadata:
      name: serve-0
      uid: uid-006
      labels: &id005 {leaderworkerset.sigs.k8s.io/group-index: '0', leaderworkerset.sigs.k8s.io/group-key: 0a4d19cc, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 57b44bd5fc}
      ownerReferences:
      - {apiVersion: v1, kind: Pod, name: serve-0, uid: uid-004, controller: true}
    spec:
      replicas: 2
      selector:
        matchLabels: {leaderworkerset.sigs.k8s.io/group-index: '0', leaderworkerset.sigs.k8s.io/group-key: 0a4d19cc, leaderworkerset.sigs.k8s.io/name: serve}
      template:
        metadata:
          labels: *id005
          annotations: &id008 {leaderworkerset.sigs.k8s.io/leader-name: serve-0, leaderworkerset.sigs.k8s.io/size: '3', rankwire.io/plugins: 'pytorch, svc, ssh'}
        spec: *id006
      serviceName: serve
      podManagementPolicy: Parallel
      updateStrategy:
        type: RollingUpdate
        rollingUpdate: {partition: 0}
      ordinals: {start: 1}
    status: {observedGeneration: 1, replicas: 2, readyReplicas: 2, currentReplicas: 2, updatedReplicas: 2, currentRevision: serve-0-7f68cbb87, updateRevision: serve-0-7f68cbb87, collisionCount: 0, availableReplicas: 2}
  - &id024
    apiVersion: apps/v1
    kind: StatefulSet
    metadata:
      name: serve-1
      uid: uid-007
      labels: &id007 {leaderworkerset.sigs.k8s.io/group-index: '1', leaderworkerset.sigs.k8s.io/group-key: 15e00532, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 57b44bd5fc}
      ownerReferences:
      - {apiVersion: v1, kind: Pod, name: serve-1, uid: uid-005, controller: true}
    spec:
      replicas: 2
      selector:
        matchLabels: {leaderworkerset.sigs.k8s.io/group-index: '1', leaderworkerset.sigs.k8s.io/group-key: 15e00532, leaderworkerset.sigs.k8s.io/name: serve}
      template:
        metadata:
          labels: *id007
          annotations: &id011 {leaderworkerset.sigs.k8s.io/leader-name: serve-1, leaderworkerset.sigs.k8s.io/size: '3', rankwire.io/plugins: 'pytorch, svc, ssh'}
        spec: *id006
      serviceName: serve
      podManagementPolicy: Parallel
      updateStrategy:
        type: RollingUpdate
        rollingUpdate: {partition: 0}
      ordinals: {start: 1}
    status: {observedGeneration: 1, replicas: 2, readyReplicas: 2, currentReplicas: 2, updatedReplicas: 2, currentRevision: serve-1-6d485cc4fc, updateRevision: serve-1-6d485cc4fc, collisionCount: 0, availableReplicas: 2}
  - &id026
    apiVersion: v1
    kind: Pod
    metadata:
      name: serve-0-1
      generateName: serve-0-
      labels: {apps.kubernetes.io/pod-index: '1', controller-revision-hash: serve-0-7f68cbb87, leaderworkerset.sigs.k8s.io/group-index: '0', leaderworkerset.sigs.k8s.io/group-key: 0a4d19cc, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 57b44bd5fc, leaderworkerset.sigs.k8s.io/worker-index: '1', statefulset.kubernetes.io/pod-name: serve-0-1}
      annotations: *id008
      ownerReferences: &id010
      - {apiVersion: apps/v1, kind: StatefulSet, name: serve-0, uid: uid-006, controller: true}
      uid: uid-008
    spec:
      containers:
      - name: main
        image: trainer:1
        env:
        - *id009
        - {name: LWS_GROUP_SIZE, value: '3'}
        - {name: LWS_WORKER_INDEX, value: '1'}
      restartPolicy: Always
      hostname: serve-0-1
      subdomain: serve
    status: {phase: Running}
  - &id027
    apiVersion: v1
    kind: Pod
    metadata:
      name: serve-0-2
      generateName: serve-0-
      labels: {apps.kubernetes.io/pod-index: '2', controller-revision-hash: serve-0-7f68cbb87, leaderworkerset.sigs.k8s.io/group-index: '0', leaderworkerset.sigs.k8s.io/group-key: 0a4d19cc, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 57b44bd5fc, leaderworkerset.sigs.k8s.io/worker-index: '2', statefulset.kubernetes.io/pod-name: serve-0-2}
      annotations: *id008
      ownerReferences: *id010
      uid: uid-009
    spec:
      containers:
      - name: main
        image: trainer:1
        env:
        - *id009
        - {name: LWS_GROUP_SIZE, value: '3'}
        - {name: LWS_WORKER_INDEX, value: '2'}
      restartPolicy: Always
      hostname: serve-0-2
      subdomain: serve
    status: {phase: Running}
  - &id028
    apiVersion: v1
    kind: Pod
    metadata:
      name: serve-1-1
      generateName: serve-1-
      labels: {apps.kubernetes.io/pod-index: '1', controller-revision-hash: serve-1-6d485cc4fc, leaderworkerset.sigs.k8s.io/group-index: '1', leaderworkerset.sigs.k8s.io/group-key: 15e00532, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 57b44bd5fc, leaderworkerset.sigs.k8s.io/worker-index: '1', statefulset.kubernetes.io/pod-name: serve-1-1}
      annotations: *id011
      ownerReferences: &id013
      - {apiVersion: apps/v1, kind: StatefulSet, name: serve-1, uid: uid-007, controller: true}
      uid: uid-010
    spec:
      containers:
      - name: main
        image: trainer:1
        env:
        - *id012
        - {name: LWS_GROUP_SIZE, value: '3'}
        - {name: LWS_WORKER_INDEX, value: '1'}
      restartPolicy: Always
      hostname: serve-1-1
      subdomain: serve
    status: {phase: Running}
  - &id029
    apiVersion: v1
    kind: Pod
    metadata:
      name: serve-1-2
      generateName: serve-1-
      labels: {apps.kubernetes.io/pod-index: '2', controller-revision-hash: serve-1-6d485cc4fc, leaderworkerset.sigs.k8s.io/group-index: '1', leaderworkerset.sigs.k8s.io/group-key: 15e00532, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 57b44bd5fc, leaderworkerset.sigs.k8s.io/worker-index: '2', statefulset.kubernetes.io/pod-name: serve-1-2}
      annotations: *id011
      ownerReferences: *id013
      uid: uid-011
    spec:
      containers:
      - name: main
        image: trainer:1
        env:
        - *id012
        - {name: LWS_GROUP_SIZE, value: '3'}
        - {name: LWS_WORKER_INDEX, value: '2'}
      restartPolicy: Always
      hostname: serve-1-2
      subdomain: serve
    status: {phase: Running}
scaled-up:
  manifest:
  - apiVersion: leaderworkerset.x-k8s.io/v1
    kind: LeaderWorkerSet
    metadata: {name: serve}
    spec:
      replicas: 3
      leaderWorkerTemplate: *id014
  objects:
  - apiVersion: leaderworkerset.x-k8s.io/v1
    kind: LeaderWorkerSet
    metadata: {name: serve, uid: uid-001}
    spec:
      leaderWorkerTemplate: *id015
      networkConfig: {subdomainPolicy: Shared}
      replicas: 3
      rolloutStrategy: *id016
      startupPolicy: LeaderCreated
    status:
      conditions:
      - {lastTransitionTime: '2027-01-04T13:04:22Z', message: Replicas are progressing, observedGeneration: 2, reason: GroupsProgressing, status: 'False', type: Progressing}
      - {lastTransitionTime: '2027-01-04T13:04:22Z', message: All replicas are ready, observedGeneration: 2, reason: AllGroupsReady, status: 'True', type: Available}
      hpaPodSelector: leaderworkerset.sigs.k8s.io/name=serve,leaderworkerset.sigs.k8s.io/worker-index=0
      observedGeneration: 2
      readyReplicas: 3
      replicas: 3
      updatedReplicas: 3
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata:
      name: serve
      uid: uid-002
      labels: *id017
      annotations: {leaderworkerset.sigs.k8s.io/replicas: '3'}
      ownerReferences: *id002
    spec:
      replicas: 3
      selector: *id018
      template: *id019
      serviceName: serve
      podManagementPolicy: Parallel
      updateStrategy:
        type: RollingUpdate
        rollingUpdate: {partition: 0}
    status: {observedGeneration: 2, replicas: 3, readyReplicas: 3, currentReplicas: 3, updatedReplicas: 3, currentRevision: serve-55cd9fdfd6, updateRevision: serve-55cd9fdfd6, collisionCount: 0, availableReplicas: 3}
  - *id020
  - *id021
  - *id022
  - apiVersion: v1
    kind: Pod
    metadata:
      name: serve-2
      generateName: serve-
      labels: {apps.kubernetes.io/pod-index: '2', controller-revision-hash: serve-55cd9fdfd6, leaderworkerset.sigs.k8s.io/group-index: '2', leaderworkerset.sigs.k8s.io/group-key: adf90928, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 57b44bd5fc, leaderworkerset.sigs.k8s.io/worker-index: '0', statefulset.kubernetes.io/pod-name: serve-2}
      annotations: *id003
      ownerReferences: *id004
      uid: uid-012
    spec:
      containers:
      - name: main
        image: trainer:1
        env:
        - &id031 {name: LWS_LEADER_ADDRESS, value: serve-2.serve.NAMESPACE}
        - {name: LWS_GROUP_SIZE, value: '3'}
        - {name: LWS_WORKER_INDEX, value: '0'}
      restartPolicy: Always
      hostname: serve-2
      subdomain: serve
    status: {phase: Running}
  - *id023
  - *id024
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata:
      name: serve-2
      uid: uid-013
      labels: &id025 {leaderworkerset.sigs.k8s.io/group-index: '2', leaderworkerset.sigs.k8s.io/group-key: adf90928, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 57b44bd5fc}
      ownerReferences:
      - {apiVersion: v1, kind: Pod, name: serve-2, uid: uid-012, controller: true}
    spec:
      replicas: 2
      selector:
        matchLabels: {leaderworkerset.sigs.k8s.io/group-index: '2', leaderworkerset.sigs.k8s.io/group-key: adf90928, leaderworkerset.sigs.k8s.io/name: serve}
      template:
        metadata:
          labels: *id025
          annotations: &id030 {leaderworkerset.sigs.k8s.io/leader-name: serve-2, leaderworkerset.sigs.k8s.io/size: '3', rankwire.io/plugins: 'pytorch, svc, ssh'}
        spec: *id006
      serviceName: serve
      podManagementPolicy: Parallel
      updateStrategy:
        type: RollingUpdate
        rollingUpdate: {partition: 0}
      ordinals: {start: 1}
    status: {observedGeneration: 1, replicas: 2, readyReplicas: 2, currentReplicas: 2, updatedReplicas: 2, currentRevision: serve-2-8b4d558df, updateRevision: serve-2-8b4d558df, collisionCount: 0, availableReplicas: 2}
  - *id026
  - *id027
  - *id028
  - *id029
  - apiVersion: v1
    kind: Pod
    metadata:
      name: serve-2-1
      generateName: serve-2-
      labels: {apps.kubernetes.io/pod-index: '1', controller-revision-hash: serve-2-8b4d558df, leaderworkerset.sigs.k8s.io/group-index: '2', leaderworkerset.sigs.k8s.io/group-key: adf90928, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 57b44bd5fc, leaderworkerset.sigs.k8s.io/worker-index: '1', statefulset.kubernetes.io/pod-name: serve-2-1}
      annotations: *id030
      ownerReferences: &id032
      - {apiVersion: apps/v1, kind: StatefulSet, name: serve-2, uid: uid-013, controller: true}
      uid: uid-014
    spec:
      containers:
      - name: main
        image: trainer:1
        env:
        - *id031
        - {name: LWS_GROUP_SIZE, value: '3'}
        - {name: LWS_WORKER_INDEX, value: '1'}
      restartPolicy: Always
      hostname: serve-2-1
      subdomain: serve
    status: {phase: Running}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: serve-2-2
      generateName: serve-2-
      labels: {apps.kubernetes.io/pod-index: '2', controller-revision-hash: serve-2-8b4d558df, leaderworkerset.sigs.k8s.io/group-index: '2', leaderworkerset.sigs.k8s.io/group-key: adf90928, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 57b44bd5fc, leaderworkerset.sigs.k8s.io/worker-index: '2', statefulset.kubernetes.io/pod-name: serve-2-2}
      annotations: *id030
      ownerReferences: *id032
      uid: uid-015
    spec:
      containers:
      - name: main
        image: trainer:1
        env:
        - *id031
        - {name: LWS_GROUP_SIZE, value: '3'}
        - {name: LWS_WORKER_INDEX, value: '2'}
      restartPolicy: Always
      hostname: serve-2-2
      subdomain: serve
    status: {phase: Running}
scaled-down:
  manifest:
  - apiVersion: leaderworkerset.x-k8s.io/v1
    kind: LeaderWorkerSet
    metadata: {name: serve}
    spec:
      replicas: 1
      leaderWorkerTemplate: *id014
  objects:
  - apiVersion: leaderworkerset.x-k8s.io/v1
    kind: LeaderWorkerSet
    metadata: {name: serve, uid: uid-001}
    spec:
      leaderWorkerTemplate: *id015
      networkConfig: {subdomainPolicy: Shared}
      replicas: 1
      rolloutStrategy: *id016
      startupPolicy: LeaderCreated
    status:
      conditions:
      - {lastTransitionTime: '2027-01-04T13:04:22Z', message: Replicas are progressing, observedGeneration: 3, reason: GroupsProgressing, status: 'False', type: Progressing}
      - {lastTransitionTime: '2027-01-04T13:04:28Z', message: All replicas are ready, observedGeneration: 3, reason: AllGroupsReady, status: 'True', type: Available}
      hpaPodSelector: leaderworkerset.sigs.k8s.io/name=serve,leaderworkerset.sigs.k8s.io/worker-index=0
      observedGeneration: 3
      readyReplicas: 1
      replicas: 1
      updatedReplicas: 1
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata:
      name: serve
      uid: uid-002
      labels: *id017
      annotations: {leaderworkerset.sigs.k8s.io/replicas: '1'}
      ownerReferences: *id002
    spec:
      replicas: 1
      selector: *id018
      template: *id019
      serviceName: serve
      podManagementPolicy: Parallel
      updateStrategy:
        type: RollingUpdate
        rollingUpdate: {partition: 0}
    status: {observedGeneration: 3, replicas: 1, readyReplicas: 1, currentReplicas: 1, updatedReplicas: 1, currentRevision: serve-55cd9fdfd6, updateRevision: serve-55cd9fdfd6, collisionCount: 0, availableReplicas: 1}
  - *id020
  - *id021
  - *id023
  - *id026
  - *id027
