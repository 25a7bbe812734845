{{- if .Values.podMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata: {{- include "leasekeeper.metadata" (list . .Values.podMonitor.labels) | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "leasekeeper.podSelector" . | nindent 6 }}
  podMetricsEndpoints:
    - {port: leasekeeper, path: /metrics, interval: {{ quote .Values.podMonitor.interval }}}
{{- end }}
