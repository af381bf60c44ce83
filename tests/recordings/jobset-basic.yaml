running:
  manifest: &id013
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
              metadata: &id002
                annotations: {rankwire.io/plugins: 'pytorch, svc, ssh'}
              spec:
                containers:
                - {name: main, image: 'trainer:1'}
                restartPolicy: Never
      - name: worker
        replicas: 2
        template:
          spec:
            completions: 2
            parallelism: 2
            backoffLimit: 0
            podReplacementPolicy: Failed
            template: *id001
  objects:
  - apiVersion: jobset.x-k8s.io/v1alpha2
    kind: JobSet
    metadata: {name: train, uid: uid-001}
    spec: &id014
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
            template: &id003
              metadata: *id002
              spec:
                containers:
                - {image: 'trainer:1', name: main}
                restartPolicy: Never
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
            template: *id003
      startupPolicy: {startupPolicyOrder: AnyOrder}
      successPolicy: {operator: All}
    status:
      replicatedJobsStatus:
      - {active: 2, failed: 0, name: worker, ready: 2, succeeded: 0, suspended: 0}
      - {active: 1, failed: 0, name: master, ready: 1, succeeded: 0, suspended: 0}
      restarts: 0
  - apiVersion: batch/v1
    kind: Job
    metadata: &id015
      name: train-master-0
      uid: uid-002
      labels: &id004 {jobset.sigs.k8s.io/global-replicas: '3', jobset.sigs.k8s.io/job-global-index: '0', jobset.sigs.k8s.io/job-index: '0', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: master, jobset.sigs.k8s.io/replicatedjob-replicas: '1', jobset.sigs.k8s.io/restart-attempt: '0'}
      annotations: *id004
      ownerReferences: &id006
      - {apiVersion: jobset.x-k8s.io/v1alpha2, kind: JobSet, name: train, uid: uid-001, controller: true}
    spec: &id016
      parallelism: 1
      completions: 1
      backoffLimit: 0
      template:
        metadata:
          labels: {batch.kubernetes.io/job-name: train-master-0, job-name: train-master-0, jobset.sigs.k8s.io/global-replicas: '3', jobset.sigs.k8s.io/job-global-index: '0', jobset.sigs.k8s.io/job-index: '0', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: master, jobset.sigs.k8s.io/replicatedjob-replicas: '1', jobset.sigs.k8s.io/restart-attempt: '0'}
          annotations: {jobset.sigs.k8s.io/global-replicas: '3', jobset.sigs.k8s.io/job-global-index: '0', jobset.sigs.k8s.io/job-index: '0', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: master, jobset.sigs.k8s.io/replicatedjob-replicas: '1', jobset.sigs.k8s.io/restart-attempt: '0', rankwire.io/plugins: 'pytorch, svc, ssh'}
        spec: &id007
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
    metadata: &id017
      name: train-worker-0
      uid: uid-003
      labels: &id005 {jobset.sigs.k8s.io/global-replicas: '3', jobset.sigs.k8s.io/job-global-index: '1', jobset.sigs.k8s.io/job-index: '0', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: worker, jobset.sigs.k8s.io/replicatedjob-replicas: '2', jobset.sigs.k8s.io/restart-attempt: '0'}
      annotations: *id005
      ownerReferences: *id006
    spec: &id018
      parallelism: 2
      completions: 2
      backoffLimit: 0
      template:
        metadata:
          labels: {batch.kubernetes.io/job-name: train-worker-0, job-name: train-worker-0, jobset.sigs.k8s.io/global-replicas: '3', jobset.sigs.k8s.io/job-global-index: '1', jobset.sigs.k8s.io/job-index: '0', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: worker, jobset.sigs.k8s.io/replicatedjob-replicas: '2', jobset.sigs.k8s.io/restart-attempt: '0'}
          annotations: {jobset.sigs.k8s.io/global-replicas: '3', jobset.sigs.k8s.io/job-global-index: '1', jobset.sigs.k8s.io/job-index: '0', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: worker, jobset.sigs.k8s.io/replicatedjob-replicas: '2', jobset.sigs.k8s.io/restart-attempt: '0', rankwire.io/plugins: 'pytorch, svc, ssh'}
        spec: *id007
      completionMode: Indexed
      suspend: false
      podReplacementPolicy: Failed
    status: &id009
      startTime: '2027-01-04T13:00:46Z'
      active: 2
      terminating: 0
      uncountedTerminatedPods: {}
      ready: 2
  - apiVersion: batch/v1
    kind: Job
    metadata: &id020
      name: train-worker-1
      uid: uid-004
      labels: &id008 {jobset.sigs.k8s.io/global-replicas: '3', jobset.sigs.k8s.io/job-global-index: '2', jobset.sigs.k8s.io/job-index: '1', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: worker, jobset.sigs.k8s.io/replicatedjob-replicas: '2', jobset.sigs.k8s.io/restart-attempt: '0'}
      annotations: *id008
      ownerReferences: *id006
    spec: &id021
      parallelism: 2
      completions: 2
      backoffLimit: 0
      template:
        metadata:
          labels: {batch.kubernetes.io/job-name: train-worker-1, job-name: train-worker-1, jobset.sigs.k8s.io/global-replicas: '3', jobset.sigs.k8s.io/job-global-index: '2', jobset.sigs.k8s.io/job-index: '1', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: worker, jobset.sigs.k8s.io/replicatedjob-replicas: '2', jobset.sigs.k8s.io/restart-attempt: '0'}
          annotations: {jobset.sigs.k8s.io/global-replicas: '3', jobset.sigs.k8s.io/job-global-index: '2', jobset.sigs.k8s.io/job-index: '1', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: worker, jobset.sigs.k8s.io/replicatedjob-replicas: '2', jobset.sigs.k8s.io/restart-attempt: '0', rankwire.io/plugins: 'pytorch, svc, ssh'}
        spec: *id007
      completionMode: Indexed
      suspend: false
      podReplacementPolicy: Failed
    status: *id009
  - &id023
    apiVersion: v1
    kind: Service
    metadata:
      name: train
      uid: uid-005
      ownerReferences: *id006
    spec:
      selector: {jobset.sigs.k8s.io/jobset-name: train}
      clusterIP: None
      type: ClusterIP
      publishNotReadyAddresses: true
  - apiVersion: v1
    kind: Pod
    metadata: &id024
      generateName: train-master-0-0-
      labels: {batch.kubernetes.io/controller-uid: uid-002, batch.kubernetes.io/job-completion-index: '0', batch.kubernetes.io/job-name: train-master-0, job-name: train-master-0, jobset.sigs.k8s.io/global-replicas: '3', jobset.sigs.k8s.io/job-global-index: '0', jobset.sigs.k8s.io/job-index: '0', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: master, jobset.sigs.k8s.io/replicatedjob-replicas: '1', jobset.sigs.k8s.io/restart-attempt: '0'}
      annotations: {batch.kubernetes.io/job-completion-index: '0', jobset.sigs.k8s.io/global-replicas: '3', jobset.sigs.k8s.io/job-global-index: '0', jobset.sigs.k8s.io/job-index: '0', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: master, jobset.sigs.k8s.io/replicatedjob-replicas: '1', jobset.sigs.k8s.io/restart-attempt: '0', rankwire.io/plugins: 'pytorch, svc, ssh'}
      ownerReferences:
      - {apiVersion: batch/v1, kind: Job, name: train-master-0, uid: uid-002, controller: true}
      uid: uid-006
    spec: &id025
      containers: &id010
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
    metadata: &id026
      generateName: train-worker-0-0-
      labels: {batch.kubernetes.io/controller-uid: uid-003, batch.kubernetes.io/job-completion-index: '0', batch.kubernetes.io/job-name: train-worker-0, job-name: train-worker-0, jobset.sigs.k8s.io/global-replicas: '3', jobset.sigs.k8s.io/job-global-index: '1', jobset.sigs.k8s.io/job-index: '0', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: worker, jobset.sigs.k8s.io/replicatedjob-replicas: '2', jobset.sigs.k8s.io/restart-attempt: '0'}
      annotations: {batch.kubernetes.io/job-completion-index: '0', jobset.sigs.k8s.io/global-replicas: '3', jobset.sigs.k8s.io/job-global-index: '1', jobset.sigs.k8s.io/job-index: '0', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: worker, jobset.sigs.k8s.io/replicatedjob-replicas: '2', jobset.sigs.k8s.io/restart-attempt: '0', rankwire.io/plugins: 'pytorch, svc, ssh'}
      ownerReferences: &id011
      - {apiVersion: batch/v1, kind: Job, name: train-worker-0, uid: uid-003, controller: true}
      uid: uid-007
    spec: &id027
      containers: *id010
      restartPolicy: Never
      hostname: train-worker-0-0
      subdomain: train
    status: {phase: Running}
  - apiVersion: v1
    kind: Pod
    metadata: &id028
      generateName: train-worker-0-1-
      labels: {batch.kubernetes.io/controller-uid: uid-003, batch.kubernetes.io/job-completion-index: '1', batch.kubernetes.io/job-name: train-worker-0, job-name: train-worker-0, jobset.sigs.k8s.io/global-replicas: '3', jobset.sigs.k8s.io/job-global-index: '1', jobset.sigs.k8s.io/job-index: '0', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: worker, jobset.sigs.k8s.io/replicatedjob-replicas: '2', jobset.sigs.k8s.io/restart-attempt: '0'}
      annotations: {batch.kubernetes.io/job-completion-index: '1', jobset.sigs.k8s.io/global-replicas: '3', jobset.sigs.k8s.io/job-global-index: '1', jobset.sigs.k8s.io/job-index: '0', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: worker, jobset.sigs.k8s.io/replicatedjob-replicas: '2', jobset.sigs.k8s.io/restart-attempt: '0', rankwire.io/plugins: 'pytorch, svc, ssh'}
      ownerReferences: *id011
      uid: uid-008
    spec: &id029
      containers: *id010
      restartPolicy: Never
      hostname: train-worker-0-1
      subdomain: train
    status: {phase: Running}
  - apiVersion: v1
    kind: Pod
    metadata: &id030
      generateName: train-worker-1-0-
      labels: {batch.kubernetes.io/controller-uid: uid-004, batch.kubernetes.io/job-completion-index: '0', batch.kubernetes.io/job-name: train-worker-1, job-name: train-worker-1, jobset.sigs.k8s.io/global-replicas: '3', jobset.sigs.k8s.io/job-global-index: '2', jobset.sigs.k8s.io/job-index: '1', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: worker, jobset.sigs.k8s.io/replicatedjob-replicas: '2', jobset.sigs.k8s.io/restart-attempt: '0'}
      annotations: {batch.kubernetes.io/job-completion-index: '0', jobset.sigs.k8s.io/global-replicas: '3', jobset.sigs.k8s.io/job-global-index: '2', jobset.sigs.k8s.io/job-index: '1', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: worker, jobset.sigs.k8s.io/replicatedjob-replicas: '2', jobset.sigs.k8s.io/restart-attempt: '0', rankwire.io/plugins: 'pytorch, svc, ssh'}
      ownerReferences: &id012
      - {apiVersion: batch/v1, kind: Job, name: train-worker-1, uid: uid-004, controller: true}
      uid: uid-009
    spec: &id031
      containers: *id010
      restartPolicy: Never
      hostname: train-worker-1-0
      subdomain: train
    status: {phase: Running}
  - apiVersion: v1
    kind: Pod
    metadata: &id032
      generateName: train-worker-1-1-
      labels: {batch.kubernetes.io/controller-uid: uid-004, batch.kubernetes.io/job-completion-index: '1', batch.kubernetes.io/job-name: train-worker-1, job-name: train-worker-1, jobset.sigs.k8s.io/global-replicas: '3', jobset.sigs.k8s.io/job-global-index: '2', jobset.sigs.k8s.io/job-index: '1', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: worker, jobset.sigs.k8s.io/replicatedjob-replicas: '2', jobset.sigs.k8s.io/restart-attempt: '0'}
      annotations: {batch.kubernetes.io/job-completion-index: '1', jobset.sigs.k8s.io/global-replicas: '3', jobset.sigs.k8s.io/job-global-index: '2', jobset.sigs.k8s.io/job-index: '1', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: worker, jobset.sigs.k8s.io/replicatedjob-replicas: '2', jobset.sigs.k8s.io/restart-attempt: '0', rankwire.io/plugins: 'pytorch, svc, ssh'}
      ownerReferences: *id012
      uid: uid-010
    spec: &id033
      containers: *id010
      restartPolicy: Never
      hostname: train-worker-1-1
      subdomain: train
    status: {phase: Running}
