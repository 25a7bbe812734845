{{- $leasekeeper := .Subcharts.leasekeeper }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ quote .Release.Name }}
spec:
  replicas: {{ .Values.leasekeeper.replicaCount }}
  selector:
    matchLabels: {{- toYaml .Values.leasekeeper.podSelector | nindent 6 }}
  template:
    metadata:
      labels: {{- toYaml .Values.leasekeeper.podSelector | nindent 8 }}
    spec:
      serviceAccountName: {{ include "leasekeeper.serviceAccountName" $leasekeeper | quote }}
      initContainers: {{- include "leasekeeper.sidecar" $leasekeeper | nindent 8 }}
      containers:
        - name: controller
          image: {{ quote .Values.image }}
          command:
            {{- include "leasekeeper.command" $leasekeeper | nindent 12 }}
            - /controller
          volumeMounts: {{- include "leasekeeper.volumeMount" $leasekeeper | nindent 12 }}
      volumes: {{- include "leasekeeper.volume" $leasekeeper | nindent 8 }}
