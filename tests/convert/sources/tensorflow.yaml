apiVersion: kubeflow.org/v1
kind: TFJob
metadata: {name: rank}
spec:
  tfReplicaSpecs:
    Master:
      restartPolicy: ExitCode
      template: &template
        spec:
          containers:
            - {name: tensorflow, image: rank}
            - {name: proxy, image: proxy}
    PS: {replicas: 2, template: *template}
    Worker: {replicas: 3, template: *template}
