running:
  manifest:
  - apiVersion: leaderworkerset.x-k8s.io/v1
    kind: LeaderWorkerSet
    metadata: {name: serve}
    spec:
      replicas: 2
      leaderWorkerTemplate:
        size: 4
        workerTemplate:
          metadata:
            annotations: {rankwire.io/plugins: 'pytorch, svc'}
          spec:
            containers:
            - {name: main, image: 'trainer:1'}
        subGroupPolicy: {subGroupSize: 2}
      networkConfig: {subdomainPolicy: UniquePerReplica}
  objects:
  - apiVersion: leaderworkerset.x-k8s.io/v1
    kind: LeaderWorkerSet
    metadata: {name: serve, uid: uid-001}
    spec:
      leaderWorkerTemplate:
        restartPolicy: RecreateGroupOnPodRestart
        size: 4
        subGroupPolicy: {subGroupPolicyType: LeaderWorker, subGroupSize: 2}
        workerTemplate:
          metadata:
            annotations: {rankwire.io/plugins: 'pytorch, svc'}
          spec:
            containers:
            - {image: 'trainer:1', name: main}
      networkConfig: {subdomainPolicy: UniquePerReplica}
      replicas: 2
      rolloutStrategy:
        rollingUpdateConfiguration: {maxSurge: 0, maxUnavailable: 1, partition: 0}
        type: RollingUpdate
      startupPolicy: LeaderCreated
    status:
      conditions:
      - {lastTransitionTime: '2027-01-04T13:06:01Z', message: Replicas are progressing, observedGeneration: 1, reason: GroupsProgressing, status: 'False', type: Progressing}
      - {lastTransitionTime: '2027-01-04T13:06:01Z', message: All replicas are ready, observedGeneration: 1, reason: AllGroupsReady, status: 'True', type: Available}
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
      labels: {leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 548cc769f6}
      annotations: {leaderworkerset.sigs.k8s.io/replicas: '2'}
      ownerReferences:
      - {apiVersion: leaderworkerset.x-k8s.io/v1, kind: LeaderWorkerSet, name: serve, uid: uid-001, controller: true}
    spec:
      replicas: 2
      selector:
        matchLabels: {leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/worker-index: '0'}
      template:
        metadata:
          labels: {leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 548cc769f6, leaderworkerset.sigs.k8s.io/worker-index: '0'}
          annotations: &id001 {leaderworkerset.sigs.k8s.io/size: '4', leaderworkerset.sigs.k8s.io/subdomainPolicy: UniquePerReplica, leaderworkerset.sigs.k8s.io/subgroup-policy-type: LeaderWorker, leaderworkerset.sigs.k8s.io/subgroup-size: '2', rankwire.io/plugins: 'pytorch, svc'}
        spec: &id004
          containers:
          - {name: main, image: 'trainer:1'}
          restartPolicy: Always
      serviceName: serve
      podManagementPolicy: Parallel
      updateStrategy:
        type: RollingUpdate
        rollingUpdate: {partition: 0}
    status: {observedGeneration: 1, replicas: 2, readyReplicas: 2, currentReplicas: 2, updatedReplicas: 2, currentRevision: serve-675846f9c, updateRevision: serve-675846f9c, collisionCount: 0, availableReplicas: 2}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: serve-0
      generateName: serve-
      labels: {apps.kubernetes.io/pod-index: '0', controller-revision-hash: serve-675846f9c, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 548cc769f6, leaderworkerset.sigs.k8s.io/worker-index: '0', statefulset.kubernetes.io/pod-name: serve-0}
      annotations: *id001
      ownerReferences: &id002
      - {apiVersion: apps/v1, kind: StatefulSet, name: serve, uid: uid-002, controller: true}
      uid: uid-003
    spec:
      containers:
      - {name: main, image: 'trainer:1'}
      restartPolicy: Always
      hostname: serve-0
      subdomain: serve
    status: {phase: Running}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: serve-1
      generateName: serve-
      labels: {apps.kubernetes.io/pod-index: '1', controller-revision-hash: serve-675846f9c, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 548cc769f6, leaderworkerset.sigs.k8s.io/worker-index: '0', statefulset.kubernetes.io/pod-name: serve-1}
      annotations: *id001
      ownerReferences: *id002
      uid: uid-004
    spec:
      containers:
      - {name: main, image: 'trainer:1'}
      restartPolicy: Always
      hostname: serve-1
      subdomain: serve
    status: {phase: Running}
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata:
      name: serve-0
      uid: uid-005
      labels: &id003 {leaderworkerset.sigs.k8s.io/group-index: '0', leaderworkerset.sigs.k8s.io/group-key: f1689fff, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 548cc769f6}
      ownerReferences: &id006
      - {apiVersion: v1, kind: Pod, name: serve-0, uid: uid-003, controller: true}
    spec:
      replicas: 3
      selector:
        matchLabels: {leaderworkerset.sigs.k8s.io/group-index: '0', leaderworkerset.sigs.k8s.io/group-key: f1689fff, leaderworkerset.sigs.k8s.io/name: serve}
      template:
        metadata:
          labels: *id003
          annotations: &id008 {leaderworkerset.sigs.k8s.io/leader-name: serve-0, leaderworkerset.sigs.k8s.io/size: '4', leaderworkerset.sigs.k8s.io/subgroup-policy-type: LeaderWorker, leaderworkerset.sigs.k8s.io/subgroup-size: '2', rankwire.io/plugins: 'pytorch, svc'}
        spec: *id004
      serviceName: serve-0
      podManagementPolicy: Parallel
      updateStrategy:
        type: RollingUpdate
        rollingUpdate: {partition: 0}
      ordinals: {start: 1}
    status: {observedGeneration: 1, replicas: 3, readyReplicas: 3, currentReplicas: 3, updatedReplicas: 3, currentRevision: serve-0-c56848bcf, updateRevision: serve-0-c56848bcf, collisionCount: 0, availableReplicas: 3}
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata:
      name: serve-1
      uid: uid-006
      labels: &id005 {leaderworkerset.sigs.k8s.io/group-index: '1', leaderworkerset.sigs.k8s.io/group-key: 482062e8, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 548cc769f6}
      ownerReferences: &id007
      - {apiVersion: v1, kind: Pod, name: serve-1, uid: uid-004, controller: true}
    spec:
      replicas: 3
      selector:
        matchLabels: {leaderworkerset.sigs.k8s.io/group-index: '1', leaderworkerset.sigs.k8s.io/group-key: 482062e8, leaderworkerset.sigs.k8s.io/name: serve}
      template:
        metadata:
          labels: *id005
          annotations: &id010 {leaderworkerset.sigs.k8s.io/leader-name: serve-1, leaderworkerset.sigs.k8s.io/size: '4', leaderworkerset.sigs.k8s.io/subgroup-policy-type: LeaderWorker, leaderworkerset.sigs.k8s.io/subgroup-size: '2', rankwire.io/plugins: 'pytorch, svc'}
        spec: *id004
      serviceName: serve-1
      podManagementPolicy: Parallel
      updateStrategy:
        type: RollingUpdate
        rollingUpdate: {partition: 0}
      ordinals: {start: 1}
    status: {observedGeneration: 1, replicas: 3, readyReplicas: 3, currentReplicas: 3, updatedReplicas: 3, currentRevision: serve-1-684646d55f, updateRevision: serve-1-684646d55f, collisionCount: 0, availableReplicas: 3}
  - apiVersion: v1
    kind: Service
    metadata:
      name: serve-0
      uid: uid-007
      labels: {leaderworkerset.sigs.k8s.io/name: serve}
      ownerReferences: *id006
    spec:
      selector: {leaderworkerset.sigs.k8s.io/group-index: '0', leaderworkerset.sigs.k8s.io/name: serve}
      clusterIP: None
      type: ClusterIP
      publishNotReadyAddresses: true
  - apiVersion: v1
    kind: Service
    metadata:
      name: serve-1
      uid: uid-008
      labels: {leaderworkerset.sigs.k8s.io/name: serve}
      ownerReferences: *id007
    spec:
      selector: {leaderworkerset.sigs.k8s.io/group-index: '1', leaderworkerset.sigs.k8s.io/name: serve}
      clusterIP: None
      type: ClusterIP
      publishNotReadyAddresses: true
  - apiVersion: v1
    kind: Pod
    metadata:
      name: serve-0-1
      generateName: serve-0-
      labels: {apps.kubernetes.io/pod-index: '1', controller-revision-hash: serve-0-c56848bcf, leaderworkerset.sigs.k8s.io/group-index: '0', leaderworkerset.sigs.k8s.io/group-key: f1689fff, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 548cc769f6, statefulset.kubernetes.io/pod-name: serve-0-1}
      annotations: *id008
      ownerReferences: &id009
      - {apiVersion: apps/v1, kind: StatefulSet, name: serve-0, uid: uid-005, controller: true}
      uid: uid-009
    spec:
      containers:
      - {name: main, image: 'trainer:1'}
      restartPolicy: Always
      hostname: serve-0-1
      subdomain: serve-0
    status: {phase: Running}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: serve-0-2
      generateName: serve-0-
      labels: {apps.kubernetes.io/pod-index: '2', controller-revision-hash: serve-0-c56848bcf, leaderworkerset.sigs.k8s.io/group-index: '0', leaderworkerset.sigs.k8s.io/group-key: f1689fff, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 548cc769f6, statefulset.kubernetes.io/pod-name: serve-0-2}
      annotations: *id008
      ownerReferences: *id009
      uid: uid-010
    spec:
      containers:
      - {name: main, image: 'trainer:1'}
      restartPolicy: Always
      hostname: serve-0-2
      subdomain: serve-0
    status: {phase: Running}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: serve-0-3
      generateName: serve-0-
      labels: {apps.kubernetes.io/pod-index: '3', controller-revision-hash: serve-0-c56848bcf, leaderworkerset.sigs.k8s.io/group-index: '0', leaderworkerset.sigs.k8s.io/group-key: f1689fff, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 548cc769f6, statefulset.kubernetes.io/pod-name: serve-0-3}
      annotations: *id008
      ownerReferences: *id009
      uid: uid-011
    spec:
      containers:
      - {name: main, image: 'trainer:1'}
      restartPolicy: Always
      hostname: serve-0-3
      subdomain: serve-0
    status: {phase: Running}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: serve-1-1
      generateName: serve-1-
      labels: {apps.kubernetes.io/pod-index: '1', controller-revision-hash: serve-1-684646d55f, leaderworkerset.sigs.k8s.io/group-index: '1', leaderworkerset.sigs.k8s.io/group-key: 482062e8, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 548cc769f6, statefulset.kubernetes.io/pod-name: serve-1-1}
      annotations: *id010
      ownerReferences: &id011
      - {apiVersion: apps/v1, kind: StatefulSet, name: serve-1, uid: uid-006, controller: true}
      uid: uid-012
    spec:
      containers:
      - {name: main, image: 'trainer:1'}
      restartPolicy: Always
      hostname: serve-1-1
      subdomain: serve-1
    status: {phase: Running}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: serve-1-2
      generateName: serve-1-
      labels: {apps.kubernetes.io/pod-index: '2', controller-revision-hash: serve-1-684646d55f, leaderworkerset.sigs.k8s.io/group-index: '1', leaderworkerset.sigs.k8s.io/group-key: 482062e8, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 548cc769f6, statefulset.kubernetes.io/pod-name: serve-1-2}
      annotations: *id010
      ownerReferences: *id011
      uid: uid-013
    spec:
      containers:
      - {name: main, image: 'trainer:1'}
      restartPolicy: Always
      hostname: serve-1-2
      subdomain: serve-1
    status: {phase: Running}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: serve-1-3
      generateName: serve-1-
      labels: {apps.kubernetes.io/pod-index: '3', controller-revision-hash: serve-1-684646d55f, leaderworkerset.sigs.k8s.io/group-index: '1', leaderworkerset.sigs.k8s.io/group-key: 482062e8, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 548cc769f6, statefulset.kubernetes.io/pod-name: serve-1-3}
      annotations: *id010
      ownerReferences: *id011
      uid: uid-014
    spec:
      containers:
      - {name: main, image: 'trainer:1'}
      restartPolicy: Always
      hostname: serve-1-3
      subdomain: serve-1
    status: {phase: Running}
