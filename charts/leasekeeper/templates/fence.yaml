{{- if .Values.fence.enabled }}
{{- $name := include "leasekeeper.clusterName" . }}
{{- $user := printf "system:serviceaccount:%s:%s" .Release.Namespace (include "leasekeeper.serviceAccountName" .) }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {{- include "leasekeeper.clusterMetadata" . | nindent 2 }}
spec:
  # The API server looks for the Lease before it asks whose request this is. Failing closed, here or in the
  # binding, would refuse everybody's writes.
  failurePolicy: Ignore
  paramKind: {apiVersion: coordination.k8s.io/v1, kind: Lease}
  matchConstraints:
    resourceRules:
      - {apiGroups: ["*"], apiVersions: ["*"], resources: ["*/*"], operations: ["*"]}
    # What a standby has to write.
    excludeResourceRules:
      - {apiGroups: [coordination.k8s.io], apiVersions: ["*"], resources: [leases], operations: ["*"]}
      - {apiGroups: ["", events.k8s.io], apiVersions: ["*"], resources: [events], operations: ["*"]}
      - {apiGroups: [authentication.k8s.io, authorization.k8s.io], apiVersions: ["*"], resources: ["*"], operations: ["*"]}
  matchConditions:
    - name: this-service-account
      expression: {{ printf "request.userInfo.username == %q" $user | quote }}
  variables:
    - name: pod
      expression: request.userInfo.?extra[?'authentication.kubernetes.io/pod-name'][?0].orValue('')
    - name: holder
      expression: params.?spec.?holderIdentity.orValue('')
    - name: ownPod
      expression: >-
        request.resource.group == '' && request.resource.resource == 'pods' &&
        request.?namespace.orValue('') == {{ squote .Release.Namespace }} && request.?name.orValue('') == variables.pod
  validations:
    - expression: variables.pod != '' && (variables.holder.startsWith(variables.pod + '_') || variables.ownPod)
      reason: Forbidden
      messageExpression: >-
        'pod "' + variables.pod + '" does not hold the Lease {{ include "leasekeeper.lease" . }}; "' + variables.holder + '" does'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {{- include "leasekeeper.clusterMetadata" . | nindent 2 }}
spec:
  policyName: {{ quote $name }}
  validationActions: [Deny]
  paramRef:
    name: {{ include "leasekeeper.leaseName" . | quote }}
    namespace: {{ include "leasekeeper.leaseNamespace" . | quote }}
    parameterNotFoundAction: Allow
{{- end }}
