{{- if and .Values.rbac.create (not (include "leasekeeper.isFleet" .)) }}
{{- $metadata := include "leasekeeper.clusterMetadata" . | fromYaml }}
{{- range $namespace, $rules := include "leasekeeper.permissions" . | fromJson }}
{{- if eq $namespace $.Release.Namespace }}{{ $rules = concat $rules ($.Values.rbac.rules | default list) }}{{ end }}
{{ include "leasekeeper.role" (dict "root" $ "kind" "Role" "metadata" (merge (dict "namespace" $namespace) $metadata) "rules" $rules) }}
{{- end }}
{{- with .Values.rbac.clusterRules }}
{{ include "leasekeeper.role" (dict "root" $ "kind" "ClusterRole" "metadata" $metadata "rules" .) }}
{{- end }}
{{- end }}
