{{- if .Values.alerts.enabled }}
{{- $lease := include "leasekeeper.lease" . }}
{{- $ours := printf "lease=%q" $lease }}
{{- $fleet := include "leasekeeper.isFleet" . }}
{{- $job := printf "job=\"%s/%s\"" .Release.Namespace (include "leasekeeper.fullname" .) }}
{{- if $fleet }}
{{- $lease = "{{ $labels.lease }}" }}
{{- $ours = "lease!=\"\"" }}
{{- else if not (include "leasekeeper.leaseName" .) }}
{{- $lease = printf "of %s/%s" .Release.Namespace (include "leasekeeper.fullname" .) }}
{{- $pods := .Values.controller.image.repository | empty | ternary ".+" (print (include "leasekeeper.fullname" .) "-[^-]+-[^-]+") }}
{{- $ours = printf "namespace=%q, pod=~%q" .Release.Namespace $pods }}
{{- end }}
{{- $pod := "{{ $labels.pod }}" }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{- include "leasekeeper.metadata" (list . .Values.alerts.labels) | nindent 2 }}
spec:
  groups:
    - name: leasekeeper
      rules:
        - alert: LeasekeeperNoLeader
          {{- /* A keeper that has yet to learn its Lease gives no name. */}}
          expr: >-
            max by (lease) (leasekeeper_leader{ {{- $ours }}, lease=~".+/.+"}) == 0
            {{- if not $fleet }}
            or (absent(leasekeeper_leader{ {{- $ours -}} }) unless on () up{ {{- $job -}} } == 0)
            {{- end }}
          for: 3m
          labels: {severity: {{ eq .Values.mode "always-on" | ternary "warning" "critical" }}}
          annotations:
            summary: No replica has held the Lease {{ $lease }} for 3 minutes.
        - alert: LeasekeeperNotScraped
          expr: max by (namespace, pod) (up{ {{- $job -}} }) == 0
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: Prometheus cannot reach the keeper in {{ $pod }}. A NetworkPolicy may close its port.
        - alert: LeasekeeperPausedTooLong
          expr: max by (lease, pod) (leasekeeper_controller_state{ {{- $ours }}, state="paused"}) == 1
          for: 1m
          labels: {severity: warning}
          annotations:
            summary: The controller in {{ $pod }} has been paused for over a minute.
        - alert: LeasekeeperRestartsDoNotHelp
          expr: >-
            max by (lease, pod) (leasekeeper_restarts_in_a_row{ {{- $ours -}} }) >= 3
            or max by (lease, pod) (increase(leasekeeper_yields_total{ {{- $ours -}} }[15m])) > 0
          labels: {severity: critical}
          annotations:
            summary: The controller in {{ $pod }} keeps failing after it is restarted.
        - alert: LeasekeeperCrashLooping
          expr: max by (lease, pod) (leasekeeper_problem{ {{- $ours }}, reason="crash-loop"}) == 1
          labels: {severity: warning}
          annotations:
            summary: The controller in {{ $pod }} has failed three times or more, with no ten minutes of calm.
        - alert: LeasekeeperControllerStuck
          expr: max by (lease, pod, verdict) (increase(leasekeeper_verdicts_total{ {{- $ours -}} }[30m])) > 0
          labels: {severity: warning}
          annotations:
            summary: The controller in {{ $pod }} was up but useless ({{ "{{ $labels.verdict }}" }}). Its Stuck Event has the evidence.
        - alert: LeasekeeperBlocked
          expr: max by (lease, pod, reason) (leasekeeper_problem{ {{- $ours }}, reason!="crash-loop"}) == 1
          for: 2m
          labels: {severity: warning}
          annotations:
            summary: The keeper in {{ $pod }} needs a person ({{ "{{ $labels.reason }}" }}). Its /status has the remedy.
        - alert: LeasekeeperThrottled
          expr: max by (lease, pod) (avg_over_time(leasekeeper_pressure{ {{- $ours }}, level="throttled"}[10m])) > 0.5
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: The API server has been rate limiting {{ $pod }} for most of the last 10 minutes.
{{- end }}
