suspended:
  manifest: &id008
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
                annotations: {rankwire.io/plugins: pytorch}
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
      suspend: true
  objects:
  - apiVersion: jobset.x-k8s.io/v1alpha2
    kind: JobSet
    metadata: {name: train, uid: uid-001}
    spec:
      network: &id009 {enableDNSHostnames: true, publishNotReadyAddresses: true}
      replicatedJobs: &id010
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
                annotations: {rankwire.io/plugins: pytorch}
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
      suspend: true
    status:
      conditions:
      - {lastTransitionTime: '2027-01-04T13:00:47Z', message: jobset is suspended, reason: SuspendedJobs, status: 'True', type: Suspended}
      replicatedJobsStatus:
      - {active: 0, failed: 0, name: worker, ready: 0, succeeded: 0, suspended: 1}
      - {active: 0, failed: 0, name: master, ready: 0, succeeded: 0, suspended: 1}
      restarts: 0
  - apiVersion: batch/v1
    kind: Job
    metadata: &id011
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
      template: &id012
        metadata:
          labels: {batch.kubernetes.io/job-name: train-master-0, job-name: train-master-0, jobset.sigs.k8s.io/global-replicas: '2', jobset.sigs.k8s.io/job-global-index: '0', jobset.sigs.k8s.io/job-index: '0', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: master, jobset.sigs.k8s.io/replicatedjob-replicas: '1', jobset.sigs.k8s.io/restart-attempt: '0'}
          annotations: {jobset.sigs.k8s.io/global-replicas: '2', jobset.sigs.k8s.io/job-global-index: '0', jobset.sigs.k8s.io/job-index: '0', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: master, jobset.sigs.k8s.io/replicatedjob-replicas: '1', jobset.sigs.k8s.io/restart-attempt: '0', rankwire.io/plugins: pytorch}
        spec: &id006
          containers:
          - {name: main, image: 'trainer:1'}
          restartPolicy: Never
          subdomain: train
      completionMode: Indexed
      suspend: true
      podReplacementPolicy: Failed
    status: &id007
      conditions:
      - {type: Suspended, status: 'True', lastProbeTime: '2027-01-04T13:00:47Z', lastTransitionTime: '2027-01-04T13:00:47Z', reason: JobSuspended, message: Job suspended}
      terminating: 0
      uncountedTerminatedPods: {}
      ready: 0
  - apiVersion: batch/v1
    kind: Job
    metadata: &id013
      name: train-worker-0
      uid: uid-003
      labels: &id004 {jobset.sigs.k8s.io/global-replicas: '2', jobset.sigs.k8s.io/job-global-index: '1', jobset.sigs.k8s.io/job-index: '0', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: worker, jobset.sigs.k8s.io/replicatedjob-replicas: '1', jobset.sigs.k8s.io/restart-attempt: '0'}
      annotations: *id004
      ownerReferences: *id005
    spec:
      parallelism: 2
      completions: 2
      backoffLimit: 0
      template: &id014
        metadata:
          labels: {batch.kubernetes.io/job-name: train-worker-0, job-name: train-worker-0, jobset.sigs.k8s.io/global-replicas: '2', jobset.sigs.k8s.io/job-global-index: '1', jobset.sigs.k8s.io/job-index: '0', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: worker, jobset.sigs.k8s.io/replicatedjob-replicas: '1', jobset.sigs.k8s.io/restart-attempt: '0'}
          annotations: {jobset.sigs.k8s.io/global-replicas: '2', jobset.sigs.k8s.io/job-global-index: '1', jobset.sigs.k8s.io/job-index: '0', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: worker, jobset.sigs.k8s.io/replicatedjob-replicas: '1', jobset.sigs.k8s.io/restart-attempt: '0', rankwire.io/plugins: pytorch}
        spec: *id006
      completionMode: Indexed
      suspend: true
      podReplacementPolicy: Failed
    status: *id007
  - &id016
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
resumed:
  manifest: *id008
  objects:
  - apiVersion: jobset.x-k8s.io/v1alpha2
    kind: JobSet
    metadata: {name: train, uid: uid-001}
    spec: &id019
      network: *id009
      replicatedJobs: *id010
      startupPolicy: {startupPolicyOrder: AnyOrder}
      successPolicy: {operator: All}
      suspend: false
    status:
      conditions:
      - {lastTransitionTime: '2027-01-04T13:00:50Z', message: jobset is resumed, reason: ResumeJobs, status: 'False', type: Suspended}
      replicatedJobsStatus: &id020
      - {active: 1, failed: 0, name: worker, ready: 1, succeeded: 0, suspended: 0}
      - {active: 1, failed: 0, name: master, ready: 1, succeeded: 0, suspended: 0}
      restarts: 0
  - apiVersion: batch/v1
    kind: Job
    metadata: *id011
    spec: &id021
      parallelism: 1
      completions: 1
      backoffLimit: 0
      template: *id012
      completionMode: Indexed
      suspend: false
      podReplacementPolicy: Failed
    status:
      conditions: &id015
      - {type: Suspended, status: 'False', lastProbeTime: '2027-01-04T13:00:50Z', lastTransitionTime: '2027-01-04T13:00:50Z', reason: JobResumed, message: Job resumed}
      startTime: '2027-01-04T13:00:50Z'
      active: 1
      terminating: 0
      uncountedTerminatedPods: {}
      ready: 1
  - apiVersion: batch/v1
    kind: Job
    metadata: *id013
    spec: &id022
      parallelism: 2
      completions: 2
      backoffLimit: 0
      template: *id014
      completionMode: Indexed
      suspend: false
      podReplacementPolicy: Failed
    status:
      conditions: *id015
      startTime: '2027-01-04T13:00:50Z'
      active: 2
      terminating: 0
      uncountedTerminatedPods: {}
      ready: 2
  - *id016
  - apiVersion: v1
    kind: Pod
    metadata:
      generateName: train-master-0-0-
      labels: &id024 {batch.kubernetes.io/controller-uid: uid-002, batch.kubernetes.io/job-completion-index: '0', batch.kubernetes.io/job-name: train-master-0, job-name: train-master-0, jobset.sigs.k8s.io/global-replicas: '2', jobset.sigs.k8s.io/job-global-index: '0', jobset.sigs.k8s.io/job-index: '0', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: master, jobset.sigs.k8s.io/replicatedjob-replicas: '1', jobset.sigs.k8s.io/restart-attempt: '0'}
      annotations: &id025 {batch.kubernetes.io/job-completion-index: '0', jobset.sigs.k8s.io/global-replicas: '2', jobset.sigs.k8s.io/job-global-index: '0', jobset.sigs.k8s.io/job-index: '0', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: master, jobset.sigs.k8s.io/replicatedjob-replicas: '1', jobset.sigs.k8s.io/restart-attempt: '0', rankwire.io/plugins: pytorch}
      ownerReferences: &id026
      - {apiVersion: batch/v1, kind: Job, name: train-master-0, uid: uid-002, controller: true}
      uid: uid-005
    spec: &id027
      containers: &id017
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
      labels: &id028 {batch.kubernetes.io/controller-uid: uid-003, batch.kubernetes.io/job-completion-index: '0', batch.kubernetes.io/job-name: train-worker-0, job-name: train-worker-0, jobset.sigs.k8s.io/global-replicas: '2', jobset.sigs.k8s.io/job-global-index: '1', jobset.sigs.k8s.io/job-index: '0', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: worker, jobset.sigs.k8s.io/replicatedjob-replicas: '1', jobset.sigs.k8s.io/restart-attempt: '0'}
      annotations: &id029 {batch.kubernetes.io/job-completion-index: '0', jobset.sigs.k8s.io/global-replicas: '2', jobset.sigs.k8s.io/job-global-index: '1', jobset.sigs.k8s.io/job-index: '0', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: worker, jobset.sigs.k8s.io/replicatedjob-replicas: '1', jobset.sigs.k8s.io/restart-attempt: '0', rankwire.io/plugins: pytorch}
      ownerReferences: &id018
      - {apiVersion: batch/v1, kind: Job, name: train-worker-0, uid: uid-003, controller: true}
      uid: uid-006
    spec: &id030
      containers: *id017
      restartPolicy: Never
      hostname: train-worker-0-0
      subdomain: train
    status: {phase: Running}
  - apiVersion: v1
    kind: Pod
    metadata:
      generateName: train-worker-0-1-
      labels: &id031 {batch.kubernetes.io/controller-uid: uid-003, batch.kubernetes.io/job-completion-index: '1', batch.kubernetes.io/job-name: train-worker-0, job-name: train-worker-0, jobset.sigs.k8s.io/global-replicas: '2', jobset.sigs.k8s.io/job-global-index: '1', jobset.sigs.k8s.io/job-index: '0', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: worker, jobset.sigs.k8s.io/replicatedjob-replicas: '1', jobset.sigs.k8s.io/restart-attempt: '0'}
      annotations: &id032 {batch.kubernetes.io/job-completion-index: '1', jobset.sigs.k8s.io/global-replicas: '2', jobset.sigs.k8s.io/job-global-index: '1', jobset.sigs.k8s.io/job-index: '0', jobset.sigs.k8s.io/jobset-name: train, jobset.sigs.k8s.io/jobset-uid: uid-001, jobset.sigs.k8s.io/replicatedjob-name: worker, jobset.sigs.k8s.io/replicatedjob-replicas: '1', jobset.sigs.k8s.io/restart-attempt: '0', rankwire.io/plugins: pytorch}
      ownerReferences: *id018
      uid: uid-007
    spec: &id033
      containers: *id017
      restartPolicy: Never
      hostname: train-worker-0-1
      subdomain: train
    status: {phase: Running}
