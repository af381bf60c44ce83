# A Ray cluster for one driver. The worker has no command, so rankwire injects `ray start`, and terminates the worker
# when the head exits. Remove the head's command for a cluster that runs until it is deleted.
# Ray has builds up to Python 3.14, so this example needs a separate image:
#   docker build -t rankwire-examples:tensorflow-ray --build-arg PYTHON_VERSION=3.14 \
#     --build-arg REQUIREMENTS=tensorflow-ray.txt examples
apiVersion: v1
kind: ConfigMap
metadata:
  name: ray
data:
  train.py: |
    import socket

    import ray

    ray.init()  # returns when the worker has joined
    worker = next(node for node in ray.nodes() if "node:__internal_head__" not in node["Resources"])
    resources = {f"node:{worker['NodeManagerAddress']}": 0.01}
    get_worker_hostname = ray.remote(resources=resources)(lambda: socket.gethostname())
    print(f"world={len(ray.nodes())} ran on {ray.get(get_worker_hostname.remote())}")
  # Without this file Ray probes cloud metadata addresses, even with usage statistics off.
  bootstrap.yaml: "{}"
---
apiVersion: batch/v1
kind: Job
metadata:
  name: ray-head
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
        rankwire.io/plugins: ray
        rankwire.io/tasks: head=1,worker=1
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: rankwire-examples:tensorflow-ray
          command: [sh, -c, ray start --head --port=6379 && python -u /code/train.py]
          env:
            - {name: RAY_USAGE_STATS_ENABLED, value: "0"}
          volumeMounts:
            - {name: code, mountPath: /code}
            - {name: code, mountPath: /root/ray_bootstrap_config.yaml, subPath: bootstrap.yaml}
      volumes:
        - {name: code, configMap: {name: ray}}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: ray-worker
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
        rankwire.io/plugins: ray
        rankwire.io/tasks: head=1,worker=1
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: rankwire-examples:tensorflow-ray
          env:
            - {name: RAY_USAGE_STATS_ENABLED, value: "0"}
          volumeMounts:
            - {name: code, mountPath: /code}
            - {name: code, mountPath: /root/ray_bootstrap_config.yaml, subPath: bootstrap.yaml}
      volumes:
        - {name: code, configMap: {name: ray}}
