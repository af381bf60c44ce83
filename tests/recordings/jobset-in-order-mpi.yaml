master-waits:
  manifest:
  - apiVersion: jobset.x-k8s.io/v1alpha2
    kind: JobSet
    metadata: {name: train}
    spec:
      replicatedJobs:
      - name: master
        replicas: 1
        template:
          spec:
            completions: 1
            parallelism: 1
            backoffLimit: 0
            podReplacementPolicy: Failed
            template:
              metadata:
                annotations: {rankwire.io/plugins: mpi, lab/hold: '1'}
              spec: &id001
                containers:
                - {name: main, image: 'trainer:1'}
                restartPolicy: Never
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
                annotations: {rankwire.io/plugins: mpi}
              spec: *id001
      startupPolicy: {startupPolicyOrder: InOrder}
  objects:
  - apiVersion: jobset.x-k8s.io/v1alpha2
    kind: JobSet
    metadata: {name: train, uid: uid-001}
    spec:
      network: {enableDNSHostnames: true, publishNotReadyAddresses: true}
      replicatedJobs:
      - groupName: default
        name: master
        replicas: 1
        template:
          spec:
            backoffLimit: 0
            completionMode: Indexed
            completions: 1
            parallelism: 1
            podReplacementPolicy: Failed
            template:
              metadata:
                annotations: {lab/hold: '1', rankwire.io/plugins: mpi}
              spec: &id002
                containers:
                - {image: 'trainer:1', name: main}
                restartPolicy: Never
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
                annotations: {rankwire.io/plugins: mpi}
              spec: *id002
      startupPolicy: {startupPolicyOrder: InOrder}
      successPolicy: {operator: All}
    status:
      conditions:
      - {lastTransitionTime: '2027-01-04T13:21:53Z', message: in order startup policy is in progress, reason: InOrderStartupPolicyInProgress, status: 'True', type: StartupPolicyInProgress}
      replicatedJobsStatus:
      - {active: 0, failed: 0, name: worker, ready: 0, succeeded: 0, suspended: 0}
      - {active: 1, failed: 0, name: master, ready: 0, succeeded: 0, suspended: 0}
      restarts: 0
  - apiVersion: batch/v1
    kind: Job
    metadata:
      name: train-master-0
      uid: uid-002
      labels: &id003 {jobset.sigs.k8s.io/global-replicas: '2', jobset.sigs.k8s.io/job-global-index: '0', jobset.sigs.k8s.io/job-index: '0', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: master, jobset.sigs.k8s.io/replicatedjob-replicas: '1', jobset.sigs.k8s.io/restart-attempt: '0'}
      annotations: *id003
      ownerReferences: &id004
      - {apiVersion: jobset.x-k8s.io/v1alpha2, kind: JobSet, name: train, uid: uid-001, controller: true}
    spec:
      parallelism: 1
      completions: 1
      backoffLimit: 0
      template:
        metadata:
          labels: {batch.kubernetes.io/job-name: train-master-0, job-name: train-master-0, jobset.sigs.k8s.io/global-replicas: '2', jobset.sigs.k8s.io/job-global-index: '0', jobset.sigs.k8s.io/job-index: '0', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: master, jobset.sigs.k8s.io/replicatedjob-replicas: '1', jobset.sigs.k8s.io/restart-attempt: '0'}
          annotations: {jobset.sigs.k8s.io/global-replicas: '2', jobset.sigs.k8s.io/job-global-index: '0', jobset.sigs.k8s.io/job-index: '0', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: master, jobset.sigs.k8s.io/replicatedjob-replicas: '1', jobset.sigs.k8s.io/restart-attempt: '0', lab/hold: '1', rankwire.io/plugins: mpi}
        spec:
          containers:
          - {name: main, image: 'trainer:1'}
          restartPolicy: Never
          subdomain: train
      completionMode: Indexed
      suspend: false
      podReplacementPolicy: Failed
    status:
      startTime: '2027-01-04T13:21:53Z'
      active: 1
      terminating: 0
      uncountedTerminatedPods: {}
      ready: 0
  - apiVersion: v1
    kind: Service
    metadata:
      name: train
      uid: uid-003
      ownerReferences: *id004
    spec:
      selector: {jobset.sigs.k8s.io/jobset-name: train}
      clusterIP: None
      type: ClusterIP
      publishNotReadyAddresses: true
  - apiVersion: v1
    kind: Pod
    metadata:
      generateName: train-master-0-0-
      labels: {batch.kubernetes.io/controller-uid: uid-002, batch.kubernetes.io/job-completion-index: '0', batch.kubernetes.io/job-name: train-master-0, job-name: train-master-0, jobset.sigs.k8s.io/global-replicas: '2', jobset.sigs.k8s.io/job-global-index: '0', jobset.sigs.k8s.io/job-index: '0', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: master, jobset.sigs.k8s.io/replicatedjob-replicas: '1', jobset.sigs.k8s.io/restart-attempt: '0'}
      annotations: {batch.kubernetes.io/job-completion-index: '0', jobset.sigs.k8s.io/global-replicas: '2', jobset.sigs.k8s.io/job-global-index: '0', jobset.sigs.k8s.io/job-index: '0', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: master, jobset.sigs.k8s.io/replicatedjob-replicas: '1', jobset.sigs.k8s.io/restart-attempt: '0', lab/hold: '1', rankwire.io/plugins: mpi}
      ownerReferences:
      - {apiVersion: batch/v1, kind: Job, name: train-master-0, uid: uid-002, controller: true}
      uid: uid-004
    spec:
      containers:
      - name: main
        image: trainer:1
        env:
        - name: JOB_COMPLETION_INDEX
          valueFrom:
            fieldRef: {apiVersion: v1, fieldPath: 'metadata.labels[''batch.kubernetes.io/job-completion-index'']'}
      restartPolicy: Never
      hostname: train-master-0-0
      subdomain: train
    status: {phase: Pending, reason: PodInitializing}
