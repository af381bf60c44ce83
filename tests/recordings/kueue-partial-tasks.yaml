partly-admitted:
  manifest:
  - apiVersion: batch/v1
    kind: Job
    metadata:
      name: train-worker
      labels: {kueue.x-k8s.io/queue-name: q}
      annotations: {kueue.x-k8s.io/job-min-parallelism: '2', kueue.x-k8s.io/job-completions-equal-parallelism: 'true'}
    spec:
      completionMode: Indexed
      completions: 4
      parallelism: 4
      podReplacementPolicy: Failed
      template:
        metadata:
          annotations: {rankwire.io/plugins: pytorch, rankwire.io/tasks: worker=4}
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
      name: train-worker
      uid: uid-001
      labels: {kueue.x-k8s.io/queue-name: q}
      annotations: {kueue.x-k8s.io/job-completions-equal-parallelism: 'true', kueue.x-k8s.io/job-min-parallelism: '2'}
    spec:
      parallelism: 3
      completions: 3
      backoffLimit: 6
      template:
        metadata:
          labels: {batch.kubernetes.io/job-name: train-worker, job-name: train-worker, kueue.x-k8s.io/cluster-queue-name: NAMESPACE, kueue.x-k8s.io/local-queue-name: q, kueue.x-k8s.io/podset: main}
          annotations: {kueue.x-k8s.io/workload: job-train-worker-626af, rankwire.io/plugins: pytorch, rankwire.io/tasks: worker=4}
        spec:
          containers: *id001
          restartPolicy: Never
          nodeSelector: {rack: a}
      completionMode: Indexed
      suspend: false
      podReplacementPolicy: Failed
    status:
      conditions:
      - {type: Suspended, status: 'False', lastProbeTime: '2027-01-04T13:18:51Z', lastTransitionTime: '2027-01-04T13:18:51Z', reason: JobResumed, message: Job resumed}
      startTime: '2027-01-04T13:18:51Z'
      active: 3
      terminating: 0
      uncountedTerminatedPods: {}
      ready: 3
  - apiVersion: v1
    kind: Service
    metadata:
      name: train
      uid: uid-002
      labels: {app.kubernetes.io/managed-by: rankwire}
      ownerReferences:
      - {apiVersion: batch/v1, kind: Job, name: train-worker, uid: uid-001}
    spec:
      selector: {rankwire.io/subdomain: train}
      clusterIP: None
      type: ClusterIP
      publishNotReadyAddresses: true
  - apiVersion: v1
    kind: Pod
    metadata:
      generateName: train-worker-0-
      labels: {batch.kubernetes.io/controller-uid: uid-001, batch.kubernetes.io/job-completion-index: '0', batch.kubernetes.io/job-name: train-worker, job-name: train-worker, kueue.x-k8s.io/cluster-queue-name: NAMESPACE, kueue.x-k8s.io/local-queue-name: q, kueue.x-k8s.io/podset: main}
      annotations: {batch.kubernetes.io/job-completion-index: '0', kueue.x-k8s.io/workload: job-train-worker-626af, rankwire.io/plugins: pytorch, rankwire.io/tasks: worker=4}
      ownerReferences: &id002
      - {apiVersion: batch/v1, kind: Job, name: train-worker, uid: uid-001, controller: true}
      uid: uid-003
    spec:
      containers: &id003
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
      hostname: train-worker-0
    status: {phase: Running}
  - apiVersion: v1
    kind: Pod
    metadata:
      generateName: train-worker-1-
      labels: {batch.kubernetes.io/controller-uid: uid-001, batch.kubernetes.io/job-completion-index: '1', batch.kubernetes.io/job-name: train-worker, job-name: train-worker, kueue.x-k8s.io/cluster-queue-name: NAMESPACE, kueue.x-k8s.io/local-queue-name: q, kueue.x-k8s.io/podset: main}
      annotations: {batch.kubernetes.io/job-completion-index: '1', kueue.x-k8s.io/workload: job-train-worker-626af, rankwire.io/plugins: pytorch, rankwire.io/tasks: worker=4}
      ownerReferences: *id002
      uid: uid-004
    spec:
      containers: *id003
      restartPolicy: Never
      nodeSelector: {rack: a}
      hostname: train-worker-1
    status: {phase: Running}
  - apiVersion: v1
    kind: Pod
    metadata:
      generateName: train-worker-2-
      labels: {batch.kubernetes.io/controller-uid: uid-001, batch.kubernetes.io/job-completion-index: '2', batch.kubernetes.io/job-name: train-worker, job-name: train-worker, kueue.x-k8s.io/cluster-queue-name: NAMESPACE, kueue.x-k8s.io/local-queue-name: q, kueue.x-k8s.io/podset: main}
      annotations: {batch.kubernetes.io/job-completion-index: '2', kueue.x-k8s.io/workload: job-train-worker-626af, rankwire.io/plugins: pytorch, rankwire.io/tasks: worker=4}
      ownerReferences: *id002
      uid: uid-005
    spec:
      containers: *id003
      restartPolicy: Never
      nodeSelector: {rack: a}
      hostname: train-worker-2
    status: {phase: Running}
