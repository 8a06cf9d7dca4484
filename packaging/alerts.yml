# Prometheus alert rules for Holdfast. The thresholds are a start: suit them to your traffic.
# docs/monitoring.md shows how to load them. HoldfastDown expects the job to be called "holdfast".
groups:
  - name: holdfast-server
    rules:
      - alert: HoldfastDown
        expr: up{job="holdfast"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer, refuses the scraper, or has no lease"

      - alert: HoldfastTenantStopped
        expr: holdfast_tenant_serving == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Tenant {{ $labels.tenant }} refuses every call; holdfast alerts says why"

      - alert: HoldfastSyncFailed
        expr: increase(holdfast_sync_failures_total[15m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "A write of tenant {{ $labels.tenant }} failed; see the server's log"

      - alert: HoldfastSlowSyncs
        expr: histogram_quantile(0.99, rate(holdfast_sync_duration_seconds_bucket[5m])) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "One sync in a hundred of tenant {{ $labels.tenant }} takes over 250 ms"

      - alert: HoldfastDiskFillingUp
        expr: |
          predict_linear(holdfast_disk_free_bytes[1h], 4 * 3600) < 0
            and holdfast_disk_free_bytes < 0.25 * holdfast_disk_size_bytes
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "At this rate the disk of tenant {{ $labels.tenant }} is full within four hours"

      - alert: HoldfastLowSpace
        expr: holdfast_alerts{kind="low-space"} > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Tenant {{ $labels.tenant }} is short of disk or memory, and will refuse sends"

      - alert: HoldfastNeedsAttention
        expr: holdfast_alerts{kind=~"damage|head-unreadable"} > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Tenant {{ $labels.tenant }} reports {{ $labels.kind }}; see holdfast alerts"

      - alert: HoldfastConnectionsNearLimit
        expr: holdfast_connections > 0.9 * holdfast_connections_limit
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ or $labels.node $labels.instance }} uses nine tenths of --max-connections"

      - alert: HoldfastQuotaNearlyUsed
        expr: holdfast_objects > 0.9 * holdfast_objects_limit
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Tenant {{ $labels.tenant }} has used nine tenths of its {{ $labels.kind }}s"

  # A server on its own has none of these series.
  - name: holdfast-cluster
    rules:
      - alert: HoldfastNodeLost
        expr: max by (job, node) (holdfast_node_has_lease == 0 or holdfast_node_up == 0)
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "Node {{ $labels.node }} has no lease, or does not answer the other nodes"

      - alert: HoldfastNoOwner
        expr: max by (job, tenant) (holdfast_tenant_has_owner) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "No node has taken tenant {{ $labels.tenant }}; see holdfast status"

      - alert: HoldfastNoStandby
        expr: max by (job, tenant) (holdfast_tenant_has_standby) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Tenant {{ $labels.tenant }} has no standby, so a failover would be slow"

      - alert: HoldfastStandbyLagging
        expr: max by (job, tenant) (holdfast_tenant_standby_lag_bytes) > 256 * 1024 * 1024
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The standby of tenant {{ $labels.tenant }} is over 256 MiB behind"

      - alert: HoldfastNoSynchronousStandby
        expr: min by (job) (holdfast_database_has_synchronous_standby) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "If PostgreSQL loses its disk or fails over, confirmed messages can be lost"

  - name: holdfast-queues
    rules:
      - alert: HoldfastDeadLetters
        expr: holdfast_dead_letters > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.queue }} holds dead letters ({{ $value }}); replay or purge them"

      - alert: HoldfastQueueHeld
        expr: holdfast_holds > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Messages in {{ $labels.queue }} wait behind a dead letter"

      # A dead-letter queue has no consumer, and an alert of its own.
      - alert: HoldfastQueueStalled
        expr: |
          sum without (state) (holdfast_messages{type="queue", state=~"ready|leased"}) > 0
            and increase(holdfast_acknowledged_total[10m]) == 0
            and holdfast_dead_letters == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.queue }} has messages, and none is being acknowledged"

      - alert: HoldfastOverdue
        expr: holdfast_overdue_messages > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.queue }} has messages older than its overdueAfterMs"

      - alert: HoldfastQueueNearlyFull
        expr: sum without (state) (holdfast_messages) > 0.9 * holdfast_messages_limit
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.queue }} is at nine tenths of its maxDepth"

      - alert: HoldfastManyRetries
        expr: rate(holdfast_retries_total[10m]) > 0.25 * rate(holdfast_delivered_total[10m])
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Over a quarter of the deliveries from {{ $labels.queue }} fail"

      - alert: HoldfastMessagesExpired
        expr: increase(holdfast_expired_total{type="queue"}[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "Messages in {{ $labels.queue }} expired before they were received"

      - alert: HoldfastListenerDown
        expr: max without (state) (holdfast_listener_state{state=~"down|blocked"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Listener {{ $labels.listener }} cannot deliver from {{ $labels.queue }}"
