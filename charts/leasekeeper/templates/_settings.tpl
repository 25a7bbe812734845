{{/* A Go duration as whole milliseconds. */}}
{{- define "leasekeeper.milliseconds" -}}
{{- $units := dict "ms" 1 "s" 1000 "m" 60000 "h" 3600000 }}
{{- $sum := 0 }}
{{- range regexFindAll "[0-9.]+[a-z]+" (toString .) -1 }}
{{- $sum = addf $sum (mulf (regexFind "[0-9.]+" .) (get $units (regexFind "[a-z]+" .))) }}
{{- end }}
{{- int64 $sum }}
{{- end }}

{{/*
Takes the root context and a pattern. Gives the value of the controller's --leader-elect-PATTERN or
--leader-election-PATTERN.
*/}}
{{- define "leasekeeper.ownArgument" -}}
{{- $values := (first .).Values }}
{{- $flag := printf "^--?leader-elect(ion)?-(%s)" (last .) }}
{{- $found := "" }}
{{- $previous := "" }}
{{- range concat ($values.controller.command | default list) ($values.controller.args | default list) }}
{{- if regexMatch (print $flag "=") . }}{{ $found = last (regexSplit "=" . 2) }}{{ end }}
{{- if regexMatch (print $flag "$") $previous }}{{ $found = . }}{{ end }}
{{- $previous = . }}
{{- end }}
{{- $found }}
{{- end }}

{{/* The same, but only in exclusive mode, where the keeper takes that election over. */}}
{{- define "leasekeeper.ownFlag" -}}
{{- if eq (first .).Values.mode "exclusive" }}{{ include "leasekeeper.ownArgument" . }}{{ end }}
{{- end }}

{{/* Takes the controller's values and the name of a probe. Gives the URL that the kubelet would have asked. */}}
{{- define "leasekeeper.probeUrl" -}}
{{- $name := last . }}
{{- $controller := first . }}
{{- with get $controller $name }}
{{- if or (not .httpGet) .httpGet.httpHeaders }}
{{- fail (printf "controller.%s must be an httpGet probe with no httpHeaders, because the keeper takes it over from the kubelet: change it, remove it, or use attach" $name) }}
{{- end }}
{{- $port := toString .httpGet.port }}
{{- range $controller.ports }}{{ if eq (toString .name) $port }}{{ $port = toString .containerPort }}{{ end }}{{ end }}
{{- if not (regexMatch "^[0-9]+$" $port) }}
{{- fail (printf "controller.%s names the port %q, which is not in controller.ports" $name $port) }}
{{- end }}
{{- $host := .httpGet.host | default "127.0.0.1" }}
{{- if contains ":" $host }}{{ $host = printf "[%s]" $host }}{{ end }}
{{- printf "%s://%s:%s/%s" (.httpGet.scheme | default "http" | lower) $host $port (.httpGet.path | default "" | trimPrefix "/") }}
{{- end }}
{{- end }}

{{- define "leasekeeper.isPlainHttp" -}}
{{- if and . .httpGet (not .httpGet.httpHeaders) }}true{{ end }}
{{- end }}

{{/* For how many seconds the kubelet lets a probe fail. */}}
{{- define "leasekeeper.probePatience" -}}
{{- if . }}{{ mul (.periodSeconds | default 10) (.failureThreshold | default 3) }}{{ else }}0{{ end }}
{{- end }}

{{/* The keeper's checks, as JSON: the controller's probes, with no less patience than the kubelet had. */}}
{{- define "leasekeeper.probeSettings" -}}
{{- $settings := dict }}
{{- $_ := set $settings "healthUrl" (include "leasekeeper.probeUrl" (list . "livenessProbe")) }}
{{- $_ = set $settings "readyUrl" (include "leasekeeper.probeUrl" (list . "readinessProbe")) }}
{{- if and (not .livenessProbe) (include "leasekeeper.isPlainHttp" .startupProbe) }}{{ $_ = set $settings "startupUrl" (include "leasekeeper.probeUrl" (list . "startupProbe")) }}{{ end }}
{{- $interval := div (add (include "leasekeeper.probePatience" .livenessProbe) 2) 3 }}
{{- if gt $interval 10 }}{{ $_ = set $settings "probeInterval" (printf "%ds" $interval) }}{{ end }}
{{- $start := 0 }}
{{- range compact (list .startupProbe .livenessProbe) }}
{{- $start = add $start (.initialDelaySeconds | default 0) (include "leasekeeper.probePatience" .) }}
{{- end }}
{{- if gt $start 60 }}{{ $_ = set $settings "startTimeout" (printf "%ds" $start) }}{{ end }}
{{- toJson $settings }}
{{- end }}

