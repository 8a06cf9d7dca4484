# For `promtool test rules`. Each case lists all that fires, beside series that must fire nothing.
rule_files: [../packaging/alerts.yml]
evaluation_interval: 1m

tests:
  - name: A server that stays away, and not one that restarts
    interval: 1m
    input_series:
      - {series: 'up{job="holdfast",instance="gone"}', values: '1 0x5'}
      - {series: 'up{job="holdfast",instance="back"}', values: '1 1 1 1 0 1'}
      - {series: 'up{job="other",instance="x"}', values: '0x5'}
    promql_expr_test:
      - expr: &firing sum by (alertname, instance, node, tenant, queue, listener, kind) (ALERTS{alertstate="firing"})
        eval_time: 2m
        exp_samples: []
      - expr: *firing
        eval_time: 4m
        exp_samples:
          - {labels: '{alertname="HoldfastDown",instance="gone"}', value: 1}

  - name: A tenant that a failed sync has stopped
    interval: 1m
    input_series:
      - {series: 'holdfast_tenant_serving{tenant="t"}', values: '1 1 0 0'}
      - {series: 'holdfast_sync_failures_total{tenant="t"}', values: '0 0 1 1'}
      - {series: 'holdfast_tenant_serving{tenant="well"}', values: '1x3'}
      - {series: 'holdfast_sync_failures_total{tenant="well"}', values: '2x3'}
    promql_expr_test:
      - {expr: *firing, eval_time: 1m, exp_samples: []}
      - expr: *firing
        eval_time: 3m
        exp_samples:
          - {labels: '{alertname="HoldfastTenantStopped",tenant="t"}', value: 1}
          - {labels: '{alertname="HoldfastSyncFailed",tenant="t"}', value: 1}

  - name: Slow syncs
    interval: 1m
    input_series:
      - {series: 'holdfast_sync_duration_seconds_bucket{tenant="t",le="0.1"}', values: '0+900x12'}
      - {series: 'holdfast_sync_duration_seconds_bucket{tenant="t",le="1"}', values: '0+1000x12'}
      - {series: 'holdfast_sync_duration_seconds_bucket{tenant="t",le="+Inf"}', values: '0+1000x12'}
      - {series: 'holdfast_sync_duration_seconds_bucket{tenant="well",le="0.1"}', values: '0+995x12'}
      - {series: 'holdfast_sync_duration_seconds_bucket{tenant="well",le="1"}', values: '0+1000x12'}
      - {series: 'holdfast_sync_duration_seconds_bucket{tenant="well",le="+Inf"}', values: '0+1000x12'}
    promql_expr_test:
      - {expr: *firing, eval_time: 9m, exp_samples: []}
      - expr: *firing
        eval_time: 12m
        exp_samples:
          - {labels: '{alertname="HoldfastSlowSyncs",tenant="t"}', value: 1}

  - name: A disk that fills, and not one that is low but steady, or has room
    interval: 1m
    input_series:
      - {series: 'holdfast_disk_free_bytes{tenant="t"}', values: '200-2x20'}
      - {series: 'holdfast_disk_size_bytes{tenant="t"}', values: '1000x20'}
      - {series: 'holdfast_disk_free_bytes{tenant="steady"}', values: '200x20'}
      - {series: 'holdfast_disk_size_bytes{tenant="steady"}', values: '1000x20'}
      - {series: 'holdfast_disk_free_bytes{tenant="roomy"}', values: '900-10x20'}
      - {series: 'holdfast_disk_size_bytes{tenant="roomy"}', values: '1000x20'}
    promql_expr_test:
      - {expr: *firing, eval_time: 10m, exp_samples: []}
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="HoldfastDiskFillingUp",tenant="t"}', value: 1}

  - name: The server's own alerts that no other rule covers
    interval: 1m
    input_series:
      - {series: 'holdfast_alerts{tenant="t",kind="low-space"}', values: '1x5'}
      - {series: 'holdfast_alerts{tenant="t",kind="damage"}', values: '0x5'}
      - {series: 'holdfast_alerts{tenant="t",kind="head-unreadable"}', values: '1x5'}
      - {series: 'holdfast_alerts{tenant="t",kind="held"}', values: '1x5'}
    promql_expr_test:
      - {expr: *firing, eval_time: 4m, exp_samples: []}
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="HoldfastLowSpace",tenant="t",kind="low-space"}', value: 1}
          - {labels: '{alertname="HoldfastNeedsAttention",tenant="t",kind="head-unreadable"}', value: 1}

  - name: Limits
    interval: 1m
    input_series:
      - {series: 'holdfast_connections{instance="a"}', values: '90 91x15'}
      - {series: 'holdfast_connections_limit{instance="a"}', values: '100x15'}
      - {series: 'holdfast_objects{tenant="t",kind="queue"}', values: '91x15'}
      - {series: 'holdfast_objects_limit{tenant="t",kind="queue"}', values: '100x15'}
      - {series: 'holdfast_objects{tenant="t",kind="topic"}', values: '90x15'}
      - {series: 'holdfast_objects_limit{tenant="t",kind="topic"}', values: '100x15'}
    promql_expr_test:
      - {expr: *firing, eval_time: 5m, exp_samples: []}
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="HoldfastConnectionsNearLimit",instance="a"}', value: 1}
          - {labels: '{alertname="HoldfastQuotaNearlyUsed",tenant="t",kind="queue"}', value: 1}

  - name: A dead letter that holds its queue
    interval: 1m
    input_series:
      - {series: 'holdfast_dead_letters{queue="a.DLQ"}', values: '0 1 1'}
      - {series: 'holdfast_holds{queue="a"}', values: '0 1 1'}
      - {series: 'holdfast_overdue_messages{queue="a"}', values: '0 0 3'}
    promql_expr_test:
      - {expr: *firing, eval_time: 0m, exp_samples: []}
      - expr: *firing
        eval_time: 2m
        exp_samples:
          - {labels: '{alertname="HoldfastDeadLetters",queue="a.DLQ"}', value: 1}
          - {labels: '{alertname="HoldfastQueueHeld",queue="a"}', value: 1}
          - {labels: '{alertname="HoldfastOverdue",queue="a"}', value: 1}

  - name: A stalled queue, and not a busy, a delayed or a dead-letter one
    interval: 1m
    input_series:
      - {series: 'holdfast_messages{type="queue",queue="stalled",state="ready"}', values: '5x12'}
      - {series: 'holdfast_acknowledged_total{type="queue",queue="stalled"}', values: '7x12'}
      - {series: 'holdfast_dead_letters{type="queue",queue="stalled"}', values: '0x12'}
      - {series: 'holdfast_messages{type="queue",queue="busy",state="ready"}', values: '5x12'}
      - {series: 'holdfast_acknowledged_total{type="queue",queue="busy"}', values: '0+1x12'}
      - {series: 'holdfast_dead_letters{type="queue",queue="busy"}', values: '0x12'}
      - {series: 'holdfast_messages{type="queue",queue="later",state="delayed"}', values: '5x12'}
      - {series: 'holdfast_acknowledged_total{type="queue",queue="later"}', values: '0x12'}
      - {series: 'holdfast_dead_letters{type="queue",queue="later"}', values: '0x12'}
      - {series: 'holdfast_messages{type="queue",queue="parked",state="ready"}', values: '5x12'}
      - {series: 'holdfast_acknowledged_total{type="queue",queue="parked"}', values: '0x12'}
      - {series: 'holdfast_dead_letters{type="queue",queue="parked"}', values: '5x12'}
    promql_expr_test:
      - expr: *firing
        eval_time: 12m
        exp_samples:
          - {labels: '{alertname="HoldfastQueueStalled",queue="stalled"}', value: 1}
          - {labels: '{alertname="HoldfastDeadLetters",queue="parked"}', value: 1}

  - name: Depth is that of all states
    interval: 1m
    input_series:
      - {series: 'holdfast_messages{queue="a",state="ready"}', values: '50x5'}
      - {series: 'holdfast_messages{queue="a",state="delayed"}', values: '41x5'}
      - {series: 'holdfast_messages_limit{queue="a"}', values: '100x5'}
      - {series: 'holdfast_messages{queue="unlimited",state="ready"}', values: '999x5'}
    promql_expr_test:
      - {expr: *firing, eval_time: 4m, exp_samples: []}
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="HoldfastQueueNearlyFull",queue="a"}', value: 1}

  - name: Retries, as a share of deliveries
    interval: 1m
    input_series:
      - {series: 'holdfast_retries_total{queue="a"}', values: '0+3x17'}
      - {series: 'holdfast_delivered_total{queue="a"}', values: '0+10x17'}
      - {series: 'holdfast_retries_total{queue="busy"}', values: '0+200x17'}
      - {series: 'holdfast_delivered_total{queue="busy"}', values: '0+1000x17'}
      - {series: 'holdfast_retries_total{queue="idle"}', values: '0+0x17'}
      - {series: 'holdfast_delivered_total{queue="idle"}', values: '0+0x17'}
    promql_expr_test:
      - {expr: *firing, eval_time: 14m, exp_samples: []}
      - expr: *firing
        eval_time: 17m
        exp_samples:
          - {labels: '{alertname="HoldfastManyRetries",queue="a"}', value: 1}

  - name: Expiry in a queue, and not a store's retention
    interval: 1m
    input_series:
      - {series: 'holdfast_expired_total{type="queue",queue="a"}', values: '4 4 5'}
      - {series: 'holdfast_expired_total{type="store",queue="s"}', values: '4 5 6'}
    promql_expr_test:
      - {expr: *firing, eval_time: 1m, exp_samples: []}
      - expr: *firing
        eval_time: 2m
        exp_samples:
          - {labels: '{alertname="HoldfastMessagesExpired",queue="a"}', value: 1}

  - name: A listener that fails in one way and then another
    interval: 1m
    input_series:
      - {series: 'holdfast_listener_state{listener="a",state="down"}', values: '1 1 1 stale'}
      - {series: 'holdfast_listener_state{listener="a",state="blocked"}', values: '_ _ _ 1 1 1'}
      - {series: 'holdfast_listener_state{listener="b",state="paused"}', values: '1x5'}
    promql_expr_test:
      - {expr: *firing, eval_time: 4m, exp_samples: []}
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="HoldfastListenerDown",listener="a"}', value: 1}

  - name: A node that is silent and then given up, and not one that comes back
    interval: 1m
    input_series:
      - {series: 'holdfast_node_up{node="gone"}', values: '1 0 stale'}
      - {series: 'holdfast_node_has_lease{node="gone"}', values: '1 1 0 0'}
      - {series: 'holdfast_node_up{node="mute"}', values: '1 0 0 0'}
      - {series: 'holdfast_node_has_lease{node="mute"}', values: '1x3'}
      - {series: 'holdfast_node_has_lease{node="back"}', values: '1 0 0 1'}
    promql_expr_test:
      - {expr: *firing, eval_time: 2m, exp_samples: []}
      - expr: *firing
        eval_time: 3m
        exp_samples:
          - {labels: '{alertname="HoldfastNodeLost",node="gone"}', value: 1}
          - {labels: '{alertname="HoldfastNodeLost",node="mute"}', value: 1}

  - name: A tenant with no owner, whichever node says so, and not one that changes hands
    interval: 1m
    input_series:
      - {series: 'holdfast_tenant_has_owner{tenant="t",instance="a"}', values: '1 0 stale'}
      - {series: 'holdfast_tenant_has_owner{tenant="t",instance="b"}', values: '_ _ 0'}
      - {series: 'holdfast_tenant_has_owner{tenant="moved",instance="a"}', values: '1 0 stale'}
      - {series: 'holdfast_tenant_has_owner{tenant="moved",instance="b"}', values: '_ _ 1'}
    promql_expr_test:
      - {expr: *firing, eval_time: 1m, exp_samples: []}
      - expr: *firing
        eval_time: 2m
        exp_samples:
          - {labels: '{alertname="HoldfastNoOwner",tenant="t"}', value: 1}

  - name: Standbys that are missing or far behind, and not one that has a burst to replay
    interval: 1m
    input_series:
      - {series: 'holdfast_tenant_has_standby{tenant="alone"}', values: '0x15'}
      - {series: 'holdfast_tenant_has_standby{tenant="slow"}', values: '1x15'}
      - {series: 'holdfast_tenant_standby_lag_bytes{tenant="slow"}', values: '300000000x15'}
      - {series: 'holdfast_tenant_standby_lag_bytes{tenant="well"}', values: '300000000x3 9000x12'}
      - {series: 'holdfast_database_has_synchronous_standby{job="bare"}', values: '0x15'}
      - {series: 'holdfast_database_has_synchronous_standby{job="safe"}', values: '1x15'}
    promql_expr_test:
      - {expr: *firing, eval_time: 4m, exp_samples: []}
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="HoldfastNoStandby",tenant="alone"}', value: 1}
          - {labels: '{alertname="HoldfastStandbyLagging",tenant="slow"}', value: 1}
          - {labels: '{alertname="HoldfastNoSynchronousStandby"}', value: 1}

  - name: A summary is filled in
    interval: 1m
    input_series:
      - {series: 'holdfast_dead_letters{queue="a.DLQ"}', values: '3'}
    alert_rule_test:
      - alertname: HoldfastDeadLetters
        eval_time: 0m
        exp_alerts:
          - exp_labels: {severity: warning, queue: a.DLQ}
            exp_annotations: {summary: a.DLQ holds dead letters (3); replay or purge them}
