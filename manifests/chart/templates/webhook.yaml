{{- if and .Values.webhook.hostNetwork (eq (int .Values.webhook.port) 10250) }}
{{- fail "with webhook.hostNetwork, port 10250 is the kubelet's; set webhook.port to one that is free on the nodes, such as 10260" }}
{{- end -}}
apiVersion: apps/v1
kind: Deployment
{{ include "rankwire.metadata" (list . "webhook") }}
spec:
  replicas: {{ .Values.webhook.replicas }}
  minReadySeconds: 2
  strategy:
    {{- if .Values.webhook.hostNetwork }}
    # A node has room for one replica, and there may be no spare node.
    rollingUpdate: {maxUnavailable: 1, maxSurge: 0}
    {{- else }}
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
    {{- end }}
  selector:
    matchLabels: {{ include "rankwire.labels" "webhook" }}
  template:
    metadata:
      labels: {{ include "rankwire.labels" "webhook" }}
    spec:
      serviceAccountName: rankwire-webhook
      {{- include "rankwire.pod" . | nindent 6 }}
      {{- if .Values.webhook.hostNetwork }}
      hostNetwork: true
      {{- end }}
      terminationGracePeriodSeconds: {{ add .Values.webhook.drainSeconds 20 }}
      {{- include "rankwire.spread" "webhook" | nindent 6 }}
      containers:
        - name: webhook
          {{- $variables := include "rankwire.recoveryVariables" (omit .Values.recovery "replaceLostPods") | fromYamlArray }}
          {{- $reportUrl := printf "http://rankwire-controller.%s.svc:8081" (include "rankwire.namespace" .) }}
          {{- include "rankwire.container" (concat (list . (dict "name" "RANKWIRE_REPORT_URL" "value" $reportUrl)) $variables) | nindent 10 }}
          args:
            - serve
            - --host=
            - --port={{ .Values.webhook.port }}
            - --tls-cert=/tls/tls.crt
            - --tls-key=/tls/tls.key
            - --drain-seconds={{ .Values.webhook.drainSeconds }}
            {{- if .Values.tls.clientCAConfigMap }}
            - --client-ca=/client-ca/ca.crt
            {{- end }}
          ports:
            - {name: https, containerPort: {{ .Values.webhook.port }}}
          startupProbe:
            httpGet: {scheme: HTTPS, port: https, path: /healthz}
            periodSeconds: 1
            failureThreshold: 120
          readinessProbe:
            httpGet: {scheme: HTTPS, port: https, path: /readyz}
            periodSeconds: 2
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {scheme: HTTPS, port: https, path: /healthz}
            timeoutSeconds: 5
          resources: {{ toJson .Values.webhook.resources }}
          volumeMounts:
            - {name: tls, mountPath: /tls, readOnly: true}
            {{- if .Values.tls.clientCAConfigMap }}
            - {name: client-ca, mountPath: /client-ca, readOnly: true}
            {{- end }}
      volumes:
        - name: tls
          secret:
            secretName: {{ .Values.tls.secretName }}
            # Not the CA's key.
            items: [{key: tls.crt, path: tls.crt}, {key: tls.key, path: tls.key}]
        {{- with .Values.tls.clientCAConfigMap }}
        - name: client-ca
          configMap: {name: {{ . }}}
        {{- end }}
---
apiVersion: v1
kind: Service
{{ include "rankwire.metadata" (list . "webhook") }}
spec:
  selector: {{ include "rankwire.labels" "webhook" }}
  ports:
    - {name: https, port: 443, targetPort: https}
---
{{ include "rankwire.disruptionBudget" (list . "webhook") }}
