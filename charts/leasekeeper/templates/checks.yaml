{{- /* Renders nothing. Stops the render when values contradict each other, and lists every such pair. */}}
{{- $keeper := include "leasekeeper.settings" . | fromJson }}
{{- $controller := .Values.controller }}
{{- $exclusive := eq .Values.mode "exclusive" }}
{{- $proxy := eq .Values.mode "proxy" }}
{{- $faults := list }}

{{- if $controller.image.repository }}
  {{- if not (or $controller.command .Values.attach $proxy) }}
    {{- $faults = append $faults "controller.image.repository needs controller.command: give the image's entry point, which the shim has to start, or use mode=proxy" }}
  {{- end }}
  {{- if not (or (include "leasekeeper.tag" $controller.image) $controller.image.digest (regexMatch "[:@][^/]+$" $controller.image.repository)) }}
    {{- $faults = append $faults "controller.image.repository needs controller.image.tag or controller.image.digest" }}
  {{- end }}
  {{- if include "leasekeeper.isFleet" . }}
    {{- $faults = append $faults "controller.image.repository contradicts fleet.enabled and injector.enabled: give the fleet a release of its own" }}
  {{- end }}
  {{- if .Values.podSelector }}
    {{- $faults = append $faults "podSelector is for a workload of your own, and controller.image.repository makes one: use podLabels" }}
  {{- end }}
{{- else }}
  {{- if or $controller.command $controller.args }}
    {{- $faults = append $faults "controller.command and controller.args need controller.image.repository" }}
  {{- end }}
  {{- range without (list "service" "podMonitor" "networkPolicy") (include "leasekeeper.isFleet" . | empty | ternary "" "podMonitor") }}
    {{- if and (get $.Values .).enabled (not $.Values.podSelector) }}
      {{- $faults = append $faults (printf "%s.enabled needs podSelector, the labels of your workload's pods, or controller.image.repository" .) }}
    {{- end }}
  {{- end }}
{{- end }}

{{- if $exclusive }}
  {{- range concat ($controller.command | default list) ($controller.args | default list) }}
    {{- if regexMatch "^--?(enable-)?leader-elect(ion)?(=(1|t|T|true|True|TRUE))?$" . }}
      {{- $faults = append $faults (printf "mode=exclusive contradicts %s in controller.command or controller.args: turn the controller's own election off, or use mode=always-on" .) }}
    {{- end }}
  {{- end }}
{{- else if $proxy }}
  {{- if .Values.fence.enabled }}
    {{- $faults = append $faults "fence.enabled contradicts mode=proxy, in which the relay fences writes and a standby may write" }}
  {{- end }}
  {{- range list "pauseSignal" "resumeSignal" }}
    {{- if get $keeper . }}
      {{- $faults = append $faults (printf "keeper.%s contradicts mode=proxy, whose pauses come unannounced" .) }}
    {{- end }}
  {{- end }}
  {{- range $controller.env }}
    {{- if has .name (list "KUBERNETES_SERVICE_HOST" "KUBERNETES_SERVICE_PORT" "KUBERNETES_SERVICE_PORT_HTTPS") }}
      {{- $faults = append $faults (printf "controller.env has %s, which mode=proxy points at the relay: move it to sidecar.env" .name) }}
    {{- end }}
  {{- end }}
{{- else }}
  {{- if .Values.fence.enabled }}
    {{- $faults = append $faults "fence.enabled contradicts mode=always-on, in which every replica works" }}
  {{- end }}
  {{- range list "pauseOnPressure" "pauseSignal" "resumeSignal" }}
    {{- if get $keeper . }}
      {{- $faults = append $faults (printf "keeper.%s contradicts mode=always-on, which never pauses" .) }}
    {{- end }}
  {{- end }}
  {{- if eq (toString $keeper.onDeadline) "stop" }}
    {{- $faults = append $faults "keeper.onDeadline=stop contradicts mode=always-on, which has no deadline" }}
  {{- end }}
{{- end }}

{{- if and .Values.attach (or $exclusive $proxy) }}
  {{- $faults = append $faults (printf "attach needs mode=always-on, because it cannot hold back a start: for mode=%s give controller.command instead" .Values.mode) }}
{{- end }}

