---
# Source: rankwire/templates/namespace.yaml
apiVersion: v1
kind: Namespace
metadata:
  name: rankwire
  labels:
    pod-security.kubernetes.io/enforce: restricted

---
# Source: rankwire/templates/controller.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: rankwire-controller
  namespace: rankwire
  labels: {app.kubernetes.io/name: rankwire, app.kubernetes.io/component: controller}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: rankwire, app.kubernetes.io/component: controller}

---
# Source: rankwire/templates/webhook.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: rankwire-webhook
  namespace: rankwire
  labels: {app.kubernetes.io/name: rankwire, app.kubernetes.io/component: webhook}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: rankwire, app.kubernetes.io/component: webhook}

---
# Source: rankwire/templates/rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: rankwire-webhook
  namespace: rankwire
  labels: {app.kubernetes.io/name: rankwire, app.kubernetes.io/component: webhook}
---
# Source: rankwire/templates/rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: rankwire-controller
  namespace: rankwire
  labels: {app.kubernetes.io/name: rankwire, app.kubernetes.io/component: controller}
---
# Source: rankwire/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rankwire-webhook
rules:
  - {apiGroups: [batch, batch.volcano.sh], resources: [jobs], verbs: [get]}
  - {apiGroups: [apps], resources: [statefulsets, replicasets, deployments], verbs: [get]}
  - {apiGroups: [leaderworkerset.x-k8s.io], resources: [leaderworkersets], verbs: [get]}
  - {apiGroups: [jobset.x-k8s.io], resources: [jobsets], verbs: [get]}
  - {apiGroups: [""], resources: [services], verbs: [get]}
  # It reads only `<job>-status`, but resourceNames has no patterns. Without `list`, it cannot discover other names.
  - {apiGroups: [""], resources: [configmaps], verbs: [get]}
---
# Source: rankwire/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rankwire-controller
rules:
  - {apiGroups: [batch, batch.volcano.sh], resources: [jobs], verbs: [get]}
  - {apiGroups: [apps], resources: [statefulsets, replicasets, deployments], verbs: [get]}
  - {apiGroups: [leaderworkerset.x-k8s.io], resources: [leaderworkersets], verbs: [get]}
  - {apiGroups: [jobset.x-k8s.io], resources: [jobsets], verbs: [get]}
  - {apiGroups: [batch], resources: [jobs], verbs: [list, watch]}
  - {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
  # The ValidatingAdmissionPolicy rankwire-controller confines every write from here on.
  - {apiGroups: [batch], resources: [jobs/status], verbs: [patch]}
  - {apiGroups: [""], resources: [pods], verbs: [get, list, watch, patch]}
  - {apiGroups: [""], resources: [pods], verbs: [delete]}
  # Adding an owner takes `delete` where OwnerReferencesPermissionEnforcement is on.
  - {apiGroups: [""], resources: [services, configmaps], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [""], resources: [secrets, events], verbs: [create]}
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [rankwire]
    verbs: [get, patch]
---
# Source: rankwire/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: rankwire-webhook
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: rankwire-webhook}
subjects:
  - {kind: ServiceAccount, name: rankwire-webhook, namespace: rankwire}
---
# Source: rankwire/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: rankwire-controller
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: rankwire-controller}
subjects:
  - {kind: ServiceAccount, name: rankwire-controller, namespace: rankwire}
---
# Source: rankwire/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: rankwire-controller
  namespace: rankwire
  labels: {app.kubernetes.io/name: rankwire, app.kubernetes.io/component: controller}
rules:
  - {apiGroups: [""], resources: [secrets], resourceNames: [rankwire-tls], verbs: [get, patch]}
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list]}
---
# Source: rankwire/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: rankwire-controller, namespace: kube-node-lease}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, list, watch]}
---
# Source: rankwire/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: rankwire-controller
  namespace: rankwire
  labels: {app.kubernetes.io/name: rankwire, app.kubernetes.io/component: controller}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: rankwire-controller}
