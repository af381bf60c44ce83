running:
  manifest: &id009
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
            template: &id001
              metadata:
                annotations: {rankwire.io/plugins: 'pytorch, ssh'}
              spec:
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
            template: *id001
      failurePolicy: {maxRestarts: 1}
  objects:
  - apiVersion: jobset.x-k8s.io/v1alpha2
    kind: JobSet
    metadata: {name: train, uid: uid-001}
    spec: &id010
      failurePolicy: {maxRestarts: 1, restartStrategy: Recreate}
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
            template: &id002
              metadata:
                annotations: {rankwire.io/plugins: 'pytorch, ssh'}
              spec:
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
            template: *id002
      startupPolicy: {startupPolicyOrder: AnyOrder}
      successPolicy: {operator: All}
    status:
      replicatedJobsStatus: &id011
      - {active: 1, failed: 0, name: worker, ready: 1, succeeded: 0, suspended: 0}
      - {active: 1, failed: 0, name: master, ready: 1, succeeded: 0, suspended: 0}
      restarts: 0
  - apiVersion: batch/v1
    kind: Job
    metadata:
      name: train-master-0
      uid: uid-002
      labels: &id003 {jobset.sigs.k8s.io/global-replicas: '2', jobset.sigs.k8s.io/job-global-index: '0', jobset.sigs.k8s.io/job-index: '0', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: master, jobset.sigs.k8s.io/replicatedjob-replicas: '1', jobset.sigs.k8s.io/restart-attempt: '0'}
      annotations: *id003
      ownerReferences: &id005
      - {apiVersion: jobset.x-k8s.io/v1alpha2, kind: JobSet, name: train, uid: uid-001, controller: true}
    spec:
      parallelism: 1
      completions: 1
      backoffLimit: 0
      template:
        metadata:
          labels: {batch.kubernetes.io/job-name: train-master-0, job-name: train-master-0, jobset.sigs.k8s.io/global-replicas: '2', jobset.sigs.k8s.io/job-global-index: '0', jobset.sigs.k8s.io/job-index: '0', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: master, jobset.sigs.k8s.io/replicatedjob-replicas: '1', jobset.sigs.k8s.io/restart-attempt: '0'}
          annotations: {jobset.sigs.k8s.io/global-replicas: '2', jobset.sigs.k8s.io/job-global-index: '0', jobset.sigs.k8s.io/job-index: '0', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: master, jobset.sigs.k8s.io/replicatedjob-replicas: '1', jobset.sigs.k8s.io/restart-attempt: '0', rankwire.io/plugins: 'pytorch, ssh'}
        spec: &id006
          containers:
          - {name: main, image: 'trainer:1'}
          restartPolicy: Never
          subdomain: train
      completionMode: Indexed
      suspend: false
      podReplacementPolicy: Failed
    status:
      startTime: '2027-01-04T13:00:46Z'
      active: 1
      terminating: 0
      uncountedTerminatedPods: {}
      ready: 1
  - apiVersion: batch/v1
    kind: Job
    metadata:
      name: train-worker-0
      uid: uid-003
      labels: &id004 {jobset.sigs.k8s.io/global-replicas: '2', jobset.sigs.k8s.io/job-global-index: '1', jobset.sigs.k8s.io/job-index: '0', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: worker, jobset.sigs.k8s.io/replicatedjob-replicas: '1', jobset.sigs.k8s.io/restart-attempt: '0'}
      annotations: *id004
      ownerReferences: *id005
    spec:
      parallelism: 2
      completions: 2
      backoffLimit: 0
      template:
        metadata:
          labels: {batch.kubernetes.io/job-name: train-worker-0, job-name: train-worker-0, jobset.sigs.k8s.io/global-replicas: '2', jobset.sigs.k8s.io/job-global-index: '1', jobset.sigs.k8s.io/job-index: '0', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: worker, jobset.sigs.k8s.io/replicatedjob-replicas: '1', jobset.sigs.k8s.io/restart-attempt: '0'}
          annotations: {jobset.sigs.k8s.io/global-replicas: '2', jobset.sigs.k8s.io/job-global-index: '1', jobset.sigs.k8s.io/job-index: '0', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: worker, jobset.sigs.k8s.io/replicatedjob-replicas: '1', jobset.sigs.k8s.io/restart-attempt: '0', rankwire.io/plugins: 'pytorch, ssh'}
        spec: *id006
      completionMode: Indexed
      suspend: false
      podReplacementPolicy: Failed
    status:
      startTime: '2027-01-04T13:00:46Z'
      active: 2
      terminating: 0
      uncountedTerminatedPods: {}
      ready: 2
  - &id014
    apiVersion: v1
    kind: Service
    metadata:
      name: train
      uid: uid-004
      ownerReferences: *id005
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
      annotations: {batch.kubernetes.io/job-completion-index: '0', jobset.sigs.k8s.io/global-replicas: '2', jobset.sigs.k8s.io/job-global-index: '0', jobset.sigs.k8s.io/job-index: '0', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: master, jobset.sigs.k8s.io/replicatedjob-replicas: '1', jobset.sigs.k8s.io/restart-attempt: '0', rankwire.io/plugins: 'pytorch, ssh'}
      ownerReferences:
      - {apiVersion: batch/v1, kind: Job, name: train-master-0, uid: uid-002, controller: true}
      uid: uid-005
    spec: &id015
      containers: &id007
      - name: main
        image: trainer:1
        env:
        - name: JOB_COMPLETION_INDEX
          valueFrom:
            fieldRef: {apiVersion: v1, fieldPath: 'metadata.labels[''batch.kubernetes.io/job-completion-index'']'}
      restartPolicy: Never
      hostname: train-master-0-0
      subdomain: train
    status: {phase: Running}
  - apiVersion: v1
    kind: Pod
    metadata:
      generateName: train-worker-0-0-
      labels: {batch.kubernetes.io/controller-uid: uid-003, batch.kubernetes.io/job-completion-index: '0', batch.kubernetes.io/job-name: train-worker-0, job-name: train-worker-0, jobset.sigs.k8s.io/global-replicas: '2', jobset.sigs.k8s.io/job-global-index: '1', jobset.sigs.k8s.io/job-index: '0', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: worker, jobset.sigs.k8s.io/replicatedjob-replicas: '1', jobset.sigs.k8s.io/restart-attempt: '0'}
      annotations: {batch.kubernetes.io/job-completion-index: '0', jobset.sigs.k8s.io/global-replicas: '2', jobset.sigs.k8s.io/job-global-index: '1', jobset.sigs.k8s.io/job-index: '0', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: worker, jobset.sigs.k8s.io/replicatedjob-replicas: '1', jobset.sigs.k8s.io/restart-attempt: '0', rankwire.io/plugins: 'pytorch, ssh'}
      ownerReferences: &id008
      - {apiVersion: batch/v1, kind: Job, name: train-worker-0, uid: uid-003, controller: true}
      uid: uid-006
    spec: &id016
      containers: *id007
      restartPolicy: Never
      hostname: train-worker-0-0
      subdomain: train
    status: {phase: Running}
  - apiVersion: v1
    kind: Pod
    metadata:
      generateName: train-worker-0-1-
      labels: {batch.kubernetes.io/controller-uid: uid-003, batch.kubernetes.io/job-completion-index: '1', batch.kubernetes.io/job-name: train-worker-0, job-name: train-worker-0, jobset.sigs.k8s.io/global-replicas: '2', jobset.sigs.k8s.io/job-global-index: '1', jobset.sigs.k8s.io/job-index: '0', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: worker, jobset.sigs.k8s.io/replicatedjob-replicas: '1', jobset.sigs.k8s.io/restart-attempt: '0'}
      annotations: {batch.kubernetes.io/job-completion-index: '1', jobset.sigs.k8s.io/global-replicas: '2', jobset.sigs.k8s.io/job-global-index: '1', jobset.sigs.k8s.io/job-index: '0', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: worker, jobset.sigs.k8s.io/replicatedjob-replicas: '1', jobset.sigs.k8s.io/restart-attempt: '0', rankwire.io/plugins: 'pytorch, ssh'}
      ownerReferences: *id008
      uid: uid-007
    spec: &id018
      containers: *id007
      restartPolicy: Never
      hostname: train-worker-0-1
      subdomain: train
    status: {phase: Running}
