{{/*
The parts of a pod. A chart that depends on this one calls them with `.Subcharts.leasekeeper`.
Each gives items of a list.
*/}}

{{/* For initContainers, as the last of them. */}}
{{- define "leasekeeper.sidecar" -}}
{{- $port := int .Values.sidecar.port }}
{{- $securityContext := deepCopy (.Values.sidecar.securityContext | default dict) }}
{{- if .Values.attach }}
{{- /* Only the same user may signal the controller. */}}
{{- $securityContext = merge (pick (.Values.controller.securityContext | default dict) "runAsUser") $securityContext }}
{{- end }}
{{- $user := dig "runAsUser" (dig "runAsUser" "" (.Values.podSecurityContext | default dict)) $securityContext }}
{{- if eq (toString $user) "0" }}
{{- /* The kubelet would refuse root together with runAsNonRoot. */}}
{{- if or .Values.attach (hasKey $securityContext "runAsUser") }}
{{- $_ := set $securityContext "runAsNonRoot" false }}
{{- else }}
{{- $_ := set $securityContext "runAsUser" 65532 }}
{{- end }}
{{- end -}}
- name: leasekeeper
  image: {{ include "leasekeeper.image" .Values.image | quote }}
  imagePullPolicy: {{ .Values.image.pullPolicy }}
  restartPolicy: Always
  args:
    {{- range include "leasekeeper.arguments" . | fromJsonArray }}
    {{- /* The kubelet expands $(NAME), and turns $$ back into $. */}}
    - {{ replace "$" "$$" . | toJson }}
    {{- end }}
  env:
    - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
    - {name: POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
    - {name: POD_UID, valueFrom: {fieldRef: {fieldPath: metadata.uid}}}
    {{- with .Values.attach }}
    {{- /* Not a flag, which a preStop hook's `pkill -f NAME` would match. */}}
    - {name: LEASEKEEPER_ATTACH, value: {{ replace "$" "$$" . | toJson }}}
    {{- end }}
    {{- with .Values.sidecar.env }}{{ toYaml . | nindent 4 }}{{ end }}
  ports:
    - {name: leasekeeper, containerPort: {{ $port }}}
  livenessProbe:
    httpGet: {path: /healthz, port: {{ $port }}}
    timeoutSeconds: 5
  {{- if not .Values.attach }}
  {{- /* Holds the controller's container back until the shim has been copied. */}}
  startupProbe:
    httpGet: {path: /healthz, port: {{ $port }}}
    periodSeconds: 1
    failureThreshold: 60
  readinessProbe:
    httpGet: {path: /readyz, port: {{ $port }}}
    periodSeconds: 2
    timeoutSeconds: 2
    failureThreshold: 2
  volumeMounts: {{- include "leasekeeper.volumeMount" . | nindent 4 }}
  {{- end }}
  resources: {{- toYaml .Values.sidecar.resources | nindent 4 }}
  securityContext: {{- toYaml $securityContext | nindent 4 }}
{{- end }}

{{- define "leasekeeper.volume" -}}
- {name: leasekeeper, emptyDir: {}}
{{- end }}

{{- define "leasekeeper.volumeMount" -}}
- {name: leasekeeper, mountPath: /run/leasekeeper}
{{- end }}

{{/* For the controller's `command`. Its own entry point follows. */}}
{{- define "leasekeeper.command" -}}
- /run/leasekeeper/leasekeeper
- shim
- "--"
{{- end }}

{{/* The keeper's arguments, as JSON. */}}
{{- define "leasekeeper.arguments" -}}
{{- $arguments := list "run" (print "--lease=" (include "leasekeeper.leaseName" .)) }}
{{- $arguments = append $arguments (print "--namespace=" (include "leasekeeper.leaseNamespace" .)) }}
{{- $arguments = append $arguments (print "--mode=" .Values.mode) }}
{{- $arguments = append $arguments (print "--listen=:" (int .Values.sidecar.port)) }}
{{- if not .Values.attach }}{{ $arguments = append $arguments "--share=/run/leasekeeper" }}{{ end }}
{{- range $name, $value := include "leasekeeper.settings" . | fromJson }}
{{- $flag := print "--" (kebabcase $name) }}
{{- if kindIs "bool" $value }}
{{- $arguments = append $arguments $flag }}
{{- else }}
{{- range kindIs "slice" $value | ternary $value (list $value) }}
{{- $arguments = append $arguments (print $flag "=" .) }}
{{- end }}
{{- end }}
{{- end }}
{{- toJson $arguments }}
{{- end }}
