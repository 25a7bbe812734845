{{- /*
Lease calls get a level of their own. In leader-election, a few slow writes by ordinary accounts would take the seats
that kube-scheduler renews with. Every share makes the other levels a little smaller, so one controller gets one.
*/}}
{{- if and .Values.flowSchema.enabled (not .Values.flowSchema.priorityLevel) }}
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata: {{- include "leasekeeper.clusterMetadata" . | nindent 2 }}
spec:
  type: Limited
  limited:
    nominalConcurrencyShares: {{ .Values.flowSchema.shares | default (include "leasekeeper.isFleet" . | empty | ternary 1 10) | int }}
    # A seat that is lent takes ten seconds to come back.
    lendablePercent: 0
    limitResponse:
      type: Queue
      queuing: {queues: 64, handSize: 4, queueLengthLimit: 50}
{{- end }}
