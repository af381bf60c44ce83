apiVersion: kubeflow.org/v1
kind: MPIJob
metadata: {name: ring}
spec:
  cleanPodPolicy: Running
  mpiReplicaSpecs:
    Launcher:
      template:
        spec:
          containers:
            - name: main
              image: ring
              command: [horovodrun, --host-discovery-script, /etc/mpi/discover_hosts.sh, python, fit.py]
    Worker:
      replicas: 2
      template:
        spec:
          containers: [{name: main, image: ring}]
