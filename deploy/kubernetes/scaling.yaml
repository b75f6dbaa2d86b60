apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: icad-worker
spec:
  scaleTargetRef: {name: icad-worker}
  # One worker stays, so that the API knows the largest job that can run.
  minReplicaCount: 1
  maxReplicaCount: 20
  triggers:
    - type: prometheus
      metadata:
        serverAddress: http://prometheus-operated.monitoring.svc:9090
        # Every process reports the whole queue, and only its own running jobs.
        query: max(icad_jobs_queued{job="icad"}) + sum(icad_jobs_running{job="icad"})
        # Jobs for each pod: its --workers.
        threshold: "4"
