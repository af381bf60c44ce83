# mpirun of Open MPI or MPICH on a master, with no flags. The workers run only sshd, and rankwire terminates them when
# the master exits.
apiVersion: v1
kind: ConfigMap
metadata:
  name: mpi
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
  name: mpi-master
spec:
  completionMode: Indexed
  completions: 1
  parallelism: 1
  podReplacementPolicy: Failed
  backoffLimitPerIndex: 3
  maxFailedIndexes: 0
  template:
    metadata:
      annotations:
        rankwire.io/plugins: mpi
        rankwire.io/tasks: master=1,worker=2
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
        - {name: code, configMap: {name: mpi}}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: mpi-worker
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
        rankwire.io/tasks: master=1,worker=2
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: rankwire-examples:local
          # An SSH session does not inherit the container's PATH, so SetEnv sets it.
          command: [sh, -c, 'mkdir -p /run/sshd && exec /usr/sbin/sshd -D -e -o "SetEnv=PATH=$PATH"']
          volumeMounts:
            - {name: code, mountPath: /code}
      volumes:
        - {name: code, configMap: {name: mpi}}
