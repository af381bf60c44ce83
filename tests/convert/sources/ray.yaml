apiVersion: ray.io/v1
kind: RayJob
metadata: {name: tune}
spec:
  entrypoint: python tune.py --trials 8
  backoffLimit: 2
  shutdownAfterJobFinishes: true
  runtimeEnvYAML: |
    env_vars: {GREETING: "it's $(HOME)"}
  rayClusterSpec:
    headGroupSpec:
      rayStartParams: {num-cpus: "0", port: "6380"}
      template:
        spec:
          containers:
            - {name: ray-head, image: ray, resources: {limits: {cpu: "2", memory: 1Gi}}}
            - {name: logs, image: shipper}
    workerGroupSpecs:
      - groupName: GPU_group
        replicas: 9
        maxReplicas: 2
        numOfHosts: 2
        rayStartParams: {disable-usage-stats: "true"}
        template:
          spec:
            containers:
              - name: ray-worker
                image: ray
                command: [pip, install, torch]
                resources: {requests: {cpu: 1500m}, limits: {nvidia.com/gpu: 4}}
      - {groupName: spare, replicas: 0, template: {spec: {containers: [{name: ray-worker, image: ray}]}}}
