case: one annotation on an Indexed Job
objects:
- {kind: Job, name: train, size: 3, annotations: {rankwire.io/plugins: pytorch}}
expect:
  '*':
    spec: {subdomain: train}
    env: {MASTER_ADDR: train-0.train, PET_MASTER_ADDR: train-0.train, MASTER_PORT: '23456', PET_MASTER_PORT: '23456', WORLD_SIZE: '3', PET_NNODES: '3', PET_NPROC_PER_NODE: '1', LOCAL_RANK: null}
  train-0: {env: {RANK: '0', NODE_RANK: '0', PET_NODE_RANK: '0'}}
  train-2: {env: {RANK: '2', NODE_RANK: '2', PET_NODE_RANK: '2'}}
---
case: the elastic shorthand sets is_host=1 only on the leader
namespace: vision
objects:
- {kind: Job, name: train, size: 2, annotations: {rankwire.io/elastic: '1:3'}}
expect:
  '*':
    env: {PET_NNODES: '1:3', PET_RDZV_BACKEND: c10d, PET_RDZV_ENDPOINT: 'train-0.train:23456', PET_RDZV_ID: vision.train, PET_MAX_RESTARTS: '3', TORCH_DISABLE_SHARE_RDZV_TCP_STORE: '1', RANK: null, WORLD_SIZE: null, PET_NODE_RANK: null}
  train-0: {env: {PET_RDZV_CONF: 'is_host=1,read_timeout=600', PET_LOCAL_ADDR: train-0.train}}
  train-1: {env: {PET_RDZV_CONF: 'is_host=0,read_timeout=600', PET_LOCAL_ADDR: train-1.train}}
---
case: a StatefulSet whose ordinals start at 3
objects:
- {kind: StatefulSet, name: llm, size: 2, spec: {serviceName: peers, ordinals: {start: 3}}, annotations: {rankwire.io/plugins: pytorch}}
expect:
  llm-3: {env: {RANK: '0', MASTER_ADDR: llm-3.peers, WORLD_SIZE: '2'}, spec: {subdomain: peers}}
  llm-4: {env: {RANK: '1', MASTER_ADDR: llm-3.peers}}
---
case: Jobs of any name, joined by `job` and `tasks`; a task of one needs no index
objects:
- {kind: Job, name: boss, spec: {completionMode: NonIndexed}, annotations: {rankwire.io/task: master, <<: &job {rankwire.io/job: run, rankwire.io/tasks: 'worker=2,master=1', rankwire.io/plugins: pytorch}}}
- {kind: Job, name: crew, size: 2, annotations: {rankwire.io/task: worker, <<: *job}}
expect:
  '*': {env: {MASTER_ADDR: run-master-0.run, WORLD_SIZE: '3'}, spec: {subdomain: run}}
  run-master-0: {env: {RANK: '0'}}
  run-worker-1: {env: {RANK: '2'}}
---
case: a JobSet's ranks are contiguous across replicated jobs
objects:
- kind: JobSet
  name: js
  spec:
    replicatedJobs:
    - {name: leader, replicas: 1, template: {spec: {completionMode: Indexed, completions: 1, parallelism: 1}}}
    - {name: node, replicas: 2, template: {spec: {completionMode: Indexed, completions: 3, parallelism: 3}}}
- kind: Job
  name: js-node-1
  size: 3
  owner: 0
  pod: {subdomain: js}
  labels: &jobset {jobset.sigs.k8s.io/jobset-name: js, jobset.sigs.k8s.io/replicatedjob-name: node, jobset.sigs.k8s.io/replicatedjob-replicas: '2', jobset.sigs.k8s.io/job-index: '1'}
  annotations: {<<: *jobset, rankwire.io/plugins: '{pytorch: ["--worker=node"]}'}
expect:
  js-node-1-0: {env: {MASTER_ADDR: js-leader-0-0.js, WORLD_SIZE: '7', RANK: '4'}}
  js-node-1-2: {env: {RANK: '6'}}
---
case: each LeaderWorkerSet group is one job, even before the LeaderWorkerSet webhook runs
objects:
- kind: StatefulSet
  name: llm
  size: 2
  spec: {serviceName: llm}
  labels: {leaderworkerset.sigs.k8s.io/name: llm, leaderworkerset.sigs.k8s.io/worker-index: '0'}
  annotations: {leaderworkerset.sigs.k8s.io/size: '3', rankwire.io/plugins: pytorch}
