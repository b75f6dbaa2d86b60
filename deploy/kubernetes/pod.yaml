# What the API's pods and the workers' share.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: every
spec:
  template:
    metadata:
      labels:
        app.kubernetes.io/name: icad
    spec:
      automountServiceAccountToken: false
      # Service links would add variables that begin with ICAD_.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: icad
          image: icad
          envFrom:
            # ICAD_DATABASE_URL and ICAD_BLOB_URL.
            - secretRef: {name: icad-store}
          ports:
            - {name: http, containerPort: 8080}
          # Start-up may include a migration.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: scratch, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: scratch, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
