{{- if .Values.rbac.create }}
{{- $metadata := include "leasekeeper.clusterMetadata" . | fromYaml }}
{{- range $namespace, $rules := include "leasekeeper.rights" . | fromJson }}
{{- if eq $namespace $.Release.Namespace }}{{ $rules = concat $rules ($.Values.rbac.rules | default list) }}{{ end }}
{{ include "leasekeeper.role" (dict "root" $ "kind" "Role" "metadata" (merge (dict "namespace" $namespace) $metadata) "rules" $rules) }}
{{- end }}
{{- with .Values.rbac.clusterRules }}
{{ include "leasekeeper.role" (dict "root" $ "kind" "ClusterRole" "metadata" $metadata "rules" .) }}
{{- end }}
{{- end }}
