# For `promtool test rules`, beside the rules of a release with fleet.enabled.
rule_files: [rules.yaml]
tests:
  - name: only the Lease that has no leader is named, and a workload that elects nobody is not
    interval: 1m
    input_series:
      - {series: 'leasekeeper_leader{lease="one/a",pod="a"}', values: 1+0x20}
      - {series: 'leasekeeper_leader{lease="two/b",pod="b"}', values: 0+0x20}
      - {series: 'leasekeeper_leader{lease="two/",pod="c"}', values: 0+0x20}
    alert_rule_test:
      - alertname: LeasekeeperNoLeader
        eval_time: 10m
        exp_alerts:
          - exp_labels: {lease: two/b, severity: critical}
            exp_annotations: {summary: No replica has held the Lease two/b for 3 minutes.}
