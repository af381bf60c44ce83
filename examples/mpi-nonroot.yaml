# MPI as a non-root user. sshd listens on the unprivileged port 2222, and uses the job's key as its host key.
apiVersion: v1
kind: ConfigMap
metadata:
  name: nonroot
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
  name: nonroot-master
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
        rankwire.io/plugins: '{mpi: [--port=2222], ssh: [--ssh-key-file-path=/home/trainer/.ssh]}'
        rankwire.io/tasks: master=1,worker=2
    spec:
      restartPolicy: Never
      securityContext: {runAsUser: 1000, runAsGroup: 1000}
      containers:
        - name: main
          image: rankwire-examples:local
          command: [mpirun, python, /code/train.py]
          volumeMounts:
            - {name: code, mountPath: /code}
      volumes:
        - {name: code, configMap: {name: nonroot}}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: nonroot-worker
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
        rankwire.io/plugins: '{mpi: [--port=2222], ssh: [--ssh-key-file-path=/home/trainer/.ssh]}'
        rankwire.io/tasks: master=1,worker=2
    spec:
      restartPolicy: Never
      securityContext: {runAsUser: 1000, runAsGroup: 1000}
      containers:
        - name: main
          image: rankwire-examples:local
          command: [sh, -c, 'exec /usr/sbin/sshd -D -e -p 2222 -h ~/.ssh/id_rsa -o "SetEnv=PATH=$PATH"']
          volumeMounts:
            - {name: code, mountPath: /code}
      volumes:
        - {name: code, configMap: {name: nonroot}}
