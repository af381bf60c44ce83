running:
  manifest: &id008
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
            annotations: {rankwire.io/plugins: 'pytorch, ssh'}
          spec:
            containers:
            - {name: main, image: 'trainer:1'}
            restartPolicy: Never
      - name: worker
        replicas: 2
        template: *id001
      plugins:
        svc: [--publish-not-ready-addresses=true]
      policies:
      - {event: PodFailed, action: RestartJob}
      maxRetry: 9
  objects:
  - apiVersion: batch.volcano.sh/v1alpha1
    kind: Job
    metadata: {name: train, uid: uid-001}
    spec: &id009
      maxRetry: 9
      minAvailable: 3
      plugins:
        svc: [--publish-not-ready-addresses=true]
      policies:
      - {action: RestartJob, event: PodFailed}
      queue: default
      schedulerName: volcano
      tasks:
      - maxRetry: 3
        minAvailable: 1
        name: master
        replicas: 1
        template: &id002
          metadata:
            annotations: {rankwire.io/plugins: 'pytorch, ssh'}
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
      - {lastTransitionTime: '2027-01-04T13:11:38Z', status: Pending}
      - {lastTransitionTime: '2027-01-04T13:11:39Z', status: Running}
      controlledResources: {plugin-svc: svc}
      minAvailable: 3
      running: 3
      state: {lastTransitionTime: '2027-01-04T13:11:39Z', phase: Running}
      taskStatusCount: &id010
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
      selector: &id004 {volcano.sh/job-name: train, volcano.sh/job-namespace: NAMESPACE}
      clusterIP: None
      type: ClusterIP
      publishNotReadyAddresses: true
  - apiVersion: v1
    kind: ConfigMap
    metadata:
      name: train-svc
      uid: uid-003
      ownerReferences: *id003
  - apiVersion: networking.k8s.io/v1
    kind: NetworkPolicy
    metadata:
      name: train
      uid: uid-004
      ownerReferences: *id003
    spec:
      podSelector: &id005
        matchLabels: *id004
      ingress:
      - from:
        - podSelector: *id005
      policyTypes: [Ingress]
  - apiVersion: v1
    kind: Pod
    metadata:
      name: train-master-0
      labels: &id011 {volcano.sh/job-name: train, volcano.sh/job-namespace: NAMESPACE, volcano.sh/queue-name: default, volcano.sh/task-index: '0', volcano.sh/task-spec: master}
      annotations: {rankwire.io/plugins: 'pytorch, ssh', scheduling.k8s.io/group-name: train-uid-001, volcano.sh/job-name: train, volcano.sh/job-retry-count: '0', volcano.sh/job-version: '0', volcano.sh/queue-name: default, volcano.sh/task-index: '0', volcano.sh/task-spec: master, volcano.sh/template-uid: train-master}
      ownerReferences: *id003
      uid: uid-005
    spec: &id012
      volumes: &id006
      - name: train-svc
        configMap: {name: train-svc, defaultMode: 420}
      containers: &id007
      - name: main
        image: trainer:1
        env:
        - name: VC_MASTER_HOSTS
          valueFrom:
            configMapKeyRef: {name: train-svc, key: VC_MASTER_HOSTS}
        - name: VC_MASTER_NUM
          valueFrom:
            configMapKeyRef: {name: train-svc, key: VC_MASTER_NUM}
        - name: VC_WORKER_HOSTS
          valueFrom:
            configMapKeyRef: {name: train-svc, key: VC_WORKER_HOSTS}
        - name: VC_WORKER_NUM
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
      labels: &id013 {volcano.sh/job-name: train, volcano.sh/job-namespace: NAMESPACE, volcano.sh/queue-name: default, volcano.sh/task-index: '0', volcano.sh/task-spec: worker}
      annotations: {rankwire.io/plugins: 'pytorch, ssh', scheduling.k8s.io/group-name: train-uid-001, volcano.sh/job-name: train, volcano.sh/job-retry-count: '0', volcano.sh/job-version: '0', volcano.sh/queue-name: default, volcano.sh/task-index: '0', volcano.sh/task-spec: worker, volcano.sh/template-uid: train-worker}
      ownerReferences: *id003
      uid: uid-006
    spec: &id014
      volumes: *id006
      containers: *id007
      restartPolicy: Never
      hostname: train-worker-0
      subdomain: train
      schedulerName: volcano
    status: {phase: Running}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: train-worker-1
      labels: &id015 {volcano.sh/job-name: train, volcano.sh/job-namespace: NAMESPACE, volcano.sh/queue-name: default, volcano.sh/task-index: '1', volcano.sh/task-spec: worker}
      annotations: {rankwire.io/plugins: 'pytorch, ssh', scheduling.k8s.io/group-name: train-uid-001, volcano.sh/job-name: train, volcano.sh/job-retry-count: '0', volcano.sh/job-version: '0', volcano.sh/queue-name: default, volcano.sh/task-index: '1', volcano.sh/task-spec: worker, volcano.sh/template-uid: train-worker}
      ownerReferences: *id003
      uid: uid-007
    spec: &id016
      volumes: *id006
      containers: *id007
      restartPolicy: Never
      hostname: train-worker-1
      subdomain: train
      schedulerName: volcano
    status: {phase: Running}
