apiVersion: 1
providers:
  - name: icad
    type: file
    options:
      path: /etc/grafana/dashboards