{{- range list "stuckAfter" "foundMetricsUrl" }}
  {{- if and (ne (toString (get $.Values.keeper .)) "") (not $proxy) }}
    {{- $faults = append $faults (printf "keeper.%s needs mode=proxy" .) }}
  {{- end }}
{{- end }}
{{- if and $keeper.observeOnly (not $proxy) }}
  {{- $faults = append $faults "keeper.observeOnly needs mode=proxy" }}
{{- end }}
{{- if and (eq (toString $keeper.onDeadline) "pass") (not $proxy) }}
  {{- $faults = append $faults "keeper.onDeadline=pass needs mode=proxy" }}
{{- end }}
{{- range list "restartOnLog" "beforeStart" }}
  {{- if and (include "leasekeeper.isHooked" $) (get $keeper .) }}
    {{- $faults = append $faults (printf "keeper.%s needs controller.command and no keeper.observeOnly, since in the hook form the kubelet starts the controller" .) }}
  {{- end }}
{{- end }}
{{- if and .Values.fence.enabled (include "leasekeeper.isFleet" .) }}
  {{- $faults = append $faults "fence.enabled is for one workload, and contradicts fleet.enabled and injector.enabled" }}
{{- end }}

{{- range list "restartOnLog" "beforeStart" "restart" }}
  {{- if and $.Values.attach (get $keeper .) (ne (toString (get $keeper .)) "always") }}
    {{- $faults = append $faults (printf "keeper.%s contradicts attach, in which leasekeeper does not start the controller: give controller.command instead" .) }}
  {{- end }}
{{- end }}

{{- range $field, $value := dict "name" (include "leasekeeper.leaseName" .) "namespace" (include "leasekeeper.leaseNamespace" .) }}
  {{- if not (regexMatch "^([a-z0-9]([-.a-z0-9]*[a-z0-9])?)?$" $value) }}
    {{- $faults = append $faults (printf "controller.args gives the Lease's %s as %q, which no Role can name: set lease.%s" $field $value $field) }}
  {{- end }}
{{- end }}

{{- $own := dict
  "name" (include "leasekeeper.ownArgument" (list . "resource-name|id"))
  "namespace" (include "leasekeeper.ownArgument" (list . "resource-namespace|namespace")) }}
{{- if $exclusive }}
  {{- range $field, $value := $own }}
    {{- $given := get $.Values.lease $field }}
    {{- if and $value $given (ne $value $given) (not (contains "$(" $value)) }}
      {{- $faults = append $faults (printf "lease.%s (%s) contradicts controller.args (%s), and old and new pods exclude each other only on one Lease: leave lease.%s out" $field $given $value $field) }}
    {{- end }}
  {{- end }}
  {{- if and (include "leasekeeper.ownArgument" (list . "resource-name")) (not (or $own.namespace .Values.lease.namespace)) }}
    {{- $faults = append $faults "controller.args has --leader-elect-resource-name, whose namespace is often kube-system: set lease.namespace" }}
  {{- end }}
{{- else if and (not $proxy) (eq $own.name (include "leasekeeper.leaseName" .)) }}
  {{- $faults = append $faults "lease.name is the controller's own Lease in controller.args, which it keeps with mode=always-on: give another" }}
{{- end }}

{{- if has $keeper.watchLease (list (include "leasekeeper.leaseName" .) (include "leasekeeper.lease" .)) }}
  {{- $faults = append $faults "keeper.watchLease is the controller's own Lease, so lease.name must be another" }}
{{- end }}

{{- if eq (toString $keeper.readyWhen) "leading" }}
  {{- if gt (int .Values.replicaCount) 1 }}
    {{- $faults = append $faults "keeper.readyWhen=leading needs replicaCount=1, because a standby is never ready: for more replicas use keeper.labelPod" }}
  {{- end }}
  {{- if and .Values.strategy (ne (toString .Values.strategy.type) "Recreate") }}
    {{- $faults = append $faults "keeper.readyWhen=leading needs strategy.type=Recreate, or a rollout never ends" }}
  {{- end }}
{{- end }}

