{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "leasekeeper.metadata" (list . dict) | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "leasekeeper.podSelector" . | nindent 6 }}
  ingress:
    - {from: [{namespaceSelector: {}}], ports: [{port: {{ int .Values.sidecar.port }}}]}
{{- end }}
