apiVersion: apps/v1
kind: Deployment
metadata:
  name: icad-api
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/component: api}
  template:
    metadata:
      labels: {app.kubernetes.io/component: api}
    spec:
      terminationGracePeriodSeconds: 40
      containers:
        - name: icad
          args: [serve, --workers=0]
          env:
            - {name: ICAD_TOKENS_FILE, value: /etc/icad/tokens}
          resources:
            requests: {cpu: "1", memory: 1Gi, ephemeral-storage: 50Gi}
            limits: {memory: 4Gi}
          volumeMounts:
            - {name: tokens, mountPath: /etc/icad, readOnly: true}
      volumes:
        - name: tokens
          secret: {secretName: icad-tokens, defaultMode: 0440}
---
apiVersion: v1
kind: Service
metadata:
  name: icad
spec:
  selector: {app.kubernetes.io/name: icad, app.kubernetes.io/component: api}
  ports:
    - {name: http, port: 80, targetPort: http}
