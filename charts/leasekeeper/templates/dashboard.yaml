{{- if .Values.dashboard.enabled }}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "leasekeeper.metadata" (list . .Values.dashboard.labels) | nindent 2 }}
data:
  leasekeeper.json: {{ .Files.Get "dashboards/leasekeeper.json" | toJson }}
{{- end }}
