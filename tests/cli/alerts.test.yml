rule_files: [../../docs/recipes/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'rdmatop_link_state{device="a",port="1"}', values: 4x5 1x10}
      - {series: 'rdmatop_link_state{device="idle",port="1"}', values: 1x15}
      - {series: 'rdmatop_port_info{device="idle",port="1",type="virtual",pci="0000:41:00.2"}', values: 1x15}
      - {series: 'rdmatop_events_total{device="a",port="1",class="errors",counter="symbol_error"}', values: 7x5 9x10}
      - {series: 'rdmatop_saturated{device="a",port="1",class="errors",counter="link_downed"}', values: 0x5 1x10}
      - {series: 'rdmatop_port_answered{device="a",port="1"}', values: 1x5 0x10}
      - {series: rdmatop_physical_ports, values: 8x5 7x10}
      - {series: rdmatop_snapshot_timestamp_seconds, values: 0+60x4 240x10}
    alert_rule_test:
      - {eval_time: 5m, alertname: RdmaPortDown, exp_alerts: []}
      - {eval_time: 5m, alertname: RdmaErrors, exp_alerts: []}
      - {eval_time: 5m, alertname: RdmaSnapshotStale, exp_alerts: []}
      - eval_time: 10m
        alertname: RdmaPortDown
        exp_alerts: [{exp_labels: {device: a, port: 1}, exp_annotations: {summary: a/1 is not active}}]
      - eval_time: 10m
        alertname: RdmaErrors
        exp_alerts:
          - exp_labels: {device: a, port: 1, class: errors, counter: symbol_error}
            exp_annotations: {summary: symbol_error is rising on a/1}
      - eval_time: 10m
        alertname: RdmaCounterSaturated
        exp_alerts:
          - exp_labels: {device: a, port: 1, class: errors, counter: link_downed}
            exp_annotations: {summary: link_downed on a/1 can count no more}
      - eval_time: 10m
        alertname: RdmaPortSilent
        exp_alerts: [{exp_labels: {device: a, port: 1}, exp_annotations: {summary: a/1 does not answer}}]
      - eval_time: 10m
        alertname: RdmaSnapshotStale
        exp_alerts: [{exp_annotations: {summary: rdmatop has stopped writing its file}}]
      - {eval_time: 5m, alertname: RdmaPortGone, exp_alerts: []}
      - eval_time: 10m
        alertname: RdmaPortGone
        exp_alerts: [{exp_annotations: {summary: there are fewer RDMA ports than there were}}]
