partly-admitted:
  manifest:
  - apiVersion: batch/v1
    kind: Job
    metadata:
      name: train
      labels: {kueue.x-k8s.io/queue-name: q}
      annotations: {kueue.x-k8s.io/job-min-parallelism: '2'}
    spec:
      completionMode: Indexed
      completions: 4
      parallelism: 4
      podReplacementPolicy: Failed
      template:
        metadata:
          annotations: {rankwire.io/plugins: pytorch}
        spec:
          containers: &id001
          - name: main
            image: trainer:1
            resources:
              requests: {cpu: '1'}
          restartPolicy: Never
  objects:
  - apiVersion: batch/v1
    kind: Job
    metadata:
      name: train
      uid: uid-001
      labels: {kueue.x-k8s.io/queue-name: q}
      annotations: {kueue.x-k8s.io/job-min-parallelism: '2'}
    spec:
      parallelism: 3
      completions: 4
      backoffLimit: 6
      template:
        metadata:
          labels: {batch.kubernetes.io/job-name: train, job-name: train, kueue.x-k8s.io/cluster-queue-name: NAMESPACE, kueue.x-k8s.io/local-queue-name: q, kueue.x-k8s.io/podset: main}
          annotations: {kueue.x-k8s.io/workload: job-train-fb69d, rankwire.io/plugins: pytorch}
        spec:
          containers: *id001
          restartPolicy: Never
          nodeSelector: {rack: a}
      completionMode: Indexed
      suspend: false
      podReplacementPolicy: Failed
    status:
      conditions:
      - {type: Suspended, status: 'False', lastProbeTime: '2027-01-04T13:18:33Z', lastTransitionTime: '2027-01-04T13:18:33Z', reason: JobResumed, message: Job resumed}
      startTime: '2027-01-04T13:18:33Z'
      terminating: 0
      uncountedTerminatedPods: {}
      ready: 0
  events:
  - {source: job-controller, reason: FailedCreate, kind: Job, name: train, message: 'Error creating: admission webhook "pods.rankwire.io" denied the request: parallelism (3) is below completions (4), so the first pods would wait for peers that never start; set parallelism: 4'}
  refused:
  - kind: Pod
    apiVersion: v1
    metadata:
      generateName: train-0-
      labels: {batch.kubernetes.io/controller-uid: uid-001, batch.kubernetes.io/job-completion-index: '0', batch.kubernetes.io/job-name: train, job-name: train, kueue.x-k8s.io/cluster-queue-name: NAMESPACE, kueue.x-k8s.io/local-queue-name: q, kueue.x-k8s.io/podset: main}
      annotations: {batch.kubernetes.io/job-completion-index: '0', kueue.x-k8s.io/workload: job-train-fb69d, rankwire.io/plugins: pytorch}
      ownerReferences:
      - {apiVersion: batch/v1, kind: Job, name: train, uid: uid-001, controller: true}
    spec:
      containers:
      - name: main
        image: trainer:1
        env:
        - name: JOB_COMPLETION_INDEX
          valueFrom:
            fieldRef: {apiVersion: v1, fieldPath: 'metadata.labels[''batch.kubernetes.io/job-completion-index'']'}
        resources:
          requests: {cpu: '1'}
      restartPolicy: Never
      nodeSelector: {rack: a}
      hostname: train-0
