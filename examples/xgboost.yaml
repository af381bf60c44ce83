# XGBoost does not read the DMLC_* variables, so the script passes them as arguments. Rank 0 runs the tracker.
apiVersion: v1
kind: ConfigMap
metadata:
  name: xgboost
data:
  train.py: |
    import os
    import socket
    import time

    import numpy
    import xgboost
    from xgboost.tracker import RabitTracker

    host = os.environ["DMLC_TRACKER_URI"]
    port = int(os.environ["DMLC_TRACKER_PORT"])
    task_id = int(os.environ["DMLC_TASK_ID"])
    if task_id == 0:
        tracker = RabitTracker(int(os.environ["DMLC_NUM_WORKER"]), "0.0.0.0", port, sortby="task")
        tracker.start()

    # XGBoost does not retry a failed DNS lookup.
    for _ in range(600):
        try:
            address = socket.gethostbyname(host)
            break
        except OSError:
            time.sleep(1)

    # The tracker assigns ranks in lexicographic order of dmlc_task_id, so the ID is zero-padded.
    with xgboost.collective.CommunicatorContext(
        dmlc_tracker_uri=address, dmlc_tracker_port=port, dmlc_task_id=f"{task_id:06}", dmlc_retry=10
    ):
        x = numpy.random.rand(200, 3)
        model = xgboost.train({"nthread": 1}, xgboost.DMatrix(x, label=x.sum(axis=1)), num_boost_round=5)
        rank = xgboost.collective.get_rank()
        world_size = xgboost.collective.get_world_size()
        print(f"rank={rank} world={world_size} trees={model.num_boosted_rounds()}")
    if task_id == 0:
        tracker.wait_for()
---
apiVersion: batch/v1
kind: Job
metadata:
  name: xgboost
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
        rankwire.io/plugins: xgboost
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: rankwire-examples:local
          command: [python, -u, /code/train.py]
          volumeMounts:
            - {name: code, mountPath: /code}
      volumes:
        - {name: code, configMap: {name: xgboost}}
