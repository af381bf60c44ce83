# torchrun with no flags across two pods, configured by one annotation.
apiVersion: v1
kind: ConfigMap
metadata:
  name: torchrun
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
  name: torchrun
spec:
  completionMode: Indexed
  completions: 2
  parallelism: 2
  podReplacementPolicy: Failed
  backoffLimitPerIndex: 3
  maxFailedIndexes: 0
  template:
    metadata:
      annotations:
        rankwire.io/plugins: pytorch
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: rankwire-examples:local
          command: [torchrun, /code/train.py]
          volumeMounts:
            - {name: code, mountPath: /code}
      volumes:
        - {name: code, configMap: {name: torchrun}}
