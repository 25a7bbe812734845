{{- if .Values.controller.image.repository }}
{{- $controller := .Values.controller }}
{{- $hooked := include "leasekeeper.isHooked" . }}
{{- $selector := include "leasekeeper.podSelector" . }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "leasekeeper.metadata" (list . dict) | nindent 2 }}
spec:
  replicas: {{ int .Values.replicaCount }}
  {{- with .Values.minReadySeconds }}
  minReadySeconds: {{ int . }}
  {{- end }}
  {{- if eq .Values.keeper.readyWhen "leading" }}
  strategy: {type: Recreate}
  {{- else if .Values.strategy }}
  strategy: {{- toYaml .Values.strategy | nindent 4 }}
  {{- end }}
  selector:
    matchLabels: {{- $selector | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (fromYaml $selector) (dict "leasekeeper.io/sidecar" "true") (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      annotations: {{- merge dict (.Values.podAnnotations | default dict) (dict "kubectl.kubernetes.io/default-container" "controller") | toYaml | nindent 8 }}
    spec:
      serviceAccountName: {{ include "leasekeeper.serviceAccountName" . | quote }}
      automountServiceAccountToken: true
      {{- $security := deepCopy (.Values.podSecurityContext | default dict) }}
      {{- range list "runAsUser" "runAsGroup" }}
      {{- if and ($.Capabilities.APIVersions.Has "security.openshift.io/v1") (eq (int (get $security .)) 65532) }}{{ $_ := unset $security . }}{{ end }}
      {{- end }}
      securityContext: {{- toYaml $security | nindent 8 }}
      {{- with .Values.terminationGracePeriodSeconds }}
      terminationGracePeriodSeconds: {{ int . }}
      {{- end }}
      {{- range $field := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" }}
      {{- with get $.Values $field }}{{ dict $field . | toYaml | nindent 6 }}{{ end }}
      {{- end }}
      {{- if not .Values.topologySpreadConstraints }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels: {{- $selector | nindent 14 }}
      {{- end }}
      initContainers: {{- include "leasekeeper.sidecar" . | nindent 8 }}
      containers:
        - name: controller
          image: {{ include "leasekeeper.image" $controller.image | quote }}
          imagePullPolicy: {{ $controller.image.pullPolicy }}
          {{- $fields := list "args" "envFrom" "ports" "resources" "securityContext" }}
          {{- if .Values.attach }}
          {{- $fields = concat $fields (list "command" "volumeMounts" "startupProbe" "livenessProbe" "readinessProbe") }}
          {{- else }}
          {{- if $hooked }}
          {{- $fields = concat $fields (list "command" "startupProbe" "readinessProbe") }}
          lifecycle: {postStart: {exec: {command: [/run/leasekeeper/leasekeeper, shim, --hook]}}}
          {{- if .Values.keeper.observeOnly }}
          {{- $fields = append $fields "livenessProbe" }}
          {{- else if $controller.livenessProbe }}
          livenessProbe: {{- include "leasekeeper.livenessProbe" . | nindent 12 }}
          {{- end }}
          {{- else }}
          command:
            {{- include "leasekeeper.command" . | nindent 12 }}
            {{- toYaml $controller.command | nindent 12 }}
          {{- end }}
          volumeMounts:
            {{- include "leasekeeper.volumeMount" . | nindent 12 }}
            {{- with $controller.volumeMounts }}{{ toYaml . | nindent 12 }}{{ end }}
          {{- end }}
          {{- $env := $controller.env | default list }}
          {{- if eq .Values.mode "proxy" }}{{ $env = include "leasekeeper.proxiedEnv" . | fromYamlArray }}{{ end }}
          {{- with $env }}
          env: {{- toYaml . | nindent 12 }}
          {{- end }}
          {{- range $field := $fields }}
          {{- with get $controller $field }}{{ dict $field . | toYaml | nindent 10 }}{{ end }}
          {{- end }}
      {{- if or .Values.attach $hooked }}
      shareProcessNamespace: true
      {{- end }}
      volumes:
        {{- if not .Values.attach }}{{ include "leasekeeper.volume" . | nindent 8 }}{{ end }}
        {{- with .Values.volumes }}{{ toYaml . | nindent 8 }}{{ end }}
{{- end }}
