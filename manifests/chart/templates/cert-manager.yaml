{{- if eq .Values.tls.mode "cert-manager" }}
{{- if not .Values.tls.issuerRef }}
# A long-lived CA, so that renewing the serving certificate leaves the caBundle as it is.
apiVersion: cert-manager.io/v1
kind: Issuer
{{ include "rankwire.metadata" (list . "root") }}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
{{ include "rankwire.metadata" (list . "ca") }}
spec:
  isCA: true
  commonName: rankwire CA
  duration: 87600h
  secretName: rankwire-ca
  issuerRef: {name: rankwire-root}
---
apiVersion: cert-manager.io/v1
kind: Issuer
{{ include "rankwire.metadata" (list . "ca") }}
spec:
  ca: {secretName: rankwire-ca}
---
{{- end }}
apiVersion: cert-manager.io/v1
kind: Certificate
{{ include "rankwire.metadata" (list . "webhook") }}
spec:
  secretName: {{ .Values.tls.secretName }}
  dnsNames: [rankwire-webhook.{{ include "rankwire.namespace" . }}.svc]
  issuerRef: {{ .Values.tls.issuerRef | default (dict "name" "rankwire-ca") | toJson }}
{{- end }}
