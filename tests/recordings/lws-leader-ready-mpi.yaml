leader-waits:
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
            annotations: {rankwire.io/plugins: mpi}
          spec:
            containers:
            - {name: main, image: 'trainer:1'}
        leaderTemplate:
          metadata:
            annotations: {rankwire.io/plugins: mpi, lab/hold: '1'}
          spec:
            containers:
            - {name: main, image: 'trainer:1'}
      startupPolicy: LeaderReady
  objects:
  - apiVersion: leaderworkerset.x-k8s.io/v1
    kind: LeaderWorkerSet
    metadata: {name: serve, uid: uid-001}
    spec:
      leaderWorkerTemplate:
        leaderTemplate:
          metadata:
            annotations: {lab/hold: '1', rankwire.io/plugins: mpi}
          spec:
            containers:
            - {image: 'trainer:1', name: main}
        restartPolicy: RecreateGroupOnPodRestart
        size: 3
        workerTemplate:
          metadata:
            annotations: {rankwire.io/plugins: mpi}
          spec:
            containers:
            - {image: 'trainer:1', name: main}
      networkConfig: {subdomainPolicy: Shared}
      replicas: 1
      rolloutStrategy:
        rollingUpdateConfiguration: {maxSurge: 0, maxUnavailable: 1, partition: 0}
        type: RollingUpdate
      startupPolicy: LeaderReady
    status:
      conditions:
      - {lastTransitionTime: '2027-01-04T13:05:16Z', message: Replicas are progressing, observedGeneration: 1, reason: GroupsProgressing, status: 'True', type: Progressing}
      hpaPodSelector: leaderworkerset.sigs.k8s.io/name=serve,leaderworkerset.sigs.k8s.io/worker-index=0
      observedGeneration: 1
      replicas: 1
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata:
      name: serve
      uid: uid-002
      labels: {leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: bb97978c9}
      annotations: {leaderworkerset.sigs.k8s.io/replicas: '1'}
      ownerReferences: &id001
      - {apiVersion: leaderworkerset.x-k8s.io/v1, kind: LeaderWorkerSet, name: serve, uid: uid-001, controller: true}
    spec:
      replicas: 1
      selector:
        matchLabels: {leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/worker-index: '0'}
      template:
        metadata:
          labels: {leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: bb97978c9, leaderworkerset.sigs.k8s.io/worker-index: '0'}
          annotations: &id002 {lab/hold: '1', leaderworkerset.sigs.k8s.io/size: '3', rankwire.io/plugins: mpi}
        spec:
          containers:
          - {name: main, image: 'trainer:1'}
          restartPolicy: Always
      serviceName: serve
      podManagementPolicy: Parallel
      updateStrategy:
        type: RollingUpdate
        rollingUpdate: {partition: 0}
    status: {observedGeneration: 1, replicas: 1, currentReplicas: 1, updatedReplicas: 1, currentRevision: serve-5f5b77cfc9, updateRevision: serve-5f5b77cfc9, collisionCount: 0, availableReplicas: 0}
  - apiVersion: v1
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
      labels: {apps.kubernetes.io/pod-index: '0', controller-revision-hash: serve-5f5b77cfc9, leaderworkerset.sigs.k8s.io/group-index: '0', leaderworkerset.sigs.k8s.io/group-key: 6a774bbc, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: bb97978c9, leaderworkerset.sigs.k8s.io/worker-index: '0', statefulset.kubernetes.io/pod-name: serve-0}
      annotations: *id002
      ownerReferences:
      - {apiVersion: apps/v1, kind: StatefulSet, name: serve, uid: uid-002, controller: true}
      uid: uid-004
    spec:
      containers:
      - name: main
        image: trainer:1
        env:
        - {name: LWS_LEADER_ADDRESS, value: serve-0.serve.NAMESPACE}
        - {name: LWS_GROUP_SIZE, value: '3'}
        - {name: LWS_WORKER_INDEX, value: '0'}
      restartPolicy: Always
      hostname: serve-0
      subdomain: serve
    status: {phase: Pending, reason: PodInitializing}
