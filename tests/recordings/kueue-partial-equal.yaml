partly-admitted:
  manifest: &id004
  - apiVersion: batch/v1
    kind: Job
    metadata:
      name: train
      labels: {kueue.x-k8s.io/queue-name: q}
      annotations: {kueue.x-k8s.io/job-min-parallelism: '2', kueue.x-k8s.io/job-completions-equal-parallelism: 'true'}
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
    metadata: &id005
      name: train
      uid: uid-001
      labels: {kueue.x-k8s.io/queue-name: q}
      annotations: {kueue.x-k8s.io/job-completions-equal-parallelism: 'true', kueue.x-k8s.io/job-min-parallelism: '2'}
    spec:
      parallelism: 3
      completions: 3
      backoffLimit: 6
      template: &id006
        metadata:
          labels: {batch.kubernetes.io/job-name: train, job-name: train, kueue.x-k8s.io/cluster-queue-name: NAMESPACE, kueue.x-k8s.io/local-queue-name: q, kueue.x-k8s.io/podset: main}
          annotations: {kueue.x-k8s.io/workload: job-train-177cd, rankwire.io/plugins: pytorch}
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
      active: 3
      terminating: 0
      uncountedTerminatedPods: {}
      ready: 3
  - &id007
    apiVersion: v1
    kind: Service
    metadata:
      name: train
      uid: uid-002
      labels: {app.kubernetes.io/managed-by: rankwire}
      ownerReferences:
      - {apiVersion: batch/v1, kind: Job, name: train, uid: uid-001}
    spec:
      selector: {rankwire.io/subdomain: train}
      clusterIP: None
      type: ClusterIP
      publishNotReadyAddresses: true
  - apiVersion: v1
    kind: Pod
    metadata:
      generateName: train-0-
      labels: &id008 {batch.kubernetes.io/controller-uid: uid-001, batch.kubernetes.io/job-completion-index: '0', batch.kubernetes.io/job-name: train, job-name: train, kueue.x-k8s.io/cluster-queue-name: NAMESPACE, kueue.x-k8s.io/local-queue-name: q, kueue.x-k8s.io/podset: main}
      annotations: &id009 {batch.kubernetes.io/job-completion-index: '0', kueue.x-k8s.io/workload: job-train-177cd, rankwire.io/plugins: pytorch}
      ownerReferences: &id002
      - {apiVersion: batch/v1, kind: Job, name: train, uid: uid-001, controller: true}
      uid: uid-003
    spec: &id010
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
      hostname: train-0
    status: {phase: Running}
  - apiVersion: v1
    kind: Pod
    metadata:
      generateName: train-1-
      labels: &id011 {batch.kubernetes.io/controller-uid: uid-001, batch.kubernetes.io/job-completion-index: '1', batch.kubernetes.io/job-name: train, job-name: train, kueue.x-k8s.io/cluster-queue-name: NAMESPACE, kueue.x-k8s.io/local-queue-name: q, kueue.x-k8s.io/podset: main}
      annotations: &id012 {batch.kubernetes.io/job-completion-index: '1', kueue.x-k8s.io/workload: job-train-177cd, rankwire.io/plugins: pytorch}
      ownerReferences: *id002
      uid: uid-004
    spec: &id013
      containers: *id003
      restartPolicy: Never
      nodeSelector: {rack: a}
      hostname: train-1
    status: {phase: Running}
  - apiVersion: v1
    kind: Pod
    metadata:
      generateName: train-2-
      labels: &id014 {batch.kubernetes.io/controller-uid: uid-001, batch.kubernetes.io/job-completion-index: '2', batch.kubernetes.io/job-name: train, job-name: train, kueue.x-k8s.io/cluster-queue-name: NAMESPACE, kueue.x-k8s.io/local-queue-name: q, kueue.x-k8s.io/podset: main}
      annotations: &id015 {batch.kubernetes.io/job-completion-index: '2', kueue.x-k8s.io/workload: job-train-177cd, rankwire.io/plugins: pytorch}
      ownerReferences: *id002
      uid: uid-005
    spec: &id016
      containers: *id003
      restartPolicy: Never
      nodeSelector: {rack: a}
      hostname: train-2
    status: {phase: Running}
fully-admitted:
  manifest: *id004
  objects:
  - apiVersion: batch/v1
    kind: Job
    metadata: *id005
    spec:
      parallelism: 4
      completions: 4
      backoffLimit: 6
      template: *id006
      completionMode: Indexed
      suspend: false
      podReplacementPolicy: Failed
    status:
      conditions:
      - {type: Suspended, status: 'False', lastProbeTime: '2027-01-04T13:18:43Z', lastTransitionTime: '2027-01-04T13:18:43Z', reason: JobResumed, message: Job resumed}
      startTime: '2027-01-04T13:18:43Z'
      active: 4
      terminating: 0
      uncountedTerminatedPods: {}
      ready: 4
  - *id007
  - apiVersion: v1
    kind: Pod
    metadata:
      generateName: train-0-
      labels: *id008
      annotations: *id009
      ownerReferences: *id002
      uid: uid-006
    spec: *id010
    status: {phase: Running}
  - apiVersion: v1
    kind: Pod
    metadata:
      generateName: train-1-
      labels: *id011
      annotations: *id012
      ownerReferences: *id002
      uid: uid-007
    spec: *id013
    status: {phase: Running}
  - apiVersion: v1
    kind: Pod
    metadata:
      generateName: train-2-
      labels: *id014
      annotations: *id015
      ownerReferences: *id002
      uid: uid-008
    spec: *id016
    status: {phase: Running}
  - apiVersion: v1
    kind: Pod
    metadata:
      generateName: train-3-
      labels: {batch.kubernetes.io/controller-uid: uid-001, batch.kubernetes.io/job-completion-index: '3', batch.kubernetes.io/job-name: train, job-name: train, kueue.x-k8s.io/cluster-queue-name: NAMESPACE, kueue.x-k8s.io/local-queue-name: q, kueue.x-k8s.io/podset: main}
      annotations: {batch.kubernetes.io/job-completion-index: '3', kueue.x-k8s.io/workload: job-train-177cd, rankwire.io/plugins: pytorch}
      ownerReferences: *id002
      uid: uid-009
    spec:
      containers: *id003
      restartPolicy: Never
      nodeSelector: {rack: a}
      hostname: train-3
    status: {phase: Running}
