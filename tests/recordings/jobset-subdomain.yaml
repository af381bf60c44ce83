running:
  manifest:
  - apiVersion: jobset.x-k8s.io/v1alpha2
    kind: JobSet
    metadata: {name: train}
    spec:
      replicatedJobs:
      - name: ps
        replicas: 1
        template: &id001
          spec:
            completions: 1
            parallelism: 1
            backoffLimit: 0
            podReplacementPolicy: Failed
            template:
              metadata:
                annotations: {rankwire.io/plugins: tensorflow}
              spec:
                containers:
                - {name: main, image: 'trainer:1'}
                restartPolicy: Never
      - name: worker
        replicas: 2
        template: *id001
      network: {subdomain: net}
  objects:
  - apiVersion: jobset.x-k8s.io/v1alpha2
    kind: JobSet
    metadata: {name: train, uid: uid-001}
    spec:
      network: {enableDNSHostnames: true, publishNotReadyAddresses: true, subdomain: net}
      replicatedJobs:
      - groupName: default
        name: ps
        replicas: 1
        template: &id002
          spec:
            backoffLimit: 0
            completionMode: Indexed
            completions: 1
            parallelism: 1
            podReplacementPolicy: Failed
            template:
              metadata:
                annotations: {rankwire.io/plugins: tensorflow}
              spec:
                containers:
                - {image: 'trainer:1', name: main}
                restartPolicy: Never
      - groupName: default
        name: worker
        replicas: 2
        template: *id002
      startupPolicy: {startupPolicyOrder: AnyOrder}
      successPolicy: {operator: All}
    status:
      replicatedJobsStatus:
      - {active: 2, failed: 0, name: worker, ready: 2, succeeded: 0, suspended: 0}
      - {active: 1, failed: 0, name: ps, ready: 1, succeeded: 0, suspended: 0}
      restarts: 0
  - apiVersion: batch/v1
    kind: Job
    metadata:
      name: train-ps-0
      uid: uid-002
      labels: &id003 {jobset.sigs.k8s.io/global-replicas: '3', jobset.sigs.k8s.io/job-global-index: '0', jobset.sigs.k8s.io/job-index: '0', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: ps, jobset.sigs.k8s.io/replicatedjob-replicas: '1', jobset.sigs.k8s.io/restart-attempt: '0'}
      annotations: *id003
      ownerReferences: &id005
      - {apiVersion: jobset.x-k8s.io/v1alpha2, kind: JobSet, name: train, uid: uid-001, controller: true}
    spec:
      parallelism: 1
      completions: 1
      backoffLimit: 0
      template:
        metadata:
          labels: {batch.kubernetes.io/job-name: train-ps-0, job-name: train-ps-0, jobset.sigs.k8s.io/global-replicas: '3', jobset.sigs.k8s.io/job-global-index: '0', jobset.sigs.k8s.io/job-index: '0', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: ps, jobset.sigs.k8s.io/replicatedjob-replicas: '1', jobset.sigs.k8s.io/restart-attempt: '0'}
          annotations: {jobset.sigs.k8s.io/global-replicas: '3', jobset.sigs.k8s.io/job-global-index: '0', jobset.sigs.k8s.io/job-index: '0', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: ps, jobset.sigs.k8s.io/replicatedjob-replicas: '1', jobset.sigs.k8s.io/restart-attempt: '0', rankwire.io/plugins: tensorflow}
        spec: &id006
          containers:
          - {name: main, image: 'trainer:1'}
          restartPolicy: Never
          subdomain: net
      completionMode: Indexed
      suspend: false
      podReplacementPolicy: Failed
    status: &id007
      startTime: '2027-01-04T13:01:49Z'
      active: 1
      terminating: 0
      uncountedTerminatedPods: {}
      ready: 1
  - apiVersion: batch/v1
    kind: Job
    metadata:
      name: train-worker-0
      uid: uid-003
      labels: &id004 {jobset.sigs.k8s.io/global-replicas: '3', jobset.sigs.k8s.io/job-global-index: '1', jobset.sigs.k8s.io/job-index: '0', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: worker, jobset.sigs.k8s.io/replicatedjob-replicas: '2', jobset.sigs.k8s.io/restart-attempt: '0'}
      annotations: *id004
      ownerReferences: *id005
    spec:
      parallelism: 1
      completions: 1
      backoffLimit: 0
      template:
        metadata:
          labels: {batch.kubernetes.io/job-name: train-worker-0, job-name: train-worker-0, jobset.sigs.k8s.io/global-replicas: '3', jobset.sigs.k8s.io/job-global-index: '1', jobset.sigs.k8s.io/job-index: '0', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: worker, jobset.sigs.k8s.io/replicatedjob-replicas: '2', jobset.sigs.k8s.io/restart-attempt: '0'}
          annotations: {jobset.sigs.k8s.io/global-replicas: '3', jobset.sigs.k8s.io/job-global-index: '1', jobset.sigs.k8s.io/job-index: '0', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: worker, jobset.sigs.k8s.io/replicatedjob-replicas: '2', jobset.sigs.k8s.io/restart-attempt: '0', rankwire.io/plugins: tensorflow}
        spec: *id006
      completionMode: Indexed
      suspend: false
      podReplacementPolicy: Failed
    status: *id007
  - apiVersion: batch/v1
    kind: Job
    metadata:
      name: train-worker-1
      uid: uid-004
      labels: &id008 {jobset.sigs.k8s.io/global-replicas: '3', jobset.sigs.k8s.io/job-global-index: '2', jobset.sigs.k8s.io/job-index: '1', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: worker, jobset.sigs.k8s.io/replicatedjob-replicas: '2', jobset.sigs.k8s.io/restart-attempt: '0'}
      annotations: *id008
      ownerReferences: *id005
    spec:
      parallelism: 1
      completions: 1
      backoffLimit: 0
      template:
        metadata:
          labels: {batch.kubernetes.io/job-name: train-worker-1, job-name: train-worker-1, jobset.sigs.k8s.io/global-replicas: '3', jobset.sigs.k8s.io/job-global-index: '2', jobset.sigs.k8s.io/job-index: '1', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: worker, jobset.sigs.k8s.io/replicatedjob-replicas: '2', jobset.sigs.k8s.io/restart-attempt: '0'}
          annotations: {jobset.sigs.k8s.io/global-replicas: '3', jobset.sigs.k8s.io/job-global-index: '2', jobset.sigs.k8s.io/job-index: '1', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: worker, jobset.sigs.k8s.io/replicatedjob-replicas: '2', jobset.sigs.k8s.io/restart-attempt: '0', rankwire.io/plugins: tensorflow}
        spec: *id006
      completionMode: Indexed
      suspend: false
      podReplacementPolicy: Failed
    status: *id007
  - apiVersion: v1
    kind: Service
    metadata:
      name: net
      uid: uid-005
      ownerReferences: *id005
    spec:
      selector: {jobset.sigs.k8s.io/jobset-name: train}
      clusterIP: None
      type: ClusterIP
      publishNotReadyAddresses: true
  - apiVersion: v1
    kind: Pod
    metadata:
      generateName: train-ps-0-0-
      labels: {batch.kubernetes.io/controller-uid: uid-002, batch.kubernetes.io/job-completion-index: '0', batch.kubernetes.io/job-name: train-ps-0, job-name: train-ps-0, jobset.sigs.k8s.io/global-replicas: '3', jobset.sigs.k8s.io/job-global-index: '0', jobset.sigs.k8s.io/job-index: '0', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: ps, jobset.sigs.k8s.io/replicatedjob-replicas: '1', jobset.sigs.k8s.io/restart-attempt: '0'}
      annotations: {batch.kubernetes.io/job-completion-index: '0', jobset.sigs.k8s.io/global-replicas: '3', jobset.sigs.k8s.io/job-global-index: '0', jobset.sigs.k8s.io/job-index: '0', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: ps, jobset.sigs.k8s.io/replicatedjob-replicas: '1', jobset.sigs.k8s.io/restart-attempt: '0', rankwire.io/plugins: tensorflow}
      ownerReferences:
      - {apiVersion: batch/v1, kind: Job, name: train-ps-0, uid: uid-002, controller: true}
      uid: uid-006
    spec:
      containers: &id009
      - name: main
        image: trainer:1
        env:
        - name: JOB_COMPLETION_INDEX
          valueFrom:
            fieldRef: {apiVersion: v1, fieldPath: 'metadata.labels[''batch.kubernetes.io/job-completion-index'']'}
      restartPolicy: Never
      hostname: train-ps-0-0
      subdomain: net
    status: {phase: Running}
  - apiVersion: v1
    kind: Pod
    metadata:
      generateName: train-worker-0-0-
      labels: {batch.kubernetes.io/controller-uid: uid-003, batch.kubernetes.io/job-completion-index: '0', batch.kubernetes.io/job-name: train-worker-0, job-name: train-worker-0, jobset.sigs.k8s.io/global-replicas: '3', jobset.sigs.k8s.io/job-global-index: '1', jobset.sigs.k8s.io/job-index: '0', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: worker, jobset.sigs.k8s.io/replicatedjob-replicas: '2', jobset.sigs.k8s.io/restart-attempt: '0'}
      annotations: {batch.kubernetes.io/job-completion-index: '0', jobset.sigs.k8s.io/global-replicas: '3', jobset.sigs.k8s.io/job-global-index: '1', jobset.sigs.k8s.io/job-index: '0', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: worker, jobset.sigs.k8s.io/replicatedjob-replicas: '2', jobset.sigs.k8s.io/restart-attempt: '0', rankwire.io/plugins: tensorflow}
      ownerReferences:
      - {apiVersion: batch/v1, kind: Job, name: train-worker-0, uid: uid-003, controller: true}
      uid: uid-007
    spec:
      containers: *id009
      restartPolicy: Never
      hostname: train-worker-0-0
      subdomain: net
    status: {phase: Running}
  - apiVersion: v1
    kind: Pod
    metadata:
      generateName: train-worker-1-0-
      labels: {batch.kubernetes.io/controller-uid: uid-004, batch.kubernetes.io/job-completion-index: '0', batch.kubernetes.io/job-name: train-worker-1, job-name: train-worker-1, jobset.sigs.k8s.io/global-replicas: '3', jobset.sigs.k8s.io/job-global-index: '2', jobset.sigs.k8s.io/job-index: '1', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: worker, jobset.sigs.k8s.io/replicatedjob-replicas: '2', jobset.sigs.k8s.io/restart-attempt: '0'}
      annotations: {batch.kubernetes.io/job-completion-index: '0', jobset.sigs.k8s.io/global-replicas: '3', jobset.sigs.k8s.io/job-global-index: '2', jobset.sigs.k8s.io/job-index: '1', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: worker, jobset.sigs.k8s.io/replicatedjob-replicas: '2', jobset.sigs.k8s.io/restart-attempt: '0', rankwire.io/plugins: tensorflow}
      ownerReferences:
      - {apiVersion: batch/v1, kind: Job, name: train-worker-1, uid: uid-004, controller: true}
      uid: uid-008
    spec:
      containers: *id009
      restartPolicy: Never
      hostname: train-worker-1-0
      subdomain: net
    status: {phase: Running}
