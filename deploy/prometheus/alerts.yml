groups:
  - name: rarebird
    rules:
      # A stopped container is removed from DNS, so its `up` series disappears instead of becoming 0.
      - alert: ServiceDown
        expr: max by (service) (max_over_time(up{job="rarebird"}[1d])) unless max by (service) (up{job="rarebird"} == 1)
        for: 2m
        annotations:
          summary: No replica of {{ $labels.service }} responds.

      - alert: ServiceNotReady
        expr: rarebird_ready{service!="workbench"} == 0
        for: 2m
        annotations:
          summary: "{{ $labels.service }} runs, but cannot reach its database, broker or artifacts."

      - alert: RequestsFailing
        expr: sum(rate(rarebird_http_seconds_count{status=~"5.."}[5m])) > 0.05 * sum(rate(rarebird_http_seconds_count[5m]))
        for: 5m
        annotations:
          summary: Over 5% of API requests fail.

      - alert: UnexpectedFailures
        expr: increase(rarebird_unexpected_failures_total[15m]) > 0
        annotations:
          summary: "{{ $labels.service }} had an internal error. See its log."

      - alert: TrainingFailed
        expr: delta(rarebird_jobs{state="failed"}[1h]) > 0
        annotations:
          summary: A training job failed. See `rarebird jobs list`.

      - alert: SourceUnhealthy
        expr: rarebird_source_healthy == 0
        for: 5m
        annotations:
          summary: Source {{ $labels.source }} of {{ $labels.project }} is silent or failing.

      - alert: SourceLostPosts
        expr: increase(rarebird_source_gaps_total[1h]) > 0
        annotations:
          summary: Posts of source {{ $labels.source }} of {{ $labels.project }} were lost upstream.

      - alert: DeliveriesFailed
        expr: delta(rarebird_deliveries{state="failed"}[1h]) > 0
        annotations:
          summary: Stories did not reach {{ $labels.destination }} of {{ $labels.project }}.

      - alert: DiskNearlyFull
        expr: rarebird_artifacts_free_bytes < 5 * 2^30
        for: 5m
        annotations:
          summary: Under 5 GiB are left for artifacts.

      - alert: MemoryHigh
        expr: process_resident_memory_bytes{job="rarebird"} > 4 * 2^30
        for: 15m
        annotations:
          summary: "{{ $labels.service }} uses over 4 GiB of resident memory."

      - alert: UpkeepStalled
        expr: time() - rarebird_upkeep_completed_seconds > 6 * 3600
        annotations:
          summary: Retention has not completed for 6 hours. See the registry's log.
