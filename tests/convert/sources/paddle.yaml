apiVersion: kubeflow.org/v1
kind: PaddleJob
metadata: {name: oar}
spec:
  paddleReplicaSpecs:
    Worker:
      replicas: 2
      template:
        spec:
          containers:
            - name: paddle
              image: oar
              command: [python, -m, paddle.distributed.launch, fit.py]
              ports: [{name: master, containerPort: 37777}]
