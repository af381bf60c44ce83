{{- $namespace := include "rankwire.namespace" . }}
{{- if .Values.monitoring.serviceMonitor }}
{{- if eq .Values.tls.mode "secret" }}
---
# Your Secret need not hold its CA.
apiVersion: v1
kind: ConfigMap
{{ include "rankwire.metadata" (list . "ca") }}
data:
  ca.crt: {{ toJson .Values.tls.caBundle }}
{{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {name: rankwire, namespace: {{ $namespace }}, labels: {{ toJson .Values.monitoring.labels }}}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: rankwire}
  endpoints:
    - port: metrics
    - port: https
      scheme: https
      tlsConfig:
        serverName: rankwire-webhook.{{ $namespace }}.svc
        ca:
          {{- if eq .Values.tls.mode "secret" }}
          configMap: {name: rankwire-ca, key: ca.crt}
          {{- else }}
          secret: {name: {{ .Values.tls.secretName }}, key: ca.crt}
          {{- end }}
{{- end }}
{{- if .Values.monitoring.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {name: rankwire, namespace: {{ $namespace }}, labels: {{ toJson .Values.monitoring.labels }}}
spec:
  {{- .Files.Get "alerts.yaml" | nindent 2 }}
{{- end }}
{{- if .Values.monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: rankwire-dashboard, namespace: {{ $namespace }}, labels: {{ toJson .Values.monitoring.dashboardLabels }}}
data:
  rankwire.json: |
    {{- .Files.Get "dashboard.json" | nindent 4 }}
{{- end }}