resumed-again:
  manifest: *id008
  objects:
  - apiVersion: jobset.x-k8s.io/v1alpha2
    kind: JobSet
    metadata: {name: train, uid: uid-001}
    spec: *id019
    status:
      conditions:
      - {lastTransitionTime: '2027-01-04T13:01:05Z', message: jobset is resumed, reason: ResumeJobs, status: 'False', type: Suspended}
      replicatedJobsStatus: *id020
      restarts: 0
  - apiVersion: batch/v1
    kind: Job
    metadata: *id011
    spec: *id021
    status:
      conditions: &id023
      - {type: Suspended, status: 'False', lastProbeTime: '2027-01-04T13:01:05Z', lastTransitionTime: '2027-01-04T13:01:05Z', reason: JobResumed, message: Job resumed}
      startTime: '2027-01-04T13:01:05Z'
      active: 1
      terminating: 0
      uncountedTerminatedPods: {}
      ready: 1
  - apiVersion: batch/v1
    kind: Job
    metadata: *id013
    spec: *id022
    status:
      conditions: *id023
      startTime: '2027-01-04T13:01:05Z'
      active: 2
      terminating: 0
      uncountedTerminatedPods: {}
      ready: 2
  - *id016
  - apiVersion: v1
    kind: Pod
    metadata:
      generateName: train-master-0-0-
      labels: *id024
      annotations: *id025
      ownerReferences: *id026
      uid: uid-008
    spec: *id027
    status: {phase: Running}
  - apiVersion: v1
    kind: Pod
    metadata:
      generateName: train-worker-0-0-
      labels: *id028
      annotations: *id029
      ownerReferences: *id018
      uid: uid-009
    spec: *id030
    status: {phase: Running}
  - apiVersion: v1
    kind: Pod
    metadata:
      generateName: train-worker-0-1-
      labels: *id031
      annotations: *id032
      ownerReferences: *id018
      uid: uid-010
    spec: *id033
    status: {phase: Running}
