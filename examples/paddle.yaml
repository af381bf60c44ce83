# Paddle's launcher, with no flags, forms a collective job of two pods.
# Paddle has builds up to Python 3.13, so this example needs a separate image:
#   docker build -t rankwire-examples:paddle --build-arg PYTHON_VERSION=3.13 \
#     --build-arg REQUIREMENTS=paddle.txt examples
apiVersion: v1
kind: ConfigMap
metadata:
  name: paddle
data:
  train.py: |
    import paddle
    import paddle.distributed as dist

    dist.init_parallel_env()
    total = paddle.to_tensor([dist.get_rank() + 1])
    dist.all_reduce(total)
    print(f"rank={dist.get_rank()} world={dist.get_world_size()} sum={total.item()}")
---
apiVersion: batch/v1
kind: Job
metadata:
  name: paddle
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
        rankwire.io/plugins: paddle
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: rankwire-examples:paddle
          command: [python, -m, paddle.distributed.launch, /code/train.py]
          volumeMounts:
            - {name: code, mountPath: /code}
      volumes:
        - {name: code, configMap: {name: paddle}}