- kind: StatefulSet
  name: llm-1
  size: 2
  spec: {serviceName: llm, ordinals: {start: 1}}
  labels: {leaderworkerset.sigs.k8s.io/name: llm, leaderworkerset.sigs.k8s.io/group-index: '1'}
  annotations: {leaderworkerset.sigs.k8s.io/size: '3', leaderworkerset.sigs.k8s.io/leader-name: llm-1, rankwire.io/plugins: pytorch}
expect:
  llm-0: {env: {MASTER_ADDR: llm-0.llm, RANK: '0', WORLD_SIZE: '3'}}
  llm-1: {env: {MASTER_ADDR: llm-1.llm, RANK: '0', WORLD_SIZE: '3'}}
  llm-1-2: {env: {MASTER_ADDR: llm-1.llm, RANK: '2', WORLD_SIZE: '3'}}
---
case: a Volcano task without a role is excluded from the world size
objects:
- {kind: VolcanoJob, name: vc, spec: {tasks: [{name: board, replicas: 1}, {name: worker, replicas: 2}, {name: master, replicas: 1}]}}
- {kind: Pod, name: vc-worker-1, owner: 0, annotations: {volcano.sh/task-spec: worker, volcano.sh/task-index: '1', rankwire.io/plugins: 'pytorch, env'}}
expect:
  vc-worker-1: {env: {MASTER_ADDR: vc-master-0.vc, WORLD_SIZE: '3', RANK: '2', VC_TASK_INDEX: '1', VK_TASK_INDEX: '1'}}
---
case: a Deployment joins an external rendezvous
namespace: spot
objects:
- {kind: Deployment, name: pool, size: 2, annotations: {rankwire.io/elastic: '{minReplicas: 1, maxReplicas: 8, rdzvBackend: etcd-v2, rdzvHost: etcd, rdzvPort: 2379}'}}
expect:
  '*':
    env: {PET_RDZV_ENDPOINT: 'etcd:2379', PET_RDZV_BACKEND: etcd-v2, PET_RDZV_ID: spot.pool, PET_RDZV_CONF: null, PET_LOCAL_ADDR: {fieldRef: {fieldPath: status.podIP}}}
---
case: a user variable is preserved and can reference an injected variable
objects:
- kind: Job
  name: train
  size: 2
  annotations: {rankwire.io/plugins: pytorch}
  pod: {containers: [{name: main, env: [{name: OUT, value: /out/$(RANK)}, {name: PET_NPROC_PER_NODE, value: '2'}]}]}
expect:
  train-1: {order: [RANK, OUT], env: {PET_NPROC_PER_NODE: '2', OUT: /out/$(RANK)}}
---
case: the process count is each container's GPU count; a native sidecar is unchanged
objects:
- kind: Job
  name: train
  size: 2
  annotations: {rankwire.io/plugins: pytorch}
  pod:
    initContainers: [{name: proxy, restartPolicy: Always}]
    containers: [{name: logs}, {name: main, resources: {limits: {nvidia.com/gpu: '8'}}}]
expect:
  train-1:
    env: {PET_NPROC_PER_NODE: '8', WORLD_SIZE: '2'}
    containers: {proxy: {RANK: null}, logs: {PET_NPROC_PER_NODE: '1'}}
    spec: {initContainers: [{name: proxy, restartPolicy: Always}], containers: [{name: main, ports: null}]}
---
case: only the containers in rankwire.io/containers are configured
objects:
- kind: Job
  name: train
  size: 2
  annotations: {rankwire.io/plugins: pytorch, rankwire.io/containers: 'preflight, main'}
  pod: {initContainers: [{name: preflight}], containers: [{name: nginx}, {name: main}]}
expect:
  train-1: {env: {RANK: '1'}, containers: {preflight: {RANK: '1'}, nginx: {RANK: null}}}
