{{- if .Values.podMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata: {{- include "leasekeeper.metadata" (list . .Values.podMonitor.labels) | nindent 2 }}
spec:
  {{- $ports := list "leasekeeper" }}
  {{- if include "leasekeeper.isFleet" . }}
  {{- range untilStep 2 9 1 }}{{ $ports = append $ports (print "leasekeeper-" .) }}{{ end }}
  namespaceSelector: {any: true}
  selector:
    matchLabels: {leasekeeper.io/sidecar: "true"}
  {{- else }}
  selector:
    matchLabels: {{- include "leasekeeper.podSelector" . | nindent 6 }}
  {{- end }}
  podMetricsEndpoints:
    {{- range $ports }}
    - {port: {{ . }}, path: /metrics, interval: {{ quote $.Values.podMonitor.interval }}}
    {{- end }}
{{- end }}
