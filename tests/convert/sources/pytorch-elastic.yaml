apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata: {name: tune, labels: {team: speech}}
spec:
  nprocPerNode: "4"
  elasticPolicy:
    minReplicas: 2
    maxReplicas: 6
    maxRestarts: 10
    rdzvConf: [{key: join_timeout, value: "900"}]
    metrics: [{type: Resource}]
  runPolicy:
    backoffLimit: 1
    activeDeadlineSeconds: 3600
    ttlSecondsAfterFinished: 60
    schedulingPolicy: {queue: speech}
  pytorchReplicaSpecs:
    Worker:
      replicas: 3
      restartPolicy: OnFailure
      template:
        spec:
          containers:
            - name: pytorch
              image: tune
              command: [torchrun, tune.py]
              env: [{name: RESUME, value: "y"}, {name: RATE, value: "1e3"}]
              ports: [{name: pytorchjob-port, containerPort: 29400}]
