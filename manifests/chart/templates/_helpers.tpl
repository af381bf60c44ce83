{{- define "rankwire.namespace" -}}
{{ ternary "rankwire" .Release.Namespace (eq .Release.Namespace "default") }}
{{- end }}

{{/* As a JSON list, which is also YAML and CEL. */}}
{{- define "rankwire.excludedNamespaces" -}}
{{ append .Values.webhook.excludedNamespaces (include "rankwire.namespace" .) | uniq | toJson }}
{{- end }}

{{- define "rankwire.labels" -}}
{app.kubernetes.io/name: rankwire, app.kubernetes.io/component: {{ . }}}
{{- end }}

{{/* Takes the root and a component. */}}
{{- define "rankwire.metadata" -}}
{{- $component := index . 1 -}}
metadata:
  name: rankwire-{{ $component }}
  namespace: {{ include "rankwire.namespace" (first .) }}
  labels: {{ include "rankwire.labels" $component }}
{{- end }}

{{- define "rankwire.pod" -}}
# A Service's variables could be mistaken for the RANKWIRE_* options.
enableServiceLinks: false
# The user id is the image's, or the one that OpenShift assigns.
securityContext:
  runAsNonRoot: true
  seccompProfile: {type: RuntimeDefault}
{{- range $key, $value := pick .Values "imagePullSecrets" "nodeSelector" "tolerations" "priorityClassName" }}
{{- if $value }}
{{ $key }}: {{ toJson $value }}
{{- end }}
{{- end }}
{{- end }}

{{/* Takes a component. Each revision is spread by itself, or a rollout could leave all replicas on one node. */}}
{{- define "rankwire.spread" -}}
topologySpreadConstraints:
  {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
  - topologyKey: {{ . }}
    maxSkew: 1
    whenUnsatisfiable: ScheduleAnyway
    matchLabelKeys: [pod-template-hash]
    labelSelector:
      matchLabels: {{ include "rankwire.labels" $ }}
  {{- end }}
{{- end }}

{{/* Takes the root and a component. */}}
{{- define "rankwire.disruptionBudget" -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "rankwire.metadata" . }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{ include "rankwire.labels" (last .) }}
{{- end }}

{{/* Takes entries of `recovery`; gives a list of variables, such as RANKWIRE_AVOID_NODES for avoidNodes. */}}
{{- define "rankwire.recoveryVariables" -}}
{{- range $key, $value := . }}
- {name: RANKWIRE_{{ snakecase $key | upper }}, value: {{ quote $value }}}
{{- end }}
{{- end }}

{{/* CEL: whether the pod at this path was admitted under `restart`. The controller cannot set that label. */}}
{{- define "rankwire.supervised" -}}
{{ . }}.metadata.?labels[?'rankwire.io/supervised'].orValue('') == 'true'
{{- end }}

{{/* Takes the root, and then any variables of this container alone. */}}
{{- define "rankwire.container" -}}
{{- $root := first . -}}
image: {{ $root.Values.image.repository }}:{{ $root.Values.image.tag | default $root.Chart.AppVersion }}
imagePullPolicy: {{ $root.Values.image.pullPolicy }}
env:
  {{- range concat (list (dict "name" "RANKWIRE_LOG_LEVEL" "value" $root.Values.logLevel)) (rest .) $root.Values.env }}
  - {{ toJson . }}
  {{- end }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{/* Takes the root and a component; gives the subject of its bindings. */}}
{{- define "rankwire.subjects" -}}
subjects:
  - {kind: ServiceAccount, name: rankwire-{{ index . 1 }}, namespace: {{ include "rankwire.namespace" (first .) }}}
{{- end }}

{{- define "rankwire.readOwners" -}}
- {apiGroups: [batch, batch.volcano.sh], resources: [jobs], verbs: [get]}
- {apiGroups: [apps], resources: [statefulsets, replicasets, deployments], verbs: [get]}
- {apiGroups: [leaderworkerset.x-k8s.io], resources: [leaderworkersets], verbs: [get]}
- {apiGroups: [jobset.x-k8s.io], resources: [jobsets], verbs: [get]}
{{- end }}

{{- define "rankwire.configurationMetadata" -}}
metadata:
  name: rankwire
  annotations:
    # Otherwise AKS edits the namespaceSelector, and Helm then reports a conflict at each upgrade.
    admissions.enforcer/disabled: "true"
  {{- if eq .Values.tls.mode "cert-manager" }}
    cert-manager.io/inject-ca-from: {{ include "rankwire.namespace" . }}/rankwire-webhook
  {{- end }}
{{- end }}

{{/* Takes the root and a path. */}}
{{- define "rankwire.hook" -}}
{{- $root := first . -}}
admissionReviewVersions: [v1]
sideEffects: None
clientConfig:
  service: {name: rankwire-webhook, namespace: {{ include "rankwire.namespace" $root }}, path: {{ index . 1 }}}
  {{- if eq $root.Values.tls.mode "secret" }}
  caBundle: {{ required "tls.mode=secret needs tls.caBundle" $root.Values.tls.caBundle | b64enc }}
  {{- end }}
namespaceSelector:
  matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values: {{ include "rankwire.excludedNamespaces" $root }}
{{- end }}

{{/* CEL: whether the object at this path has one of our annotations. */}}
{{- define "rankwire.annotated" -}}
{{ . }}.?metadata.?annotations.orValue({}).exists(k, k.startsWith('rankwire.io/'))
{{- end }}

{{/* CEL: takes two maps and some keys; whether the maps differ in no other key. */}}
{{- define "rankwire.sameExcept" -}}
[[{{ index . 0 }}, {{ index . 1 }}]].all(pair, pair.all(m, m.all(k, k in [{{ index . 2 }}] || pair[0][?k] == pair[1][?k])))
{{- end }}
