apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
{{ include "rankwire.configurationMetadata" . }}
webhooks:
  - name: pods.rankwire.io
    {{- include "rankwire.hook" (list . "/mutate") | nindent 4 }}
    failurePolicy: {{ .Values.webhook.failurePolicy }}
    timeoutSeconds: {{ .Values.webhook.timeoutSeconds }}
    reinvocationPolicy: IfNeeded
    rules:
      - {operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}
    matchConditions:
      - name: opted-in
        expression: {{ include "rankwire.annotated" "object" }}
  {{- if or .Values.recovery.replaceEvictedPods .Values.recovery.failInterruptedPods }}
  - name: pod-status.rankwire.io
    {{- include "rankwire.hook" (list . "/mutate-status") | nindent 4 }}
    # While it is down, Kubernetes counts the pod as it would without rankwire.
    failurePolicy: Ignore
    timeoutSeconds: 2
    rules:
      - {operations: [UPDATE], apiGroups: [""], apiVersions: [v1], resources: [pods/status]}
    objectSelector:
      matchExpressions:
        - {key: rankwire.io/job, operator: Exists}
    matchConditions:
      - name: terminal
        expression: object.?status.?phase.orValue('') in ['Succeeded', 'Failed']
      - name: disrupted-or-failed-check
        expression: >-
          has(object.metadata.deletionTimestamp)
          || object.?status.?conditions.orValue([]).exists(c, c.type == 'DisruptionTarget')
          || object.?status.?containerStatuses.orValue([]).exists(c,
          c.?state.?terminated.?message.orValue('').startsWith('rankwire: error: '))
  {{- end }}
  {{- if .Values.recovery.replaceEvictedPods }}
  - name: jobs.rankwire.io
    {{- include "rankwire.hook" (list . "/mutate-job") | nindent 4 }}
    # While it is down, a new Job keeps its podReplacementPolicy.
    failurePolicy: Ignore
    timeoutSeconds: 2
    rules:
      - {operations: [CREATE], apiGroups: [batch], apiVersions: [v1], resources: [jobs]}
    matchConditions:
      - name: opted-in
        expression: {{ include "rankwire.annotated" "object.?spec.?template" }}
      - name: replaces-terminating-pods
        expression: object.spec.?podReplacementPolicy.orValue('') != 'Failed'
  {{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
{{ include "rankwire.configurationMetadata" . }}
webhooks:
  - name: workloads.rankwire.io
    {{- include "rankwire.hook" (list . "/validate") | nindent 4 }}
    # It only brings a refusal forward, so while it is down, scaling and deleting must still work.
    failurePolicy: Ignore
    timeoutSeconds: 5
    rules:
      - {operations: [CREATE, UPDATE], apiGroups: [batch], apiVersions: [v1], resources: [jobs, cronjobs]}
      - {operations: [CREATE, UPDATE], apiGroups: [apps], apiVersions: [v1], resources: [statefulsets, deployments]}
      - {operations: [UPDATE], apiGroups: [apps], apiVersions: [v1], resources: [statefulsets/scale]}
      - {operations: [CREATE, UPDATE], apiGroups: [jobset.x-k8s.io], apiVersions: [v1alpha2], resources: [jobsets]}
      - {operations: [CREATE, UPDATE], apiGroups: [leaderworkerset.x-k8s.io], apiVersions: [v1], resources: [leaderworkersets]}
      - {operations: [CREATE, UPDATE], apiGroups: [batch.volcano.sh], apiVersions: [v1alpha1], resources: [jobs]}
    matchConditions:
      - name: opted-in
        # A Scale has none of its StatefulSet's annotations.
        expression: >-
          request.kind.kind == 'Scale'
          || {{ include "rankwire.annotated" "object" }}
          {{- range list "template" "jobTemplate" "jobTemplate.?spec.?template" "leaderWorkerTemplate.?leaderTemplate" "leaderWorkerTemplate.?workerTemplate" }}
          || {{ include "rankwire.annotated" (print "object.?spec.?" .) }}
          {{- end }}
          || object.?spec.?tasks.orValue([]).exists(t, {{ include "rankwire.annotated" "t.?template" }})
          || object.?spec.?replicatedJobs.orValue([]).exists(j, {{ include "rankwire.annotated" "j.?template" }}
          || {{ include "rankwire.annotated" "j.?template.?spec.?template" }})
