running:
  manifest:
  - apiVersion: leaderworkerset.x-k8s.io/v1
    kind: LeaderWorkerSet
    metadata: {name: serve}
    spec:
      replicas: 10
      leaderWorkerTemplate:
        size: 2
        workerTemplate:
          metadata:
            annotations: {rankwire.io/plugins: pytorch}
          spec:
            containers:
            - {name: main, image: 'trainer:1'}
      networkConfig: {subdomainPolicy: UniquePerReplica}
  objects:
  - apiVersion: leaderworkerset.x-k8s.io/v1
    kind: LeaderWorkerSet
    metadata: {name: serve, uid: uid-001}
    spec:
      leaderWorkerTemplate:
        restartPolicy: RecreateGroupOnPodRestart
        size: 2
        workerTemplate:
          metadata:
            annotations: {rankwire.io/plugins: pytorch}
          spec:
            containers:
            - {image: 'trainer:1', name: main}
      networkConfig: {subdomainPolicy: UniquePerReplica}
      replicas: 10
      rolloutStrategy:
        rollingUpdateConfiguration: {maxSurge: 0, maxUnavailable: 1, partition: 0}
        type: RollingUpdate
      startupPolicy: LeaderCreated
    status:
      conditions:
      - {lastTransitionTime: '2027-01-04T13:21:29Z', message: Replicas are progressing, observedGeneration: 1, reason: GroupsProgressing, status: 'False', type: Progressing}
      - {lastTransitionTime: '2027-01-04T13:21:29Z', message: All replicas are ready, observedGeneration: 1, reason: AllGroupsReady, status: 'True', type: Available}
      hpaPodSelector: leaderworkerset.sigs.k8s.io/name=serve,leaderworkerset.sigs.k8s.io/worker-index=0
      observedGeneration: 1
      readyReplicas: 10
      replicas: 10
      updatedReplicas: 10
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata:
      name: serve
      uid: uid-002
      labels: {leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 5b7dc4f5b9}
      annotations: {leaderworkerset.sigs.k8s.io/replicas: '10'}
      ownerReferences:
      - {apiVersion: leaderworkerset.x-k8s.io/v1, kind: LeaderWorkerSet, name: serve, uid: uid-001, controller: true}
    spec:
      replicas: 10
      selector:
        matchLabels: {leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/worker-index: '0'}
      template:
        metadata:
          labels: {leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 5b7dc4f5b9, leaderworkerset.sigs.k8s.io/worker-index: '0'}
          annotations: &id001 {leaderworkerset.sigs.k8s.io/size: '2', leaderworkerset.sigs.k8s.io/subdomainPolicy: UniquePerReplica, rankwire.io/plugins: pytorch}
        spec: &id004
          containers:
          - {name: main, image: 'trainer:1'}
          restartPolicy: Always
      serviceName: serve
      podManagementPolicy: Parallel
      updateStrategy:
        type: RollingUpdate
        rollingUpdate: {partition: 0}
    status: {observedGeneration: 1, replicas: 10, readyReplicas: 10, currentReplicas: 10, updatedReplicas: 10, currentRevision: serve-7c98845c4, updateRevision: serve-7c98845c4, collisionCount: 0, availableReplicas: 10}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: serve-0
      generateName: serve-
      labels: {apps.kubernetes.io/pod-index: '0', controller-revision-hash: serve-7c98845c4, leaderworkerset.sigs.k8s.io/group-index: '0', leaderworkerset.sigs.k8s.io/group-key: 01164ebb, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 5b7dc4f5b9, leaderworkerset.sigs.k8s.io/worker-index: '0', statefulset.kubernetes.io/pod-name: serve-0}
      annotations: *id001
      ownerReferences: &id002
      - {apiVersion: apps/v1, kind: StatefulSet, name: serve, uid: uid-002, controller: true}
      uid: uid-003
    spec:
      containers:
      - name: main
        image: trainer:1
        env:
        - &id017 {name: LWS_LEADER_ADDRESS, value: serve-0.serve-0.NAMESPACE}
        - {name: LWS_GROUP_SIZE, value: '2'}
        - {name: LWS_WORKER_INDEX, value: '0'}
      restartPolicy: Always
      hostname: serve-0
      subdomain: serve-0
    status: {phase: Running}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: serve-1
      generateName: serve-
      labels: {apps.kubernetes.io/pod-index: '1', controller-revision-hash: serve-7c98845c4, leaderworkerset.sigs.k8s.io/group-index: '1', leaderworkerset.sigs.k8s.io/group-key: f31890c1, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 5b7dc4f5b9, leaderworkerset.sigs.k8s.io/worker-index: '0', statefulset.kubernetes.io/pod-name: serve-1}
      annotations: *id001
      ownerReferences: *id002
      uid: uid-004
    spec:
      containers:
      - name: main
        image: trainer:1
        env:
        - &id019 {name: LWS_LEADER_ADDRESS, value: serve-1.serve-1.NAMESPACE}
        - {name: LWS_GROUP_SIZE, value: '2'}
        - {name: LWS_WORKER_INDEX, value: '0'}
      restartPolicy: Always
      hostname: serve-1
      subdomain: serve-1
    status: {phase: Running}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: serve-2
      generateName: serve-
      labels: {apps.kubernetes.io/pod-index: '2', controller-revision-hash: serve-7c98845c4, leaderworkerset.sigs.k8s.io/group-index: '2', leaderworkerset.sigs.k8s.io/group-key: 3deae1d9, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 5b7dc4f5b9, leaderworkerset.sigs.k8s.io/worker-index: '0', statefulset.kubernetes.io/pod-name: serve-2}
      annotations: *id001
      ownerReferences: *id002
      uid: uid-005
    spec:
      containers:
      - name: main
        image: trainer:1
        env:
        - &id021 {name: LWS_LEADER_ADDRESS, value: serve-2.serve-2.NAMESPACE}
        - {name: LWS_GROUP_SIZE, value: '2'}
        - {name: LWS_WORKER_INDEX, value: '0'}
      restartPolicy: Always
      hostname: serve-2
      subdomain: serve-2
    status: {phase: Running}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: serve-3
      generateName: serve-
      labels: {apps.kubernetes.io/pod-index: '3', controller-revision-hash: serve-7c98845c4, leaderworkerset.sigs.k8s.io/group-index: '3', leaderworkerset.sigs.k8s.io/group-key: 625eec2c, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 5b7dc4f5b9, leaderworkerset.sigs.k8s.io/worker-index: '0', statefulset.kubernetes.io/pod-name: serve-3}
      annotations: *id001
      ownerReferences: *id002
      uid: uid-006
    spec:
      containers:
      - name: main
        image: trainer:1
        env:
        - &id023 {name: LWS_LEADER_ADDRESS, value: serve-3.serve-3.NAMESPACE}
        - {name: LWS_GROUP_SIZE, value: '2'}
        - {name: LWS_WORKER_INDEX, value: '0'}
      restartPolicy: Always
      hostname: serve-3
      subdomain: serve-3
    status: {phase: Running}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: serve-4
      generateName: serve-
      labels: {apps.kubernetes.io/pod-index: '4', controller-revision-hash: serve-7c98845c4, leaderworkerset.sigs.k8s.io/group-index: '4', leaderworkerset.sigs.k8s.io/group-key: ad306608, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 5b7dc4f5b9, leaderworkerset.sigs.k8s.io/worker-index: '0', statefulset.kubernetes.io/pod-name: serve-4}
      annotations: *id001
      ownerReferences: *id002
      uid: uid-007
    spec:
      containers:
      - name: main
        image: trainer:1
        env:
        - &id025 {name: LWS_LEADER_ADDRESS, value: serve-4.serve-4.NAMESPACE}
        - {name: LWS_GROUP_SIZE, value: '2'}
        - {name: LWS_WORKER_INDEX, value: '0'}
      restartPolicy: Always
      hostname: serve-4
      subdomain: serve-4
    status: {phase: Running}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: serve-5
      generateName: serve-
      labels: {apps.kubernetes.io/pod-index: '5', controller-revision-hash: serve-7c98845c4, leaderworkerset.sigs.k8s.io/group-index: '5', leaderworkerset.sigs.k8s.io/group-key: bc1bf243, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 5b7dc4f5b9, leaderworkerset.sigs.k8s.io/worker-index: '0', statefulset.kubernetes.io/pod-name: serve-5}
      annotations: *id001
      ownerReferences: *id002
      uid: uid-008
    spec:
      containers:
      - name: main
        image: trainer:1
        env:
        - &id027 {name: LWS_LEADER_ADDRESS, value: serve-5.serve-5.NAMESPACE}
        - {name: LWS_GROUP_SIZE, value: '2'}
        - {name: LWS_WORKER_INDEX, value: '0'}
      restartPolicy: Always
      hostname: serve-5
      subdomain: serve-5
    status: {phase: Running}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: serve-6
      generateName: serve-
      labels: {apps.kubernetes.io/pod-index: '6', controller-revision-hash: serve-7c98845c4, leaderworkerset.sigs.k8s.io/group-index: '6', leaderworkerset.sigs.k8s.io/group-key: 3c969edb, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 5b7dc4f5b9, leaderworkerset.sigs.k8s.io/worker-index: '0', statefulset.kubernetes.io/pod-name: serve-6}
      annotations: *id001
      ownerReferences: *id002
      uid: uid-009
    spec:
      containers:
      - name: main
        image: trainer:1
        env:
        - &id029 {name: LWS_LEADER_ADDRESS, value: serve-6.serve-6.NAMESPACE}
        - {name: LWS_GROUP_SIZE, value: '2'}
        - {name: LWS_WORKER_INDEX, value: '0'}
      restartPolicy: Always
      hostname: serve-6
      subdomain: serve-6
    status: {phase: Running}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: serve-7
      generateName: serve-
      labels: {apps.kubernetes.io/pod-index: '7', controller-revision-hash: serve-7c98845c4, leaderworkerset.sigs.k8s.io/group-index: '7', leaderworkerset.sigs.k8s.io/group-key: ab1e29fc, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 5b7dc4f5b9, leaderworkerset.sigs.k8s.io/worker-index: '0', statefulset.kubernetes.io/pod-name: serve-7}
      annotations: *id001
      ownerReferences: *id002
      uid: uid-010
    spec:
      containers:
      - name: main
        image: trainer:1
        env:
        - &id031 {name: LWS_LEADER_ADDRESS, value: serve-7.serve-7.NAMESPACE}
        - {name: LWS_GROUP_SIZE, value: '2'}
        - {name: LWS_WORKER_INDEX, value: '0'}
      restartPolicy: Always
      hostname: serve-7
      subdomain: serve-7
    status: {phase: Running}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: serve-8
      generateName: serve-
      labels: {apps.kubernetes.io/pod-index: '8', controller-revision-hash: serve-7c98845c4, leaderworkerset.sigs.k8s.io/group-index: '8', leaderworkerset.sigs.k8s.io/group-key: 6c51483b, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 5b7dc4f5b9, leaderworkerset.sigs.k8s.io/worker-index: '0', statefulset.kubernetes.io/pod-name: serve-8}
      annotations: *id001
      ownerReferences: *id002
      uid: uid-011
    spec:
      containers:
      - name: main
        image: trainer:1
        env:
        - &id033 {name: LWS_LEADER_ADDRESS, value: serve-8.serve-8.NAMESPACE}
        - {name: LWS_GROUP_SIZE, value: '2'}
        - {name: LWS_WORKER_INDEX, value: '0'}
      restartPolicy: Always
      hostname: serve-8
      subdomain: serve-8
    status: {phase: Running}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: serve-9
      generateName: serve-
      labels: {apps.kubernetes.io/pod-index: '9', controller-revision-hash: serve-7c98845c4, leaderworkerset.sigs.k8s.io/group-index: '9', leaderworkerset.sigs.k8s.io/group-key: 45346e6a, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 5b7dc4f5b9, leaderworkerset.sigs.k8s.io/worker-index: '0', statefulset.kubernetes.io/pod-name: serve-9}
      annotations: *id001
      ownerReferences: *id002
      uid: uid-012
    spec:
      containers:
      - name: main
        image: trainer:1
        env:
        - &id035 {name: LWS_LEADER_ADDRESS, value: serve-9.serve-9.NAMESPACE}
        - {name: LWS_GROUP_SIZE, value: '2'}
        - {name: LWS_WORKER_INDEX, value: '0'}
      restartPolicy: Always
      hostname: serve-9
      subdomain: serve-9
    status: {phase: Running}
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata:
      name: serve-0
      uid: uid-013
      labels: &id003 {leaderworkerset.sigs.k8s.io/group-index: '0', leaderworkerset.sigs.k8s.io/group-key: 01164ebb, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 5b7dc4f5b9}
      ownerReferences: &id014
      - {apiVersion: v1, kind: Pod, name: serve-0, uid: uid-003, controller: true}
    spec:
      replicas: 1
      selector:
        matchLabels: {leaderworkerset.sigs.k8s.io/group-index: '0', leaderworkerset.sigs.k8s.io/group-key: 01164ebb, leaderworkerset.sigs.k8s.io/name: serve}
      template:
        metadata:
          labels: *id003
          annotations: &id016 {leaderworkerset.sigs.k8s.io/leader-name: serve-0, leaderworkerset.sigs.k8s.io/size: '2', rankwire.io/plugins: pytorch}
        spec: *id004
      serviceName: serve-0
      podManagementPolicy: Parallel
      updateStrategy:
        type: RollingUpdate
        rollingUpdate: {partition: 0}
      ordinals: {start: 1}
    status: {observedGeneration: 1, replicas: 1, readyReplicas: 1, currentReplicas: 1, updatedReplicas: 1, currentRevision: serve-0-6569575f4b, updateRevision: serve-0-6569575f4b, collisionCount: 0, availableReplicas: 1}
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata:
      name: serve-1
      uid: uid-014
      labels: &id005 {leaderworkerset.sigs.k8s.io/group-index: '1', leaderworkerset.sigs.k8s.io/group-key: f31890c1, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 5b7dc4f5b9}
      ownerReferences:
      - {apiVersion: v1, kind: Pod, name: serve-1, uid: uid-004, controller: true}
    spec:
      replicas: 1
      selector:
        matchLabels: {leaderworkerset.sigs.k8s.io/group-index: '1', leaderworkerset.sigs.k8s.io/group-key: f31890c1, leaderworkerset.sigs.k8s.io/name: serve}
      template:
        metadata:
          labels: *id005
          annotations: &id018 {leaderworkerset.sigs.k8s.io/leader-name: serve-1, leaderworkerset.sigs.k8s.io/size: '2', rankwire.io/plugins: pytorch}
        spec: *id004
      serviceName: serve-1
      podManagementPolicy: Parallel
      updateStrategy:
        type: RollingUpdate
        rollingUpdate: {partition: 0}
      ordinals: {start: 1}
    status: {observedGeneration: 1, replicas: 1, readyReplicas: 1, currentReplicas: 1, updatedReplicas: 1, currentRevision: serve-1-9d6d484db, updateRevision: serve-1-9d6d484db, collisionCount: 0, availableReplicas: 1}
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata:
      name: serve-2
      uid: uid-015
      labels: &id006 {leaderworkerset.sigs.k8s.io/group-index: '2', leaderworkerset.sigs.k8s.io/group-key: 3deae1d9, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 5b7dc4f5b9}
      ownerReferences:
      - {apiVersion: v1, kind: Pod, name: serve-2, uid: uid-005, controller: true}
    spec:
      replicas: 1
      selector:
        matchLabels: {leaderworkerset.sigs.k8s.io/group-index: '2', leaderworkerset.sigs.k8s.io/group-key: 3deae1d9, leaderworkerset.sigs.k8s.io/name: serve}
      template:
        metadata:
          labels: *id006
          annotations: &id020 {leaderworkerset.sigs.k8s.io/leader-name: serve-2, leaderworkerset.sigs.k8s.io/size: '2', rankwire.io/plugins: pytorch}
        spec: *id004
      serviceName: serve-2
      podManagementPolicy: Parallel
      updateStrategy:
        type: RollingUpdate
        rollingUpdate: {partition: 0}
      ordinals: {start: 1}
    status: {observedGeneration: 1, replicas: 1, readyReplicas: 1, currentReplicas: 1, updatedReplicas: 1, currentRevision: serve-2-5956685cf6, updateRevision: serve-2-5956685cf6, collisionCount: 0, availableReplicas: 1}
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata:
      name: serve-3
      uid: uid-016
      labels: &id007 {leaderworkerset.sigs.k8s.io/group-index: '3', leaderworkerset.sigs.k8s.io/group-key: 625eec2c, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 5b7dc4f5b9}
      ownerReferences:
      - {apiVersion: v1, kind: Pod, name: serve-3, uid: uid-006, controller: true}
    spec:
      replicas: 1
      selector:
        matchLabels: {leaderworkerset.sigs.k8s.io/group-index: '3', leaderworkerset.sigs.k8s.io/group-key: 625eec2c, leaderworkerset.sigs.k8s.io/name: serve}
      template:
        metadata:
          labels: *id007
          annotations: &id022 {leaderworkerset.sigs.k8s.io/leader-name: serve-3, leaderworkerset.sigs.k8s.io/size: '2', rankwire.io/plugins: pytorch}
        spec: *id004
      serviceName: serve-3
      podManagementPolicy: Parallel
      updateStrategy:
        type: RollingUpdate
        rollingUpdate: {partition: 0}
      ordinals: {start: 1}
    status: {observedGeneration: 1, replicas: 1, readyReplicas: 1, currentReplicas: 1, updatedReplicas: 1, currentRevision: serve-3-57f94f75f7, updateRevision: serve-3-57f94f75f7, collisionCount: 0, availableReplicas: 1}
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata:
      name: serve-4
      uid: uid-017
      labels: &id008 {leaderworkerset.sigs.k8s.io/group-index: '4', leaderworkerset.sigs.k8s.io/group-key: ad306608, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 5b7dc4f5b9}
      ownerReferences:
      - {apiVersion: v1, kind: Pod, name: serve-4, uid: uid-007, controller: true}
    spec:
      replicas: 1
      selector:
        matchLabels: {leaderworkerset.sigs.k8s.io/group-index: '4', leaderworkerset.sigs.k8s.io/group-key: ad306608, leaderworkerset.sigs.k8s.io/name: serve}
      template:
        metadata:
          labels: *id008
          annotations: &id024 {leaderworkerset.sigs.k8s.io/leader-name: serve-4, leaderworkerset.sigs.k8s.io/size: '2', rankwire.io/plugins: pytorch}
        spec: *id004
      serviceName: serve-4
      podManagementPolicy: Parallel
      updateStrategy:
        type: RollingUpdate
        rollingUpdate: {partition: 0}
      ordinals: {start: 1}
    status: {observedGeneration: 1, replicas: 1, readyReplicas: 1, currentReplicas: 1, updatedReplicas: 1, currentRevision: serve-4-6cccb75486, updateRevision: serve-4-6cccb75486, collisionCount: 0, availableReplicas: 1}
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata:
      name: serve-5
      uid: uid-018
      labels: &id009 {leaderworkerset.sigs.k8s.io/group-index: '5', leaderworkerset.sigs.k8s.io/group-key: bc1bf243, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 5b7dc4f5b9}
      ownerReferences:
      - {apiVersion: v1, kind: Pod, name: serve-5, uid: uid-008, controller: true}
    spec:
      replicas: 1
      selector:
        matchLabels: {leaderworkerset.sigs.k8s.io/group-index: '5', leaderworkerset.sigs.k8s.io/group-key: bc1bf243, leaderworkerset.sigs.k8s.io/name: serve}
      template:
        metadata:
          labels: *id009
          annotations: &id026 {leaderworkerset.sigs.k8s.io/leader-name: serve-5, leaderworkerset.sigs.k8s.io/size: '2', rankwire.io/plugins: pytorch}
        spec: *id004
      serviceName: serve-5
      podManagementPolicy: Parallel
      updateStrategy:
        type: RollingUpdate
        rollingUpdate: {partition: 0}
      ordinals: {start: 1}
    status: {observedGeneration: 1, replicas: 1, readyReplicas: 1, currentReplicas: 1, updatedReplicas: 1, currentRevision: serve-5-75fb68c5cb, updateRevision: serve-5-75fb68c5cb, collisionCount: 0, availableReplicas: 1}
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata:
      name: serve-6
      uid: uid-019
      labels: &id010 {leaderworkerset.sigs.k8s.io/group-index: '6', leaderworkerset.sigs.k8s.io/group-key: 3c969edb, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 5b7dc4f5b9}
      ownerReferences:
      - {apiVersion: v1, kind: Pod, name: serve-6, uid: uid-009, controller: true}
    spec:
      replicas: 1
      selector:
        matchLabels: {leaderworkerset.sigs.k8s.io/group-index: '6', leaderworkerset.sigs.k8s.io/group-key: 3c969edb, leaderworkerset.sigs.k8s.io/name: serve}
      template:
        metadata:
          labels: *id010
          annotations: &id028 {leaderworkerset.sigs.k8s.io/leader-name: serve-6, leaderworkerset.sigs.k8s.io/size: '2', rankwire.io/plugins: pytorch}
        spec: *id004
      serviceName: serve-6
      podManagementPolicy: Parallel
      updateStrategy:
        type: RollingUpdate
        rollingUpdate: {partition: 0}
      ordinals: {start: 1}
    status: {observedGeneration: 1, replicas: 1, readyReplicas: 1, currentReplicas: 1, updatedReplicas: 1, currentRevision: serve-6-6d5b565db9, updateRevision: serve-6-6d5b565db9, collisionCount: 0, availableReplicas: 1}
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata:
      name: serve-7
      uid: uid-020
      labels: &id011 {leaderworkerset.sigs.k8s.io/group-index: '7', leaderworkerset.sigs.k8s.io/group-key: ab1e29fc, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 5b7dc4f5b9}
      ownerReferences:
      - {apiVersion: v1, kind: Pod, name: serve-7, uid: uid-010, controller: true}
    spec:
      replicas: 1
      selector:
        matchLabels: {leaderworkerset.sigs.k8s.io/group-index: '7', leaderworkerset.sigs.k8s.io/group-key: ab1e29fc, leaderworkerset.sigs.k8s.io/name: serve}
      template:
        metadata:
          labels: *id011
          annotations: &id030 {leaderworkerset.sigs.k8s.io/leader-name: serve-7, leaderworkerset.sigs.k8s.io/size: '2', rankwire.io/plugins: pytorch}
        spec: *id004
      serviceName: serve-7
      podManagementPolicy: Parallel
      updateStrategy:
        type: RollingUpdate
        rollingUpdate: {partition: 0}
      ordinals: {start: 1}
    status: {observedGeneration: 1, replicas: 1, readyReplicas: 1, currentReplicas: 1, updatedReplicas: 1, currentRevision: serve-7-6b49d857dc, updateRevision: serve-7-6b49d857dc, collisionCount: 0, availableReplicas: 1}
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata:
      name: serve-8
      uid: uid-021
      labels: &id012 {leaderworkerset.sigs.k8s.io/group-index: '8', leaderworkerset.sigs.k8s.io/group-key: 6c51483b, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 5b7dc4f5b9}
      ownerReferences:
      - {apiVersion: v1, kind: Pod, name: serve-8, uid: uid-011, controller: true}
    spec:
      replicas: 1
      selector:
        matchLabels: {leaderworkerset.sigs.k8s.io/group-index: '8', leaderworkerset.sigs.k8s.io/group-key: 6c51483b, leaderworkerset.sigs.k8s.io/name: serve}
      template:
        metadata:
          labels: *id012
          annotations: &id032 {leaderworkerset.sigs.k8s.io/leader-name: serve-8, leaderworkerset.sigs.k8s.io/size: '2', rankwire.io/plugins: pytorch}
        spec: *id004
      serviceName: serve-8
      podManagementPolicy: Parallel
      updateStrategy:
        type: RollingUpdate
        rollingUpdate: {partition: 0}
      ordinals: {start: 1}
    status: {observedGeneration: 1, replicas: 1, readyReplicas: 1, currentReplicas: 1, updatedReplicas: 1, currentRevision: serve-8-869b6c8ffc, updateRevision: serve-8-869b6c8ffc, collisionCount: 0, availableReplicas: 1}
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata:
      name: serve-9
      uid: uid-022
      labels: &id013 {leaderworkerset.sigs.k8s.io/group-index: '9', leaderworkerset.sigs.k8s.io/group-key: 45346e6a, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 5b7dc4f5b9}
      ownerReferences:
      - {apiVersion: v1, kind: Pod, name: serve-9, uid: uid-012, controller: true}
    spec:
      replicas: 1
      selector:
        matchLabels: {leaderworkerset.sigs.k8s.io/group-index: '9', leaderworkerset.sigs.k8s.io/group-key: 45346e6a, leaderworkerset.sigs.k8s.io/name: serve}
      template:
        metadata:
          labels: *id013
          annotations: &id034 {leaderworkerset.sigs.k8s.io/leader-name: serve-9, leaderworkerset.sigs.k8s.io/size: '2', rankwire.io/plugins: pytorch}
        spec: *id004
      serviceName: serve-9
      podManagementPolicy: Parallel
      updateStrategy:
        type: RollingUpdate
        rollingUpdate: {partition: 0}
      ordinals: {start: 1}
    status: {observedGeneration: 1, replicas: 1, readyReplicas: 1, currentReplicas: 1, updatedReplicas: 1, currentRevision: serve-9-5dd4fb74bb, updateRevision: serve-9-5dd4fb74bb, collisionCount: 0, availableReplicas: 1}
  - apiVersion: v1
    kind: Service
    metadata:
      name: serve-0
      uid: uid-023
      labels: {leaderworkerset.sigs.k8s.io/name: serve}
      ownerReferences: *id014
    spec:
      selector: {leaderworkerset.sigs.k8s.io/group-index: '0', leaderworkerset.sigs.k8s.io/name: serve}
      clusterIP: None
      type: ClusterIP
      publishNotReadyAddresses: true
  - apiVersion: v1
    kind: Service
    metadata:
      name: serve-1
      uid: uid-024
      labels: {app.kubernetes.io/managed-by: rankwire}
      ownerReferences:
      - &id015 {apiVersion: apps/v1, kind: StatefulSet, name: serve, uid: uid-002}
      - {apiVersion: apps/v1, kind: StatefulSet, name: serve-1, uid: uid-014}
    spec:
      selector: {rankwire.io/subdomain: serve-1}
      clusterIP: None
      type: ClusterIP
      publishNotReadyAddresses: true
  - apiVersion: v1
    kind: Service
    metadata:
      name: serve-2
      uid: uid-025
      labels: {app.kubernetes.io/managed-by: rankwire}
      ownerReferences:
      - *id015
      - {apiVersion: apps/v1, kind: StatefulSet, name: serve-2, uid: uid-015}
    spec:
      selector: {rankwire.io/subdomain: serve-2}
      clusterIP: None
      type: ClusterIP
      publishNotReadyAddresses: true
  - apiVersion: v1
    kind: Service
    metadata:
      name: serve-3
      uid: uid-026
      labels: {app.kubernetes.io/managed-by: rankwire}
      ownerReferences:
      - *id015
      - {apiVersion: apps/v1, kind: StatefulSet, name: serve-3, uid: uid-016}
    spec:
      selector: {rankwire.io/subdomain: serve-3}
      clusterIP: None
      type: ClusterIP
      publishNotReadyAddresses: true
  - apiVersion: v1
    kind: Service
    metadata:
      name: serve-4
      uid: uid-027
      labels: {app.kubernetes.io/managed-by: rankwire}
      ownerReferences:
      - *id015
      - {apiVersion: apps/v1, kind: StatefulSet, name: serve-4, uid: uid-017}
    spec:
      selector: {rankwire.io/subdomain: serve-4}
      clusterIP: None
      type: ClusterIP
      publishNotReadyAddresses: true
  - apiVersion: v1
    kind: Service
    metadata:
      name: serve-5
      uid: uid-028
      labels: {app.kubernetes.io/managed-by: rankwire}
      ownerReferences:
      - *id015
      - {apiVersion: apps/v1, kind: StatefulSet, name: serve-5, uid: uid-018}
    spec:
      selector: {rankwire.io/subdomain: serve-5}
      clusterIP: None
      type: ClusterIP
      publishNotReadyAddresses: true
  - apiVersion: v1
    kind: Service
    metadata:
      name: serve-6
      uid: uid-029
      labels: {app.kubernetes.io/managed-by: rankwire}
      ownerReferences:
      - *id015
      - {apiVersion: apps/v1, kind: StatefulSet, name: serve-6, uid: uid-019}
    spec:
      selector: {rankwire.io/subdomain: serve-6}
      clusterIP: None
      type: ClusterIP
      publishNotReadyAddresses: true
  - apiVersion: v1
    kind: Service
    metadata:
      name: serve-7
      uid: uid-030
      labels: {app.kubernetes.io/managed-by: rankwire}
      ownerReferences:
      - *id015
      - {apiVersion: apps/v1, kind: StatefulSet, name: serve-7, uid: uid-020}
    spec:
      selector: {rankwire.io/subdomain: serve-7}
      clusterIP: None
      type: ClusterIP
      publishNotReadyAddresses: true
  - apiVersion: v1
    kind: Service
    metadata:
      name: serve-8
      uid: uid-031
      labels: {app.kubernetes.io/managed-by: rankwire}
      ownerReferences:
      - *id015
      - {apiVersion: apps/v1, kind: StatefulSet, name: serve-8, uid: uid-021}
    spec:
      selector: {rankwire.io/subdomain: serve-8}
      clusterIP: None
      type: ClusterIP
      publishNotReadyAddresses: true
  - apiVersion: v1
    kind: Service
    metadata:
      name: serve-9
      uid: uid-032
      labels: {app.kubernetes.io/managed-by: rankwire}
      ownerReferences:
      - *id015
      - {apiVersion: apps/v1, kind: StatefulSet, name: serve-9, uid: uid-022}
    spec:
      selector: {rankwire.io/subdomain: serve-9}
      clusterIP: None
      type: ClusterIP
      publishNotReadyAddresses: true
  - apiVersion: v1
    kind: Pod
    metadata:
      name: serve-0-1
      generateName: serve-0-
      labels: {apps.kubernetes.io/pod-index: '1', controller-revision-hash: serve-0-6569575f4b, leaderworkerset.sigs.k8s.io/group-index: '0', leaderworkerset.sigs.k8s.io/group-key: 01164ebb, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 5b7dc4f5b9, leaderworkerset.sigs.k8s.io/worker-index: '1', statefulset.kubernetes.io/pod-name: serve-0-1}
      annotations: *id016
      ownerReferences:
      - {apiVersion: apps/v1, kind: StatefulSet, name: serve-0, uid: uid-013, controller: true}
      uid: uid-033
    spec:
      containers:
      - name: main
        image: trainer:1
        env:
        - *id017
        - {name: LWS_GROUP_SIZE, value: '2'}
        - {name: LWS_WORKER_INDEX, value: '1'}
      restartPolicy: Always
      hostname: serve-0-1
      subdomain: serve-0
    status: {phase: Running}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: serve-1-1
      generateName: serve-1-
      labels: {apps.kubernetes.io/pod-index: '1', controller-revision-hash: serve-1-9d6d484db, leaderworkerset.sigs.k8s.io/group-index: '1', leaderworkerset.sigs.k8s.io/group-key: f31890c1, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 5b7dc4f5b9, leaderworkerset.sigs.k8s.io/worker-index: '1', statefulset.kubernetes.io/pod-name: serve-1-1}
      annotations: *id018
      ownerReferences:
      - {apiVersion: apps/v1, kind: StatefulSet, name: serve-1, uid: uid-014, controller: true}
      uid: uid-034
    spec:
      containers:
      - name: main
        image: trainer:1
        env:
        - *id019
        - {name: LWS_GROUP_SIZE, value: '2'}
        - {name: LWS_WORKER_INDEX, value: '1'}
      restartPolicy: Always
      hostname: serve-1-1
      subdomain: serve-1
    status: {phase: Running}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: serve-2-1
      generateName: serve-2-
      labels: {apps.kubernetes.io/pod-index: '1', controller-revision-hash: serve-2-5956685cf6, leaderworkerset.sigs.k8s.io/group-index: '2', leaderworkerset.sigs.k8s.io/group-key: 3deae1d9, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 5b7dc4f5b9, leaderworkerset.sigs.k8s.io/worker-index: '1', statefulset.kubernetes.io/pod-name: serve-2-1}
      annotations: *id020
      ownerReferences:
      - {apiVersion: apps/v1, kind: StatefulSet, name: serve-2, uid: uid-015, controller: true}
      uid: uid-035
    spec:
      containers:
      - name: main
        image: trainer:1
        env:
        - *id021
        - {name: LWS_GROUP_SIZE, value: '2'}
        - {name: LWS_WORKER_INDEX, value: '1'}
      restartPolicy: Always
      hostname: serve-2-1
      subdomain: serve-2
    status: {phase: Running}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: serve-3-1
      generateName: serve-3-
      labels: {apps.kubernetes.io/pod-index: '1', controller-revision-hash: serve-3-57f94f75f7, leaderworkerset.sigs.k8s.io/group-index: '3', leaderworkerset.sigs.k8s.io/group-key: 625eec2c, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 5b7dc4f5b9, leaderworkerset.sigs.k8s.io/worker-index: '1', statefulset.kubernetes.io/pod-name: serve-3-1}
      annotations: *id022
      ownerReferences:
      - {apiVersion: apps/v1, kind: StatefulSet, name: serve-3, uid: uid-016, controller: true}
      uid: uid-036
    spec:
      containers:
      - name: main
        image: trainer:1
        env:
        - *id023
        - {name: LWS_GROUP_SIZE, value: '2'}
        - {name: LWS_WORKER_INDEX, value: '1'}
      restartPolicy: Always
      hostname: serve-3-1
      subdomain: serve-3
    status: {phase: Running}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: serve-4-1
      generateName: serve-4-
      labels: {apps.kubernetes.io/pod-index: '1', controller-revision-hash: serve-4-6cccb75486, leaderworkerset.sigs.k8s.io/group-index: '4', leaderworkerset.sigs.k8s.io/group-key: ad306608, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 5b7dc4f5b9, leaderworkerset.sigs.k8s.io/worker-index: '1', statefulset.kubernetes.io/pod-name: serve-4-1}
      annotations: *id024
      ownerReferences:
      - {apiVersion: apps/v1, kind: StatefulSet, name: serve-4, uid: uid-017, controller: true}
      uid: uid-037
    spec:
      containers:
      - name: main
        image: trainer:1
        env:
        - *id025
        - {name: LWS_GROUP_SIZE, value: '2'}
        - {name: LWS_WORKER_INDEX, value: '1'}
      restartPolicy: Always
      hostname: serve-4-1
      subdomain: serve-4
    status: {phase: Running}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: serve-5-1
      generateName: serve-5-
      labels: {apps.kubernetes.io/pod-index: '1', controller-revision-hash: serve-5-75fb68c5cb, leaderworkerset.sigs.k8s.io/group-index: '5', leaderworkerset.sigs.k8s.io/group-key: bc1bf243, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 5b7dc4f5b9, leaderworkerset.sigs.k8s.io/worker-index: '1', statefulset.kubernetes.io/pod-name: serve-5-1}
      annotations: *id026
      ownerReferences:
      - {apiVersion: apps/v1, kind: StatefulSet, name: serve-5, uid: uid-018, controller: true}
      uid: uid-038
    spec:
      containers:
      - name: main
        image: trainer:1
        env:
        - *id027
        - {name: LWS_GROUP_SIZE, value: '2'}
        - {name: LWS_WORKER_INDEX, value: '1'}
      restartPolicy: Always
      hostname: serve-5-1
      subdomain: serve-5
    status: {phase: Running}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: serve-6-1
      generateName: serve-6-
      labels: {apps.kubernetes.io/pod-index: '1', controller-revision-hash: serve-6-6d5b565db9, leaderworkerset.sigs.k8s.io/group-index: '6', leaderworkerset.sigs.k8s.io/group-key: 3c969edb, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 5b7dc4f5b9, leaderworkerset.sigs.k8s.io/worker-index: '1', statefulset.kubernetes.io/pod-name: serve-6-1}
      annotations: *id028
      ownerReferences:
      - {apiVersion: apps/v1, kind: StatefulSet, name: serve-6, uid: uid-019, controller: true}
      uid: uid-039
    spec:
      containers:
      - name: main
        image: trainer:1
        env:
        - *id029
        - {name: LWS_GROUP_SIZE, value: '2'}
        - {name: LWS_WORKER_INDEX, value: '1'}
      restartPolicy: Always
      hostname: serve-6-1
      subdomain: serve-6
    status: {phase: Running}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: serve-7-1
      generateName: serve-7-
      labels: {apps.kubernetes.io/pod-index: '1', controller-revision-hash: serve-7-6b49d857dc, leaderworkerset.sigs.k8s.io/group-index: '7', leaderworkerset.sigs.k8s.io/group-key: ab1e29fc, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 5b7dc4f5b9, leaderworkerset.sigs.k8s.io/worker-index: '1', statefulset.kubernetes.io/pod-name: serve-7-1}
      annotations: *id030
      ownerReferences:
      - {apiVersion: apps/v1, kind: StatefulSet, name: serve-7, uid: uid-020, controller: true}
      uid: uid-040
    spec:
      containers:
      - name: main
        image: trainer:1
        env:
        - *id031
        - {name: LWS_GROUP_SIZE, value: '2'}
        - {name: LWS_WORKER_INDEX, value: '1'}
      restartPolicy: Always
      hostname: serve-7-1
      subdomain: serve-7
    status: {phase: Running}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: serve-8-1
      generateName: serve-8-
      labels: {apps.kubernetes.io/pod-index: '1', controller-revision-hash: serve-8-869b6c8ffc, leaderworkerset.sigs.k8s.io/group-index: '8', leaderworkerset.sigs.k8s.io/group-key: 6c51483b, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 5b7dc4f5b9, leaderworkerset.sigs.k8s.io/worker-index: '1', statefulset.kubernetes.io/pod-name: serve-8-1}
      annotations: *id032
      ownerReferences:
      - {apiVersion: apps/v1, kind: StatefulSet, name: serve-8, uid: uid-021, controller: true}
      uid: uid-041
    spec:
      containers:
      - name: main
        image: trainer:1
        env:
        - *id033
        - {name: LWS_GROUP_SIZE, value: '2'}
        - {name: LWS_WORKER_INDEX, value: '1'}
      restartPolicy: Always
      hostname: serve-8-1
      subdomain: serve-8
    status: {phase: Running}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: serve-9-1
      generateName: serve-9-
      labels: {apps.kubernetes.io/pod-index: '1', controller-revision-hash: serve-9-5dd4fb74bb, leaderworkerset.sigs.k8s.io/group-index: '9', leaderworkerset.sigs.k8s.io/group-key: 45346e6a, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 5b7dc4f5b9, leaderworkerset.sigs.k8s.io/worker-index: '1', statefulset.kubernetes.io/pod-name: serve-9-1}
      annotations: *id034
      ownerReferences:
      - {apiVersion: apps/v1, kind: StatefulSet, name: serve-9, uid: uid-022, controller: true}
      uid: uid-042
    spec:
      containers:
      - name: main
        image: trainer:1
        env:
        - *id035
        - {name: LWS_GROUP_SIZE, value: '2'}
        - {name: LWS_WORKER_INDEX, value: '1'}
      restartPolicy: Always
      hostname: serve-9-1
      subdomain: serve-9
    status: {phase: Running}
