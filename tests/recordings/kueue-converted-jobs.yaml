other-has-ended:
  manifest:
  - apiVersion: batch/v1
    kind: Job
    metadata:
      name: a-master
      labels: {kueue.x-k8s.io/queue-name: q}
    spec:
      completionMode: Indexed
      completions: 1
      parallelism: 1
      backoffLimit: 2147483647
      podReplacementPolicy: Failed
      template:
        metadata:
          annotations: {rankwire.io/plugins: pytorch, rankwire.io/job: a, rankwire.io/tasks: 'master=1,worker=2', rankwire.io/task: master}
        spec: &id001
          containers:
          - image: trainer:1
            name: pytorch
            resources:
              requests: {cpu: '1'}
          restartPolicy: OnFailure
  - apiVersion: batch/v1
    kind: Job
    metadata:
      name: a-worker
      labels: {kueue.x-k8s.io/queue-name: q}
    spec:
      completionMode: Indexed
      completions: 2
      parallelism: 2
      backoffLimit: 2147483647
      podReplacementPolicy: Failed
      template:
        metadata:
          annotations: {rankwire.io/plugins: pytorch, rankwire.io/job: a, rankwire.io/tasks: 'master=1,worker=2', rankwire.io/task: worker}
        spec: *id001
  - apiVersion: batch/v1
    kind: Job
    metadata:
      name: b-master
      labels: {kueue.x-k8s.io/queue-name: q}
    spec:
      completionMode: Indexed
      completions: 1
      parallelism: 1
      backoffLimit: 2147483647
      podReplacementPolicy: Failed
      template:
        metadata:
          annotations: {rankwire.io/plugins: pytorch, rankwire.io/job: b, rankwire.io/tasks: 'master=1,worker=2', rankwire.io/task: master}
        spec: *id001
  - apiVersion: batch/v1
    kind: Job
    metadata:
      name: b-worker
      labels: {kueue.x-k8s.io/queue-name: q}
    spec:
      completionMode: Indexed
      completions: 2
      parallelism: 2
      backoffLimit: 2147483647
      podReplacementPolicy: Failed
      template:
        metadata:
          annotations: {rankwire.io/plugins: pytorch, rankwire.io/job: b, rankwire.io/tasks: 'master=1,worker=2', rankwire.io/task: worker}
        spec: *id001
  objects:
  - apiVersion: batch/v1
    kind: Job
    metadata:
      name: a-master
      uid: uid-001
      labels: {kueue.x-k8s.io/queue-name: q}
    spec:
      parallelism: 1
      completions: 1
      backoffLimit: 2147483647
      template:
        metadata:
          labels: {batch.kubernetes.io/job-name: a-master, job-name: a-master, kueue.x-k8s.io/cluster-queue-name: NAMESPACE, kueue.x-k8s.io/local-queue-name: q, kueue.x-k8s.io/podset: main}
          annotations: {kueue.x-k8s.io/workload: job-a-master-efc74, rankwire.io/job: a, rankwire.io/plugins: pytorch, rankwire.io/task: master, rankwire.io/tasks: 'master=1,worker=2'}
        spec: &id003
          containers: &id002
          - name: pytorch
            image: trainer:1
            resources:
              requests: {cpu: '1'}
          restartPolicy: OnFailure
          nodeSelector: {rack: a}
      completionMode: Indexed
      suspend: false
      podReplacementPolicy: Failed
    status: &id004
      conditions:
      - {type: Suspended, status: 'False', lastProbeTime: '2027-01-04T13:19:02Z', lastTransitionTime: '2027-01-04T13:19:02Z', reason: JobResumed, message: Job resumed}
      startTime: '2027-01-04T13:19:02Z'
      active: 1
      terminating: 0
      uncountedTerminatedPods: {}
      ready: 1
  - apiVersion: batch/v1
    kind: Job
    metadata:
      name: a-worker
      uid: uid-002
      labels: {kueue.x-k8s.io/queue-name: q}
    spec:
      parallelism: 2
      completions: 2
      backoffLimit: 2147483647
      template:
        metadata:
          labels: {batch.kubernetes.io/job-name: a-worker, job-name: a-worker}
          annotations: {rankwire.io/job: a, rankwire.io/plugins: pytorch, rankwire.io/task: worker, rankwire.io/tasks: 'master=1,worker=2'}
        spec: &id005
          containers: *id002
          restartPolicy: OnFailure
      completionMode: Indexed
      suspend: true
      podReplacementPolicy: Failed
    status: &id006
      conditions:
      - {type: Suspended, status: 'True', lastProbeTime: '2027-01-04T13:19:02Z', lastTransitionTime: '2027-01-04T13:19:02Z', reason: JobSuspended, message: Job suspended}
      terminating: 0
      uncountedTerminatedPods: {}
      ready: 0
  - apiVersion: batch/v1
    kind: Job
    metadata:
      name: b-master
      uid: uid-003
      labels: {kueue.x-k8s.io/queue-name: q}
    spec:
      parallelism: 1
      completions: 1
      backoffLimit: 2147483647
      template:
        metadata:
          labels: {batch.kubernetes.io/job-name: b-master, job-name: b-master, kueue.x-k8s.io/cluster-queue-name: NAMESPACE, kueue.x-k8s.io/local-queue-name: q, kueue.x-k8s.io/podset: main}
          annotations: {kueue.x-k8s.io/workload: job-b-master-e35ab, rankwire.io/job: b, rankwire.io/plugins: pytorch, rankwire.io/task: master, rankwire.io/tasks: 'master=1,worker=2'}
        spec: *id003
      completionMode: Indexed
      suspend: false
      podReplacementPolicy: Failed
    status: *id004
  - apiVersion: batch/v1
    kind: Job
    metadata:
      name: b-worker
      uid: uid-004
      labels: {kueue.x-k8s.io/queue-name: q}
    spec:
      parallelism: 2
      completions: 2
      backoffLimit: 2147483647
      template:
        metadata:
          labels: {batch.kubernetes.io/job-name: b-worker, job-name: b-worker}
          annotations: {rankwire.io/job: b, rankwire.io/plugins: pytorch, rankwire.io/task: worker, rankwire.io/tasks: 'master=1,worker=2'}
        spec: *id005
      completionMode: Indexed
      suspend: true
      podReplacementPolicy: Failed
    status: *id006
  - apiVersion: batch/v1
    kind: Job
    metadata:
      name: other
      uid: uid-005
      labels: {kueue.x-k8s.io/queue-name: q}
    spec:
      parallelism: 1
      completions: 1
      backoffLimit: 6
      template:
        metadata:
          labels: {batch.kubernetes.io/job-name: other, job-name: other, kueue.x-k8s.io/cluster-queue-name: NAMESPACE, kueue.x-k8s.io/local-queue-name: q, kueue.x-k8s.io/podset: main}
          annotations: {kueue.x-k8s.io/workload: job-other-41d47}
        spec:
          containers:
          - name: main
            image: trainer:1
            resources:
              requests: {cpu: '1'}
          restartPolicy: Never
          nodeSelector: {rack: a}
      completionMode: Indexed
      suspend: false
      podReplacementPolicy: Failed
    status:
      conditions:
      - {type: Suspended, status: 'False', lastProbeTime: '2027-01-04T13:18:57Z', lastTransitionTime: '2027-01-04T13:18:57Z', reason: JobResumed, message: Job resumed}
      - {type: SuccessCriteriaMet, status: 'True', lastProbeTime: '2027-01-04T13:19:09Z', lastTransitionTime: '2027-01-04T13:19:09Z', reason: CompletionsReached, message: Reached expected number of succeeded pods}
      - {type: Complete, status: 'True', lastProbeTime: '2027-01-04T13:19:09Z', lastTransitionTime: '2027-01-04T13:19:09Z', reason: CompletionsReached, message: Reached expected number of succeeded pods}
      startTime: '2027-01-04T13:18:57Z'
      completionTime: '2027-01-04T13:19:09Z'
      succeeded: 1
      terminating: 0
      completedIndexes: '0'
      uncountedTerminatedPods: {}
      ready: 0
  - apiVersion: v1
    kind: Service
    metadata:
      name: a
      uid: uid-006
      labels: {app.kubernetes.io/managed-by: rankwire}
      ownerReferences:
      - {apiVersion: batch/v1, kind: Job, name: a-master, uid: uid-001}
    spec:
      selector: {rankwire.io/subdomain: a}
      clusterIP: None
      type: ClusterIP
      publishNotReadyAddresses: true
  - apiVersion: v1
    kind: Service
    metadata:
      name: b
      uid: uid-007
      labels: {app.kubernetes.io/managed-by: rankwire}
      ownerReferences:
      - {apiVersion: batch/v1, kind: Job, name: b-master, uid: uid-003}
    spec:
      selector: {rankwire.io/subdomain: b}
      clusterIP: None
      type: ClusterIP
      publishNotReadyAddresses: true
  - apiVersion: v1
    kind: Pod
    metadata:
      generateName: a-master-0-
      labels: {batch.kubernetes.io/controller-uid: uid-001, batch.kubernetes.io/job-completion-index: '0', batch.kubernetes.io/job-name: a-master, job-name: a-master, kueue.x-k8s.io/cluster-queue-name: NAMESPACE, kueue.x-k8s.io/local-queue-name: q, kueue.x-k8s.io/podset: main}
      annotations: {batch.kubernetes.io/job-completion-index: '0', kueue.x-k8s.io/workload: job-a-master-efc74, rankwire.io/job: a, rankwire.io/plugins: pytorch, rankwire.io/task: master, rankwire.io/tasks: 'master=1,worker=2'}
      ownerReferences:
      - {apiVersion: batch/v1, kind: Job, name: a-master, uid: uid-001, controller: true}
      uid: uid-008
    spec:
      containers: &id007
      - name: pytorch
        image: trainer:1
        env:
        - name: JOB_COMPLETION_INDEX
          valueFrom:
            fieldRef: {apiVersion: v1, fieldPath: 'metadata.labels[''batch.kubernetes.io/job-completion-index'']'}
        resources:
          requests: {cpu: '1'}
      restartPolicy: OnFailure
      nodeSelector: {rack: a}
      hostname: a-master-0
    status: {phase: Running}
  - apiVersion: v1
    kind: Pod
    metadata:
      generateName: b-master-0-
      labels: {batch.kubernetes.io/controller-uid: uid-003, batch.kubernetes.io/job-completion-index: '0', batch.kubernetes.io/job-name: b-master, job-name: b-master, kueue.x-k8s.io/cluster-queue-name: NAMESPACE, kueue.x-k8s.io/local-queue-name: q, kueue.x-k8s.io/podset: main}
      annotations: {batch.kubernetes.io/job-completion-index: '0', kueue.x-k8s.io/workload: job-b-master-e35ab, rankwire.io/job: b, rankwire.io/plugins: pytorch, rankwire.io/task: master, rankwire.io/tasks: 'master=1,worker=2'}
      ownerReferences:
      - {apiVersion: batch/v1, kind: Job, name: b-master, uid: uid-003, controller: true}
      uid: uid-009
    spec:
      containers: *id007
      restartPolicy: OnFailure
      nodeSelector: {rack: a}
      hostname: b-master-0
    status: {phase: Running}
