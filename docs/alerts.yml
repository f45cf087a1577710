# Alert rules for Prometheus. They take each cluster to be one job, and the first takes it to be named "tailrace".
groups:
  - name: tailrace
    rules:
      - alert: TailraceBrokerUnreachable
        expr: up{job="tailrace"} == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped."
      - alert: TailraceBrokerDown
        expr: tailrace_down_brokers > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value }} registered brokers do not serve."
      - alert: TailraceControllerCount
        expr: sum by (job) (tailrace_controller) != 1
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "The cluster has {{ $value }} controllers. Check etcd."
      - alert: TailraceOfflinePartitions
        expr: tailrace_offline_partitions > 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $value }} partitions have no leader, and can be neither read nor written."
      - alert: TailraceUnderMinIsr
        expr: tailrace_under_min_isr_partitions > 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $value }} partitions of {{ $labels.instance }} have too few replicas in sync to commit."
      - alert: TailraceUnderReplicated
        expr: tailrace_under_replicated_partitions > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value }} partitions of {{ $labels.instance }} have a replica out of sync."
      - alert: TailraceIsrFlapping
        expr: increase(tailrace_isr_shrinks_total[10m]) > 0 and increase(tailrace_isr_expands_total[10m]) > 0
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: "Followers of {{ $labels.instance }} keep falling out of sync."
      - alert: TailraceDirectoryOffline
        expr: tailrace_directory_online == 0
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.directory }} on {{ $labels.instance }} is offline."
      - alert: TailraceDirectoryRefusesRecords
        expr: tailrace_directory_writable == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.directory }} on {{ $labels.instance }} is full, or fails to write."
      - alert: TailraceDamagedLogs
        expr: tailrace_directory_damaged_logs > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $value }} logs in {{ $labels.directory }} on {{ $labels.instance }} have lost records."
      - alert: TailraceDiskLow
        expr: tailrace_disk_free_bytes / tailrace_disk_size_bytes < 0.15
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "The disk of {{ $labels.directory }} on {{ $labels.instance }} has {{ $value | humanizePercentage }} free."
      - alert: TailraceDiskFilling
        expr: predict_linear(tailrace_disk_free_bytes[6h], 12 * 3600) < 0
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: "At this rate the disk of {{ $labels.directory }} on {{ $labels.instance }} is full within 12 hours."
      - alert: TailraceSlowSyncs
        expr: histogram_quantile(0.99, rate(tailrace_sync_duration_seconds_bucket[5m])) > 0.5
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "Syncs in {{ $labels.directory }} on {{ $labels.instance }} take {{ $value | humanizeDuration }}."
      - alert: TailraceSlowProduce
        expr: histogram_quantile(0.99, rate(tailrace_request_duration_seconds_bucket{api="Produce"}[5m])) > 1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "Produce requests to {{ $labels.instance }} take {{ $value | humanizeDuration }}."
      - alert: TailraceRequestErrors
        expr: rate(tailrace_request_errors_total{error=~"KAFKA_STORAGE_ERROR|CORRUPT_MESSAGE|UNKNOWN_SERVER_ERROR"}[5m]) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} answers {{ $labels.api }} with {{ $labels.error }}."
      - alert: TailraceFailedLogins
        expr: rate(tailrace_authentications_total{result="failure"}[5m]) > 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Logins keep failing on listener {{ $labels.listener }} of {{ $labels.instance }}."
      - alert: TailraceGroupBehind
        expr: max by (job, group, topic) (tailrace_group_lag_seconds) > 300 and on (job, group) tailrace_group_members > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Group {{ $labels.group }} is {{ $value | humanizeDuration }} behind in {{ $labels.topic }}."
      - alert: TailraceGroupRebalancing
        expr: increase(tailrace_group_rebalances_total[10m]) > 5
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: "Group {{ $labels.group }} keeps rebalancing. The console says why."
      - alert: TailraceLongTransaction
        expr: tailrace_oldest_transaction_age_seconds > 300
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "A transaction has held up readers of committed records for {{ $value | humanizeDuration }}."
      - alert: TailraceCleanerBehind
        expr: min_over_time(tailrace_cleaner_backlog_bytes[6h]) > on (job, instance) 0.25 * min by (job, instance) (tailrace_disk_size_bytes)
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: "{{ $value | humanize1024 }}B on {{ $labels.instance }} have waited hours for compaction."
      - alert: TailraceUploadsFailing
        expr: rate(tailrace_remote_errors_total{operation="upload"}[10m]) > 0
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} cannot upload segments, so its disk fills."
      - alert: TailraceEventLoopBusy
        expr: rate(tailrace_event_loop_busy_seconds_total[5m]) > 0.9
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} is near its limit. Move partitions to other brokers."
      - alert: TailraceDescriptorsLow
        expr: process_open_fds / process_max_fds > 0.8 and on (job, instance) tailrace_broker_info
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} uses {{ $value | humanizePercentage }} of its file descriptors."
