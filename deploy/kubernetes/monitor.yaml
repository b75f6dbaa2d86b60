apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: icad
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: icad}
  # The alerts and the dashboard expect job="icad".
  jobLabel: app.kubernetes.io/name
  podMetricsEndpoints:
    - port: http
      interval: 15s
      authorization:
        credentials: {name: icad-metrics, key: token}
