webhook-back:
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
      - {lastTransitionTime: '2027-01-04T13:21:02Z', status: Pending}
      - {lastTransitionTime: '2027-01-04T13:23:47Z', status: Terminating}
      - {lastTransitionTime: '2027-01-04T13:23:47Z', status: Terminated}
      minAvailable: 3
      runningDuration: 2m45s
      state: {lastTransitionTime: '2027-01-04T13:23:47Z', phase: Terminated}
      version: 3
  events:
  - {source: vc-controller-manager, reason: FailedCreate, kind: Job, name: train, message: 'Error creating pods: [failed to create pod train-worker-1, err: &errors.StatusError{ErrStatus:v1.Status{TypeMeta:v1.TypeMeta{Kind:"", APIVersion:""}, ListMeta:v1.ListMeta{SelfLink:"", ResourceVersion:"", Continue:"", RemainingItemCount:(*int64)(nil), ShardInfo:(*v1.ShardInfo)(nil)}, Status:"Failure", Message:"Internal error occu'}
  - {source: vc-controller-manager, reason: FailedCreate, kind: Job, name: train, message: 'Error creating pods: [failed to create pod train-worker-0, err: &errors.StatusError{ErrStatus:v1.Status{TypeMeta:v1.TypeMeta{Kind:"", APIVersion:""}, ListMeta:v1.ListMeta{SelfLink:"", ResourceVersion:"", Continue:"", RemainingItemCount:(*int64)(nil), ShardInfo:(*v1.ShardInfo)(nil)}, Status:"Failure", Message:"Internal error occu'}
  - {source: vc-controller-manager, reason: FailedCreate, kind: Job, name: train, message: 'Error creating pods: [failed to create pod train-master-0, err: &errors.StatusError{ErrStatus:v1.Status{TypeMeta:v1.TypeMeta{Kind:"", APIVersion:""}, ListMeta:v1.ListMeta{SelfLink:"", ResourceVersion:"", Continue:"", RemainingItemCount:(*int64)(nil), ShardInfo:(*v1.ShardInfo)(nil)}, Status:"Failure", Message:"Internal error occu'}
  - {source: vc-controller-manager, reason: FailedCreate, kind: Job, name: train, message: '(combined from similar events): Error creating pods: [failed to create pod train-worker-0, err: &errors.StatusError{ErrStatus:v1.Status{TypeMeta:v1.TypeMeta{Kind:"", APIVersion:""}, ListMeta:v1.ListMeta{SelfLink:"", ResourceVersion:"", Continue:"", RemainingItemCount:(*int64)(nil), ShardInfo:(*v1.ShardInfo)(nil)}, Status:"Failur'}
