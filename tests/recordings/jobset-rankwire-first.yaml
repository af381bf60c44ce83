running:
  manifest:
  - apiVersion: jobset.x-k8s.io/v1alpha2
    kind: JobSet
    metadata:
      name: train
      annotations: {alpha.jobset.sigs.k8s.io/exclusive-topology: rack}
    spec:
      replicatedJobs:
      - name: worker
        replicas: 2
        template:
          spec:
            completions: 2
            parallelism: 2
            backoffLimit: 0
            podReplacementPolicy: Failed
            template:
              metadata:
                annotations: {rankwire.io/plugins: pytorch}
              spec:
                containers:
                - {name: main, image: 'trainer:1'}
                restartPolicy: Never
  objects:
  - apiVersion: jobset.x-k8s.io/v1alpha2
    kind: JobSet
    metadata:
      annotations: {alpha.jobset.sigs.k8s.io/exclusive-topology: rack}
      name: train
      uid: uid-001
    spec:
      network: {enableDNSHostnames: true, publishNotReadyAddresses: true}
      replicatedJobs:
      - groupName: default
        name: worker
        replicas: 2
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
      - {active: 2, failed: 0, name: worker, ready: 2, succeeded: 0, suspended: 0}
      restarts: 0
  - apiVersion: batch/v1
    kind: Job
    metadata:
      name: train-worker-0
      uid: uid-002
      labels: {jobset.sigs.k8s.io/global-replicas: '2', jobset.sigs.k8s.io/job-global-index: '0', jobset.sigs.k8s.io/job-index: '0', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: worker, jobset.sigs.k8s.io/replicatedjob-replicas: '2', jobset.sigs.k8s.io/restart-attempt: '0'}
      annotations: {alpha.jobset.sigs.k8s.io/exclusive-topology: rack, jobset.sigs.k8s.io/global-replicas: '2', jobset.sigs.k8s.io/job-global-index: '0', jobset.sigs.k8s.io/job-index: '0', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: worker, jobset.sigs.k8s.io/replicatedjob-replicas: '2', jobset.sigs.k8s.io/restart-attempt: '0'}
      ownerReferences: &id001
      - {apiVersion: jobset.x-k8s.io/v1alpha2, kind: JobSet, name: train, uid: uid-001, controller: true}
    spec:
      parallelism: 2
      completions: 2
      backoffLimit: 0
      template:
        metadata:
          labels: {batch.kubernetes.io/job-name: train-worker-0, job-name: train-worker-0, jobset.sigs.k8s.io/global-replicas: '2', jobset.sigs.k8s.io/job-global-index: '0', jobset.sigs.k8s.io/job-index: '0', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: worker, jobset.sigs.k8s.io/replicatedjob-replicas: '2', jobset.sigs.k8s.io/restart-attempt: '0'}
          annotations: {alpha.jobset.sigs.k8s.io/exclusive-topology: rack, jobset.sigs.k8s.io/global-replicas: '2', jobset.sigs.k8s.io/job-global-index: '0', jobset.sigs.k8s.io/job-index: '0', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: worker, jobset.sigs.k8s.io/replicatedjob-replicas: '2', jobset.sigs.k8s.io/restart-attempt: '0', rankwire.io/plugins: pytorch}
        spec: &id002
          containers:
          - {name: main, image: 'trainer:1'}
          restartPolicy: Never
          subdomain: train
      completionMode: Indexed
      suspend: false
      podReplacementPolicy: Failed
    status: &id003
      startTime: '2027-01-04T13:06:02Z'
      active: 2
      terminating: 0
      uncountedTerminatedPods: {}
      ready: 2
  - apiVersion: batch/v1
    kind: Job
    metadata:
      name: train-worker-1
      uid: uid-003
      labels: {jobset.sigs.k8s.io/global-replicas: '2', jobset.sigs.k8s.io/job-global-index: '1', jobset.sigs.k8s.io/job-index: '1', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: worker, jobset.sigs.k8s.io/replicatedjob-replicas: '2', jobset.sigs.k8s.io/restart-attempt: '0'}
      annotations: {alpha.jobset.sigs.k8s.io/exclusive-topology: rack, jobset.sigs.k8s.io/global-replicas: '2', jobset.sigs.k8s.io/job-global-index: '1', jobset.sigs.k8s.io/job-index: '1', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: worker, jobset.sigs.k8s.io/replicatedjob-replicas: '2', jobset.sigs.k8s.io/restart-attempt: '0'}
      ownerReferences: *id001
    spec:
      parallelism: 2
      completions: 2
      backoffLimit: 0
      template:
        metadata:
          labels: {batch.kubernetes.io/job-name: train-worker-1, job-name: train-worker-1, jobset.sigs.k8s.io/global-replicas: '2', jobset.sigs.k8s.io/job-global-index: '1', jobset.sigs.k8s.io/job-index: '1', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: worker, jobset.sigs.k8s.io/replicatedjob-replicas: '2', jobset.sigs.k8s.io/restart-attempt: '0'}
          annotations: {alpha.jobset.sigs.k8s.io/exclusive-topology: rack, jobset.sigs.k8s.io/global-replicas: '2', jobset.sigs.k8s.io/job-global-index: '1', jobset.sigs.k8s.io/job-index: '1', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: worker, jobset.sigs.k8s.io/replicatedjob-replicas: '2', jobset.sigs.k8s.io/restart-attempt: '0', rankwire.io/plugins: pytorch}
        spec: *id002
      completionMode: Indexed
      suspend: false
      podReplacementPolicy: Failed
    status: *id003
  - apiVersion: v1
    kind: Service
    metadata:
      name: train
      uid: uid-004
      ownerReferences: *id001
    spec:
      selector: {jobset.sigs.k8s.io/jobset-name: train}
      clusterIP: None
      type: ClusterIP
      publishNotReadyAddresses: true
  - apiVersion: v1
    kind: Pod
    metadata:
      generateName: train-worker-0-0-
      labels: {batch.kubernetes.io/controller-uid: uid-002, batch.kubernetes.io/job-completion-index: '0', batch.kubernetes.io/job-name: train-worker-0, job-name: train-worker-0, jobset.sigs.k8s.io/global-replicas: '2', jobset.sigs.k8s.io/job-global-index: '0', jobset.sigs.k8s.io/job-index: '0', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: worker, jobset.sigs.k8s.io/replicatedjob-replicas: '2', jobset.sigs.k8s.io/restart-attempt: '0'}
      annotations: {alpha.jobset.sigs.k8s.io/exclusive-topology: rack, batch.kubernetes.io/job-completion-index: '0', jobset.sigs.k8s.io/global-replicas: '2', jobset.sigs.k8s.io/job-global-index: '0', jobset.sigs.k8s.io/job-index: '0', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: worker, jobset.sigs.k8s.io/replicatedjob-replicas: '2', jobset.sigs.k8s.io/restart-attempt: '0', rankwire.io/plugins: pytorch}
      ownerReferences: &id004
      - {apiVersion: batch/v1, kind: Job, name: train-worker-0, uid: uid-002, controller: true}
      uid: uid-005
    spec:
      containers: &id005
      - name: main
        image: trainer:1
        env:
        - name: JOB_COMPLETION_INDEX
          valueFrom:
            fieldRef: {apiVersion: v1, fieldPath: 'metadata.labels[''batch.kubernetes.io/job-completion-index'']'}
      restartPolicy: Never
      hostname: train-worker-0-0
      subdomain: train
    status: {phase: Running}
  - apiVersion: v1
    kind: Pod
    metadata:
      generateName: train-worker-0-1-
      labels: {batch.kubernetes.io/controller-uid: uid-002, batch.kubernetes.io/job-completion-index: '1', batch.kubernetes.io/job-name: train-worker-0, job-name: train-worker-0, jobset.sigs.k8s.io/global-replicas: '2', jobset.sigs.k8s.io/job-global-index: '0', jobset.sigs.k8s.io/job-index: '0', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: worker, jobset.sigs.k8s.io/replicatedjob-replicas: '2', jobset.sigs.k8s.io/restart-attempt: '0'}
      annotations: {alpha.jobset.sigs.k8s.io/exclusive-topology: rack, batch.kubernetes.io/job-completion-index: '1', jobset.sigs.k8s.io/global-replicas: '2', jobset.sigs.k8s.io/job-global-index: '0', jobset.sigs.k8s.io/job-index: '0', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: worker, jobset.sigs.k8s.io/replicatedjob-replicas: '2', jobset.sigs.k8s.io/restart-attempt: '0', rankwire.io/plugins: pytorch}
      ownerReferences: *id004
      uid: uid-006
    spec:
      containers: *id005
      restartPolicy: Never
      hostname: train-worker-0-1
      subdomain: train
    status: {phase: Running}
  - apiVersion: v1
    kind: Pod
    metadata:
      generateName: train-worker-1-0-
      labels: {batch.kubernetes.io/controller-uid: uid-003, batch.kubernetes.io/job-completion-index: '0', batch.kubernetes.io/job-name: train-worker-1, job-name: train-worker-1, jobset.sigs.k8s.io/global-replicas: '2', jobset.sigs.k8s.io/job-global-index: '1', jobset.sigs.k8s.io/job-index: '1', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: worker, jobset.sigs.k8s.io/replicatedjob-replicas: '2', jobset.sigs.k8s.io/restart-attempt: '0'}
      annotations: {alpha.jobset.sigs.k8s.io/exclusive-topology: rack, batch.kubernetes.io/job-completion-index: '0', jobset.sigs.k8s.io/global-replicas: '2', jobset.sigs.k8s.io/job-global-index: '1', jobset.sigs.k8s.io/job-index: '1', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: worker, jobset.sigs.k8s.io/replicatedjob-replicas: '2', jobset.sigs.k8s.io/restart-attempt: '0', rankwire.io/plugins: pytorch}
      ownerReferences: &id006
      - {apiVersion: batch/v1, kind: Job, name: train-worker-1, uid: uid-003, controller: true}
      uid: uid-007
    spec:
      containers: *id005
      restartPolicy: Never
      hostname: train-worker-1-0
      subdomain: train
    status: {phase: Running}
  - apiVersion: v1
    kind: Pod
    metadata:
      generateName: train-worker-1-1-
      labels: {batch.kubernetes.io/controller-uid: uid-003, batch.kubernetes.io/job-completion-index: '1', batch.kubernetes.io/job-name: train-worker-1, job-name: train-worker-1, jobset.sigs.k8s.io/global-replicas: '2', jobset.sigs.k8s.io/job-global-index: '1', jobset.sigs.k8s.io/job-index: '1', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: worker, jobset.sigs.k8s.io/replicatedjob-replicas: '2', jobset.sigs.k8s.io/restart-attempt: '0'}
      annotations: {alpha.jobset.sigs.k8s.io/exclusive-topology: rack, batch.kubernetes.io/job-completion-index: '1', jobset.sigs.k8s.io/global-replicas: '2', jobset.sigs.k8s.io/job-global-index: '1', jobset.sigs.k8s.io/job-index: '1', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: worker, jobset.sigs.k8s.io/replicatedjob-replicas: '2', jobset.sigs.k8s.io/restart-attempt: '0', rankwire.io/plugins: pytorch}
      ownerReferences: *id006
      uid: uid-008
    spec:
      containers: *id005
      restartPolicy: Never
      hostname: train-worker-1-1
      subdomain: train
    status: {phase: Running}