restarted-0:
  manifest: *id008
  objects:
  - apiVersion: batch.volcano.sh/v1alpha1
    kind: Job
    metadata: {name: train, uid: uid-001}
    spec: *id009
    status:
      conditions:
      - {lastTransitionTime: '2027-01-04T13:11:44Z', status: Restarting}
      - {lastTransitionTime: '2027-01-04T13:11:44Z', status: Pending}
      - {lastTransitionTime: '2027-01-04T13:11:45Z', status: Running}
      controlledResources: {plugin-svc: svc}
      minAvailable: 3
      retryCount: 1
      running: 3
      state: {lastTransitionTime: '2027-01-04T13:11:45Z', phase: Running}
      taskStatusCount: *id010
      version: 1
  - apiVersion: v1
    kind: Service
    metadata:
      name: train
      uid: uid-008
      labels: {app.kubernetes.io/managed-by: rankwire}
      ownerReferences: &id017
      - {apiVersion: batch.volcano.sh/v1alpha1, kind: Job, name: train, uid: uid-001}
    spec: &id018
      selector: {rankwire.io/subdomain: train}
      clusterIP: None
      type: ClusterIP
      publishNotReadyAddresses: true
  - apiVersion: v1
    kind: Pod
    metadata:
      name: train-master-0
      labels: *id011
      annotations: {rankwire.io/plugins: 'pytorch, ssh', scheduling.k8s.io/group-name: train-uid-001, volcano.sh/job-name: train, volcano.sh/job-retry-count: '1', volcano.sh/job-version: '1', volcano.sh/queue-name: default, volcano.sh/task-index: '0', volcano.sh/task-spec: master, volcano.sh/template-uid: train-master}
      ownerReferences: *id003
      uid: uid-009
    spec: *id012
    status: {phase: Running}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: train-worker-0
      labels: *id013
      annotations: {rankwire.io/plugins: 'pytorch, ssh', scheduling.k8s.io/group-name: train-uid-001, volcano.sh/job-name: train, volcano.sh/job-retry-count: '1', volcano.sh/job-version: '1', volcano.sh/queue-name: default, volcano.sh/task-index: '0', volcano.sh/task-spec: worker, volcano.sh/template-uid: train-worker}
      ownerReferences: *id003
      uid: uid-010
    spec: *id014
    status: {phase: Running}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: train-worker-1
      labels: *id015
      annotations: {rankwire.io/plugins: 'pytorch, ssh', scheduling.k8s.io/group-name: train-uid-001, volcano.sh/job-name: train, volcano.sh/job-retry-count: '1', volcano.sh/job-version: '1', volcano.sh/queue-name: default, volcano.sh/task-index: '1', volcano.sh/task-spec: worker, volcano.sh/template-uid: train-worker}
      ownerReferences: *id003
      uid: uid-011
    spec: *id016
    status: {phase: Running}
