running:
  manifest: &id006
  - apiVersion: batch.volcano.sh/v1alpha1
    kind: Job
    metadata: {name: train}
    spec:
      schedulerName: volcano
      tasks:
      - name: master
        replicas: 1
        template: &id001
          metadata: &id002
            annotations: {rankwire.io/plugins: 'pytorch, svc, ssh, env'}
          spec:
            containers:
            - {name: main, image: 'trainer:1'}
            restartPolicy: Never
      - name: worker
        replicas: 2
        template: *id001
  objects:
  - apiVersion: batch.volcano.sh/v1alpha1
    kind: Job
    metadata: {name: train, uid: uid-001}
    spec: &id007
      maxRetry: 3
      minAvailable: 3
      queue: default
      schedulerName: volcano
      tasks:
      - maxRetry: 3
        minAvailable: 1
        name: master
        replicas: 1
        template: &id003
          metadata: *id002
          spec:
            containers:
            - {image: 'trainer:1', name: main}
            restartPolicy: Never
      - maxRetry: 3
        minAvailable: 2
        name: worker
        replicas: 2
        template: *id003
    status:
      conditions:
      - &id008 {lastTransitionTime: '2027-01-04T13:11:04Z', status: Pending}
      - {lastTransitionTime: '2027-01-04T13:11:05Z', status: Running}
      minAvailable: 3
      running: 3
      state: {lastTransitionTime: '2027-01-04T13:11:05Z', phase: Running}
      taskStatusCount:
        master:
          phase: {Running: 1}
        worker:
          phase: {Running: 2}
  - &id009
    apiVersion: v1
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
    metadata: &id010
      name: train-master-0
      labels: {volcano.sh/job-name: train, volcano.sh/job-namespace: NAMESPACE, volcano.sh/queue-name: default, volcano.sh/task-index: '0', volcano.sh/task-spec: master}
      annotations: {rankwire.io/plugins: 'pytorch, svc, ssh, env', scheduling.k8s.io/group-name: train-uid-001, volcano.sh/job-name: train, volcano.sh/job-retry-count: '0', volcano.sh/job-version: '0', volcano.sh/queue-name: default, volcano.sh/task-index: '0', volcano.sh/task-spec: master, volcano.sh/template-uid: train-master}
      ownerReferences: &id004
      - {apiVersion: batch.volcano.sh/v1alpha1, kind: Job, name: train, uid: uid-001, controller: true}
      uid: uid-003
    spec: &id005
      containers:
      - {name: main, image: 'trainer:1'}
      restartPolicy: Never
      schedulerName: volcano
    status: {phase: Running}
  - apiVersion: v1
    kind: Pod
    metadata: &id011
      name: train-worker-0
      labels: {volcano.sh/job-name: train, volcano.sh/job-namespace: NAMESPACE, volcano.sh/queue-name: default, volcano.sh/task-index: '0', volcano.sh/task-spec: worker}
      annotations: {rankwire.io/plugins: 'pytorch, svc, ssh, env', scheduling.k8s.io/group-name: train-uid-001, volcano.sh/job-name: train, volcano.sh/job-retry-count: '0', volcano.sh/job-version: '0', volcano.sh/queue-name: default, volcano.sh/task-index: '0', volcano.sh/task-spec: worker, volcano.sh/template-uid: train-worker}
      ownerReferences: *id004
      uid: uid-004
    spec: *id005
    status: {phase: Running}
  - apiVersion: v1
    kind: Pod
    metadata: &id012
      name: train-worker-1
      labels: {volcano.sh/job-name: train, volcano.sh/job-namespace: NAMESPACE, volcano.sh/queue-name: default, volcano.sh/task-index: '1', volcano.sh/task-spec: worker}
      annotations: {rankwire.io/plugins: 'pytorch, svc, ssh, env', scheduling.k8s.io/group-name: train-uid-001, volcano.sh/job-name: train, volcano.sh/job-retry-count: '0', volcano.sh/job-version: '0', volcano.sh/queue-name: default, volcano.sh/task-index: '1', volcano.sh/task-spec: worker, volcano.sh/template-uid: train-worker}
      ownerReferences: *id004
      uid: uid-005
    spec: *id005
    status: {phase: Running}
completed:
  manifest: *id006
  objects:
  - apiVersion: batch.volcano.sh/v1alpha1
    kind: Job
    metadata: {name: train, uid: uid-001}
    spec: *id007
    status:
      conditions:
      - *id008
      - {lastTransitionTime: '2027-01-04T13:11:10Z', status: Running}
      - {lastTransitionTime: '2027-01-04T13:11:10Z', status: Completed}
      minAvailable: 3
      runningDuration: 6s
      state: {lastTransitionTime: '2027-01-04T13:11:10Z', phase: Completed}
      version: 1
  - *id009
  - apiVersion: v1
    kind: Pod
    metadata: *id010
    spec: *id005
    status: {phase: Succeeded}
  - apiVersion: v1
    kind: Pod
    metadata: *id011
    spec: *id005
    status: {phase: Succeeded}
  - apiVersion: v1
    kind: Pod
    metadata: *id012
    spec: *id005
    status: {phase: Succeeded}
