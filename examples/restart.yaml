# A torchrun job with automatic recovery. Crash or stall a worker, or delete a pod, while it trains:
#   kubectl exec job/restart -- touch /state/crash
#   kubectl exec job/restart -- touch /state/stall
apiVersion: v1
kind: ConfigMap
metadata:
  name: restart
data:
  train.py: |
    import os
    import time

    import torch
    import torch.distributed as dist

    CHECKPOINT = "/state/checkpoint"  # deleted with the pod; use shared storage in production

    dist.init_process_group("gloo")
    states = [None] * dist.get_world_size()
    dist.all_gather_object(states, torch.load(CHECKPOINT) if os.path.exists(CHECKPOINT) else (0, 0.0))
    last_step, weight = max(states)
    print(f"attempt={os.environ['RANKWIRE_ATTEMPT']} rank={dist.get_rank()} resumes after step {last_step}", flush=True)
    for step in range(last_step + 1, int(os.environ["STEPS"]) + 1):
        if os.path.exists("/state/crash"):
            os.remove("/state/crash")
            raise RuntimeError("injected fault: /state/crash exists")
        while os.path.exists("/state/stall"):
            time.sleep(1)
        gradient = torch.tensor(2 * (weight - 3))
        dist.all_reduce(gradient)
        weight -= 0.1 * gradient.item() / dist.get_world_size()
        torch.save((step, weight), f"{CHECKPOINT}.new")
        os.replace(f"{CHECKPOINT}.new", CHECKPOINT)
        print(f"step={step} world={dist.get_world_size()} weight={weight:.3f}", flush=True)
        time.sleep(0.25)
    dist.destroy_process_group()
---
apiVersion: batch/v1
kind: Job
metadata:
  name: restart
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 4
  podReplacementPolicy: Failed
  # The Job controller doubles its backoff for each replaced pod. This field keeps a separate backoff per index.
  backoffLimitPerIndex: 6
  maxFailedIndexes: 0
  template:
    metadata:
      annotations:
        rankwire.io/plugins: pytorch, restart
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: rankwire-examples:local
          command: [torchrun, /code/train.py]
          env:
            - {name: STEPS, value: "400"}
          volumeMounts:
            - {name: code, mountPath: /code}
            - {name: state, mountPath: /state}
      volumes:
        - {name: code, configMap: {name: restart}}
        - {name: state, emptyDir: {}}
