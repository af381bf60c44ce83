# JAX reads only JAX_COORDINATOR_ADDRESS, so the script passes JAX_NUM_PROCESSES and JAX_PROCESS_ID as arguments.
apiVersion: v1
kind: ConfigMap
metadata:
  name: jax
data:
  train.py: |
    import os

    import jax
    from jax.experimental import multihost_utils

    jax.distributed.initialize(
        num_processes=int(os.environ["JAX_NUM_PROCESSES"]),
        process_id=int(os.environ["JAX_PROCESS_ID"]),
        cluster_detection_method="deactivate",
    )
    gathered = multihost_utils.process_allgather(jax.numpy.array(jax.process_index()))
    print(f"rank={jax.process_index()} world={jax.process_count()} gathered={gathered.tolist()}")
---
apiVersion: batch/v1
kind: Job
metadata:
  name: jax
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
        rankwire.io/plugins: jax
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: rankwire-examples:local
          command: [python, -u, /code/train.py]
          env:
            - {name: JAX_PLATFORMS, value: "cpu"}
          volumeMounts:
            - {name: code, mountPath: /code}
      volumes:
        - {name: code, configMap: {name: jax}}
