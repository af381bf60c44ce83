# TensorFlow's MultiWorkerMirroredStrategy on two workers.
# TensorFlow has builds up to Python 3.14, so this example needs a separate image:
#   docker build -t rankwire-examples:tensorflow-ray --build-arg PYTHON_VERSION=3.14 \
#     --build-arg REQUIREMENTS=tensorflow-ray.txt examples
apiVersion: v1
kind: ConfigMap
metadata:
  name: mirrored
data:
  train.py: |
    import tensorflow as tf

    strategy = tf.distribute.MultiWorkerMirroredStrategy()
    with strategy.scope():
        weight = tf.Variable(0.0, aggregation=tf.VariableAggregation.MEAN)

    @tf.function
    def run_step():
        strategy.run(lambda: weight.assign_sub(0.1 * 2 * (weight - 3)))

    for _ in range(50):
        run_step()
    print(f"world={strategy.num_replicas_in_sync} weight={weight.numpy():.2f}")
---
apiVersion: batch/v1
kind: Job
metadata:
  name: mirrored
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
        rankwire.io/plugins: tensorflow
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
        - {name: code, configMap: {name: mirrored}}
