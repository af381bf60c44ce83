running:
  manifest:
  - apiVersion: leaderworkerset.x-k8s.io/v1
    kind: LeaderWorkerSet
    metadata: {name: serve}
    spec:
      replicas: 4
      leaderWorkerTemplate: &id022
        size: 3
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
      leaderWorkerTemplate: &id023
        restartPolicy: RecreateGroupOnPodRestart
        size: 3
        workerTemplate:
          metadata:
            annotations: {rankwire.io/plugins: pytorch}
          spec:
            containers:
            - {image: 'trainer:1', name: main}
      networkConfig: {subdomainPolicy: UniquePerReplica}
      replicas: 4
      rolloutStrategy: &id024
        rollingUpdateConfiguration: {maxSurge: 0, maxUnavailable: 1, partition: 0}
        type: RollingUpdate
      startupPolicy: LeaderCreated
    status:
      conditions:
      - {lastTransitionTime: '2027-01-04T13:04:09Z', message: Replicas are progressing, observedGeneration: 1, reason: GroupsProgressing, status: 'False', type: Progressing}
      - {lastTransitionTime: '2027-01-04T13:04:09Z', message: All replicas are ready, observedGeneration: 1, reason: AllGroupsReady, status: 'True', type: Available}
      hpaPodSelector: leaderworkerset.sigs.k8s.io/name=serve,leaderworkerset.sigs.k8s.io/worker-index=0
      observedGeneration: 1
      readyReplicas: 4
      replicas: 4
      updatedReplicas: 4
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata:
      name: serve
      uid: uid-002
      labels: &id025 {leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 54b8577bfb}
      annotations: {leaderworkerset.sigs.k8s.io/replicas: '4'}
      ownerReferences: &id026
      - {apiVersion: leaderworkerset.x-k8s.io/v1, kind: LeaderWorkerSet, name: serve, uid: uid-001, controller: true}
    spec:
      replicas: 4
      selector: &id027
        matchLabels: {leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/worker-index: '0'}
      template: &id028
        metadata:
          labels: {leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 54b8577bfb, leaderworkerset.sigs.k8s.io/worker-index: '0'}
          annotations: &id001 {leaderworkerset.sigs.k8s.io/size: '3', leaderworkerset.sigs.k8s.io/subdomainPolicy: UniquePerReplica, rankwire.io/plugins: pytorch}
        spec: &id004
          containers:
          - {name: main, image: 'trainer:1'}
          restartPolicy: Always
      serviceName: serve
      podManagementPolicy: Parallel
      updateStrategy:
        type: RollingUpdate
        rollingUpdate: {partition: 0}
    status: {observedGeneration: 1, replicas: 4, readyReplicas: 4, currentReplicas: 4, updatedReplicas: 4, currentRevision: serve-765b597b5d, updateRevision: serve-765b597b5d, collisionCount: 0, availableReplicas: 4}
  - &id033
    apiVersion: v1
    kind: Pod
    metadata:
      name: serve-0
      generateName: serve-
      labels: {apps.kubernetes.io/pod-index: '0', controller-revision-hash: serve-765b597b5d, leaderworkerset.sigs.k8s.io/group-index: '0', leaderworkerset.sigs.k8s.io/group-key: 77d673a6, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 54b8577bfb, leaderworkerset.sigs.k8s.io/worker-index: '0', statefulset.kubernetes.io/pod-name: serve-0}
      annotations: *id001
      ownerReferences: &id002
      - {apiVersion: apps/v1, kind: StatefulSet, name: serve, uid: uid-002, controller: true}
      uid: uid-003
    spec:
      containers:
      - name: main
        image: trainer:1
        env:
        - &id011 {name: LWS_LEADER_ADDRESS, value: serve-0.serve-0.NAMESPACE}
        - {name: LWS_GROUP_SIZE, value: '3'}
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
      labels: {apps.kubernetes.io/pod-index: '1', controller-revision-hash: serve-765b597b5d, leaderworkerset.sigs.k8s.io/group-index: '1', leaderworkerset.sigs.k8s.io/group-key: 8294528d, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 54b8577bfb, leaderworkerset.sigs.k8s.io/worker-index: '0', statefulset.kubernetes.io/pod-name: serve-1}
      annotations: *id001
      ownerReferences: *id002
      uid: uid-004
    spec:
      containers:
      - name: main
        image: trainer:1
        env:
        - &id014 {name: LWS_LEADER_ADDRESS, value: serve-1.serve-1.NAMESPACE}
        - {name: LWS_GROUP_SIZE, value: '3'}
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
      labels: {apps.kubernetes.io/pod-index: '2', controller-revision-hash: serve-765b597b5d, leaderworkerset.sigs.k8s.io/group-index: '2', leaderworkerset.sigs.k8s.io/group-key: 6138321f, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 54b8577bfb, leaderworkerset.sigs.k8s.io/worker-index: '0', statefulset.kubernetes.io/pod-name: serve-2}
      annotations: *id001
      ownerReferences: *id002
      uid: uid-005
    spec:
      containers:
      - name: main
        image: trainer:1
        env:
        - &id017 {name: LWS_LEADER_ADDRESS, value: serve-2.serve-2.NAMESPACE}
        - {name: LWS_GROUP_SIZE, value: '3'}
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
      labels: {apps.kubernetes.io/pod-index: '3', controller-revision-hash: serve-765b597b5d, leaderworkerset.sigs.k8s.io/group-index: '3', leaderworkerset.sigs.k8s.io/group-key: f724491c, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 54b8577bfb, leaderworkerset.sigs.k8s.io/worker-index: '0', statefulset.kubernetes.io/pod-name: serve-3}
      annotations: *id001
      ownerReferences: *id002
      uid: uid-006
    spec:
      containers:
      - name: main
        image: trainer:1
        env:
        - &id020 {name: LWS_LEADER_ADDRESS, value: serve-3.serve-3.NAMESPACE}
        - {name: LWS_GROUP_SIZE, value: '3'}
        - {name: LWS_WORKER_INDEX, value: '0'}
      restartPolicy: Always
      hostname: serve-3
      subdomain: serve-3
    status: {phase: Running}
  - &id034
    apiVersion: apps/v1
    kind: StatefulSet
    metadata:
      name: serve-0
      uid: uid-007
      labels: &id003 {leaderworkerset.sigs.k8s.io/group-index: '0', leaderworkerset.sigs.k8s.io/group-key: 77d673a6, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 54b8577bfb}
      ownerReferences: &id008
      - {apiVersion: v1, kind: Pod, name: serve-0, uid: uid-003, controller: true}
    spec:
      replicas: 2
      selector:
        matchLabels: {leaderworkerset.sigs.k8s.io/group-index: '0', leaderworkerset.sigs.k8s.io/group-key: 77d673a6, leaderworkerset.sigs.k8s.io/name: serve}
      template:
        metadata:
          labels: *id003
          annotations: &id010 {leaderworkerset.sigs.k8s.io/leader-name: serve-0, leaderworkerset.sigs.k8s.io/size: '3', rankwire.io/plugins: pytorch}
        spec: *id004
      serviceName: serve-0
      podManagementPolicy: Parallel
      updateStrategy:
        type: RollingUpdate
        rollingUpdate: {partition: 0}
      ordinals: {start: 1}
    status: {observedGeneration: 1, replicas: 2, readyReplicas: 2, currentReplicas: 2, updatedReplicas: 2, currentRevision: serve-0-5c7dd9d765, updateRevision: serve-0-5c7dd9d765, collisionCount: 0, availableReplicas: 2}
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata:
      name: serve-1
      uid: uid-008
      labels: &id005 {leaderworkerset.sigs.k8s.io/group-index: '1', leaderworkerset.sigs.k8s.io/group-key: 8294528d, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 54b8577bfb}
      ownerReferences:
      - {apiVersion: v1, kind: Pod, name: serve-1, uid: uid-004, controller: true}
    spec:
      replicas: 2
      selector:
        matchLabels: {leaderworkerset.sigs.k8s.io/group-index: '1', leaderworkerset.sigs.k8s.io/group-key: 8294528d, leaderworkerset.sigs.k8s.io/name: serve}
      template:
        metadata:
          labels: *id005
          annotations: &id013 {leaderworkerset.sigs.k8s.io/leader-name: serve-1, leaderworkerset.sigs.k8s.io/size: '3', rankwire.io/plugins: pytorch}
        spec: *id004
      serviceName: serve-1
      podManagementPolicy: Parallel
      updateStrategy:
        type: RollingUpdate
        rollingUpdate: {partition: 0}
      ordinals: {start: 1}
    status: {observedGeneration: 1, replicas: 2, readyReplicas: 2, currentReplicas: 2, updatedReplicas: 2, currentRevision: serve-1-6f9946bd6b, updateRevision: serve-1-6f9946bd6b, collisionCount: 0, availableReplicas: 2}
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata:
      name: serve-2
      uid: uid-009
      labels: &id006 {leaderworkerset.sigs.k8s.io/group-index: '2', leaderworkerset.sigs.k8s.io/group-key: 6138321f, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 54b8577bfb}
      ownerReferences:
      - {apiVersion: v1, kind: Pod, name: serve-2, uid: uid-005, controller: true}
    spec:
      replicas: 2
      selector:
        matchLabels: {leaderworkerset.sigs.k8s.io/group-index: '2', leaderworkerset.sigs.k8s.io/group-key: 6138321f, leaderworkerset.sigs.k8s.io/name: serve}
      template:
        metadata:
          labels: *id006
          annotations: &id016 {leaderworkerset.sigs.k8s.io/leader-name: serve-2, leaderworkerset.sigs.k8s.io/size: '3', rankwire.io/plugins: pytorch}
        spec: *id004
      serviceName: serve-2
      podManagementPolicy: Parallel
      updateStrategy:
        type: RollingUpdate
        rollingUpdate: {partition: 0}
      ordinals: {start: 1}
    status: {observedGeneration: 1, replicas: 2, readyReplicas: 2, currentReplicas: 2, updatedReplicas: 2, currentRevision: serve-2-97c68c79c, updateRevision: serve-2-97c68c79c, collisionCount: 0, availableReplicas: 2}
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata:
      name: serve-3
      uid: uid-010
      labels: &id007 {leaderworkerset.sigs.k8s.io/group-index: '3', leaderworkerset.sigs.k8s.io/group-key: f724491c, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 54b8577bfb}
      ownerReferences:
      - {apiVersion: v1, kind: Pod, name: serve-3, uid: uid-006, controller: true}
    spec:
      replicas: 2
      selector:
        matchLabels: {leaderworkerset.sigs.k8s.io/group-index: '3', leaderworkerset.sigs.k8s.io/group-key: f724491c, leaderworkerset.sigs.k8s.io/name: serve}
      template:
        metadata:
          labels: *id007
          annotations: &id019 {leaderworkerset.sigs.k8s.io/leader-name: serve-3, leaderworkerset.sigs.k8s.io/size: '3', rankwire.io/plugins: pytorch}
        spec: *id004
      serviceName: serve-3
      podManagementPolicy: Parallel
      updateStrategy:
        type: RollingUpdate
        rollingUpdate: {partition: 0}
      ordinals: {start: 1}
    status: {observedGeneration: 1, replicas: 2, readyReplicas: 2, currentReplicas: 2, updatedReplicas: 2, currentRevision: serve-3-864c667f5c, updateRevision: serve-3-864c667f5c, collisionCount: 0, availableReplicas: 2}
  - &id035
    apiVersion: v1
    kind: Service
    metadata:
      name: serve-0
      uid: uid-011
      labels: {leaderworkerset.sigs.k8s.io/name: serve}
      ownerReferences: *id008
    spec:
      selector: {leaderworkerset.sigs.k8s.io/group-index: '0', leaderworkerset.sigs.k8s.io/name: serve}
      clusterIP: None
      type: ClusterIP
      publishNotReadyAddresses: true
  - apiVersion: v1
    kind: Service
    metadata:
      name: serve-1
      uid: uid-012
      labels: {app.kubernetes.io/managed-by: rankwire}
      ownerReferences:
      - &id009 {apiVersion: apps/v1, kind: StatefulSet, name: serve, uid: uid-002}
      - {apiVersion: apps/v1, kind: StatefulSet, name: serve-1, uid: uid-008}
    spec: &id029
      selector: {rankwire.io/subdomain: serve-1}
      clusterIP: None
      type: ClusterIP
      publishNotReadyAddresses: true
  - apiVersion: v1
    kind: Service
    metadata:
      name: serve-2
      uid: uid-013
      labels: {app.kubernetes.io/managed-by: rankwire}
      ownerReferences:
      - *id009
      - {apiVersion: apps/v1, kind: StatefulSet, name: serve-2, uid: uid-009}
    spec: &id031
      selector: {rankwire.io/subdomain: serve-2}
      clusterIP: None
      type: ClusterIP
      publishNotReadyAddresses: true
  - apiVersion: v1
    kind: Service
    metadata:
      name: serve-3
      uid: uid-014
      labels: {app.kubernetes.io/managed-by: rankwire}
      ownerReferences:
      - *id009
      - {apiVersion: apps/v1, kind: StatefulSet, name: serve-3, uid: uid-010}
    spec: &id032
      selector: {rankwire.io/subdomain: serve-3}
      clusterIP: None
      type: ClusterIP
      publishNotReadyAddresses: true
  - &id036
    apiVersion: v1
    kind: Pod
    metadata:
      name: serve-0-1
      generateName: serve-0-
      labels: {apps.kubernetes.io/pod-index: '1', controller-revision-hash: serve-0-5c7dd9d765, leaderworkerset.sigs.k8s.io/group-index: '0', leaderworkerset.sigs.k8s.io/group-key: 77d673a6, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 54b8577bfb, leaderworkerset.sigs.k8s.io/worker-index: '1', statefulset.kubernetes.io/pod-name: serve-0-1}
      annotations: *id010
      ownerReferences: &id012
      - {apiVersion: apps/v1, kind: StatefulSet, name: serve-0, uid: uid-007, controller: true}
      uid: uid-015
    spec:
      containers:
      - name: main
        image: trainer:1
        env:
        - *id011
        - {name: LWS_GROUP_SIZE, value: '3'}
        - {name: LWS_WORKER_INDEX, value: '1'}
      restartPolicy: Always
      hostname: serve-0-1
      subdomain: serve-0
    status: {phase: Running}
  - &id037
    apiVersion: v1
    kind: Pod
    metadata:
      name: serve-0-2
      generateName: serve-0-
      labels: {apps.kubernetes.io/pod-index: '2', controller-revision-hash: serve-0-5c7dd9d765, leaderworkerset.sigs.k8s.io/group-index: '0', leaderworkerset.sigs.k8s.io/group-key: 77d673a6, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 54b8577bfb, leaderworkerset.sigs.k8s.io/worker-index: '2', statefulset.kubernetes.io/pod-name: serve-0-2}
      annotations: *id010
      ownerReferences: *id012
      uid: uid-016
    spec:
      containers:
      - name: main
        image: trainer:1
        env:
        - *id011
        - {name: LWS_GROUP_SIZE, value: '3'}
        - {name: LWS_WORKER_INDEX, value: '2'}
      restartPolicy: Always
      hostname: serve-0-2
      subdomain: serve-0
    status: {phase: Running}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: serve-1-1
      generateName: serve-1-
      labels: {apps.kubernetes.io/pod-index: '1', controller-revision-hash: serve-1-6f9946bd6b, leaderworkerset.sigs.k8s.io/group-index: '1', leaderworkerset.sigs.k8s.io/group-key: 8294528d, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 54b8577bfb, leaderworkerset.sigs.k8s.io/worker-index: '1', statefulset.kubernetes.io/pod-name: serve-1-1}
      annotations: *id013
      ownerReferences: &id015
      - {apiVersion: apps/v1, kind: StatefulSet, name: serve-1, uid: uid-008, controller: true}
      uid: uid-017
    spec:
      containers:
      - name: main
        image: trainer:1
        env:
        - *id014
        - {name: LWS_GROUP_SIZE, value: '3'}
        - {name: LWS_WORKER_INDEX, value: '1'}
      restartPolicy: Always
      hostname: serve-1-1
      subdomain: serve-1
    status: {phase: Running}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: serve-1-2
      generateName: serve-1-
      labels: {apps.kubernetes.io/pod-index: '2', controller-revision-hash: serve-1-6f9946bd6b, leaderworkerset.sigs.k8s.io/group-index: '1', leaderworkerset.sigs.k8s.io/group-key: 8294528d, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 54b8577bfb, leaderworkerset.sigs.k8s.io/worker-index: '2', statefulset.kubernetes.io/pod-name: serve-1-2}
      annotations: *id013
      ownerReferences: *id015
      uid: uid-018
    spec:
      containers:
      - name: main
        image: trainer:1
        env:
        - *id014
        - {name: LWS_GROUP_SIZE, value: '3'}
        - {name: LWS_WORKER_INDEX, value: '2'}
      restartPolicy: Always
      hostname: serve-1-2
      subdomain: serve-1
    status: {phase: Running}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: serve-2-1
      generateName: serve-2-
      labels: {apps.kubernetes.io/pod-index: '1', controller-revision-hash: serve-2-97c68c79c, leaderworkerset.sigs.k8s.io/group-index: '2', leaderworkerset.sigs.k8s.io/group-key: 6138321f, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 54b8577bfb, leaderworkerset.sigs.k8s.io/worker-index: '1', statefulset.kubernetes.io/pod-name: serve-2-1}
      annotations: *id016
      ownerReferences: &id018
      - {apiVersion: apps/v1, kind: StatefulSet, name: serve-2, uid: uid-009, controller: true}
      uid: uid-019
    spec:
      containers:
      - name: main
        image: trainer:1
        env:
        - *id017
        - {name: LWS_GROUP_SIZE, value: '3'}
        - {name: LWS_WORKER_INDEX, value: '1'}
      restartPolicy: Always
      hostname: serve-2-1
      subdomain: serve-2
    status: {phase: Running}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: serve-2-2
      generateName: serve-2-
      labels: {apps.kubernetes.io/pod-index: '2', controller-revision-hash: serve-2-97c68c79c, leaderworkerset.sigs.k8s.io/group-index: '2', leaderworkerset.sigs.k8s.io/group-key: 6138321f, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 54b8577bfb, leaderworkerset.sigs.k8s.io/worker-index: '2', statefulset.kubernetes.io/pod-name: serve-2-2}
      annotations: *id016
      ownerReferences: *id018
      uid: uid-020
    spec:
      containers:
      - name: main
        image: trainer:1
        env:
        - *id017
        - {name: LWS_GROUP_SIZE, value: '3'}
        - {name: LWS_WORKER_INDEX, value: '2'}
      restartPolicy: Always
      hostname: serve-2-2
      subdomain: serve-2
    status: {phase: Running}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: serve-3-1
      generateName: serve-3-
      labels: {apps.kubernetes.io/pod-index: '1', controller-revision-hash: serve-3-864c667f5c, leaderworkerset.sigs.k8s.io/group-index: '3', leaderworkerset.sigs.k8s.io/group-key: f724491c, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 54b8577bfb, leaderworkerset.sigs.k8s.io/worker-index: '1', statefulset.kubernetes.io/pod-name: serve-3-1}
      annotations: *id019
      ownerReferences: &id021
      - {apiVersion: apps/v1, kind: StatefulSet, name: serve-3, uid: uid-010, controller: true}
      uid: uid-021
    spec:
      containers:
      - name: main
        image: trainer:1
        env:
        - *id020
        - {name: LWS_GROUP_SIZE, value: '3'}
        - {name: LWS_WORKER_INDEX, value: '1'}
      restartPolicy: Always
      hostname: serve-3-1
      subdomain: serve-3
    status: {phase: Running}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: serve-3-2
      generateName: serve-3-
      labels: {apps.kubernetes.io/pod-index: '2', controller-revision-hash: serve-3-864c667f5c, leaderworkerset.sigs.k8s.io/group-index: '3', leaderworkerset.sigs.k8s.io/group-key: f724491c, leaderworkerset.sigs.k8s.io/name: serve, leaderworkerset.sigs.k8s.io/template-revision-hash: 54b8577bfb, leaderworkerset.sigs.k8s.io/worker-index: '2', statefulset.kubernetes.io/pod-name: serve-3-2}
      annotations: *id019
      ownerReferences: *id021
      uid: uid-022
    spec:
      containers:
      - name: main
        image: trainer:1
        env:
        - *id020
        - {name: LWS_GROUP_SIZE, value: '3'}
        - {name: LWS_WORKER_INDEX, value: '2'}
      restartPolicy: Always
      hostname: serve-3-2
      subdomain: serve-3
    status: {phase: Running}
