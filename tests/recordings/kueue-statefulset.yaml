admitted:
  manifest:
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata:
      name: train
      labels: {kueue.x-k8s.io/queue-name: q}
    spec:
      replicas: 3
      podManagementPolicy: Parallel
      serviceName: train
      selector:
        matchLabels: {app: t}
      template:
        metadata:
          annotations: {rankwire.io/plugins: pytorch}
          labels: {app: t}
        spec:
          containers: &id001
          - name: main
            image: trainer:1
            resources:
              requests: {cpu: '1'}
  objects:
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata:
      name: train
      uid: uid-001
      labels: {kueue.x-k8s.io/queue-name: q}
    spec:
      replicas: 3
      selector:
        matchLabels: {app: t}
      template:
        metadata:
          labels: {app: t}
          annotations: {kueue.x-k8s.io/pod-suspending-parent: statefulset, rankwire.io/plugins: pytorch}
        spec:
          containers: *id001
          restartPolicy: Always
      serviceName: train
      podManagementPolicy: Parallel
      updateStrategy:
        type: RollingUpdate
        rollingUpdate: {partition: 0}
    status: {observedGeneration: 1, replicas: 3, readyReplicas: 3, currentReplicas: 3, updatedReplicas: 3, currentRevision: train-844964c54d, updateRevision: train-844964c54d, collisionCount: 0, availableReplicas: 3}
  - apiVersion: v1
    kind: Service
    metadata:
      name: train
      uid: uid-002
      labels: {app.kubernetes.io/managed-by: rankwire}
      ownerReferences:
      - {apiVersion: apps/v1, kind: StatefulSet, name: train, uid: uid-001}
    spec:
      selector: {rankwire.io/subdomain: train}
      clusterIP: None
      type: ClusterIP
      publishNotReadyAddresses: true
  - apiVersion: v1
    kind: Pod
    metadata:
      name: train-0
      generateName: train-
      labels: {app: t, apps.kubernetes.io/pod-index: '0', controller-revision-hash: train-844964c54d, statefulset.kubernetes.io/pod-name: train-0}
      annotations: &id002 {kueue.x-k8s.io/pod-suspending-parent: statefulset, kueue.x-k8s.io/role-hash: 4b0469f7, rankwire.io/plugins: pytorch}
      ownerReferences: &id003
      - {apiVersion: apps/v1, kind: StatefulSet, name: train, uid: uid-001, controller: true}
      uid: uid-003
    spec:
      containers: *id001
      restartPolicy: Always
      hostname: train-0
      subdomain: train
      schedulingGates: &id004
      - {name: kueue.x-k8s.io/admission}
      - {name: kueue.x-k8s.io/topology}
    status: {phase: Running}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: train-1
      generateName: train-
      labels: {app: t, apps.kubernetes.io/pod-index: '1', controller-revision-hash: train-844964c54d, statefulset.kubernetes.io/pod-name: train-1}
      annotations: *id002
      ownerReferences: *id003
      uid: uid-004
    spec:
      containers: *id001
      restartPolicy: Always
      hostname: train-1
      subdomain: train
      schedulingGates: *id004
    status: {phase: Running}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: train-2
      generateName: train-
      labels: {app: t, apps.kubernetes.io/pod-index: '2', controller-revision-hash: train-844964c54d, statefulset.kubernetes.io/pod-name: train-2}
      annotations: *id002
      ownerReferences: *id003
      uid: uid-005
    spec:
      containers: *id001
      restartPolicy: Always
      hostname: train-2
      subdomain: train
      schedulingGates: *id004
    status: {phase: Running}
