{{- if .Values.alerts.enabled }}
{{- $lease := include "leasekeeper.lease" . }}
{{- $ours := printf "lease=%q" $lease }}
{{- $pod := "{{ $labels.pod }}" }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{- include "leasekeeper.metadata" (list . .Values.alerts.labels) | nindent 2 }}
spec:
  groups:
    - name: leasekeeper
      rules:
        - alert: LeasekeeperNoLeader
          expr: max by (lease) (leasekeeper_leader{ {{- $ours -}} }) == 0 or absent(leasekeeper_leader{ {{- $ours -}} })
          for: 3m
          labels: {severity: {{ eq .Values.mode "exclusive" | ternary "critical" "warning" }}}
          annotations:
            summary: No replica has held the Lease {{ $lease }} for 3 minutes.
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
        - alert: LeasekeeperThrottled
          expr: max by (lease, pod) (avg_over_time(leasekeeper_pressure{ {{- $ours }}, level="throttled"}[10m])) > 0.5
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: The API server has been rate limiting {{ $pod }} for most of the last 10 minutes.
{{- end }}
