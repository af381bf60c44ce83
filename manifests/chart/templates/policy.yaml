{{- $namespace := include "rankwire.namespace" . -}}
# RBAC can grant the controller a whole kind or nothing. This narrows each of its grants to what is rankwire's.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: rankwire-controller
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {operations: [CREATE, UPDATE, DELETE], apiGroups: [""], apiVersions: [v1], resources: [services, configmaps, secrets]}
      - {operations: [CREATE, UPDATE, DELETE], apiGroups: [networking.k8s.io], apiVersions: [v1], resources: [networkpolicies]}
      - {operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [events]}
      - {operations: [UPDATE, DELETE], apiGroups: [""], apiVersions: [v1], resources: [pods]}
      - {operations: [UPDATE], apiGroups: [batch], apiVersions: [v1], resources: [jobs/status]}
      - operations: [UPDATE]
        apiGroups: [admissionregistration.k8s.io]
        apiVersions: [v1]
        resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
  matchConditions:
    - name: controller
      expression: request.userInfo.username == 'system:serviceaccount:{{ $namespace }}:rankwire-controller'
  variables:
    - {name: resource, expression: request.resource.resource}
    # One policy covers many kinds, so the objects have no static type.
    - {name: new, expression: dyn(object)}
    - {name: old, expression: dyn(oldObject)}
    - name: isCertificate
      expression: >-
        {{- if eq .Values.tls.mode "controller" }}
        variables.resource == 'secrets' && request.namespace == '{{ $namespace }}'
        && variables.new.metadata.name == '{{ .Values.tls.secretName }}' && variables.new.type == 'kubernetes.io/tls'
        {{- else }}
        false
        {{- end }}
    - name: isOwnKind
      expression: variables.resource in ['services', 'configmaps', 'secrets', 'networkpolicies']
    - name: isReplaceablePod
      expression: >-
        {{- if or .Values.recovery.replaceLostPods .Values.recovery.replaceFailingPods }}
        variables.resource == 'pods' && {{ include "rankwire.supervised" "variables.old" }}
        && variables.old.metadata.?ownerReferences.orValue([]).exists(o,
        o.?controller.orValue(false) && o.apiVersion + '/' + o.kind in ['batch/v1/Job', 'apps/v1/StatefulSet'])
        {{- else }}
        false
        {{- end }}
  validations:
    - message: rankwire's controller may not write in a namespace that the webhook leaves out
      reason: Forbidden
      expression: >-
        !(request.?namespace.orValue('') in {{ include "rankwire.excludedNamespaces" . }}) || variables.isCertificate
    - message: "rankwire's controller may write only objects with the label app.kubernetes.io/managed-by: rankwire"
      reason: Forbidden
      expression: >-
        !variables.isOwnKind || [variables.new, variables.old].all(o,
        o == null || o.metadata.?labels[?'app.kubernetes.io/managed-by'].orValue('') == 'rankwire')
    - message: rankwire's controller may make only Services of type ClusterIP, with no externalIPs, that select by rankwire.io/ labels
      reason: Forbidden
      expression: >-
        variables.resource != 'services' || object == null || (
        variables.new.spec.type == 'ClusterIP' && !has(variables.new.spec.externalIPs)
        && has(variables.new.spec.selector) && variables.new.spec.selector.all(k, k.startsWith('rankwire.io/')))
    - message: rankwire's controller may make only NetworkPolicies that select by the label rankwire.io/job
      reason: Forbidden
      expression: >-
        variables.resource != 'networkpolicies' || object == null
        || 'rankwire.io/job' in variables.new.spec.podSelector.?matchLabels.orValue({})
    # A Secret of another type can make the cluster issue a token.
    - message: rankwire's controller may make only Opaque Secrets
      reason: Forbidden
      expression: variables.resource != 'secrets' || variables.new.type == 'Opaque' || variables.isCertificate
    - message: rankwire's controller may not change the annotations, finalizers or owners of what it did not make
      reason: Forbidden
      expression: >-
        variables.isOwnKind || object == null || oldObject == null
        || ['annotations', 'finalizers', 'ownerReferences', 'generateName'].all(k,
        variables.new.metadata[?k] == variables.old.metadata[?k] || (k == 'finalizers' && variables.isReplaceablePod))
    - message: of a pod's finalizers, rankwire's controller may only remove batch.kubernetes.io/job-tracking
      reason: Forbidden
      expression: >-
        variables.resource != 'pods' || object == null
        || variables.new.metadata.?finalizers == variables.old.metadata.?finalizers
        || variables.new.metadata.?finalizers.orValue([])
        == variables.old.metadata.?finalizers.orValue([]).filter(f, f != 'batch.kubernetes.io/job-tracking')
    - message: rankwire's controller may delete only pods of a Job or StatefulSet that were admitted under the plugin restart
      reason: Forbidden
      expression: variables.resource != 'pods' || object != null || variables.isReplaceablePod
    - message: rankwire's controller may change only pods that rankwire has configured
      reason: Forbidden
      expression: >-
        variables.resource != 'pods' || ({{ include "rankwire.annotated" "variables.old" }}
        && 'rankwire.io/task' in variables.old.metadata.?labels.orValue({}))
    - message: of a pod, rankwire's controller may change only the labels rankwire.io/job, rankwire.io/subdomain and rankwire.io/excluded-from
      reason: Forbidden
      expression: >-
        variables.resource != 'pods' || object == null || (variables.new.spec == variables.old.spec
        && {{ include "rankwire.sameExcept" (list "variables.new.metadata.?labels.orValue({})" "variables.old.metadata.?labels.orValue({})" "'rankwire.io/job', 'rankwire.io/subdomain', 'rankwire.io/excluded-from'") }})
    - message: rankwire's controller may change only Jobs whose pod template has a rankwire.io/ annotation
      reason: Forbidden
      expression: variables.resource != 'jobs' || {{ include "rankwire.annotated" "variables.old.spec.template" }}
    - message: to a Job, rankwire's controller may only add the condition SuccessCriteriaMet or FailureTarget, and a missing startTime
      reason: Forbidden
      expression: >-
        variables.resource != 'jobs' || (variables.new.metadata.?labels == variables.old.metadata.?labels
        && {{ include "rankwire.sameExcept" (list "variables.new.status" "variables.old.status" "'conditions', 'startTime'") }}
        && (!has(variables.old.status.startTime) || variables.new.status.?startTime == variables.old.status.?startTime)
        && variables.old.status.?conditions.orValue([]).all(c, c in variables.new.status.?conditions.orValue([]))
        && variables.new.status.?conditions.orValue([]).all(c,
        c.type in ['SuccessCriteriaMet', 'FailureTarget'] || c in variables.old.status.?conditions.orValue([])))
    - message: of a webhook configuration, rankwire's controller may change only the caBundle
      reason: Forbidden
      expression: >-
        !variables.resource.endsWith('webhookconfigurations') || (variables.new.metadata.?labels == variables.old.metadata.?labels
        && variables.new.?webhooks.orValue([]).map(w, w.name) == variables.old.webhooks.map(w, w.name)
        && variables.new.webhooks.all(w, variables.old.webhooks.exists(v,
        {{ include "rankwire.sameExcept" (list "w" "v" "'clientConfig'") }}
        && {{ include "rankwire.sameExcept" (list "w.clientConfig" "v.clientConfig" "'caBundle'") }})))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: rankwire-controller
spec:
  policyName: rankwire-controller
  validationActions: [Deny]
