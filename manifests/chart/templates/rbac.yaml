{{- range list "webhook" "controller" }}
---
apiVersion: v1
kind: ServiceAccount
{{ include "rankwire.metadata" (list $ .) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: rankwire-{{ . }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: rankwire-{{ . }}}
{{ include "rankwire.subjects" (list $ .) }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rankwire-webhook
rules:
  {{- include "rankwire.readOwners" . | nindent 2 }}
  - {apiGroups: [""], resources: [services], verbs: [get]}
  {{- if .Values.recovery.avoidNodes }}
  # It reads only `<job>-status`, but resourceNames has no patterns. Without `list`, it cannot discover other names.
  - {apiGroups: [""], resources: [configmaps], verbs: [get]}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rankwire-controller
rules:
  {{- include "rankwire.readOwners" . | nindent 2 }}
  - {apiGroups: [batch], resources: [jobs], verbs: [list, watch]}
  - {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
  # The ValidatingAdmissionPolicy rankwire-controller confines every write from here on.
  - {apiGroups: [batch], resources: [jobs/status], verbs: [patch]}
  - {apiGroups: [""], resources: [pods], verbs: [get, list, watch, patch]}
  {{- if or .Values.recovery.replaceLostPods .Values.recovery.replaceFailingPods }}
  - {apiGroups: [""], resources: [pods], verbs: [delete]}
  {{- end }}
  # Adding an owner takes `delete` where OwnerReferencesPermissionEnforcement is on.
  - {apiGroups: [""], resources: [services, configmaps], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [""], resources: [secrets, events], verbs: [create]}
  {{- if eq .Values.tls.mode "controller" }}
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [rankwire]
    verbs: [get, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "rankwire.metadata" (list . "controller") }}
rules:
  - {apiGroups: [""], resources: [secrets], resourceNames: [{{ .Values.tls.secretName }}], verbs: [get, patch]}
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
{{ include "rankwire.metadata" (list . "controller") }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: rankwire-controller}
{{ include "rankwire.subjects" (list . "controller") }}
  {{- end }}
{{- if .Values.recovery.replaceLostPods }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: rankwire-controller, namespace: kube-node-lease}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: rankwire-controller, namespace: kube-node-lease}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: rankwire-controller}
{{ include "rankwire.subjects" (list . "controller") }}
{{- end }}
