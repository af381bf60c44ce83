running:
  manifest:
  - apiVersion: batch.volcano.sh/v1alpha1
    kind: Job
    metadata: {name: train}
    spec:
      schedulerName: volcano
      tasks:
      - replicas: 2
        template:
          metadata:
            annotations: {rankwire.io/plugins: pytorch}
          spec:
            containers:
            - {name: main, image: 'trainer:1'}
            restartPolicy: Never
  objects:
  - apiVersion: batch.volcano.sh/v1alpha1
    kind: Job
    metadata: {name: train, uid: uid-001}
    spec:
      maxRetry: 3
      minAvailable: 2
      queue: default
      schedulerName: volcano
      tasks:
      - maxRetry: 3
        minAvailable: 2
        name: default0
        replicas: 2
        template:
          metadata:
            annotations: {rankwire.io/plugins: pytorch}
          spec:
            containers:
            - {image: 'trainer:1', name: main}
            restartPolicy: Never
    status:
      conditions:
      - {lastTransitionTime: '2027-01-04T13:12:07Z', status: Pending}
      - {lastTransitionTime: '2027-01-04T13:12:07Z', status: Running}
      minAvailable: 2
      running: 2
      state: {lastTransitionTime: '2027-01-04T13:12:07Z', phase: Running}
      taskStatusCount:
        default0:
          phase: {Running: 2}
  - apiVersion: v1
    kind: Service
    metadata:
      name: train
      uid: uid-002
      labels: {app.kubernetes.io/managed-by: rankwire}
      ownerReferences:
      - {apiVersion: batch.volcano.sh/v1alpha1, kind: Job, name: train, uid: uid-001}
    spec:
      selector: {rankwire.io/subdomain: train}
      clusterIP: None
      type: ClusterIP
      publishNotReadyAddresses: true
  - apiVersion: v1
    kind: Pod
    metadata:
      name: train-default0-0
      labels: {volcano.sh/job-name: train, volcano.sh/job-namespace: NAMESPACE, volcano.sh/queue-name: default, volcano.sh/task-index: '0', volcano.sh/task-spec: default0}
      annotations: {rankwire.io/plugins: pytorch, scheduling.k8s.io/group-name: train-uid-001, volcano.sh/job-name: train, volcano.sh/job-retry-count: '0', volcano.sh/job-version: '0', volcano.sh/queue-name: default, volcano.sh/task-index: '0', volcano.sh/task-spec: default0, volcano.sh/template-uid: train-default0}
      ownerReferences: &id001
      - {apiVersion: batch.volcano.sh/v1alpha1, kind: Job, name: train, uid: uid-001, controller: true}
      uid: uid-003
    spec: &id002
      containers:
      - {name: main, image: 'trainer:1'}
      restartPolicy: Never
      schedulerName: volcano
    status: {phase: Running}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: train-default0-1
      labels: {volcano.sh/job-name: train, volcano.sh/job-namespace: NAMESPACE, volcano.sh/queue-name: default, volcano.sh/task-index: '1', volcano.sh/task-spec: default0}
      annotations: {rankwire.io/plugins: pytorch, scheduling.k8s.io/group-name: train-uid-001, volcano.sh/job-name: train, volcano.sh/job-retry-count: '0', volcano.sh/job-version: '0', volcano.sh/queue-name: default, volcano.sh/task-index: '1', volcano.sh/task-spec: default0, volcano.sh/template-uid: train-default0}
      ownerReferences: *id001
      uid: uid-004
    spec: *id002
    status: {phase: Running}
