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
    - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
    {{- if eq .Values.mode "proxy" }}
    - {name: LEASEKEEPER_MEMORY_LIMIT, valueFrom: {resourceFieldRef: {resource: limits.memory}}}
    {{- end }}
    {{- with .Values.attach }}
    {{- /* Not a flag, which a preStop hook's `pkill -f NAME` would match. */}}
    - {name: LEASEKEEPER_ATTACH, value: {{ replace "$" "$$" . | toJson }}}
    {{- else }}
    {{- /* Variables, which a flag overrides. */}}
    - {name: LEASEKEEPER_ON_CRASH_LOOP, value: exit}
    {{- if not (or $.Values.keeper.probeInterval (include "leasekeeper.isHooked" $)) }}
    {{- range $check, $probe := dict "HEALTH" $.Values.controller.livenessProbe "READY" $.Values.controller.readinessProbe }}
    {{- with $probe }}
    - {name: LEASEKEEPER_{{ $check }}_PERIOD, value: {{ .periodSeconds | default 10 | int }}s}
    - {name: LEASEKEEPER_{{ $check }}_TIMEOUT, value: {{ .timeoutSeconds | default 1 | int }}s}
    - {name: LEASEKEEPER_{{ $check }}_FAILURES, value: "{{ .failureThreshold | default 3 | int }}"}
    {{- end }}
    {{- end }}
    {{- end }}
    {{- end }}
    {{- if eq .Values.mode "exclusive" }}
    {{- /* A Deployment sets the first label, and a StatefulSet or DaemonSet the second. */}}
    - {name: POD_TEMPLATE_HASH, valueFrom: {fieldRef: {fieldPath: "metadata.labels['pod-template-hash']"}}}
    - {name: CONTROLLER_REVISION_HASH, valueFrom: {fieldRef: {fieldPath: "metadata.labels['controller-revision-hash']"}}}
    - {name: LEASEKEEPER_REVISION, value: $(POD_TEMPLATE_HASH)$(CONTROLLER_REVISION_HASH)}
    {{- end }}
    {{- with .Values.sidecar.env }}{{ toYaml . | nindent 4 }}{{ end }}
  ports:
    - {name: leasekeeper, containerPort: {{ $port }}}
  livenessProbe:
    httpGet: {path: /healthz, port: {{ $port }}}
    timeoutSeconds: 5
  {{- if not .Values.attach }}
  {{- /* Holds the controller's container back until the shim has been copied. With a startup probe instead,
  a kubelet 1.35 that has restarted may never restart that container. */}}
  lifecycle:
    postStart: {exec: {command: [/leasekeeper, probe, --wait=1m, "--url=http://127.0.0.1:{{ $port }}/healthz"]}}
  volumeMounts:
    - {name: leasekeeper, mountPath: /run/leasekeeper}
    {{- if eq .Values.mode "proxy" }}
    - {name: leasekeeper-account, mountPath: /run/leasekeeper/serviceaccount}
    {{- end }}
  {{- end }}
  {{- if or (not (include "leasekeeper.isHooked" .)) .Values.controller.readinessProbe }}
  readinessProbe:
    httpGet: {path: {{ or .Values.attach (include "leasekeeper.isHooked" .) | empty | ternary "/readyz" "/in-service" }}, port: {{ $port }}}
    periodSeconds: 2
    timeoutSeconds: 2
    failureThreshold: 2
  {{- end }}
  terminationMessagePolicy: FallbackToLogsOnError
  {{- if include "leasekeeper.isGuaranteed" (.Values.controller.resources | default dict) }}
  resources: {{- include "leasekeeper.guaranteedResources" (.Values.sidecar.resources | default dict) | nindent 4 }}
  {{- else }}
  resources: {{- toYaml .Values.sidecar.resources | nindent 4 }}
  {{- end }}
  securityContext: {{- toYaml $securityContext | nindent 4 }}
{{- end }}

{{- define "leasekeeper.volume" -}}
- {name: leasekeeper, emptyDir: {medium: Memory, sizeLimit: 48Mi}}
{{- if eq .Values.mode "proxy" }}
- {{ include "leasekeeper.accountVolume" . }}
{{- end }}
{{- end }}

