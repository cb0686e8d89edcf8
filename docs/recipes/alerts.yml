groups:
  - name: rdma
    rules:
      - alert: RdmaPortDown
        expr: >-
          rdmatop_link_state != 4
          unless ignoring (guid, link_layer, netdev, type, driver, firmware, board_id, hca_type, pci)
          rdmatop_port_info{type=~"virtual|representor"}
        for: 2m
        annotations:
          summary: "{{ $labels.device }}/{{ $labels.port }} is not active"
      - alert: RdmaPortGone
        # Virtual functions come and go with the pods.
        expr: rdmatop_physical_ports < max_over_time(rdmatop_physical_ports[1d])
        annotations:
          summary: "there are fewer RDMA ports than there were"
      - alert: RdmaErrors
        expr: increase(rdmatop_events_total{class="errors"}[10m]) > 0
        annotations:
          summary: "{{ $labels.counter }} is rising on {{ $labels.device }}/{{ $labels.port }}"
      - alert: RdmaCounterSaturated
        expr: rdmatop_saturated{class="errors"} == 1
        annotations:
          summary: "{{ $labels.counter }} on {{ $labels.device }}/{{ $labels.port }} can count no more"
      - alert: RdmaPortSilent
        expr: rdmatop_port_answered == 0
        for: 2m
        annotations:
          summary: "{{ $labels.device }}/{{ $labels.port }} does not answer"
      - alert: RdmaSnapshotStale
        expr: time() - rdmatop_snapshot_timestamp_seconds > 300
        annotations:
          summary: "rdmatop has stopped writing its file"