subjects:
  - {kind: ServiceAccount, name: rankwire-controller, namespace: rankwire}
---
# Source: rankwire/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: rankwire-controller, namespace: kube-node-lease}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: rankwire-controller}
subjects:
  - {kind: ServiceAccount, name: rankwire-controller, namespace: rankwire}

---
# Source: rankwire/templates/controller.yaml
apiVersion: v1
kind: Service
metadata:
  name: rankwire-controller
  namespace: rankwire
  labels: {app.kubernetes.io/name: rankwire, app.kubernetes.io/component: controller}
spec:
  # Headless, so that a supervisor tries each replica in turn while a dead node is still Ready.
  clusterIP: None
  selector: {app.kubernetes.io/name: rankwire, app.kubernetes.io/component: controller}
  ports:
    - {name: metrics, port: 8080}
    - {name: reports, port: 8081}
---
# Source: rankwire/templates/webhook.yaml
apiVersion: v1
kind: Service
metadata:
  name: rankwire-webhook
  namespace: rankwire
  labels: {app.kubernetes.io/name: rankwire, app.kubernetes.io/component: webhook}
spec:
  selector: {app.kubernetes.io/name: rankwire, app.kubernetes.io/component: webhook}
  ports:
    - {name: https, port: 443, targetPort: https}
---
# Source: rankwire/templates/controller.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: rankwire-controller
  namespace: rankwire
  labels: {app.kubernetes.io/name: rankwire, app.kubernetes.io/component: controller}
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: rankwire, app.kubernetes.io/component: controller}
  template:
    metadata:
      labels: {app.kubernetes.io/name: rankwire, app.kubernetes.io/component: controller}
    spec:
      serviceAccountName: rankwire-controller
      # A Service's variables could be mistaken for the RANKWIRE_* options.
      enableServiceLinks: false
      # The user id is the image's, or the one that OpenShift assigns.
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels: {app.kubernetes.io/name: rankwire, app.kubernetes.io/component: controller}
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels: {app.kubernetes.io/name: rankwire, app.kubernetes.io/component: controller}
      containers:
        - name: controller
          image: rankwire:0.3.0
          imagePullPolicy: IfNotPresent
          env:
            - {"name":"RANKWIRE_LOG_LEVEL","value":"info"}
            - {"name":"RANKWIRE_EXCLUDE_NAMESPACE","value":"kube-system rankwire"}
            - {"name":"RANKWIRE_REPLACE_LOST_PODS","value":"true"}
            - {"name":"RANKWIRE_REPORT_PORT","value":"8081"}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          args:
            - controller
            - --metrics-host=
            - --metrics-port=8080
            - --report-host=
            - --certificate-secret=rankwire-tls
            - --namespace=rankwire
          ports:
            - {name: metrics, containerPort: 8080}
            - {name: reports, containerPort: 8081}
          readinessProbe:
            tcpSocket: {port: metrics}
            periodSeconds: 2
            timeoutSeconds: 3
          resources: {"limits":{"memory":"384Mi"},"requests":{"cpu":"50m","memory":"128Mi"}}
---
# Source: rankwire/templates/webhook.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: rankwire-webhook
  namespace: rankwire
  labels: {app.kubernetes.io/name: rankwire, app.kubernetes.io/component: webhook}
