# For deploy/compose. Docker's DNS lists every replica of a service.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: icad
    authorization:
      credentials_file: /run/secrets/metrics_token
    dns_sd_configs:
      - names: [api, worker]
        type: A
        port: 8080
