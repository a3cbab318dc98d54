# A whole deployment on one machine. docs/production.md says which variables to set.
name: scenecall

x-scenecall: &scenecall
  build: .
  restart: unless-stopped
  init: true
  depends_on:
    postgres: {condition: service_healthy}
    temporal-namespace: {condition: service_completed_successfully}

x-environment: &environment
  TEMPORAL_ADDRESS: temporal:7233
  SCENECALL_DATABASE_URL: postgresql://scenecall:${POSTGRES_PASSWORD:?}@postgres:5432/scenecall
  LLM_SCENE_OVERRIDES_JSON: ${LLM_SCENE_OVERRIDES_JSON:-}
  SCENECALL_LOG_FORMAT: ${SCENECALL_LOG_FORMAT:-}
  SCENECALL_WEBHOOK_URL: ${SCENECALL_WEBHOOK_URL:-}
  SCENECALL_WEBHOOK_SECRET: ${SCENECALL_WEBHOOK_SECRET:-}
  SCENECALL_WEBHOOK_FORMAT: ${SCENECALL_WEBHOOK_FORMAT:-}
  OTEL_EXPORTER_OTLP_ENDPOINT: ${OTEL_EXPORTER_OTLP_ENDPOINT:-}

x-checked: &checked
  interval: 5s
  timeout: 5s
  retries: 30

services:
  worker:
    <<: *scenecall
    command: [python, worker.py]
    environment:
      <<: *environment
      DEEPSEEK_API_KEY: ${DEEPSEEK_API_KEY:?}
      GLM_API_KEY: ${GLM_API_KEY:-}
      SCENECALL_HEALTH_FILE: /tmp/healthy
    stop_grace_period: 75s # Longer than any attempt, so that none is cut short and paid for twice.
    healthcheck:
      <<: *checked
      test: [CMD-SHELL, 'find "$$SCENECALL_HEALTH_FILE" -mmin -1 | grep -q .']
    deploy:
      replicas: 2

  serve:
    <<: *scenecall
    command: [scenecall, serve, --host, 0.0.0.0, --port, "8400"]
    environment:
      <<: *environment
      SCENECALL_API_KEYS: ${SCENECALL_API_KEYS:?}
      SCENECALL_OPERATOR_KEY: ${SCENECALL_OPERATOR_KEY:?}
      SCENECALL_TEMPORAL_UI_URL: http://localhost:8233
    ports: ["127.0.0.1:8400:8400"]
    stop_grace_period: 30s
    healthcheck:
      <<: *checked
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8400/readyz')"]

  postgres:
    image: postgres:16
    restart: unless-stopped
    command: [postgres, -c, max_connections=300]
    environment:
      POSTGRES_USER: scenecall
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    configs:
      - {source: temporal-databases, target: /docker-entrypoint-initdb.d/temporal.sql, mode: 0444}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      <<: *checked
      # Over TCP, which the image opens only once it has run its first-start scripts.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, scenecall]

  temporal-schema:
    image: temporalio/admin-tools:1.32.0
    depends_on:
      postgres: {condition: service_healthy}
    environment:
      SQL_PASSWORD: ${POSTGRES_PASSWORD:?}
    entrypoint: [/bin/sh, -euc]
    command:
      - |
        for database in temporal temporal_visibility; do
          tool="temporal-sql-tool --plugin postgres12 --ep postgres -p 5432 -u scenecall --db $$database"
          $$tool setup-schema -v 0.0
          $$tool update-schema -d "/etc/temporal/schema/postgresql/v12/$${database#temporal_}/versioned"
        done

  temporal:
    image: temporalio/server:1.32.0
    restart: unless-stopped
    depends_on:
      temporal-schema: {condition: service_completed_successfully}
    environment:
      DB: postgres12
      DB_PORT: "5432"
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: scenecall
      POSTGRES_PWD: ${POSTGRES_PASSWORD:?}
      # Only the first start reads this. Temporal keeps the count that its database was made with.
      NUM_HISTORY_SHARDS: ${NUM_HISTORY_SHARDS:-512}
      BIND_ON_IP: 0.0.0.0
      DYNAMIC_CONFIG_FILE_PATH: config/dynamicconfig/scenecall.yaml
    configs:
      - source: temporal-settings
        target: /etc/temporal/config/dynamicconfig/scenecall.yaml
        mode: 0444
    ports: ["127.0.0.1:7233:7233"]
    healthcheck:
      <<: *checked
      test: [CMD, nc, -z, localhost, "7233"]

  temporal-namespace:
    image: temporalio/admin-tools:1.32.0
    restart: on-failure:10
    depends_on:
      temporal: {condition: service_healthy}
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    entrypoint: [/bin/sh, -euc]
    command:
      - |
        until temporal operator namespace describe --namespace default; do
          temporal operator namespace create --namespace default --retention 72h || true
          sleep 2
        done

  temporal-ui:
    image: temporalio/ui:2.54.1
    restart: unless-stopped
    depends_on:
      temporal: {condition: service_healthy}
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    ports: ["127.0.0.1:8233:8080"]

# Compose writes these as root, and the images run as other users. So each use gives a mode.
configs:
  temporal-databases:
    content: |
      CREATE DATABASE temporal;
      CREATE DATABASE temporal_visibility;
  temporal-settings:
    content: |
      system.enableActivityEagerExecution: [{value: true}]
      matching.longPollExpirationInterval: [{value: 10s}]

volumes:
  postgres:
