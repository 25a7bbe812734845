{{- if .Values.flowSchema.enabled }}
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata: {{- include "leasekeeper.clusterMetadata" . | nindent 2 }}
spec:
  priorityLevelConfiguration: {name: {{ .Values.flowSchema.priorityLevel | default (include "leasekeeper.clusterName" .) | quote }}}
  matchingPrecedence: {{ int .Values.flowSchema.matchingPrecedence }}
  distinguisherMethod: {type: ByUser}
  rules:
    - subjects:
        {{- if include "leasekeeper.isFleet" . }}
        - {kind: Group, group: {name: "system:serviceaccounts"}}
        {{- else }}
        - kind: ServiceAccount
          serviceAccount:
            name: {{ include "leasekeeper.serviceAccountName" . | quote }}
            namespace: {{ quote .Release.Namespace }}
        {{- end }}
      resourceRules:
        - apiGroups: [coordination.k8s.io]
          resources: [leases]
          verbs: [get, create, update]
          namespaces: [{{ include "leasekeeper.isFleet" . | empty | ternary (include "leasekeeper.leaseNamespace" .) "*" | quote }}]
{{- end }}
