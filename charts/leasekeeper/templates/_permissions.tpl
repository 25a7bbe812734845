{{/* The least permissions that the chosen features need, as JSON: a list of rules for each namespace. */}}
{{- define "leasekeeper.permissions" -}}
{{- $keeper := include "leasekeeper.settings" . | fromJson }}
{{- $lease := include "leasekeeper.leaseName" . }}
{{- $leaseNamespace := include "leasekeeper.leaseNamespace" . }}
{{- $group := "coordination.k8s.io" }}

{{- /* Each is: namespace, API group, resource, verbs, name. A create carries no name to check. */}}
{{- $needs := list
  (list $leaseNamespace $group "leases" "get update watch" $lease)
  (list $leaseNamespace $group "leases" "create" "")
  (list .Release.Namespace "" "events" "create" "") }}
{{- if eq .Values.mode "always-on" }}
{{- $needs = append $needs (list $leaseNamespace $group "leases" "get update" (print $lease "-restart")) }}
{{- end }}
{{- with $keeper.watchLease }}
{{- $needs = append $needs (list (contains "/" . | ternary (dir .) $leaseNamespace) $group "leases" "get" (base .)) }}
{{- end }}
{{- if $keeper.labelPod }}{{ $needs = append $needs (list .Release.Namespace "" "pods" "patch" "") }}{{ end }}
{{- if $keeper.evictWhenStuck }}{{ $needs = append $needs (list .Release.Namespace "" "pods/eviction" "create" "") }}{{ end }}

{{- $permissions := dict }}
{{- range $needs }}
{{- $rule := dict "apiGroups" (list (index . 1)) "resources" (list (index . 2)) "verbs" (splitList " " (index . 3)) }}
{{- with last . }}{{ $_ := set $rule "resourceNames" (list .) }}{{ end }}
{{- $_ := set $permissions (first .) (append (get $permissions (first .) | default list) $rule) }}
{{- end }}
{{- toJson $permissions }}
{{- end }}

{{/* Takes the root context, a kind of role, its metadata and its rules. Gives the role and its binding. */}}
{{- define "leasekeeper.role" -}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ .kind }}
metadata: {{- toYaml .metadata | nindent 2 }}
rules: {{- toYaml .rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ .kind }}Binding
metadata: {{- toYaml .metadata | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ .kind }}, name: {{ quote .metadata.name }}}
subjects:
  - kind: ServiceAccount
    name: {{ include "leasekeeper.serviceAccountName" .root | quote }}
    namespace: {{ quote .root.Release.Namespace }}
{{- end }}
