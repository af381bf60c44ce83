# TensorFlow's ParameterServerStrategy. The parameter server and the worker never exit, so rankwire terminates them
# when the chief exits.
# TensorFlow has builds up to Python 3.14, so this example needs a separate image:
#   docker build -t rankwire-examples:tensorflow-ray --build-arg PYTHON_VERSION=3.14 \
#     --build-arg REQUIREMENTS=tensorflow-ray.txt examples
apiVersion: v1
kind: ConfigMap
metadata:
  name: served
data:
  train.py: |
    import tensorflow as tf

    resolver = tf.distribute.cluster_resolver.TFConfigClusterResolver()
    cluster = resolver.cluster_spec()
    if resolver.task_type != "chief":
        tf.distribute.Server(cluster, job_name=resolver.task_type, task_index=resolver.task_id, protocol="grpc").join()

    strategy = tf.distribute.experimental.ParameterServerStrategy(resolver)
    coordinator = tf.distribute.coordinator.ClusterCoordinator(strategy)
    with strategy.scope():
        weight = tf.Variable(0.0)

    @tf.function
    def run_step():
        strategy.run(lambda: weight.assign_sub(0.1 * 2 * (weight - 3)))

    for _ in range(50):
        coordinator.schedule(run_step)
    coordinator.join()
    print(f"world={sum(map(cluster.num_tasks, cluster.jobs))} weight={weight.numpy():.2f} on {weight.device}")
---
apiVersion: batch/v1
kind: Job
metadata:
  name: served-chief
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
        rankwire.io/plugins: tensorflow
        rankwire.io/tasks: chief=1,ps=1,worker=1
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: rankwire-examples:tensorflow-ray
          command: [python, -u, /code/train.py]
          env:
            - {name: NO_GCE_CHECK, value: "true"}
          volumeMounts:
            - {name: code, mountPath: /code}
      volumes:
        - {name: code, configMap: {name: served}}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: served-ps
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
        rankwire.io/plugins: tensorflow
        rankwire.io/tasks: chief=1,ps=1,worker=1
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: rankwire-examples:tensorflow-ray
          command: [python, -u, /code/train.py]
          env:
            - {name: NO_GCE_CHECK, value: "true"}
          volumeMounts:
            - {name: code, mountPath: /code}
      volumes:
        - {name: code, configMap: {name: served}}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: served-worker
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
        rankwire.io/plugins: tensorflow
        rankwire.io/tasks: chief=1,ps=1,worker=1
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: rankwire-examples:tensorflow-ray
          command: [python, -u, /code/train.py]
          env:
            - {name: NO_GCE_CHECK, value: "true"}
          volumeMounts:
            - {name: code, mountPath: /code}
      volumes:
        - {name: code, configMap: {name: served}}
