running:
  manifest:
  - apiVersion: jobset.x-k8s.io/v1alpha2
    kind: JobSet
    metadata: {name: train}
    spec:
      replicatedJobs:
      - name: master
        template:
          spec:
            template: &id001
              metadata:
                annotations: {rankwire.io/plugins: pytorch}
              spec:
                containers:
                - {name: main, image: 'trainer:1'}
      - name: worker
        replicas: 2
        template:
          spec:
            parallelism: 2
            template: *id001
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
            completionMode: Indexed
            template: &id002
              metadata:
                annotations: {rankwire.io/plugins: pytorch}
              spec:
                containers:
                - {image: 'trainer:1', name: main}
                restartPolicy: OnFailure
      - groupName: default
        name: worker
        replicas: 2
        template:
          spec:
            completionMode: Indexed
            parallelism: 2
            template: *id002
      startupPolicy: {startupPolicyOrder: AnyOrder}
      successPolicy: {operator: All}
  - apiVersion: batch/v1
    kind: Job
    metadata:
      name: train-master-0
      uid: uid-002
      labels: &id003 {jobset.sigs.k8s.io/global-replicas: '3', jobset.sigs.k8s.io/job-global-index: '0', jobset.sigs.k8s.io/job-index: '0', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: master, jobset.sigs.k8s.io/replicatedjob-replicas: '1', jobset.sigs.k8s.io/restart-attempt: '0'}
      annotations: *id003
      ownerReferences: &id004
      - {apiVersion: jobset.x-k8s.io/v1alpha2, kind: JobSet, name: train, uid: uid-001, controller: true}
    spec:
      parallelism: 1
      completions: 1
      backoffLimit: 6
      template:
        metadata:
          labels: {batch.kubernetes.io/job-name: train-master-0, job-name: train-master-0, jobset.sigs.k8s.io/global-replicas: '3', jobset.sigs.k8s.io/job-global-index: '0', jobset.sigs.k8s.io/job-index: '0', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: master, jobset.sigs.k8s.io/replicatedjob-replicas: '1', jobset.sigs.k8s.io/restart-attempt: '0'}
          annotations: {jobset.sigs.k8s.io/global-replicas: '3', jobset.sigs.k8s.io/job-global-index: '0', jobset.sigs.k8s.io/job-index: '0', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: master, jobset.sigs.k8s.io/replicatedjob-replicas: '1', jobset.sigs.k8s.io/restart-attempt: '0', rankwire.io/plugins: pytorch}
        spec:
          containers:
          - {name: main, image: 'trainer:1'}
          restartPolicy: OnFailure
          subdomain: train
      completionMode: Indexed
      suspend: false
      podReplacementPolicy: TerminatingOrFailed
    status:
      startTime: '2027-01-04T13:02:10Z'
      active: 1
      terminating: 0
      uncountedTerminatedPods: {}
      ready: 1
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
      labels: {batch.kubernetes.io/controller-uid: uid-002, batch.kubernetes.io/job-completion-index: '0', batch.kubernetes.io/job-name: train-master-0, job-name: train-master-0, jobset.sigs.k8s.io/global-replicas: '3', jobset.sigs.k8s.io/job-global-index: '0', jobset.sigs.k8s.io/job-index: '0', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: master, jobset.sigs.k8s.io/replicatedjob-replicas: '1', jobset.sigs.k8s.io/restart-attempt: '0'}
      annotations: {batch.kubernetes.io/job-completion-index: '0', jobset.sigs.k8s.io/global-replicas: '3', jobset.sigs.k8s.io/job-global-index: '0', jobset.sigs.k8s.io/job-index: '0', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: master, jobset.sigs.k8s.io/replicatedjob-replicas: '1', jobset.sigs.k8s.io/restart-attempt: '0', rankwire.io/plugins: pytorch}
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
      restartPolicy: OnFailure
      hostname: train-master-0-0
      subdomain: train
    status: {phase: Running}
  events:
  - {source: jobset, reason: JobCreationFailed, kind: JobSet, name: train, message: 'job "train-worker-0" creation failed with error: Job.batch "train-worker-0" is invalid: spec.completions: Required value: when completion mode is Indexed'}
