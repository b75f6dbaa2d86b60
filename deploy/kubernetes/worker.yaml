# scaling.yaml sets the number of replicas.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: icad-worker
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: worker}
  template:
    metadata:
      labels: {app.kubernetes.io/component: worker}
    spec:
      # A worker that is scaled away has ten minutes to finish. Its jobs then go back to the queue.
      terminationGracePeriodSeconds: 630
      containers:
        - name: icad
          args: [worker, --workers=4, --shutdown-timeout=10m]
          resources:
            # icad uses the cores of the CPU limit, and budgets three quarters of the memory limit for jobs.
            requests: {cpu: "4", memory: 16Gi, ephemeral-storage: 30Gi}
            limits: {cpu: "4", memory: 16Gi}
