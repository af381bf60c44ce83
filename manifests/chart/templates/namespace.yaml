{{- if eq .Release.Namespace "default" }}
apiVersion: v1
kind: Namespace
metadata:
  name: {{ include "rankwire.namespace" . }}
  labels:
    pod-security.kubernetes.io/enforce: {{ ternary "privileged" "restricted" .Values.webhook.hostNetwork }}
{{- end }}
