# These expect every icad process of one installation under job="icad".
groups:
  - name: icad
    rules:
      - alert: IcadDown
        expr: up{job="icad"} == 0 or absent(up{job="icad"})
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: An icad process cannot be scraped.

      - alert: IcadQueueStalled
        expr: max(icad_jobs_queued) > 0 unless (sum(icad_jobs_running) > 0 or sum(increase(icad_jobs_total{status="succeeded"}[5m])) > 0)
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Jobs are waiting and none is running. Check the workers, and that one has the memory that the jobs need.

      - alert: IcadQueueNearlyFull
        expr: max(icad_jobs_queued) > 8000
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The queue is at four fifths of the default --max-queued, past which submissions are refused.

      - alert: IcadJobsWaitLong
        expr: histogram_quantile(0.9, sum by (le) (rate(icad_job_wait_seconds_bucket[30m]))) > 600
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: One job in ten waits over ten minutes. Add workers.

      - alert: IcadJobsFailing
        expr: |
          sum(increase(icad_jobs_total{status="failed"}[30m])) / sum(increase(icad_jobs_total[30m])) > 0.25
          and sum(increase(icad_jobs_total{status="failed"}[30m])) >= 5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over a quarter of jobs fail. GET /v1/jobs?status=failed with an admin token shows why.

      - alert: IcadServerErrors
        expr: sum(rate(icad_http_requests_total{code=~"5.."}[5m])) / sum(rate(icad_http_requests_total[5m])) > 0.02
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Over 2% of requests fail on the server's side. Check the database, the blob store and the disk.
