# An MPI job in one Indexed Job. The pod with index 0 runs mpirun, and the other pods run sshd instead.
apiVersion: v1
kind: ConfigMap
metadata:
  name: solve
data:
  train.py: |
    import socket

    from mpi4py import MPI

    world = MPI.COMM_WORLD
    total = world.allreduce(world.rank + 1)
    hosts = world.allgather(socket.gethostname())
    if world.rank == 0:
        print(f"world={world.size} sum={total} hosts={','.join(hosts)} library={MPI.get_vendor()}")
---
apiVersion: batch/v1
kind: Job
metadata:
  name: solve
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
        rankwire.io/plugins: mpi
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: rankwire-examples:local
          command: [mpirun, python, /code/train.py]
          env:
            - {name: OMPI_ALLOW_RUN_AS_ROOT, value: "1"}
            - {name: OMPI_ALLOW_RUN_AS_ROOT_CONFIRM, value: "1"}
          volumeMounts:
            - {name: code, mountPath: /code}
      volumes:
        - {name: code, configMap: {name: solve}}
