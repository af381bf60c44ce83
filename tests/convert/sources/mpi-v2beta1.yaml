apiVersion: kubeflow.org/v2beta1
kind: MPIJob
metadata: {name: mesh, namespace: default}
spec:
  slotsPerWorker: 4
  runPolicy: {cleanPodPolicy: Running, ttlSecondsAfterFinished: 0}
  mpiReplicaSpecs:
    Launcher:
      template:
        spec:
          containers: [{name: main, image: mesh, command: [mpirun, --hostfile, /etc/mpi/hostfile, ./solve]}]
    Worker:
      replicas: 2
      template:
        spec:
          containers: [{name: main, image: mesh}]
