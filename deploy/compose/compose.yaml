# icad on one machine, with PostgreSQL, S3 storage, Prometheus and Grafana.
# docs/operations.md has the steps.
name: icad

x-icad: &icad
  image: icad
  build: ../..
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  stop_grace_period: 40s
  environment:
    ICAD_DATABASE_URL: postgres://icad:${POSTGRES_PASSWORD:?set it in .env}@postgres/icad?sslmode=disable
    ICAD_BLOB_URL: s3://s3:8333/icad?region=us-east-1&tls=false
    AWS_ACCESS_KEY_ID: icad
    AWS_SECRET_ACCESS_KEY: ${S3_SECRET:?set it in .env}
  depends_on:
    postgres: {condition: service_healthy}
    s3: {condition: service_healthy}

services:
  api:
    <<: *icad
    command: [serve, --workers=0]
    networks: [default, store]
    ports: ["127.0.0.1:8080:8080"]
    volumes: ["api:/data"]

  worker:
    <<: *icad
    command: [worker]
    networks: [default, store]
    # A worker budgets three quarters of this for its jobs.
    mem_limit: ${WORKER_MEMORY:-8g}
    volumes: [/data]

  postgres:
    image: postgres:17
    restart: unless-stopped
    networks: [store]
    environment:
      POSTGRES_USER: icad
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=icad]
      interval: 3s
      retries: 20

  s3:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    networks: [store]
    # Only the S3 port asks for credentials, so SeaweedFS's other ports stay inside the container.
    command:
      - server
      - -dir=/data
      - -ip=127.0.0.1
      - -ip.bind=127.0.0.1
      - -master.telemetry=false
      - -master.volumeSizeLimitMB=1024
      - -volume.max=0
      - -s3
      - -s3.ip.bind=0.0.0.0
      - -s3.port.iceberg=0
    environment:
      AWS_ACCESS_KEY_ID: icad
      AWS_SECRET_ACCESS_KEY: ${S3_SECRET:?set it in .env}
    volumes: ["s3:/data"]
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8333/healthz"]
      interval: 3s
      retries: 20

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    volumes:
      - ../prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    secrets: [metrics_token]

  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?set it in .env}
    volumes:
      - ../grafana/datasource.yaml:/etc/grafana/provisioning/datasources/icad.yaml:ro
      - ../grafana/provider.yaml:/etc/grafana/provisioning/dashboards/icad.yaml:ro
      - ../grafana/dashboard.json:/etc/grafana/dashboards/icad.json:ro
      - grafana:/var/lib/grafana

secrets:
  metrics_token: {environment: METRICS_TOKEN}

networks:
  store: {internal: true}

volumes:
  api:
  grafana:
  postgres:
  prometheus:
  s3:
