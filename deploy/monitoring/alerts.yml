groups:
  - name: itemtune
    rules:
      - alert: NotReady
        expr: max(itemtune_ready) == 0 or absent(itemtune_ready)
        for: 5m
        annotations:
          summary: The service, its database or Ray has been unavailable for five minutes.
      - alert: NoWorkers
        expr: max(itemtune_cores) == 0 and max(itemtune_cores_wanted) > 0
        for: 15m
        annotations:
          summary: Work is waiting, and the cluster has no worker.
      - alert: SchedulerKeepsRestarting
        expr: max(delta(itemtune_scheduler_starts[30m])) > 5
        annotations:
          summary: The scheduler keeps exiting. The service's log has the details.
      - alert: RequestsFail
        expr: sum(rate(itemtune_request_seconds_count{status=~"5..", route!="ready"}[5m])) > 0
        for: 10m
        annotations:
          summary: Requests are getting server errors.
