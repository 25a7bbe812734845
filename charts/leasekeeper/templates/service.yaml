{{- if .Values.service.enabled }}
apiVersion: v1
kind: Service
metadata:
  {{- include "leasekeeper.metadata" (list . dict) | nindent 2 }}
  annotations: {{- toYaml .Values.service.annotations | nindent 4 }}
spec:
  type: {{ .Values.service.type }}
  ports: {{- toYaml .Values.service.ports | nindent 4 }}
  selector:
    {{- include "leasekeeper.podSelector" . | nindent 4 }}
    {{- if (include "leasekeeper.settings" . | fromJson).labelPod }}
    leasekeeper.io/role: leader
    {{- end }}
{{- end }}
