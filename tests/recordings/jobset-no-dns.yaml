running:
  manifest:
  - apiVersion: jobset.x-k8s.io/v1alpha2
    kind: JobSet
    metadata: {name: train}
    spec:
      replicatedJobs:
      - name: worker
        replicas: 1
        template:
          spec:
            completions: 2
            parallelism: 2
            backoffLimit: 0
            podReplacementPolicy: Failed
            template:
              metadata:
                annotations: {rankwire.io/plugins: pytorch}
              spec: &id002
                containers:
                - {name: main, image: 'trainer:1'}
                restartPolicy: Never
      network: {enableDNSHostnames: false}
  objects:
  - apiVersion: jobset.x-k8s.io/v1alpha2
    kind: JobSet
    metadata: {name: train, uid: uid-001}
    spec:
      network: {enableDNSHostnames: false, publishNotReadyAddresses: true}
      replicatedJobs:
      - groupName: default
        name: worker
        replicas: 1
        template:
          spec:
            backoffLimit: 0
            completionMode: Indexed
            completions: 2
            parallelism: 2
            podReplacementPolicy: Failed
            template:
              metadata:
                annotations: {rankwire.io/plugins: pytorch}
              spec:
                containers:
                - {image: 'trainer:1', name: main}
                restartPolicy: Never
      startupPolicy: {startupPolicyOrder: AnyOrder}
      successPolicy: {operator: All}
    status:
      replicatedJobsStatus:
      - {active: 1, failed: 0, name: worker, ready: 1, succeeded: 0, suspended: 0}
      restarts: 0
  - apiVersion: batch/v1
    kind: Job
    metadata:
      name: train-worker-0
      uid: uid-002
      labels: &id001 {jobset.sigs.k8s.io/global-replicas: '1', jobset.sigs.k8s.io/job-global-index: '0', jobset.sigs.k8s.io/job-index: '0', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: worker, jobset.sigs.k8s.io/replicatedjob-replicas: '1', jobset.sigs.k8s.io/restart-attempt: '0'}
      annotations: *id001
      ownerReferences:
      - {apiVersion: jobset.x-k8s.io/v1alpha2, kind: JobSet, name: train, uid: uid-001, controller: true}
    spec:
      parallelism: 2
      completions: 2
      backoffLimit: 0
      template:
        metadata:
          labels: {batch.kubernetes.io/job-name: train-worker-0, job-name: train-worker-0, jobset.sigs.k8s.io/global-replicas: '1', jobset.sigs.k8s.io/job-global-index: '0', jobset.sigs.k8s.io/job-index: '0', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: worker, jobset.sigs.k8s.io/replicatedjob-replicas: '1', jobset.sigs.k8s.io/restart-attempt: '0'}
          annotations: {jobset.sigs.k8s.io/global-replicas: '1', jobset.sigs.k8s.io/job-global-index: '0', jobset.sigs.k8s.io/job-index: '0', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: worker, jobset.sigs.k8s.io/replicatedjob-replicas: '1', jobset.sigs.k8s.io/restart-attempt: '0', rankwire.io/plugins: pytorch}
        spec: *id002
      completionMode: Indexed
      suspend: false
      podReplacementPolicy: Failed
    status:
      startTime: '2027-01-04T13:01:56Z'
      active: 2
      terminating: 0
      uncountedTerminatedPods: {}
      ready: 2
  - apiVersion: v1
    kind: Service
    metadata:
      name: train
      uid: uid-003
      labels: {app.kubernetes.io/managed-by: rankwire}
      ownerReferences:
      - {apiVersion: jobset.x-k8s.io/v1alpha2, kind: JobSet, name: train, uid: uid-001}
    spec:
      selector: {rankwire.io/subdomain: train}
      clusterIP: None
      type: ClusterIP
      publishNotReadyAddresses: true
  - apiVersion: v1
    kind: Pod
    metadata:
      generateName: train-worker-0-0-
      labels: {batch.kubernetes.io/controller-uid: uid-002, batch.kubernetes.io/job-completion-index: '0', batch.kubernetes.io/job-name: train-worker-0, job-name: train-worker-0, jobset.sigs.k8s.io/global-replicas: '1', jobset.sigs.k8s.io/job-global-index: '0', jobset.sigs.k8s.io/job-index: '0', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: worker, jobset.sigs.k8s.io/replicatedjob-replicas: '1', jobset.sigs.k8s.io/restart-attempt: '0'}
      annotations: {batch.kubernetes.io/job-completion-index: '0', jobset.sigs.k8s.io/global-replicas: '1', jobset.sigs.k8s.io/job-global-index: '0', jobset.sigs.k8s.io/job-index: '0', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: worker, jobset.sigs.k8s.io/replicatedjob-replicas: '1', jobset.sigs.k8s.io/restart-attempt: '0', rankwire.io/plugins: pytorch}
      ownerReferences: &id003
      - {apiVersion: batch/v1, kind: Job, name: train-worker-0, uid: uid-002, controller: true}
      uid: uid-004
    spec:
      containers: &id004
      - name: main
        image: trainer:1
        env:
        - name: JOB_COMPLETION_INDEX
          valueFrom:
            fieldRef: {apiVersion: v1, fieldPath: 'metadata.labels[''batch.kubernetes.io/job-completion-index'']'}
      restartPolicy: Never
      hostname: train-worker-0-0
    status: {phase: Running}
  - apiVersion: v1
    kind: Pod
    metadata:
      generateName: train-worker-0-1-
      labels: {batch.kubernetes.io/controller-uid: uid-002, batch.kubernetes.io/job-completion-index: '1', batch.kubernetes.io/job-name: train-worker-0, job-name: train-worker-0, jobset.sigs.k8s.io/global-replicas: '1', jobset.sigs.k8s.io/job-global-index: '0', jobset.sigs.k8s.io/job-index: '0', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: worker, jobset.sigs.k8s.io/replicatedjob-replicas: '1', jobset.sigs.k8s.io/restart-attempt: '0'}
      annotations: {batch.kubernetes.io/job-completion-index: '1', jobset.sigs.k8s.io/global-replicas: '1', jobset.sigs.k8s.io/job-global-index: '0', jobset.sigs.k8s.io/job-index: '0', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: worker, jobset.sigs.k8s.io/replicatedjob-replicas: '1', jobset.sigs.k8s.io/restart-attempt: '0', rankwire.io/plugins: pytorch}
      ownerReferences: *id003
      uid: uid-005
    spec:
      containers: *id004
      restartPolicy: Never
      hostname: train-worker-0-1
    status: {phase: Running}
