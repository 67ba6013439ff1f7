# Set POSTGRES_PASSWORD, PREFECT_PASSWORD and MLFLOW_PASSWORD (letters and digits) in docker/.env.
# Behind a proxy, also set OUTPUTS_URL, PREFECT_URL, MLFLOW_URL and MLFLOW_PUBLIC_HOST there.
# Before rebuilding with a newer metersift, back up as docs/tasks/team.md shows: the databases are
# migrated at start.
name: metersift

# No shared tag: services that build the same one collide. They share the layers all the same.
x-image: &image
  build: {context: .., dockerfile: docker/Dockerfile}
  restart: unless-stopped
  init: true

x-private: &private
  DO_NOT_TRACK: "true"
  MLFLOW_DISABLE_TELEMETRY: "true"
  MLFLOW_ENABLE_AI_GATEWAY: "false"
  MLFLOW_MODEL_CATALOG_URI: ""
  PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY: "false"
  PREFECT_SERVER_ANALYTICS_ENABLED: "false"
  PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT: "false"

x-client: &client
  <<: *private
  METERSIFT_WORKSPACE: /workspace
  MLFLOW_TRACKING_URI: http://mlflow:5000
  MLFLOW_TRACKING_USERNAME: admin
  MLFLOW_TRACKING_PASSWORD: ${MLFLOW_PASSWORD:?}
  PREFECT_API_URL: http://prefect:4200/api
  PREFECT_API_AUTH_STRING: admin:${PREFECT_PASSWORD:?}

x-patience: &patience
  interval: 15s
  timeout: 10s
  retries: 5
  start_period: 90s

services:
  postgres:
    image: postgres:16
    restart: unless-stopped
    environment:
      POSTGRES_USER: metersift
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes:
      - postgres:/var/lib/postgresql/data
      - ./databases.sql:/docker-entrypoint-initdb.d/databases.sql:ro
    healthcheck:
      <<: *patience
      test: [CMD, pg_isready, --host=127.0.0.1, --username=metersift]

  prefect:
    <<: *image
    command: [prefect, server, start, --host=0.0.0.0, --port=4200]
    environment:
      <<: *private
      PREFECT_SERVER_API_AUTH_STRING: admin:${PREFECT_PASSWORD:?}
      PREFECT_SERVER_DATABASE_CONNECTION_URL: postgresql+asyncpg://metersift:${POSTGRES_PASSWORD:?}@postgres:5432/prefect
      PREFECT_SERVER_UI_API_URL: /api
      PREFECT_SERVER_UI_STATIC_DIRECTORY: prefect-ui
    ports: ["127.0.0.1:4200:4200"]
    depends_on: {postgres: {condition: service_healthy}}
    healthcheck:
      <<: *patience
      test: [CMD, python, -c, "import httpx; httpx.get('http://127.0.0.1:4200/api/health').raise_for_status()"]

  mlflow:
    <<: *image
    # The server refuses the tables of an older MLflow. On an empty database this creates them.
    command:
      - sh
      - -c
      - mlflow db upgrade "$$MLFLOW_BACKEND_STORE_URI" && exec mlflow server "$$@"
      - mlflow
      - --host=0.0.0.0
      - --port=5000
      - --workers=1
      - --app-name=basic-auth
      - --artifacts-destination=/artifacts
      - --allowed-hosts=mlflow:*,localhost:*,127.0.0.1:*,${MLFLOW_PUBLIC_HOST:-localhost}
      - --cors-allowed-origins=https://${MLFLOW_PUBLIC_HOST:-localhost}
    environment:
      <<: *private
      MLFLOW_AUTH_ADMIN_PASSWORD: ${MLFLOW_PASSWORD:?}
      MLFLOW_FLASK_SERVER_SECRET_KEY: ${POSTGRES_PASSWORD:?}${MLFLOW_PASSWORD:?}
      MLFLOW_BACKEND_STORE_URI: postgresql+psycopg2://metersift:${POSTGRES_PASSWORD:?}@postgres:5432/mlflow
      MLFLOW_SERVER_ENABLE_JOB_EXECUTION: "false"
    ports: ["127.0.0.1:5000:5000"]
    volumes: ["artifacts:/artifacts"]
    depends_on: {postgres: {condition: service_healthy}}
    healthcheck:
      <<: *patience
      test: [CMD, python, -c, "import httpx; httpx.get('http://127.0.0.1:5000/health').raise_for_status()"]

  runner:
    <<: *image
    command: [metersift, serve]
    environment:
      <<: *client
      METERSIFT_SERVE__HOST: 0.0.0.0
      METERSIFT_SERVE__OUTPUTS_PORT: "4300"
      METERSIFT_SERVE__OUTPUTS_URL: ${OUTPUTS_URL:-http://127.0.0.1:4300}
      # Where the web app sends a browser.
      METERSIFT_SERVE__MLFLOW_URL: ${MLFLOW_URL:-http://127.0.0.1:5000}
      PREFECT_UI_URL: ${PREFECT_URL:-http://127.0.0.1:4200}
      BILLING_PASSWORD: ${BILLING_PASSWORD:-}
    ports: ["127.0.0.1:4300:4300"]
    volumes: ["workspace:/workspace"]
    depends_on:
      prefect: {condition: service_healthy}
      mlflow: {condition: service_healthy}
    healthcheck:
      <<: *patience
      test: [CMD-SHELL, "metersift status --json | grep -q prefect_api"]

  dask-scheduler:
    <<: *image
    profiles: [dask]
    command: [dask, scheduler, --no-dashboard]
    environment: *private
    healthcheck:
      <<: *patience
      test: [CMD, python, -c, "import socket; socket.create_connection(('127.0.0.1', 8786))"]

  dask-worker:
    <<: *image
    profiles: [dask]
    command: [dask, worker, "tcp://dask-scheduler:8786", --nthreads=1, --worker-port=9000]
    environment: *client
    volumes: ["workspace:/workspace"]
    deploy: {replicas: 2}
    depends_on: {dask-scheduler: {condition: service_healthy}}
    healthcheck:
      <<: *patience
      test: [CMD, python, -c, "import socket; socket.create_connection((socket.gethostname(), 9000))"]

volumes: {postgres: {}, artifacts: {}, workspace: {}}
