apiVersion: kubeflow.org/v1
kind: XGBoostJob
metadata: {name: trees}
spec:
  xgbReplicaSpecs:
    Master:
      template: &pod
        spec:
          containers: [{name: xgboost, image: trees, ports: [{name: xgboostjob-port, containerPort: 9991}]}]
    Worker: {replicas: 2, restartPolicy: ExitCode, template: *pod}
