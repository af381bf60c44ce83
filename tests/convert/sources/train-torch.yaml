apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata: {name: elm, labels: {kueue.x-k8s.io/queue-name: research}}
spec:
  runtimeRef: {name: torch}
  activeDeadlineSeconds: 600
  trainer:
    numNodes: 3
    image: elm
    command: [torchrun, fit.py, --log-to=elm-node-0-1.elm]
    env: [{name: RATE, value: "0.1"}]
    resourcesPerNode: {requests: {cpu: 1500m}}
  runtimePatches:
    - manager: team
      trainingRuntimeSpec:
        template:
          spec:
            replicatedJobs:
              - name: node
                template:
                  spec:
                    template:
                      spec:
                        volumes: [{name: data, emptyDir: {}}]
                        containers: [{name: node, volumeMounts: [{name: data, mountPath: /data}]}]
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: ClusterTrainingRuntime
metadata: {name: torch}
spec:
  mlPolicy: {numNodes: 1, torch: {}}
  template:
    spec:
      replicatedJobs:
        - name: node
          template:
            metadata: {labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}}
            spec:
              template:
                spec:
                  containers:
                    - name: node
                      image: torch
                      resources: {requests: {memory: 1Gi}}
                      env:
                        - {name: RATE, value: "1"}
                        - name: RUN
                          valueFrom: {fieldRef: {fieldPath: "metadata.labels['jobset.sigs.k8s.io/jobset-name']"}}
