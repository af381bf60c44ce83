apiVersion: apps/v1
kind: Deployment
{{ include "rankwire.metadata" (list . "controller") }}
spec:
  replicas: {{ .Values.controller.replicas }}
  selector:
    matchLabels: {{ include "rankwire.labels" "controller" }}
  template:
    metadata:
      labels: {{ include "rankwire.labels" "controller" }}
    spec:
      serviceAccountName: rankwire-controller
      {{- include "rankwire.pod" . | nindent 6 }}
      {{- include "rankwire.spread" "controller" | nindent 6 }}
      containers:
        - name: controller
          {{- $excluded := include "rankwire.excludedNamespaces" . | fromJsonArray | join " " }}
          {{- $variables := include "rankwire.recoveryVariables" (pick .Values.recovery "replaceLostPods") | fromYamlArray }}
          {{- $variables = append $variables (dict "name" "RANKWIRE_REPORT_PORT" "value" "8081") }}
          {{- include "rankwire.container" (concat (list . (dict "name" "RANKWIRE_EXCLUDE_NAMESPACE" "value" $excluded)) $variables) | nindent 10 }}
          args:
            - controller
            - --metrics-host=
            - --metrics-port=8080
            - --report-host=
            {{- if eq .Values.tls.mode "controller" }}
            - --certificate-secret={{ .Values.tls.secretName }}
            - --namespace={{ include "rankwire.namespace" . }}
            {{- end }}
          ports:
            - {name: metrics, containerPort: 8080}
            - {name: reports, containerPort: 8081}
          readinessProbe:
            tcpSocket: {port: metrics}
            periodSeconds: 2
            timeoutSeconds: 3
          resources: {{ toJson .Values.controller.resources }}
---
apiVersion: v1
kind: Service
{{ include "rankwire.metadata" (list . "controller") }}
spec:
  # Headless, so that a supervisor tries each replica in turn while a dead node is still Ready.
  clusterIP: None
  selector: {{ include "rankwire.labels" "controller" }}
  ports:
    - {name: metrics, port: 8080}
    - {name: reports, port: 8081}
---
{{ include "rankwire.disruptionBudget" (list . "controller") }}
