completed:
  manifest:
  - apiVersion: batch.volcano.sh/v1alpha1
    kind: Job
    metadata: {name: train}
    spec:
      schedulerName: volcano
      tasks:
      - name: master
        replicas: 1
        template: &id001
          metadata:
            annotations: {rankwire.io/plugins: mpi}
          spec:
            containers:
            - {name: main, image: 'trainer:1'}
            restartPolicy: Never
        policies:
        - {event: TaskCompleted, action: CompleteJob}
      - name: worker
        replicas: 2
        template: *id001
  objects:
  - apiVersion: batch.volcano.sh/v1alpha1
    kind: Job
    metadata: {name: train, uid: uid-001}
    spec:
      maxRetry: 3
      minAvailable: 3
      queue: default
      schedulerName: volcano
      tasks:
      - maxRetry: 3
        minAvailable: 1
        name: master
        policies:
        - {action: CompleteJob, event: TaskCompleted}
        replicas: 1
        template: &id002
          metadata:
            annotations: {rankwire.io/plugins: mpi}
          spec:
            containers:
            - {image: 'trainer:1', name: main}
            restartPolicy: Never
      - maxRetry: 3
        minAvailable: 2
        name: worker
        replicas: 2
        template: *id002
    status:
      conditions:
      - {lastTransitionTime: '2027-01-04T13:11:53Z', status: Pending}
      - {lastTransitionTime: '2027-01-04T13:11:57Z', status: Running}
      - {lastTransitionTime: '2027-01-04T13:11:58Z', status: Completing}
      - {lastTransitionTime: '2027-01-04T13:11:59Z', status: Completed}
      minAvailable: 3
      runningDuration: 7s
      state: {lastTransitionTime: '2027-01-04T13:11:59Z', phase: Completed}
      version: 7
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
      name: train-master-0
      labels: {volcano.sh/job-name: train, volcano.sh/job-namespace: NAMESPACE, volcano.sh/queue-name: default, volcano.sh/task-index: '0', volcano.sh/task-spec: master}
      annotations: {rankwire.io/plugins: mpi, scheduling.k8s.io/group-name: train-uid-001, volcano.sh/job-name: train, volcano.sh/job-retry-count: '0', volcano.sh/job-version: '0', volcano.sh/queue-name: default, volcano.sh/task-index: '0', volcano.sh/task-spec: master, volcano.sh/template-uid: train-master}
      ownerReferences: &id003
      - {apiVersion: batch.volcano.sh/v1alpha1, kind: Job, name: train, uid: uid-001, controller: true}
      uid: uid-003
    spec: &id004
      containers:
      - {name: main, image: 'trainer:1'}
      restartPolicy: Never
      schedulerName: volcano
    status: {phase: Succeeded}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: train-worker-0
      labels: {volcano.sh/job-name: train, volcano.sh/job-namespace: NAMESPACE, volcano.sh/queue-name: default, volcano.sh/task-index: '0', volcano.sh/task-spec: worker}
      annotations: {rankwire.io/plugins: mpi, scheduling.k8s.io/group-name: train-uid-001, volcano.sh/job-name: train, volcano.sh/job-retry-count: '0', volcano.sh/job-version: '0', volcano.sh/queue-name: default, volcano.sh/task-index: '0', volcano.sh/task-spec: worker, volcano.sh/template-uid: train-worker}
      ownerReferences: *id003
      uid: uid-004
    spec: *id004
    status: {phase: Failed}
