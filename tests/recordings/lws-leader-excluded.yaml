running:
  manifest:
  - apiVersion: leaderworkerset.x-k8s.io/v1
    kind: LeaderWorkerSet
    metadata: {name: serve}
    spec:
      replicas: 1
      leaderWorkerTemplate:
        size: 5
        workerTemplate:
          metadata: &id001
            annotations: {rankwire.io/plugins: '{pytorch: ["--master="]}'}
          spec:
            containers:
            - {name: main, image: 'trainer:1'}
        leaderTemplate:
          metadata:
            annotations: {}
          spec:
            containers:
            - {name: main, image: 'trainer:1'}
        subGroupPolicy: {subGroupSize: 2, subGroupPolicyType: LeaderExcluded}
  objects:
  - apiVersion: leaderworkerset.x-k8s.io/v1
    kind: LeaderWorkerSet
    metadata: {name: serve, uid: uid-001}
    spec:
      leaderWorkerTemplate:
        leaderTemplate:
          spec:
            containers:
            - {image: 'trainer:1', name: main}
        restartPolicy: RecreateGroupOnPodRestart
        size: 5
        subGroupPolicy: {subGroupPolicyType: LeaderExcluded, subGroupSize: 2}
        workerTemplate:
          metadata: *id001
          spec:
            containers:
            - {image: 'trainer:1', name: main}
      networkConfig: {subdomainPolicy: Shared}
      replicas: 1
      rolloutStrategy:
        rollingUpdateConfiguration: {maxSurge: 0, maxUnavailable: 1, partition: 0}
        type: RollingUpdate
      startupPolicy: LeaderCreated
    status:
      conditions:
      - {lastTransitionTime: '2027-01-04T13:05:10Z', message: Replicas are progressing, observedGeneration: 1, reason: GroupsProgressing, status: 'False', type: Progressing}
      - {lastTransitionTime: '2027-01-04T13:05:10Z', message: All replicas are ready, observedGeneration: 1, reason: AllGroupsReady, status: 'True', type: Available}
      hpaPodSelector: leaderworkerset.sigs.k8s.io/name=serve,leaderworkerset.sigs.k8s.io/worker-index=0
      observedGeneration: 1
      readyReplicas: 1
      replicas: 1
      updatedReplicas: 1
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata:
      name: serve
      uid: uid-002
      labels: {leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 668886f66d}
      annotations: {leaderworkerset.sigs.k8s.io/replicas: '1'}
      ownerReferences: &id002
      - {apiVersion: leaderworkerset.x-k8s.io/v1, kind: LeaderWorkerSet, name: serve, uid: uid-001, controller: true}
    spec:
      replicas: 1
      selector:
        matchLabels: {leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/worker-index: '0'}
      template:
        metadata:
          labels: {leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 668886f66d, leaderworkerset.sigs.k8s.io/worker-index: '0'}
          annotations: &id003 {leaderworkerset.sigs.k8s.io/size: '5', leaderworkerset.sigs.k8s.io/subgroup-policy-type: LeaderExcluded, leaderworkerset.sigs.k8s.io/subgroup-size: '2'}
        spec: &id005
          containers:
          - {name: main, image: 'trainer:1'}
          restartPolicy: Always
      serviceName: serve
      podManagementPolicy: Parallel
      updateStrategy:
        type: RollingUpdate
        rollingUpdate: {partition: 0}
    status: {observedGeneration: 1, replicas: 1, readyReplicas: 1, currentReplicas: 1, updatedReplicas: 1, currentRevision: serve-fff4c7d58, updateRevision: serve-fff4c7d58, collisionCount: 0, availableReplicas: 1}
  - apiVersion: v1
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
  - apiVersion: v1
    kind: Pod
    metadata:
      labels: {leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 668886f66d, leaderworkerset.sigs.k8s.io/worker-index: '0', leaderworkerset.sigs.k8s.io/group-index: '0', leaderworkerset.sigs.k8s.io/group-key: 0a8fccf8}
      annotations: *id003
      name: serve-0
      uid: uid-004
      ownerReferences:
      - {apiVersion: apps/v1, kind: StatefulSet, name: serve, uid: uid-002, controller: true}
    spec:
      containers:
      - {name: main, image: 'trainer:1'}
      restartPolicy: Always
      hostname: serve-0
      subdomain: serve
    status: {phase: Running}
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata:
      name: serve-0
      uid: uid-005
      labels: &id004 {leaderworkerset.sigs.k8s.io/group-index: '0', leaderworkerset.sigs.k8s.io/group-key: 0a8fccf8, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 668886f66d}
      ownerReferences:
      - {apiVersion: v1, kind: Pod, name: serve-0, uid: uid-004, controller: true}
    spec:
      replicas: 4
      selector:
        matchLabels: {leaderworkerset.sigs.k8s.io/group-index: '0', leaderworkerset.sigs.k8s.io/group-key: 0a8fccf8, leaderworkerset.sigs.k8s.io/name: serve}
      template:
        metadata:
          labels: *id004
          annotations: &id006 {leaderworkerset.sigs.k8s.io/leader-name: serve-0, leaderworkerset.sigs.k8s.io/size: '5', leaderworkerset.sigs.k8s.io/subgroup-policy-type: LeaderExcluded, leaderworkerset.sigs.k8s.io/subgroup-size: '2', rankwire.io/plugins: '{pytorch: ["--master="]}'}
        spec: *id005
      serviceName: serve
      podManagementPolicy: Parallel
      updateStrategy:
        type: RollingUpdate
        rollingUpdate: {partition: 0}
      ordinals: {start: 1}
    status: {observedGeneration: 1, replicas: 4, readyReplicas: 4, currentReplicas: 4, updatedReplicas: 4, currentRevision: serve-0-6c8f89dc9c, updateRevision: serve-0-6c8f89dc9c, collisionCount: 0, availableReplicas: 4}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: serve-0-1
      generateName: serve-0-
      labels: {apps.kubernetes.io/pod-index: '1', controller-revision-hash: serve-0-6c8f89dc9c, leaderworkerset.sigs.k8s.io/group-index: '0', leaderworkerset.sigs.k8s.io/group-key: 0a8fccf8, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/subgroup-index: '0', leaderworkerset.sigs.k8s.io/subgroup-key: 96ece61b, leaderworkerset.sigs.k8s.io/template-revision-hash: 668886f66d, leaderworkerset.sigs.k8s.io/worker-index: '1', statefulset.kubernetes.io/pod-name: serve-0-1}
      annotations: *id006
      ownerReferences: &id007
      - {apiVersion: apps/v1, kind: StatefulSet, name: serve-0, uid: uid-005, controller: true}
      uid: uid-006
    spec:
      containers:
      - name: main
        image: trainer:1
        env:
        - &id008 {name: LWS_LEADER_ADDRESS, value: serve-0.serve.NAMESPACE}
        - {name: LWS_GROUP_SIZE, value: '5'}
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
      labels: {apps.kubernetes.io/pod-index: '2', controller-revision-hash: serve-0-6c8f89dc9c, leaderworkerset.sigs.k8s.io/group-index: '0', leaderworkerset.sigs.k8s.io/group-key: 0a8fccf8, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/subgroup-index: '0', leaderworkerset.sigs.k8s.io/subgroup-key: 96ece61b, leaderworkerset.sigs.k8s.io/template-revision-hash: 668886f66d, leaderworkerset.sigs.k8s.io/worker-index: '2', statefulset.kubernetes.io/pod-name: serve-0-2}
      annotations: *id006
      ownerReferences: *id007
      uid: uid-007
    spec:
      containers:
      - name: main
        image: trainer:1
        env:
        - *id008
        - {name: LWS_GROUP_SIZE, value: '5'}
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
      labels: {apps.kubernetes.io/pod-index: '3', controller-revision-hash: serve-0-6c8f89dc9c, leaderworkerset.sigs.k8s.io/group-index: '0', leaderworkerset.sigs.k8s.io/group-key: 0a8fccf8, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/subgroup-index: '1', leaderworkerset.sigs.k8s.io/subgroup-key: 5467652f, leaderworkerset.sigs.k8s.io/template-revision-hash: 668886f66d, leaderworkerset.sigs.k8s.io/worker-index: '3', statefulset.kubernetes.io/pod-name: serve-0-3}
      annotations: *id006
      ownerReferences: *id007
      uid: uid-008
    spec:
      containers:
      - name: main
        image: trainer:1
        env:
        - *id008
        - {name: LWS_GROUP_SIZE, value: '5'}
        - {name: LWS_WORKER_INDEX, value: '3'}
      restartPolicy: Always
      hostname: serve-0-3
      subdomain: serve
    status: {phase: Running}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: serve-0-4
      generateName: serve-0-
      labels: {apps.kubernetes.io/pod-index: '4', controller-revision-hash: serve-0-6c8f89dc9c, leaderworkerset.sigs.k8s.io/group-index: '0', leaderworkerset.sigs.k8s.io/group-key: 0a8fccf8, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/subgroup-index: '1', leaderworkerset.sigs.k8s.io/subgroup-key: 5467652f, leaderworkerset.sigs.k8s.io/template-revision-hash: 668886f66d, leaderworkerset.sigs.k8s.io/worker-index: '4', statefulset.kubernetes.io/pod-name: serve-0-4}
      annotations: *id006
      ownerReferences: *id007
      uid: uid-009
    spec:
      containers:
      - name: main
        image: trainer:1
        env:
        - *id008
        - {name: LWS_GROUP_SIZE, value: '5'}
        - {name: LWS_WORKER_INDEX, value: '4'}
      restartPolicy: Always
      hostname: serve-0-4
      subdomain: serve
    status: {phase: Running}
