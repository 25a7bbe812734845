{{/* The suffix keeps clear of the objects of a parent chart, or of the workload's own. */}}
{{- define "leasekeeper.fullname" -}}
{{- if .Values.fullnameOverride }}
{{- .Values.fullnameOverride }}
{{- else if or .Values.controller.image.repository (contains "leasekeeper" .Release.Name) }}
{{- .Release.Name }}
{{- else }}
{{- .Release.Name | trunc 51 | trimSuffix "." }}-leasekeeper
{{- end }}
{{- end }}

{{/* For objects that may lie outside the release's namespace. A namespace has no dot, so two releases never collide. */}}
{{- define "leasekeeper.clusterName" -}}
{{- include "leasekeeper.fullname" . }}.{{ .Release.Namespace -}}
{{- end }}

{{- define "leasekeeper.serviceAccountName" -}}
{{- .Values.serviceAccount.name | default (include "leasekeeper.fullname" .) -}}
{{- end }}

{{/* Empty where proxy mode is left to learn it. */}}
{{- define "leasekeeper.leaseName" -}}
{{- $usual := eq .Values.mode "proxy" | ternary "" (include "leasekeeper.fullname" .) }}
{{- .Values.lease.name | default (include "leasekeeper.ownFlag" (list . "resource-name|id")) | default $usual -}}
{{- end }}

{{- define "leasekeeper.leaseNamespace" -}}
{{- .Values.lease.namespace | default (include "leasekeeper.ownFlag" (list . "resource-namespace|namespace")) | default .Release.Namespace -}}
{{- end }}

{{/* As the `lease` label of the metrics has it. */}}
{{- define "leasekeeper.lease" -}}
{{- include "leasekeeper.leaseNamespace" . }}/{{ include "leasekeeper.leaseName" . -}}
{{- end }}

{{/* These two give "true" or nothing. */}}
{{- define "leasekeeper.isFleet" -}}
{{- if or .Values.fleet.enabled .Values.injector.enabled }}true{{ end }}
{{- end }}

{{- define "leasekeeper.isHooked" -}}
{{- if and (eq .Values.mode "proxy") .Values.controller.image.repository (or (not .Values.controller.command) .Values.keeper.observeOnly) }}true{{ end }}
{{- end }}

{{/* Helm makes a number of a tag of digits: an integer from --set, and a float from a file or an earlier release. */}}
{{- define "leasekeeper.tag" -}}
{{- if kindIs "float64" .tag }}
{{- if ge .tag 9007199254740992.0 }}{{ fail (printf "the tag of the image %s is too long for a number, and has lost digits: put it in quotes, or use --set-string" .repository) }}{{ end }}
{{- int64 .tag }}
{{- else if not (kindIs "invalid" .tag) }}
{{- .tag }}
{{- end }}
{{- end }}

{{- define "leasekeeper.image" -}}
{{- .repository }}{{ with include "leasekeeper.tag" . }}:{{ . }}{{ end }}{{ with .digest }}@{{ . }}{{ end -}}
{{- end }}

{{- define "leasekeeper.releaseLabels" -}}
app.kubernetes.io/name: leasekeeper
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "leasekeeper.labels" -}}
{{ include "leasekeeper.releaseLabels" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service | quote }}
{{- end }}

{{/* Empty for somebody else's workload whose labels were not given. */}}
{{- define "leasekeeper.podSelector" -}}
{{- if .Values.podSelector }}
{{- toYaml .Values.podSelector }}
{{- else if .Values.controller.image.repository }}
{{- include "leasekeeper.releaseLabels" . }}
{{- end }}
{{- end }}

{{/* Takes the root context and any further labels. */}}
{{- define "leasekeeper.metadata" -}}
{{- $root := first . -}}
name: {{ include "leasekeeper.fullname" $root | quote }}
namespace: {{ $root.Release.Namespace | quote }}
labels: {{- merge (include "leasekeeper.labels" $root | fromYaml) (last . | default dict) | toYaml | nindent 2 }}
{{- end }}

{{- define "leasekeeper.clusterMetadata" -}}
name: {{ include "leasekeeper.clusterName" . | quote }}
labels: {{- include "leasekeeper.labels" . | nindent 2 }}
{{- end }}