restarted:
  manifest: *id009
  objects:
  - apiVersion: jobset.x-k8s.io/v1alpha2
    kind: JobSet
    metadata: {name: train, uid: uid-001}
    spec: *id010
    status:
      conditions:
      - {lastTransitionTime: '2027-01-04T13:00:56Z', message: all jobs are ready, reason: JobsReady, status: 'False', type: RestartingJobSet}
      replicatedJobsStatus: *id011
      restarts: 1
      restartsCountTowardsMax: 1
  - apiVersion: batch/v1
    kind: Job
    metadata:
      name: train-master-0
      uid: uid-008
      labels: &id012 {jobset.sigs.k8s.io/global-replicas: '2', jobset.sigs.k8s.io/job-global-index: '0', jobset.sigs.k8s.io/job-index: '0', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: master, jobset.sigs.k8s.io/replicatedjob-replicas: '1', jobset.sigs.k8s.io/restart-attempt: '1'}
      annotations: *id012
      ownerReferences: *id005
    spec:
      parallelism: 1
      completions: 1
      backoffLimit: 0
      template:
        metadata:
          labels: {batch.kubernetes.io/job-name: train-master-0, job-name: train-master-0, jobset.sigs.k8s.io/global-replicas: '2', jobset.sigs.k8s.io/job-global-index: '0', jobset.sigs.k8s.io/job-index: '0', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: master, jobset.sigs.k8s.io/replicatedjob-replicas: '1', jobset.sigs.k8s.io/restart-attempt: '1'}
          annotations: {jobset.sigs.k8s.io/global-replicas: '2', jobset.sigs.k8s.io/job-global-index: '0', jobset.sigs.k8s.io/job-index: '0', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: master, jobset.sigs.k8s.io/replicatedjob-replicas: '1', jobset.sigs.k8s.io/restart-attempt: '1', rankwire.io/plugins: 'pytorch, ssh'}
        spec: *id006
      completionMode: Indexed
      suspend: false
      podReplacementPolicy: Failed
    status:
      startTime: '2027-01-04T13:00:56Z'
      active: 1
      terminating: 0
      uncountedTerminatedPods: {}
      ready: 1
  - apiVersion: batch/v1
    kind: Job
    metadata: &id019
      name: train-worker-0
      uid: uid-009
      labels: &id013 {jobset.sigs.k8s.io/global-replicas: '2', jobset.sigs.k8s.io/job-global-index: '1', jobset.sigs.k8s.io/job-index: '0', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: worker, jobset.sigs.k8s.io/replicatedjob-replicas: '1', jobset.sigs.k8s.io/restart-attempt: '1'}
      annotations: *id013
      ownerReferences: *id005
    spec: &id020
      parallelism: 2
      completions: 2
      backoffLimit: 0
      template:
        metadata:
          labels: {batch.kubernetes.io/job-name: train-worker-0, job-name: train-worker-0, jobset.sigs.k8s.io/global-replicas: '2', jobset.sigs.k8s.io/job-global-index: '1', jobset.sigs.k8s.io/job-index: '0', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: worker, jobset.sigs.k8s.io/replicatedjob-replicas: '1', jobset.sigs.k8s.io/restart-attempt: '1'}
          annotations: {jobset.sigs.k8s.io/global-replicas: '2', jobset.sigs.k8s.io/job-global-index: '1', jobset.sigs.k8s.io/job-index: '0', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: worker, jobset.sigs.k8s.io/replicatedjob-replicas: '1', jobset.sigs.k8s.io/restart-attempt: '1', rankwire.io/plugins: 'pytorch, ssh'}
        spec: *id006
      completionMode: Indexed
      suspend: false
      podReplacementPolicy: Failed
    status:
      startTime: '2027-01-04T13:00:55Z'
      active: 2
      terminating: 0
      uncountedTerminatedPods: {}
      ready: 2
  - *id014
  - apiVersion: v1
    kind: Pod
    metadata:
      generateName: train-master-0-0-
      labels: {batch.kubernetes.io/controller-uid: uid-008, batch.kubernetes.io/job-completion-index: '0', batch.kubernetes.io/job-name: train-master-0, job-name: train-master-0, jobset.sigs.k8s.io/global-replicas: '2', jobset.sigs.k8s.io/job-global-index: '0', jobset.sigs.k8s.io/job-index: '0', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: master, jobset.sigs.k8s.io/replicatedjob-replicas: '1', jobset.sigs.k8s.io/restart-attempt: '1'}
      annotations: {batch.kubernetes.io/job-completion-index: '0', jobset.sigs.k8s.io/global-replicas: '2', jobset.sigs.k8s.io/job-global-index: '0', jobset.sigs.k8s.io/job-index: '0', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: master, jobset.sigs.k8s.io/replicatedjob-replicas: '1', jobset.sigs.k8s.io/restart-attempt: '1', rankwire.io/plugins: 'pytorch, ssh'}
      ownerReferences:
      - {apiVersion: batch/v1, kind: Job, name: train-master-0, uid: uid-008, controller: true}
      uid: uid-010
    spec: *id015
    status: {phase: Running}
  - apiVersion: v1
    kind: Pod
    metadata: &id021
      generateName: train-worker-0-0-
      labels: {batch.kubernetes.io/controller-uid: uid-009, batch.kubernetes.io/job-completion-index: '0', batch.kubernetes.io/job-name: train-worker-0, job-name: train-worker-0, jobset.sigs.k8s.io/global-replicas: '2', jobset.sigs.k8s.io/job-global-index: '1', jobset.sigs.k8s.io/job-index: '0', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: worker, jobset.sigs.k8s.io/replicatedjob-replicas: '1', jobset.sigs.k8s.io/restart-attempt: '1'}
      annotations: {batch.kubernetes.io/job-completion-index: '0', jobset.sigs.k8s.io/global-replicas: '2', jobset.sigs.k8s.io/job-global-index: '1', jobset.sigs.k8s.io/job-index: '0', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: worker, jobset.sigs.k8s.io/replicatedjob-replicas: '1', jobset.sigs.k8s.io/restart-attempt: '1', rankwire.io/plugins: 'pytorch, ssh'}
      ownerReferences: &id017
      - {apiVersion: batch/v1, kind: Job, name: train-worker-0, uid: uid-009, controller: true}
      uid: uid-011
    spec: *id016
    status: {phase: Running}
  - apiVersion: v1
    kind: Pod
    metadata:
      generateName: train-worker-0-1-
      labels: {batch.kubernetes.io/controller-uid: uid-009, batch.kubernetes.io/job-completion-index: '1', batch.kubernetes.io/job-name: train-worker-0, job-name: train-worker-0, jobset.sigs.k8s.io/global-replicas: '2', jobset.sigs.k8s.io/job-global-index: '1', jobset.sigs.k8s.io/job-index: '0', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: worker, jobset.sigs.k8s.io/replicatedjob-replicas: '1', jobset.sigs.k8s.io/restart-attempt: '1'}
      annotations: {batch.kubernetes.io/job-completion-index: '1', jobset.sigs.k8s.io/global-replicas: '2', jobset.sigs.k8s.io/job-global-index: '1', jobset.sigs.k8s.io/job-index: '0', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: worker, jobset.sigs.k8s.io/replicatedjob-replicas: '1', jobset.sigs.k8s.io/restart-attempt: '1', rankwire.io/plugins: 'pytorch, ssh'}
      ownerReferences: *id017
      uid: uid-012
    spec: *id018
    status: {phase: Running}
  events:
  - {source: job-controller, reason: BackoffLimitExceeded, kind: Job, name: train-worker-0, message: Job has reached the specified backoff limit}
  - {source: jobset, reason: DefaultFailurePolicy, kind: JobSet, name: train, message: 'applying RestartJobSet failure policy action (first failed job: train-worker-0)'}
  - {source: jobset, reason: RestartJobSetFailurePolicyAction, kind: JobSet, name: train, message: 'applying RestartJobSet failure policy action (first failed job: train-worker-0)'}
