running:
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
            annotations: {rankwire.io/plugins: pytorch}
          spec:
            containers:
            - {name: main, image: 'trainer:1'}
            restartPolicy: Never
      - name: worker
        replicas: 2
        template: *id001
      plugins:
        pytorch: [--port=5000]
  objects:
  - apiVersion: batch.volcano.sh/v1alpha1
    kind: Job
    metadata: {name: train, uid: uid-001}
    spec:
      maxRetry: 3
      minAvailable: 3
      plugins:
        pytorch: [--port=5000]
        svc: []
      queue: default
      schedulerName: volcano
      tasks:
      - maxRetry: 3
        minAvailable: 1
        name: master
        replicas: 1
        template: &id002
          metadata:
            annotations: {rankwire.io/plugins: pytorch}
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
      - {lastTransitionTime: '2027-01-04T13:11:21Z', status: Pending}
      - {lastTransitionTime: '2027-01-04T13:11:21Z', status: Running}
      controlledResources: {plugin-pytorch: pytorch, plugin-svc: svc}
      minAvailable: 3
      running: 3
      state: {lastTransitionTime: '2027-01-04T13:11:21Z', phase: Running}
      taskStatusCount:
        master:
          phase: {Running: 1}
        worker:
          phase: {Running: 2}
  - apiVersion: v1
    kind: Service
    metadata:
      name: train
      uid: uid-002
      ownerReferences: &id003
      - {apiVersion: batch.volcano.sh/v1alpha1, kind: Job, name: train, uid: uid-001, controller: true}
    spec:
      selector: {volcano.sh/job-name: train, volcano.sh/job-namespace: NAMESPACE}
      clusterIP: None
      type: ClusterIP
  - apiVersion: v1
    kind: Pod
    metadata:
      name: train-master-0
      labels: {volcano.sh/job-name: train, volcano.sh/job-namespace: NAMESPACE, volcano.sh/queue-name: default, volcano.sh/task-index: '0', volcano.sh/task-spec: master}
      annotations: {rankwire.io/plugins: pytorch, scheduling.k8s.io/group-name: train-uid-001, volcano.sh/job-name: train, volcano.sh/job-retry-count: '0', volcano.sh/job-version: '0', volcano.sh/queue-name: default, volcano.sh/task-index: '0', volcano.sh/task-spec: master, volcano.sh/template-uid: train-master}
      ownerReferences: *id003
      uid: uid-003
    spec:
      volumes: &id004
      - name: train-svc
        configMap: {name: train-svc, defaultMode: 420}
      containers:
      - name: main
        image: trainer:1
        ports: &id005
        - {name: pytorchjob-port, containerPort: 5000, protocol: TCP}
        env:
        - {name: MASTER_ADDR, value: train-master-0.train}
        - {name: MASTER_PORT, value: '5000'}
        - {name: WORLD_SIZE, value: '3'}
        - {name: RANK, value: '0'}
        - &id006
          name: VC_MASTER_HOSTS
          valueFrom:
            configMapKeyRef: {name: train-svc, key: VC_MASTER_HOSTS}
        - &id007
          name: VC_MASTER_NUM
          valueFrom:
            configMapKeyRef: {name: train-svc, key: VC_MASTER_NUM}
        - &id008
          name: VC_WORKER_HOSTS
          valueFrom:
            configMapKeyRef: {name: train-svc, key: VC_WORKER_HOSTS}
        - &id009
          name: VC_WORKER_NUM
          valueFrom:
            configMapKeyRef: {name: train-svc, key: VC_WORKER_NUM}
        volumeMounts:
        - {name: train-svc, mountPath: /etc/volcano}
      restartPolicy: Never
      hostname: train-master-0
      subdomain: train
      schedulerName: volcano
    status: {phase: Running}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: train-worker-0
      labels: {volcano.sh/job-name: train, volcano.sh/job-namespace: NAMESPACE, volcano.sh/queue-name: default, volcano.sh/task-index: '0', volcano.sh/task-spec: worker}
      annotations: {rankwire.io/plugins: pytorch, scheduling.k8s.io/group-name: train-uid-001, volcano.sh/job-name: train, volcano.sh/job-retry-count: '0', volcano.sh/job-version: '0', volcano.sh/queue-name: default, volcano.sh/task-index: '0', volcano.sh/task-spec: worker, volcano.sh/template-uid: train-worker}
      ownerReferences: *id003
      uid: uid-004
    spec:
      volumes: *id004
      containers:
      - name: main
        image: trainer:1
        ports: *id005
        env:
        - {name: MASTER_ADDR, value: train-master-0.train}
        - {name: MASTER_PORT, value: '5000'}
        - {name: WORLD_SIZE, value: '3'}
        - {name: RANK, value: '1'}
        - *id006
        - *id007
        - *id008
        - *id009
        volumeMounts:
        - {name: train-svc, mountPath: /etc/volcano}
      restartPolicy: Never
      hostname: train-worker-0
      subdomain: train
      schedulerName: volcano
    status: {phase: Running}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: train-worker-1
      labels: {volcano.sh/job-name: train, volcano.sh/job-namespace: NAMESPACE, volcano.sh/queue-name: default, volcano.sh/task-index: '1', volcano.sh/task-spec: worker}
      annotations: {rankwire.io/plugins: pytorch, scheduling.k8s.io/group-name: train-uid-001, volcano.sh/job-name: train, volcano.sh/job-retry-count: '0', volcano.sh/job-version: '0', volcano.sh/queue-name: default, volcano.sh/task-index: '1', volcano.sh/task-spec: worker, volcano.sh/template-uid: train-worker}
      ownerReferences: *id003
      uid: uid-005
    spec:
      volumes: *id004
      containers:
      - name: main
        image: trainer:1
        ports: *id005
        env:
        - {name: MASTER_ADDR, value: train-master-0.train}
        - {name: MASTER_PORT, value: '5000'}
        - {name: WORLD_SIZE, value: '3'}
        - {name: RANK, value: '2'}
        - *id006
        - *id007
        - *id008
        - *id009
        volumeMounts:
        - {name: train-svc, mountPath: /etc/volcano}
      restartPolicy: Never
      hostname: train-worker-1
      subdomain: train
      schedulerName: volcano
    status: {phase: Running}