scaled-down:
  manifest:
  - apiVersion: leaderworkerset.x-k8s.io/v1
    kind: LeaderWorkerSet
    metadata: {name: serve}
    spec:
      replicas: 1
      leaderWorkerTemplate: *id022
      networkConfig: {subdomainPolicy: UniquePerReplica}
  objects:
  - apiVersion: leaderworkerset.x-k8s.io/v1
    kind: LeaderWorkerSet
    metadata: {name: serve, uid: uid-001}
    spec:
      leaderWorkerTemplate: *id023
      networkConfig: {subdomainPolicy: UniquePerReplica}
      replicas: 1
      rolloutStrategy: *id024
      startupPolicy: LeaderCreated
    status:
      conditions:
      - {lastTransitionTime: '2027-01-04T13:04:09Z', message: Replicas are progressing, observedGeneration: 2, reason: GroupsProgressing, status: 'False', type: Progressing}
      - {lastTransitionTime: '2027-01-04T13:04:20Z', message: All replicas are ready, observedGeneration: 2, reason: AllGroupsReady, status: 'True', type: Available}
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
      labels: *id025
      annotations: {leaderworkerset.sigs.k8s.io/replicas: '1'}
      ownerReferences: *id026
    spec:
      replicas: 1
      selector: *id027
      template: *id028
      serviceName: serve
      podManagementPolicy: Parallel
      updateStrategy:
        type: RollingUpdate
        rollingUpdate: {partition: 0}
    status: {observedGeneration: 2, replicas: 1, readyReplicas: 1, currentReplicas: 1, updatedReplicas: 1, currentRevision: serve-765b597b5d, updateRevision: serve-765b597b5d, collisionCount: 0, availableReplicas: 1}
  - apiVersion: v1
    kind: Service
    metadata:
      name: serve-1
      uid: uid-012
      labels: {app.kubernetes.io/managed-by: rankwire}
      ownerReferences: &id030
      - *id009
    spec: *id029
  - apiVersion: v1
    kind: Service
    metadata:
      name: serve-2
      uid: uid-013
      labels: {app.kubernetes.io/managed-by: rankwire}
      ownerReferences: *id030
    spec: *id031
  - apiVersion: v1
    kind: Service
    metadata:
      name: serve-3
      uid: uid-014
      labels: {app.kubernetes.io/managed-by: rankwire}
      ownerReferences: *id030
    spec: *id032
  - *id033
  - *id034
  - *id035
  - *id036
  - *id037
