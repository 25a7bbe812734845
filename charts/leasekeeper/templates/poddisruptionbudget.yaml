{{- $selector := include "leasekeeper.podSelector" . }}
{{- if and .Values.podDisruptionBudget.enabled $selector (gt (int .Values.replicaCount) 1) }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "leasekeeper.metadata" (list . dict) | nindent 2 }}
spec:
  maxUnavailable: 1
  # A stuck pod must not hold up a drain, or its own eviction.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- $selector | nindent 6 }}
{{- end }}
