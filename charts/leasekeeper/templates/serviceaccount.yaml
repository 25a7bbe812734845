{{- if not (or .Values.serviceAccount.name (include "leasekeeper.isFleet" .)) }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "leasekeeper.metadata" (list . dict) | nindent 2 }}
  annotations: {{- toYaml .Values.serviceAccount.annotations | nindent 4 }}
{{- end }}
