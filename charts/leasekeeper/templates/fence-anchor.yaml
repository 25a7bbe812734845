{{- /*
When the last binding with a Lease for its parameter goes, the API server stops its cache of Leases, and never
starts it again (kubernetes/kubernetes#130887). A fence that was turned on after that would go by an old holder
for ever. This pair refuses nothing, and stays behind to keep the cache running.
*/}}
{{- if .Values.fence.enabled }}
{{- $name := print (include "leasekeeper.clusterName" .) ".anchor" }}
{{- $metadata := dict "name" $name "labels" (include "leasekeeper.labels" . | fromYaml) "annotations" (dict "helm.sh/resource-policy" "keep") }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {{- toYaml $metadata | nindent 2 }}
spec:
  failurePolicy: Ignore
  paramKind: {apiVersion: coordination.k8s.io/v1, kind: Lease}
  matchConstraints:
    resourceRules:
      - {apiGroups: [coordination.k8s.io], apiVersions: [v1], resources: [leases], operations: [CONNECT]}
  validations:
    - expression: "true"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {{- toYaml $metadata | nindent 2 }}
spec:
  policyName: {{ quote $name }}
  validationActions: [Audit]
  paramRef: {name: none, namespace: default, parameterNotFoundAction: Allow}
{{- end }}