{{/* The keeper's copy of the service account's files. Other injectors copy a token's mount, and drop any subPath. */}}
{{- define "leasekeeper.accountVolume" -}}
{name: leasekeeper-account, emptyDir: {medium: Memory, sizeLimit: 8Mi}}
{{- end }}

{{- define "leasekeeper.volumeMount" -}}
- {name: leasekeeper, mountPath: /run/leasekeeper}
{{- if eq .Values.mode "proxy" }}
- {name: leasekeeper-account, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true}
{{- end }}
{{- end }}

{{/* For the controller's `env`, in proxy mode. */}}
{{- define "leasekeeper.env" -}}
- {name: KUBERNETES_SERVICE_HOST, value: 127.0.0.1}
- {name: KUBERNETES_SERVICE_PORT, value: "{{ int .Values.sidecar.proxyPort }}"}
- {name: KUBERNETES_SERVICE_PORT_HTTPS, value: "{{ int .Values.sidecar.proxyPort }}"}
{{- end }}

{{/*
The whole of the controller's `env`, in proxy mode. Some clients send even loopback to a proxy unless NO_PROXY names it.
*/}}
{{- define "leasekeeper.proxiedEnv" -}}
{{- $env := deepCopy (.Values.controller.env | default list) }}
{{- $names := list }}
{{- range $env }}
{{- $names = append $names .name }}
{{- if and (has .name (list "NO_PROXY" "no_proxy")) .value (not (regexMatch "(^|,) *([*]|127[.]0[.]0[.]1) *(,|$)" (toString .value))) }}
{{- $_ := set . "value" (print .value ",127.0.0.1") }}
{{- end }}
{{- end }}
{{- if and (has "HTTPS_PROXY" $names) (not (or (has "NO_PROXY" $names) (has "no_proxy" $names) .Values.controller.envFrom)) }}
{{- $env = append $env (dict "name" "NO_PROXY" "value" "127.0.0.1") }}
{{- end }}
{{- concat $env (include "leasekeeper.env" . | fromYamlArray) | toYaml }}
{{- end }}

{{/* For the controller's `command`. Its own entry point follows. */}}
{{- define "leasekeeper.command" -}}
- /run/leasekeeper/leasekeeper
- shim
- "--"
{{- end }}

{{/* The controller's liveness probe in the hook form, which passes while it is paused. */}}
{{- define "leasekeeper.livenessProbe" -}}
{{- $probe := deepCopy .Values.controller.livenessProbe }}
{{- $port := int .Values.sidecar.port }}
{{- with $probe.httpGet }}
{{- $_ := set $probe "httpGet" (merge (dict "path" "/livez" "port" $port) (pick . "httpHeaders")) }}
{{- end }}
{{- with $probe.exec }}
{{- $_ := set . "command" (concat (list "/run/leasekeeper/leasekeeper" "probe" (printf "--url=http://127.0.0.1:%d/paused" $port) "--") .command) }}
{{- end }}
{{- toYaml $probe }}
{{- end }}

{{/* The keeper's arguments, as JSON. */}}
{{- define "leasekeeper.arguments" -}}
{{- $arguments := list "run" }}
{{- $proxy := eq .Values.mode "proxy" }}
{{- with include "leasekeeper.leaseName" . }}{{ $arguments = append $arguments (print "--lease=" .) }}{{ end }}
{{- if or (not $proxy) .Values.lease.namespace }}
{{- $arguments = append $arguments (print "--namespace=" (include "leasekeeper.leaseNamespace" .)) }}
{{- end }}
{{- if $proxy }}{{ $arguments = append $arguments (print "--proxy-listen=127.0.0.1:" (int .Values.sidecar.proxyPort)) }}{{ end }}
{{- $arguments = append $arguments (print "--mode=" .Values.mode) }}
{{- $arguments = append $arguments (print "--listen=:" (int .Values.sidecar.port)) }}
{{- if not .Values.attach }}{{ $arguments = append $arguments "--share=/run/leasekeeper" }}{{ end }}
{{- if include "leasekeeper.isHooked" . }}{{ $arguments = append $arguments "--hook" }}{{ end }}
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