---
case: a hostNetwork pod gets cluster DNS and declares its port
objects:
- {kind: Job, name: train, size: 2, pod: {hostNetwork: true}, annotations: {rankwire.io/plugins: pytorch}}
expect:
  train-0: {spec: {containers: [{ports: [{containerPort: 23456, hostPort: 23456}]}]}}
  train-1: {spec: {dnsPolicy: ClusterFirstWithHostNet, containers: [{ports: null}]}}
---
case: an elastic job may exceed its declared size
objects:
- {kind: Job, name: a-worker, size: 4, annotations: {rankwire.io/tasks: worker=2, rankwire.io/elastic: '1:4'}}
expect:
  a-worker-3: {env: {PET_NNODES: '1:4', PET_RDZV_ENDPOINT: 'a-worker-0.a:23456'}, metadata: {labels: {rankwire.io/subdomain: a}}}
---
case: the task is parsed from the pod's name, and the user's MASTER_PORT is copied to its alias
objects:
- {kind: Pod, name: a-master-0, pod: {containers: [{name: main, env: [{name: MASTER_PORT, value: '29500'}]}]}, annotations: {rankwire.io/job: a, rankwire.io/tasks: 'master=1,worker=2', rankwire.io/plugins: pytorch}}
expect:
  a-master-0: {env: {RANK: '0', MASTER_PORT: '29500', PET_MASTER_PORT: '29500'}}
---
case: the evaluator appears only in its own TF_CONFIG
objects:
- {kind: Pod, name: a-worker-0, annotations: {rankwire.io/task: worker, <<: &job {rankwire.io/tasks: 'worker=1,evaluator=1,ps=0', rankwire.io/plugins: tensorflow}}}
- {kind: Pod, name: a-evaluator-0, annotations: {rankwire.io/task: evaluator, <<: *job}}
expect:
  a-worker-0: {env: {TF_CONFIG: '{"cluster":{"worker":["a-worker-0.a:2222"]},"task":{"type":"worker","index":0}}'}}
  a-evaluator-0: {env: {TF_CONFIG: '{"cluster":{"worker":["a-worker-0.a:2222"],"evaluator":["a-evaluator-0.a:2222"]},"task":{"type":"evaluator","index":0}}'}}
---
case: a TensorFlow job of one pod gets no TF_CONFIG
objects:
- {kind: Job, name: solo, annotations: {rankwire.io/plugins: tensorflow}}
expect:
  solo-0: {env: {TF_CONFIG: null}, metadata: {labels: {rankwire.io/job: solo}}}
---
case: annotations tolerate whitespace, CRLF and upper case
objects:
- {kind: Pod, name: a-worker-1, annotations: {rankwire.io/tasks: " master = 1, worker = 2,\r\n", rankwire.io/plugins: "PyTorch:\r\n- --port 4000\r\nenv:\r\n"}}
expect:
  a-worker-1: {env: {RANK: '2', MASTER_PORT: '4000', VC_TASK_INDEX: '1'}}
---
case: a variable reference in an annotation is escaped
objects:
- {kind: Job, name: train, size: 2, annotations: {rankwire.io/elastic: '{maxReplicas: 2, rdzvId: "run-$(TOKEN)", rdzvConf: [{key: read_timeout, value: 90}]}'}}
expect:
  train-1: {env: {PET_RDZV_ID: run-$$(TOKEN), PET_NNODES: '2:2', PET_RDZV_CONF: 'read_timeout=90,is_host=0'}}
---
case: the pod that rdzvHost names hosts the store
objects:
- {kind: Job, name: train, size: 3, annotations: {rankwire.io/elastic: '{minReplicas: 2, maxReplicas: 4, rdzvHost: train-1}'}}
expect:
  train-0: {env: {PET_RDZV_ENDPOINT: 'train-1.train:23456', PET_RDZV_CONF: 'is_host=0,read_timeout=600'}}
  train-1: {env: {PET_RDZV_CONF: 'is_host=1,read_timeout=600', PET_LOCAL_ADDR: train-1.train}}
---
case: an IPv6 rdzvHost is bracketed, and 2:16 is not parsed as a base-60 integer
objects:
- {kind: Job, name: a, size: 2, annotations: {rankwire.io/elastic: '{rdzvHost: "fd00::1", rdzvId: 2:16}'}}
- {kind: Job, name: b, size: 2, annotations: {rankwire.io/elastic: '2:16'}}
expect:
  a-0: {env: {PET_RDZV_ENDPOINT: '[fd00::1]:23456', PET_RDZV_ID: '2:16', PET_NNODES: '2:2', PET_RDZV_CONF: null}}
  b-0: {env: {PET_NNODES: '2:16'}}
