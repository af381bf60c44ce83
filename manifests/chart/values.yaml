# The chart installs into the release's namespace, whose pods the webhook never sees. A release in `default`
# would hide that namespace's jobs, so it makes and uses the namespace `rankwire` instead.

image:
  repository: rankwire
  tag: ""  # the chart's appVersion
  pullPolicy: IfNotPresent
imagePullSecrets: []

tls:
  # controller: rankwire keeps its own CA and certificate.
  # cert-manager: cert-manager issues the certificate and injects the caBundle.
  # secret: you provide the Secret, and caBundle below.
  mode: controller
  secretName: rankwire-tls
  caBundle: ""  # PEM; with mode secret
  issuerRef: {}  # with mode cert-manager; by default a CA of the chart's own
  # A ConfigMap with `ca.crt`. If set, only clients of that CA may send reviews.
  clientCAConfigMap: ""

webhook:
  replicas: 2
  # Private clusters' firewalls already let the API server reach this port. On Fargate, and with
  # hostNetwork, it is the kubelet's: choose another.
  port: 10250
  hostNetwork: false  # for an API server that cannot reach pods, as on EKS with an overlay network
  failurePolicy: Fail
  timeoutSeconds: 10
  drainSeconds: 10
  excludedNamespaces: [kube-system]  # the controller leaves these out too
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {memory: 384Mi}

controller:
  replicas: 2  # all are active, so that one can replace the pods on the node of another
  resources:
    requests: {cpu: 50m, memory: 128Mi}
    limits: {memory: 384Mi}

# Each switch also removes the permissions that only it needs. The first four apply to pods under `restart`.
recovery:
  replaceEvictedPods: true  # an evicted or deleted pod costs its Job neither back-off nor backoffLimit
  replaceLostPods: true  # force-delete a pod whose node's Lease is stale and whose peers have lost it
  replaceFailingPods: true  # delete a pod for which a restart in place does not help
  avoidNodes: true  # schedule a replacement away from the lost or faulty node
  failInterruptedPods: true  # a pod that exits 0 only because it is being deleted does not count as Succeeded

logLevel: info  # debug, info, warning or error
env: []  # more variables for both containers, such as {name: HTTPS_PROXY, value: ...} and NO_PROXY

nodeSelector: {}
tolerations: []
priorityClassName: ""

monitoring:
  # These three need the Prometheus operator.
  serviceMonitor: false
  alerts: false
  labels: {}
  dashboard: false  # a ConfigMap with dashboard.json, for the sidecar of Grafana's chart
  dashboardLabels: {grafana_dashboard: "1"}