completed:
  manifest: *id013
  objects:
  - apiVersion: jobset.x-k8s.io/v1alpha2
    kind: JobSet
    metadata: {name: train, uid: uid-001}
    spec: *id014
    status:
      conditions:
      - {lastTransitionTime: '2027-01-04T13:00:54Z', message: jobset completed successfully, reason: AllJobsCompleted, status: 'True', type: Completed}
      replicatedJobsStatus:
      - {active: 0, failed: 0, name: worker, ready: 0, succeeded: 2, suspended: 0}
      - {active: 0, failed: 0, name: master, ready: 0, succeeded: 1, suspended: 0}
      restarts: 0
      terminalState: Completed
  - apiVersion: batch/v1
    kind: Job
    metadata: *id015
    spec: *id016
    status:
      conditions: &id019
      - {type: SuccessCriteriaMet, status: 'True', lastProbeTime: '2027-01-04T13:00:54Z', lastTransitionTime: '2027-01-04T13:00:54Z', reason: CompletionsReached, message: Reached expected number of succeeded pods}
      - {type: Complete, status: 'True', lastProbeTime: '2027-01-04T13:00:54Z', lastTransitionTime: '2027-01-04T13:00:54Z', reason: CompletionsReached, message: Reached expected number of succeeded pods}
      startTime: '2027-01-04T13:00:46Z'
      completionTime: '2027-01-04T13:00:54Z'
      succeeded: 1
      terminating: 0
      completedIndexes: '0'
      uncountedTerminatedPods: {}
      ready: 0
  - apiVersion: batch/v1
    kind: Job
    metadata: *id017
    spec: *id018
    status: &id022
      conditions: *id019
      startTime: '2027-01-04T13:00:46Z'
      completionTime: '2027-01-04T13:00:54Z'
      succeeded: 2
      terminating: 0
      completedIndexes: 0,1
      uncountedTerminatedPods: {}
      ready: 0
  - apiVersion: batch/v1
    kind: Job
    metadata: *id020
    spec: *id021
    status: *id022
  - *id023
  - apiVersion: v1
    kind: Pod
    metadata: *id024
    spec: *id025
    status: {phase: Succeeded}
  - apiVersion: v1
    kind: Pod
    metadata: *id026
    spec: *id027
    status: {phase: Succeeded}
  - apiVersion: v1
    kind: Pod
    metadata: *id028
    spec: *id029
    status: {phase: Succeeded}
  - apiVersion: v1
    kind: Pod
    metadata: *id030
    spec: *id031
    status: {phase: Succeeded}
  - apiVersion: v1
    kind: Pod
    metadata: *id032
    spec: *id033
    status: {phase: Succeeded}
