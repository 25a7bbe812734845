# For `promtool test rules`, beside the rules of the release "web" in the namespace "team".
rule_files: [rules.yaml]
tests:
  - name: a failover, a short pause, two restarts, a burst of 429s and another Lease's trouble raise nothing
    interval: 1m
    input_series:
      - {series: 'leasekeeper_leader{lease="team/web",pod="a"}', values: 1 1 0+0x20}
      - {series: 'leasekeeper_leader{lease="team/web",pod="b"}', values: 0 0 0 1+0x20}
      - {series: 'leasekeeper_controller_state{lease="team/web",pod="a",state="paused"}', values: 0 0 1 0+0x20}
      - {series: 'leasekeeper_restarts_in_a_row{lease="team/web",pod="b"}', values: 0 0 0 1 2+0x20}
      - {series: 'leasekeeper_pressure{lease="team/web",pod="b",level="throttled"}', values: 0 0 1 1 0+0x20}
      - {series: 'leasekeeper_problem{lease="team/web",pod="b",reason="lease-refused"}', values: 0 0 1 0+0x20}
      - {series: 'leasekeeper_restarts_in_a_row{lease="team/other",pod="c"}', values: 5+0x20}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[20m])', eval_time: 20m, exp_samples: []}

  - name: no pod is scraped
    alert_rule_test:
      - alertname: LeasekeeperNoLeader
        eval_time: 4m
        exp_alerts: &no-leader
          - exp_labels: {lease: team/web, severity: critical}
            exp_annotations: {summary: No replica has held the Lease team/web for 3 minutes.}

  - name: a pod that cannot be reached is not taken for one that does not lead
    interval: 1m
    input_series:
      - {series: 'up{job="team/web",namespace="team",pod="a"}', values: 0+0x20}
    alert_rule_test:
      - {alertname: LeasekeeperNoLeader, eval_time: 15m, exp_alerts: []}
      - alertname: LeasekeeperNotScraped
        eval_time: 15m
        exp_alerts:
          - exp_labels: {namespace: team, pod: a, severity: warning}
            exp_annotations: {summary: Prometheus cannot reach the keeper in a. A NetworkPolicy may close its port.}

  - name: lasting trouble
    interval: 1m
    input_series:
      - {series: 'leasekeeper_leader{lease="team/web",pod="a"}', values: 0+0x20}
      - {series: 'leasekeeper_controller_state{lease="team/web",pod="a",state="paused"}', values: 1+0x20}
      - {series: 'leasekeeper_restarts_in_a_row{lease="team/web",pod="a"}', values: 3+0x20}
      - {series: 'leasekeeper_yields_total{lease="team/web",pod="b"}', values: 0 0 1+0x20}
      - {series: 'leasekeeper_pressure{lease="team/web",pod="a",level="throttled"}', values: 1+0x20}
      - {series: 'leasekeeper_problem{lease="team/web",pod="a",reason="crash-loop"}', values: 1+0x20}
      - {series: 'leasekeeper_problem{lease="team/web",pod="b",reason="long-wait"}', values: 1+0x20}
      - {series: 'leasekeeper_verdicts_total{lease="team/web",pod="b",verdict="informer-died"}', values: 0 0 1+0x20}
    alert_rule_test:
      - {alertname: LeasekeeperNoLeader, eval_time: 10m, exp_alerts: *no-leader}
      - alertname: LeasekeeperPausedTooLong
        eval_time: 10m
        exp_alerts:
          - exp_labels: {lease: team/web, pod: a, severity: warning}
            exp_annotations: {summary: The controller in a has been paused for over a minute.}
      - alertname: LeasekeeperRestartsDoNotHelp
        eval_time: 10m
        exp_alerts:
          - exp_labels: {lease: team/web, pod: a, severity: critical}
            exp_annotations: {summary: The controller in a keeps failing after it is restarted.}
          - exp_labels: {lease: team/web, pod: b, severity: critical}
            exp_annotations: {summary: The controller in b keeps failing after it is restarted.}
      - alertname: LeasekeeperCrashLooping
        eval_time: 10m
        exp_alerts:
          - exp_labels: {lease: team/web, pod: a, severity: warning}
            exp_annotations: {summary: "The controller in a has failed three times or more, with no ten minutes of calm."}
      - alertname: LeasekeeperControllerStuck
        eval_time: 10m
        exp_alerts:
          - exp_labels: {lease: team/web, pod: b, verdict: informer-died, severity: warning}
            exp_annotations: {summary: The controller in b was up but useless (informer-died). Its Stuck Event has the evidence.}
      - alertname: LeasekeeperBlocked
        eval_time: 10m
        exp_alerts:
          - exp_labels: {lease: team/web, pod: b, reason: long-wait, severity: warning}
            exp_annotations: {summary: The keeper in b needs a person (long-wait). Its /status has the remedy.}
      - alertname: LeasekeeperThrottled
        eval_time: 10m
        exp_alerts:
          - exp_labels: {lease: team/web, pod: a, severity: warning}
            exp_annotations: {summary: The API server has been rate limiting a for most of the last 10 minutes.}