spec:
  replicas: 2
  minReadySeconds: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {app.kubernetes.io/name: rankwire, app.kubernetes.io/component: webhook}
  template:
    metadata:
      labels: {app.kubernetes.io/name: rankwire, app.kubernetes.io/component: webhook}
    spec:
      serviceAccountName: rankwire-webhook
      # A Service's variables could be mistaken for the RANKWIRE_* options.
      enableServiceLinks: false
      # The user id is the image's, or the one that OpenShift assigns.
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      terminationGracePeriodSeconds: 30
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels: {app.kubernetes.io/name: rankwire, app.kubernetes.io/component: webhook}
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels: {app.kubernetes.io/name: rankwire, app.kubernetes.io/component: webhook}
      containers:
        - name: webhook
          image: rankwire:0.3.0
          imagePullPolicy: IfNotPresent
          env:
            - {"name":"RANKWIRE_LOG_LEVEL","value":"info"}
            - {"name":"RANKWIRE_REPORT_URL","value":"http://rankwire-controller.rankwire.svc:8081"}
            - {"name":"RANKWIRE_AVOID_NODES","value":"true"}
            - {"name":"RANKWIRE_FAIL_INTERRUPTED_PODS","value":"true"}
            - {"name":"RANKWIRE_REPLACE_EVICTED_PODS","value":"true"}
            - {"name":"RANKWIRE_REPLACE_FAILING_PODS","value":"true"}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          args:
            - serve
            - --host=
            - --port=10250
            - --tls-cert=/tls/tls.crt
            - --tls-key=/tls/tls.key
            - --drain-seconds=10
          ports:
            - {name: https, containerPort: 10250}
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
          resources: {"limits":{"memory":"384Mi"},"requests":{"cpu":"100m","memory":"128Mi"}}
          volumeMounts:
            - {name: tls, mountPath: /tls, readOnly: true}
      volumes:
        - name: tls
          secret:
            secretName: rankwire-tls
            # Not the CA's key.
            items: [{key: tls.crt, path: tls.crt}, {key: tls.key, path: tls.key}]
---
# Source: rankwire/templates/admission.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: rankwire
  annotations:
    # Otherwise AKS edits the namespaceSelector, and Helm then reports a conflict at each upgrade.
    admissions.enforcer/disabled: "true"
webhooks:
  - name: pods.rankwire.io
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service: {name: rankwire-webhook, namespace: rankwire, path: /mutate}
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["kube-system","rankwire"]
    failurePolicy: Fail
    timeoutSeconds: 10
    reinvocationPolicy: IfNeeded
    rules:
      - {operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}
    matchConditions:
      - name: opted-in
        expression: object.?metadata.?annotations.orValue({}).exists(k, k.startsWith('rankwire.io/'))
  - name: pod-status.rankwire.io
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service: {name: rankwire-webhook, namespace: rankwire, path: /mutate-status}
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["kube-system","rankwire"]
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
  - name: jobs.rankwire.io
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service: {name: rankwire-webhook, namespace: rankwire, path: /mutate-job}
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["kube-system","rankwire"]
    # While it is down, a new Job keeps its podReplacementPolicy.
    failurePolicy: Ignore
    timeoutSeconds: 2
    rules:
      - {operations: [CREATE], apiGroups: [batch], apiVersions: [v1], resources: [jobs]}
    matchConditions:
      - name: opted-in
        expression: object.?spec.?template.?metadata.?annotations.orValue({}).exists(k, k.startsWith('rankwire.io/'))
      - name: replaces-terminating-pods
        expression: object.spec.?podReplacementPolicy.orValue('') != 'Failed'
---
# Source: rankwire/templates/admission.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: rankwire
  annotations:
    # Otherwise AKS edits the namespaceSelector, and Helm then reports a conflict at each upgrade.
    admissions.enforcer/disabled: "true"
webhooks:
  - name: workloads.rankwire.io
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service: {name: rankwire-webhook, namespace: rankwire, path: /validate}
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["kube-system","rankwire"]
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
          || object.?metadata.?annotations.orValue({}).exists(k, k.startsWith('rankwire.io/'))
          || object.?spec.?template.?metadata.?annotations.orValue({}).exists(k, k.startsWith('rankwire.io/'))
          || object.?spec.?jobTemplate.?metadata.?annotations.orValue({}).exists(k, k.startsWith('rankwire.io/'))
          || object.?spec.?jobTemplate.?spec.?template.?metadata.?annotations.orValue({}).exists(k, k.startsWith('rankwire.io/'))
          || object.?spec.?leaderWorkerTemplate.?leaderTemplate.?metadata.?annotations.orValue({}).exists(k, k.startsWith('rankwire.io/'))
          || object.?spec.?leaderWorkerTemplate.?workerTemplate.?metadata.?annotations.orValue({}).exists(k, k.startsWith('rankwire.io/'))
          || object.?spec.?tasks.orValue([]).exists(t, t.?template.?metadata.?annotations.orValue({}).exists(k, k.startsWith('rankwire.io/')))
          || object.?spec.?replicatedJobs.orValue([]).exists(j, j.?template.?metadata.?annotations.orValue({}).exists(k, k.startsWith('rankwire.io/'))
          || j.?template.?spec.?template.?metadata.?annotations.orValue({}).exists(k, k.startsWith('rankwire.io/')))

