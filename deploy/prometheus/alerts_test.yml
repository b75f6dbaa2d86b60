# promtool test rules alerts_test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: a busy, healthy installation raises nothing
    interval: 1m
    input_series:
      - {series: 'up{job="icad", instance="a"}', values: 1x90}
      - {series: icad_jobs_queued, values: 50x90}
      - {series: icad_jobs_running, values: 4x90}
      - {series: 'icad_jobs_total{status="succeeded"}', values: 0+10x90}
      - {series: 'icad_jobs_total{status="failed"}', values: 0+1x90}
      - {series: 'icad_job_wait_seconds_bucket{le="60"}', values: 0+11x90}
      - {series: 'icad_job_wait_seconds_bucket{le="+Inf"}', values: 0+11x90}
      - {series: 'icad_http_requests_total{code="200"}', values: 0+100x90}
      - {series: 'icad_http_requests_total{code="503"}', values: 0+1x90}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 80m, exp_samples: []}

  - name: a broken installation raises everything
    interval: 1m
    input_series:
      - {series: 'up{job="icad", instance="a"}', values: 0x90}
      - {series: icad_jobs_queued, values: 9000x90}
      - {series: 'icad_jobs_total{status="failed"}', values: 0+1x90}
      - {series: 'icad_job_wait_seconds_bucket{le="60"}', values: 0x90}
      - {series: 'icad_job_wait_seconds_bucket{le="3600"}', values: 0+1x90}
      - {series: 'icad_job_wait_seconds_bucket{le="+Inf"}', values: 0+1x90}
      - {series: 'icad_http_requests_total{code="200"}', values: 0+100x90}
      - {series: 'icad_http_requests_total{code="503"}', values: 0+10x90}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 80m
        exp_samples:
          - {labels: '{alertname="IcadDown"}', value: 1}
          - {labels: '{alertname="IcadQueueStalled"}', value: 1}
          - {labels: '{alertname="IcadQueueNearlyFull"}', value: 1}
          - {labels: '{alertname="IcadJobsWaitLong"}', value: 1}
          - {labels: '{alertname="IcadJobsFailing"}', value: 1}
          - {labels: '{alertname="IcadServerErrors"}', value: 1}