restarted-1:
  manifest: *id008
  objects:
  - apiVersion: batch.volcano.sh/v1alpha1
    kind: Job
    metadata: {name: train, uid: uid-001}
    spec: *id009
    status:
      conditions:
      - {lastTransitionTime: '2027-01-04T13:11:50Z', status: Restarting}
      - {lastTransitionTime: '2027-01-04T13:11:50Z', status: Pending}
      - {lastTransitionTime: '2027-01-04T13:11:50Z', status: Running}
      controlledResources: {plugin-svc: svc}
      minAvailable: 3
      retryCount: 2
      running: 3
      state: {lastTransitionTime: '2027-01-04T13:11:50Z', phase: Running}
      taskStatusCount: *id010
      version: 2
  - apiVersion: v1
    kind: Service
    metadata:
      name: train
      uid: uid-012
      labels: {app.kubernetes.io/managed-by: rankwire}
      ownerReferences: *id017
    spec: *id018
  - apiVersion: v1
    kind: Pod
    metadata:
      name: train-master-0
      labels: *id011
      annotations: {rankwire.io/plugins: 'pytorch, ssh', scheduling.k8s.io/group-name: train-uid-001, volcano.sh/job-name: train, volcano.sh/job-retry-count: '2', volcano.sh/job-version: '2', volcano.sh/queue-name: default, volcano.sh/task-index: '0', volcano.sh/task-spec: master, volcano.sh/template-uid: train-master}
      ownerReferences: *id003
      uid: uid-013
    spec: *id012
    status: {phase: Running}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: train-worker-0
      labels: *id013
      annotations: {rankwire.io/plugins: 'pytorch, ssh', scheduling.k8s.io/group-name: train-uid-001, volcano.sh/job-name: train, volcano.sh/job-retry-count: '2', volcano.sh/job-version: '2', volcano.sh/queue-name: default, volcano.sh/task-index: '0', volcano.sh/task-spec: worker, volcano.sh/template-uid: train-worker}
      ownerReferences: *id003
      uid: uid-014
    spec: *id014
    status: {phase: Running}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: train-worker-1
      labels: *id015
      annotations: {rankwire.io/plugins: 'pytorch, ssh', scheduling.k8s.io/group-name: train-uid-001, volcano.sh/job-name: train, volcano.sh/job-retry-count: '2', volcano.sh/job-version: '2', volcano.sh/queue-name: default, volcano.sh/task-index: '1', volcano.sh/task-spec: worker, volcano.sh/template-uid: train-worker}
      ownerReferences: *id003
      uid: uid-015
    spec: *id016
    status: {phase: Running}
restarted-2:
  manifest: *id008
  objects:
  - apiVersion: batch.volcano.sh/v1alpha1
    kind: Job
    metadata: {name: train, uid: uid-001}
    spec: *id009
    status:
      conditions:
      - {lastTransitionTime: '2027-01-04T13:11:56Z', status: Restarting}
      - {lastTransitionTime: '2027-01-04T13:11:56Z', status: Pending}
      - {lastTransitionTime: '2027-01-04T13:11:56Z', status: Running}
      controlledResources: {plugin-svc: svc}
      minAvailable: 3
      retryCount: 3
      running: 3
      state: {lastTransitionTime: '2027-01-04T13:11:56Z', phase: Running}
      taskStatusCount: *id010
      version: 3
  - apiVersion: v1
    kind: Service
    metadata:
      name: train
      uid: uid-016
      labels: {app.kubernetes.io/managed-by: rankwire}
      ownerReferences: *id017
    spec: *id018
  - apiVersion: v1
    kind: Pod
    metadata:
      name: train-master-0
      labels: *id011
      annotations: {rankwire.io/plugins: 'pytorch, ssh', scheduling.k8s.io/group-name: train-uid-001, volcano.sh/job-name: train, volcano.sh/job-retry-count: '3', volcano.sh/job-version: '3', volcano.sh/queue-name: default, volcano.sh/task-index: '0', volcano.sh/task-spec: master, volcano.sh/template-uid: train-master}
      ownerReferences: *id003
      uid: uid-017
    spec: *id012
    status: {phase: Running}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: train-worker-0
      labels: *id013
      annotations: {rankwire.io/plugins: 'pytorch, ssh', scheduling.k8s.io/group-name: train-uid-001, volcano.sh/job-name: train, volcano.sh/job-retry-count: '3', volcano.sh/job-version: '3', volcano.sh/queue-name: default, volcano.sh/task-index: '0', volcano.sh/task-spec: worker, volcano.sh/template-uid: train-worker}
      ownerReferences: *id003
      uid: uid-018
    spec: *id014
    status: {phase: Running}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: train-worker-1
      labels: *id015
      annotations: {rankwire.io/plugins: 'pytorch, ssh', scheduling.k8s.io/group-name: train-uid-001, volcano.sh/job-name: train, volcano.sh/job-retry-count: '3', volcano.sh/job-version: '3', volcano.sh/queue-name: default, volcano.sh/task-index: '1', volcano.sh/task-spec: worker, volcano.sh/template-uid: train-worker}
      ownerReferences: *id003
      uid: uid-019
    spec: *id016
    status: {phase: Running}