{{- if and .Values.service.enabled (not .Values.service.ports) }}
  {{- $faults = append $faults "service.enabled needs service.ports" }}
{{- end }}
{{- range $controller.ports }}
  {{- if eq (int .containerPort) (int $.Values.sidecar.port) }}
    {{- $faults = append $faults (printf "controller.ports and sidecar.port both use %d: change sidecar.port" (int .containerPort)) }}
  {{- end }}
  {{- if and $proxy (eq (int .containerPort) (int $.Values.sidecar.proxyPort)) }}
    {{- $faults = append $faults (printf "controller.ports and sidecar.proxyPort both use %d: change sidecar.proxyPort" (int .containerPort)) }}
  {{- end }}
{{- end }}
{{- range .Values.volumes }}
  {{- if has .name (list "leasekeeper" "leasekeeper-account") }}
    {{- $faults = append $faults (printf "volumes has one named %s, as the chart's own is: rename it" .name) }}
  {{- end }}
{{- end }}
{{- if and (not .Values.rbac.create) (or .Values.rbac.rules .Values.rbac.clusterRules) }}
  {{- $faults = append $faults "rbac.rules and rbac.clusterRules need rbac.create" }}
{{- end }}
{{- if and .Values.serviceAccount.name .Values.serviceAccount.annotations }}
  {{- $faults = append $faults "serviceAccount.annotations contradicts serviceAccount.name, which names an account that the chart does not make" }}
{{- end }}

{{- /* The program's own rules. A failed render is better than a crash loop. */}}
{{- $duration := $keeper.leaseDuration | default "15s" }}
{{- $deadline := $keeper.renewDeadline | default "10s" }}
{{- $retry := $keeper.retryPeriod | default "2s" }}
{{- $durationMs := include "leasekeeper.milliseconds" $duration | int }}
{{- $deadlineMs := include "leasekeeper.milliseconds" $deadline | int }}
{{- /* In proxy mode, what is not given follows from the controller's own duration. */}}
{{- if and (lt $durationMs (add $deadlineMs 1200)) (or (not $proxy) (and $keeper.leaseDuration $keeper.renewDeadline)) }}
  {{- $faults = append $faults (printf "keeper.leaseDuration (%s) must be at least 1.2s more than keeper.renewDeadline (%s)" $duration $deadline) }}
{{- end }}
{{- if and (le (mul $deadlineMs 10) (mul (include "leasekeeper.milliseconds" $retry) 12)) (or (not $proxy) (and $keeper.renewDeadline $keeper.retryPeriod)) }}
  {{- $faults = append $faults (printf "keeper.renewDeadline (%s) must be more than 1.2 times keeper.retryPeriod (%s)" $deadline $retry) }}
{{- end }}
{{- with $keeper.maxLeaseDuration }}
  {{- if lt (include "leasekeeper.milliseconds" . | int) $durationMs }}
    {{- $faults = append $faults (printf "keeper.maxLeaseDuration (%s) must be at least keeper.leaseDuration (%s)" . $duration) }}
  {{- end }}
{{- end }}
{{- $grace := .Values.terminationGracePeriodSeconds | default 30 | int }}
{{- if and $controller.image.repository (ge (include "leasekeeper.milliseconds" $keeper.stopTimeout | int) (mul $grace 1000)) }}
  {{- $faults = append $faults (printf "keeper.stopTimeout (%s) must be less than terminationGracePeriodSeconds (%d), or the Lease is not released" $keeper.stopTimeout $grace) }}
{{- end }}

{{- with .Values.flowSchema }}
  {{- if and .enabled .priorityLevel .shares }}
    {{- $faults = append $faults "flowSchema.shares is for the release's own priority level, and flowSchema.priorityLevel names another" }}
  {{- end }}
  {{- $coversKubeSystem := or (include "leasekeeper.isFleet" $) (eq $.Release.Namespace "kube-system") }}
  {{- if and .enabled $coversKubeSystem (le (int .matchingPrecedence) 100) (ne (toString .priorityLevel) "leader-election") }}
    {{- $faults = append $faults "flowSchema.matchingPrecedence must be over 100, or it would take kube-system's accounts out of the priority level leader-election" }}
  {{- end }}
{{- end }}

{{- with $faults }}{{ fail (join "\n" .) }}{{ end }}
