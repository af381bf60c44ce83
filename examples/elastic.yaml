# An elastic job. Resize it while it trains:
#   kubectl patch job elastic -p '{"spec": {"completions": 3, "parallelism": 3}}'
apiVersion: v1
kind: ConfigMap
metadata:
  name: elastic
data:
  train.py: |
    import os
    import time
    from datetime import timedelta

    import torch
    import torch.distributed as dist

    CHECKPOINT = "/dev/shm/checkpoint"  # deleted with the pod; use shared storage in production

    # The timeout bounds how long a lost peer can block the other ranks.
    dist.init_process_group("gloo", timeout=timedelta(seconds=30))
    states = [None] * dist.get_world_size()
    dist.all_gather_object(states, torch.load(CHECKPOINT) if os.path.exists(CHECKPOINT) else (0, 0.0))
    last_step, weight = max(states)
    for step in range(last_step + 1, 2000):
        gradient = torch.tensor(2 * (weight - 3))
        dist.all_reduce(gradient)
        weight -= 0.01 * gradient.item() / dist.get_world_size()
        torch.save((step, weight), f"{CHECKPOINT}.new")
        os.replace(f"{CHECKPOINT}.new", CHECKPOINT)
        print(f"step={step} world={dist.get_world_size()} weight={weight:.3f}", flush=True)
        time.sleep(0.5)
---
apiVersion: batch/v1
kind: Job
metadata:
  name: elastic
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
        rankwire.io/elastic: "2:3"
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: rankwire-examples:local
          command: [torchrun, /code/train.py]
          volumeMounts:
            - {name: code, mountPath: /code}
      volumes:
        - {name: code, configMap: {name: elastic}}