failed:
  manifest: *id009
  objects:
  - apiVersion: jobset.x-k8s.io/v1alpha2
    kind: JobSet
    metadata: {name: train, uid: uid-001}
    spec: *id010
    status:
      conditions:
      - {lastTransitionTime: '2027-01-04T13:00:56Z', message: jobset failed, reason: JobSetFailed, status: 'False', type: RestartingJobSet}
      - {lastTransitionTime: '2027-01-04T13:01:07Z', message: 'jobset failed due to reaching max number of restarts (first failed job: train-worker-0)', reason: ReachedMaxRestarts, status: 'True', type: Failed}
      replicatedJobsStatus:
      - {active: 0, failed: 1, name: worker, ready: 0, succeeded: 0, suspended: 0}
      - {active: 0, failed: 0, name: master, ready: 0, succeeded: 0, suspended: 0}
      restarts: 1
      restartsCountTowardsMax: 1
      terminalState: Failed
  - apiVersion: batch/v1
    kind: Job
    metadata: *id019
    spec: *id020
    status:
      conditions:
      - {type: FailureTarget, status: 'True', lastProbeTime: '2027-01-04T13:01:05Z', lastTransitionTime: '2027-01-04T13:01:05Z', reason: BackoffLimitExceeded, message: Job has reached the specified backoff limit}
      - {type: Failed, status: 'True', lastProbeTime: '2027-01-04T13:01:07Z', lastTransitionTime: '2027-01-04T13:01:07Z', reason: BackoffLimitExceeded, message: Job has reached the specified backoff limit}
      startTime: '2027-01-04T13:00:55Z'
      failed: 2
      terminating: 0
      uncountedTerminatedPods: {}
      ready: 0
  - *id014
  - apiVersion: v1
    kind: Pod
    metadata: *id021
    spec: *id016
    status: {phase: Failed}
  events:
  - {source: jobset, reason: ReachedMaxRestarts, kind: JobSet, name: train, message: 'jobset failed due to reaching max number of restarts (first failed job: train-worker-0)'}
