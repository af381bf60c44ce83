apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata: {name: ash}
spec:
  runtimeRef: {name: mpi, kind: TrainingRuntime}
  trainer:
    numNodes: 3
    command: [mpirun, python, fit.py]
    resourcesPerNode: {limits: {nvidia.com/gpu: 2}}
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainingRuntime
metadata: {name: mpi}
spec:
  mlPolicy:
    mpi: {runLauncherAsNode: true, sshAuthMountPath: /home/me/.ssh}
  template:
    spec:
      successPolicy: {operator: All, targetReplicatedJobs: [launcher]}
      replicatedJobs:
        - name: node
          template:
            spec:
              template:
                spec:
                  containers:
                    - {name: node, image: ash, command: [/usr/sbin/sshd, -De], readinessProbe: {tcpSocket: {port: 2222}}}
        - name: launcher
          dependsOn: [{name: node, status: Ready}]
          template:
            metadata: {labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}}
            spec:
              template:
                spec:
                  containers: [{name: node, image: ash}]