{{/* .Values.keeper as JSON, with what follows from the other values filled in, and what is unset left out. */}}
{{- define "leasekeeper.settings" -}}
{{- $derived := dict }}
{{- if include "leasekeeper.isHooked" . }}
{{- with (.Values.controller.livenessProbe | default dict).httpGet }}
{{- $plain := dict "ports" $.Values.controller.ports "livenessProbe" (dict "httpGet" (omit . "httpHeaders")) }}
{{- $_ := set $derived "livenessUrl" (include "leasekeeper.probeUrl" (list $plain "livenessProbe")) }}
{{- end }}
{{- else if not .Values.attach }}
{{- $derived = include "leasekeeper.probeSettings" .Values.controller | fromJson }}
{{- end }}
{{- range list "leaseDuration" "renewDeadline" "retryPeriod" }}
{{- $_ := set $derived . (include "leasekeeper.ownFlag" (list $ (kebabcase .))) }}
{{- end }}
{{- with .Values.terminationGracePeriodSeconds }}
{{- $_ := set $derived "stopTimeout" (printf "%ds" (sub . 2)) }}
{{- end }}
{{- if eq .Values.mode "exclusive" }}
{{- $_ := set $derived "labelPod" (and .Values.service.enabled (ne .Values.keeper.readyWhen "leading")) }}
{{- else if and (eq .Values.mode "always-on") (eq (int .Values.replicaCount) 1) }}
{{- $_ := set $derived "maxOutage" "0" }}
{{- end }}
{{- $settings := dict }}
{{- range list $derived .Values.keeper }}
{{- range $name, $value := . }}
{{- if or $value (eq (toString $value) "0") }}{{ $_ := set $settings $name $value }}{{ end }}
{{- end }}
{{- end }}
{{- toJson $settings }}
{{- end }}

{{/* A resource quantity as a plain number. */}}
{{- define "leasekeeper.quantity" -}}
{{- $units := dict "m" 0.001 "k" 1e3 "M" 1e6 "G" 1e9 "T" 1e12 "Ki" 1024 "Mi" 1048576 "Gi" 1073741824 "Ti" 1099511627776 }}
{{- $unit := regexFind "[a-zA-Z]*$" . }}
{{- mulf (trimSuffix $unit .) (get $units $unit | default 1) }}
{{- end }}

{{/* Takes the keeper's resources. Gives them as a Guaranteed pod needs them, with each request equal to its limit. */}}
{{- define "leasekeeper.guaranteedResources" -}}
{{- $amounts := deepCopy (.limits | default dict) }}
{{- range $name, $least := dict "cpu" "100m" "memory" "128Mi" }}
{{- $request := get ($.requests | default dict) $name | default "0" | toString }}
{{- $isMore := gt (include "leasekeeper.quantity" $request | float64) (include "leasekeeper.quantity" $least | float64) }}
{{- $_ := set $amounts $name (get $amounts $name | default (ternary $request $least $isMore)) }}
{{- end }}
{{- toYaml (dict "requests" $amounts "limits" $amounts) }}
{{- end }}

{{/* Takes a container's resources. Gives "true" if they are those of a Guaranteed pod. */}}
{{- define "leasekeeper.isGuaranteed" -}}
{{- $equal := 0 }}
{{- range $name, $limit := pick (.limits | default dict) "cpu" "memory" }}
{{- $request := get ($.requests | default dict) $name | default $limit }}
{{- if eq (include "leasekeeper.quantity" (toString $request)) (include "leasekeeper.quantity" (toString $limit)) }}{{ $equal = add1 $equal }}{{ end }}
{{- end }}
{{- if eq (int $equal) 2 }}true{{ end }}
{{- end }}
