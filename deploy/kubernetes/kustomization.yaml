# icad on an existing PostgreSQL and S3 service. docs/operations.md has the steps.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: icad
resources:
  - api.yaml
  - worker.yaml
  # These need the Prometheus operator and KEDA.
  - monitor.yaml
  - scaling.yaml
patches:
  - path: pod.yaml
    target: {kind: Deployment}
images:
  # Build the Dockerfile, push it, and name it here.
  - name: icad
    newName: registry.example.org/icad
    newTag: latest
