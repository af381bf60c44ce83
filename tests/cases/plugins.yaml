case: svc lists every task's hosts
objects:
- {kind: Pod, name: a-data-loader-1, pod: {initContainers: [{name: wait}]}, annotations: {rankwire.io/task: data-loader, rankwire.io/tasks: 'data-loader=2,worker=1', rankwire.io/plugins: svc}}
expect:
  a-data-loader-1:
    env: {VC_DATA_LOADER_HOSTS: 'a-data-loader-0.a,a-data-loader-1.a', VC_DATA_LOADER_NUM: '2', VC_WORKER_HOSTS: a-worker-0.a}
    containers: {wait: {VC_WORKER_NUM: '1'}}
    spec: {volumes: [{configMap: {name: a-svc}}], containers: [{volumeMounts: [{mountPath: /etc/volcano}]}]}
---
case: mpi sets MPI_HOST only on the master
objects:
- {kind: Pod, name: a-master-0, annotations: {rankwire.io/task: master, <<: &job {rankwire.io/tasks: 'master=1,worker=2', rankwire.io/plugins: mpi}}}
- {kind: Pod, name: a-worker-0, annotations: *job}
expect:
  a-master-0: {env: {MPI_HOST: 'a-worker-0.a,a-worker-1.a', PRTE_MCA_prte_default_hostfile: {match: ^/}, HYDRA_HOST_FILE: {match: ^/}}}
  a-worker-0: {env: {MPI_HOST: null, VC_WORKER_NUM: '2'}}
---
case: ssh refuses a private key in an annotation
objects:
- {kind: Job, name: a, size: 2, annotations: {rankwire.io/plugins: '{ssh: ["--ssh-private-key=abc"]}'}}
refused: [ssh-private-key]
---
case: ray preserves the user's command
objects:
- {kind: Pod, name: a-worker-0, pod: {containers: [{name: main, command: [./start.sh]}]}, annotations: {rankwire.io/tasks: 'head=1,worker=2', rankwire.io/plugins: ray}}
expect:
  a-worker-0: {env: {RAY_ADDRESS: 'a-head-0.a:6379'}, spec: {containers: [{command: [./start.sh]}]}}
---
case: hcclrank sets the rank annotation
objects:
- {kind: Pod, name: a-worker-1, annotations: {rankwire.io/tasks: 'master=1,worker=2', rankwire.io/plugins: hcclrank}}
expect:
  a-worker-1: {metadata: {annotations: {hccl/rankIndex: '2'}}}
---
case: jax sets the coordinator address, process count and process ID
objects:
- {kind: Job, name: a, size: 2, annotations: {rankwire.io/plugins: jax}}
expect:
  a-1: {env: {JAX_COORDINATOR_ADDRESS: 'a-0.a:6666', JAX_NUM_PROCESSES: '2', JAX_PROCESS_ID: '1'}}
---
case: xgboost sets the tracker address, worker count and task ID
objects:
- {kind: Job, name: a, size: 2, annotations: {rankwire.io/plugins: xgboost}}
expect:
  a-1: {env: {DMLC_TRACKER_URI: a-0.a, DMLC_TRACKER_PORT: '9999', DMLC_NUM_WORKER: '2', DMLC_TASK_ID: '1'}}
---
case: a pod already configured by Volcano's plugins gets no duplicate entries
objects:
- {kind: VolcanoJob, name: vc, spec: {tasks: [{name: worker, replicas: 2}]}}
- kind: Pod
  name: vc-worker-1
  owner: 0
  annotations: {volcano.sh/task-spec: worker, rankwire.io/plugins: 'svc, ssh, env'}
  pod:
    volumes: [{name: vc-svc, configMap: {name: vc-svc}}, {name: vc-ssh, secret: {secretName: vc-ssh}}]
    containers:
    - name: main
      env: [{name: VC_TASK_INDEX, value: '1'}, {name: VC_WORKER_NUM, valueFrom: {configMapKeyRef: {name: vc-svc, key: VC_WORKER_NUM}}}]
      volumeMounts: [{name: vc-svc, mountPath: /etc/volcano}, {name: vc-ssh, mountPath: /root/.ssh/id_rsa, subPath: .ssh/id_rsa}]
expect:
  vc-worker-1: {env: {VC_WORKER_NUM: {configMapKeyRef: {name: vc-svc}}, VK_TASK_INDEX: '1'}}
---
case: mpi uses host files when host variables are disabled
objects:
- {kind: Pod, name: a-master-0, annotations: {rankwire.io/tasks: 'master=1,worker=9000', rankwire.io/plugins: '{mpi: [], svc: [--inject-hosts-env=false]}'}}
expect:
  a-master-0: {env: {VC_WORKER_HOSTS: null, MPI_HOST: null, HYDRA_HOST_FILE: {match: ^/}}, spec: {initContainers: [{name: rankwire-wait}]}}
---
case: ray passes the port flags to the head and the workers
objects:
- {kind: Job, name: a, size: 2, annotations: {rankwire.io/plugins: '{ray: [--port=7000, --dashboardPort 7001]}'}}
expect:
  a-0: {spec: {containers: [{command: [--head, --port=7000, --dashboard-port=7001]}]}}
  a-1: {spec: {containers: [{command: [ray, start, --block, '--address=a-0.a:7000']}]}}
---
case: paddle sets a loopback master address on rank 0
objects:
- {kind: Job, name: a, size: 2, annotations: {rankwire.io/plugins: paddle}}
expect:
  a-0: {env: {PADDLE_MASTER: '127.0.0.1:36543', PADDLE_RANK: '0', PADDLE_NNODES: '2'}}
  a-1: {env: {PADDLE_MASTER: 'a-0.a:36543', PADDLE_RANK: '1'}}
