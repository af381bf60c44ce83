# Plain python, with a master and a worker in two Jobs that `tasks` joins into the job "pytorch".
apiVersion: v1
kind: ConfigMap
metadata:
  name: pytorch
data:
  train.py: |
    import torch
    import torch.distributed as dist

    dist.init_process_group("gloo")
    total = torch.tensor(dist.get_rank() + 1)
    dist.all_reduce(total)
    print(f"rank={dist.get_rank()} world={dist.get_world_size()} sum={total.item()}")
    dist.destroy_process_group()
---
apiVersion: batch/v1
kind: Job
metadata:
  name: pytorch-master
spec:
  completionMode: Indexed
  completions: 1
  parallelism: 1
  podReplacementPolicy: Failed
  backoffLimitPerIndex: 3
  maxFailedIndexes: 0
  template:
    metadata:
      annotations:
        rankwire.io/plugins: pytorch
        rankwire.io/tasks: master=1,worker=1
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: rankwire-examples:local
          command: [python, -u, /code/train.py]
          volumeMounts:
            - {name: code, mountPath: /code}
      volumes:
        - {name: code, configMap: {name: pytorch}}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: pytorch-worker
spec:
  completionMode: Indexed
  completions: 1
  parallelism: 1
  podReplacementPolicy: Failed
  backoffLimitPerIndex: 3
  maxFailedIndexes: 0
  template:
    metadata:
      annotations:
        rankwire.io/plugins: pytorch
        rankwire.io/tasks: master=1,worker=1
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: rankwire-examples:local
          command: [python, -u, /code/train.py]
          volumeMounts:
            - {name: code, mountPath: /code}
      volumes:
        - {name: code, configMap: {name: pytorch}}
