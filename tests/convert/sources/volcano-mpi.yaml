apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata: {name: solve}
spec:
  minAvailable: 3
  queue: physics
  plugins:
    mpi: [--master=launcher, --worker=node, --port=2222]
    ssh: [--ssh-private-key, hunter2]
  volumes: [{mountPath: /data, volumeClaimName: meshes}]
  policies: [{event: PodEvicted, action: RestartJob}]
  tasks:
    - name: launcher
      replicas: 1
      policies: [{event: TaskCompleted, action: CompleteJob}]
      template:
        spec:
          restartPolicy: OnFailure
          containers: [{name: main, image: solve, command: [mpirun, solve]}]
    - name: node
      replicas: 2
      template:
        spec:
          restartPolicy: OnFailure
          containers: [{name: main, image: solve, command: [/usr/sbin/sshd, -De]}]