---
case: the alias of a variable with a reference is inserted after that variable
objects:
- kind: Job
  name: train
  annotations: {rankwire.io/plugins: pytorch}
  pod: {containers: [{name: main, env: [{name: BASE, value: '295'}, {name: MASTER_PORT, value: $(BASE)00}, {name: PET_MASTER_ADDR, valueFrom: {fieldRef: {fieldPath: status.podIP}}}]}]}
expect:
  train-0:
    order: [MASTER_ADDR, BASE, MASTER_PORT, PET_MASTER_PORT]
    env: {PET_MASTER_PORT: $(BASE)00, MASTER_ADDR: {fieldRef: {fieldPath: status.podIP}}}
---
case: with hostNetwork the declared port is the user's MASTER_PORT
objects:
- {kind: Job, name: train, size: 2, pod: {hostNetwork: true, containers: [{name: main, env: [{name: MASTER_PORT, value: '4000'}]}]}, annotations: {rankwire.io/plugins: pytorch}}
expect:
  train-0: {spec: {containers: [{ports: [{containerPort: 4000, hostPort: 4000}]}]}}
---
case: readmission preserves the position when one task name is a suffix of another
objects:
- {kind: Job, name: crew, size: 2, annotations: {rankwire.io/task: worker, <<: &job {rankwire.io/job: a-gpu, rankwire.io/tasks: 'worker=2,gpu-worker=1', rankwire.io/plugins: '{pytorch: ["--workers=gpu-worker,worker"]}'}}}
- {kind: Pod, name: a-gpu-gpu-worker-0, annotations: *job}
expect:
  a-gpu-gpu-worker-0: {env: {RANK: '0', WORLD_SIZE: '3'}}
  a-gpu-worker-1: {env: {RANK: '2'}}
---
case: a Job of any name may declare its only task
objects:
- {kind: Job, name: train, size: 2, annotations: {rankwire.io/tasks: Trainer=2, rankwire.io/plugins: pytorch}}
expect:
  train-trainer-1: {env: {RANK: '1', MASTER_ADDR: train-trainer-0.train}}
---
case: a Job of one pod needs no indexes
objects:
- {kind: Job, name: solo, spec: {completionMode: NonIndexed}, annotations: {rankwire.io/plugins: pytorch}}
expect:
  solo-0: {env: {RANK: '0', WORLD_SIZE: '1', MASTER_ADDR: solo-0.solo}}
---
case: a LeaderWorkerSet leader's address uses the UniquePerReplica subdomain
objects:
- kind: StatefulSet
  name: llm
  spec: {serviceName: llm}
  labels: {leaderworkerset.sigs.k8s.io/name: llm, leaderworkerset.sigs.k8s.io/worker-index: '0'}
  annotations: {leaderworkerset.sigs.k8s.io/size: '2', leaderworkerset.sigs.k8s.io/subdomainPolicy: UniquePerReplica, rankwire.io/plugins: pytorch}
expect:
  llm-0: {env: {MASTER_ADDR: llm-0.llm-0}, spec: {subdomain: llm}, metadata: {labels: {rankwire.io/subdomain: llm-0}}}
---
case: a Volcano task's explicit hostname and subdomain form its address
objects:
- {kind: VolcanoJob, name: vc, spec: {tasks: [{name: master, replicas: 1, template: {spec: {hostname: boss, subdomain: top}}}, {name: worker, replicas: 1}]}}
- {kind: Pod, name: vc-worker-0, owner: 0, annotations: {volcano.sh/task-spec: worker, rankwire.io/plugins: pytorch}}
expect:
  vc-worker-0: {env: {MASTER_ADDR: boss.top, RANK: '1'}}
---
case: an empty --worker allows a world size of 1 when another task has no role
objects:
- {kind: Pod, name: a-master-0, annotations: {rankwire.io/tasks: 'master=1,board=1', rankwire.io/plugins: '{pytorch: ["--worker="]}'}}
expect:
  a-master-0: {env: {WORLD_SIZE: '1'}}