---
# Source: rankwire/templates/policy.yaml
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
      expression: request.userInfo.username == 'system:serviceaccount:rankwire:rankwire-controller'
  variables:
    - {name: resource, expression: request.resource.resource}
    # One policy covers many kinds, so the objects have no static type.
    - {name: new, expression: dyn(object)}
    - {name: old, expression: dyn(oldObject)}
    - name: isCertificate
      expression: >-
        variables.resource == 'secrets' && request.namespace == 'rankwire'
        && variables.new.metadata.name == 'rankwire-tls' && variables.new.type == 'kubernetes.io/tls'
    - name: isOwnKind
      expression: variables.resource in ['services', 'configmaps', 'secrets', 'networkpolicies']
    - name: isReplaceablePod
      expression: >-
        variables.resource == 'pods' && variables.old.metadata.?labels[?'rankwire.io/supervised'].orValue('') == 'true'
        && variables.old.metadata.?ownerReferences.orValue([]).exists(o,
        o.?controller.orValue(false) && o.apiVersion + '/' + o.kind in ['batch/v1/Job', 'apps/v1/StatefulSet'])
  validations:
    - message: rankwire's controller may not write in a namespace that the webhook leaves out
      reason: Forbidden
      expression: >-
        !(request.?namespace.orValue('') in ["kube-system","rankwire"]) || variables.isCertificate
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
        variables.resource != 'pods' || (variables.old.?metadata.?annotations.orValue({}).exists(k, k.startsWith('rankwire.io/'))
        && 'rankwire.io/task' in variables.old.metadata.?labels.orValue({}))
    - message: of a pod, rankwire's controller may change only the labels rankwire.io/job, rankwire.io/subdomain and rankwire.io/excluded-from
      reason: Forbidden
      expression: >-
        variables.resource != 'pods' || object == null || (variables.new.spec == variables.old.spec
        && [[variables.new.metadata.?labels.orValue({}), variables.old.metadata.?labels.orValue({})]].all(pair, pair.all(m, m.all(k, k in ['rankwire.io/job', 'rankwire.io/subdomain', 'rankwire.io/excluded-from'] || pair[0][?k] == pair[1][?k]))))
    - message: rankwire's controller may change only Jobs whose pod template has a rankwire.io/ annotation
      reason: Forbidden
      expression: variables.resource != 'jobs' || variables.old.spec.template.?metadata.?annotations.orValue({}).exists(k, k.startsWith('rankwire.io/'))
    - message: to a Job, rankwire's controller may only add the condition SuccessCriteriaMet or FailureTarget, and a missing startTime
      reason: Forbidden
      expression: >-
        variables.resource != 'jobs' || (variables.new.metadata.?labels == variables.old.metadata.?labels
        && [[variables.new.status, variables.old.status]].all(pair, pair.all(m, m.all(k, k in ['conditions', 'startTime'] || pair[0][?k] == pair[1][?k])))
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
        [[w, v]].all(pair, pair.all(m, m.all(k, k in ['clientConfig'] || pair[0][?k] == pair[1][?k])))
        && [[w.clientConfig, v.clientConfig]].all(pair, pair.all(m, m.all(k, k in ['caBundle'] || pair[0][?k] == pair[1][?k]))))))
---
# Source: rankwire/templates/policy.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: rankwire-controller
spec:
  policyName: rankwire-controller
  validationActions: [Deny]
