apiVersion: kubeflow.org/v1
kind: JAXJob
metadata: {name: flow}
spec:
  jaxReplicaSpecs:
    Worker:
      replicas: 3
      restartPolicy: OnFailure
      template:
        spec:
          containers:
            - {name: jax, image: flow, command: [python, fit.py], ports: [{name: jaxjob-port, containerPort: 7000}]}
