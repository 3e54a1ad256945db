# A service, a Ray cluster and PostgreSQL on one machine; docs/deployment.md says how to start it.
# Any ITEMTUNE_ setting in the file .env reaches the service.
name: itemtune

x-node: &node
  image: itemtune
  build: {context: ., dockerfile: deploy/Dockerfile}
  pull_policy: never
  init: true
  restart: unless-stopped
  stop_grace_period: 1m
  shm_size: 256m
  cap_drop: [ALL]
  security_opt: [no-new-privileges]

x-cluster: &cluster
  ITEMTUNE_HOME: /var/lib/itemtune/home
  ITEMTUNE_RAY_ADDRESS: head:6379
  ITEMTUNE_RAY_TOKEN: ${ITEMTUNE_RAY_TOKEN:?set it in .env to a long secret}
  ITEMTUNE_LOG_FORMAT: json

x-healthcheck-defaults: &healthcheck-defaults
  interval: 10s
  timeout: 5s
  start_period: 2m

services:
  service:
    <<: *node
    command: [itemtune, serve]
    env_file: [{path: .env, required: false}]
    environment:
      <<: *cluster
      ITEMTUNE_HOST: 0.0.0.0
      ITEMTUNE_DATABASE_URL: postgresql://itemtune:${POSTGRES_PASSWORD:?set it in .env}@postgres/itemtune
      ITEMTUNE_STORE: ${ITEMTUNE_STORE:-/var/lib/itemtune/store}
      ITEMTUNE_DASHBOARD_URL: ${ITEMTUNE_DASHBOARD_URL:-http://127.0.0.1:8265}
    ports: ["${PUBLISH_API:-127.0.0.1:8000}:8000"]
    volumes: [home:/var/lib/itemtune/home, store:/var/lib/itemtune/store]
    depends_on:
      postgres: {condition: service_healthy}
    healthcheck:
      <<: *healthcheck-defaults
      test: [CMD, wget, -qO-, --no-proxy, "http://127.0.0.1:8000/readyz"]

  head:
    <<: *node
    command: [itemtune, node, --head]
    environment:
      <<: *cluster
      ITEMTUNE_HOST: 0.0.0.0
    ports: ["${PUBLISH_DASHBOARD:-127.0.0.1:8265}:8265"]
    healthcheck:
      <<: *healthcheck-defaults
      test: [CMD, wget, -qO-, --no-proxy, "http://127.0.0.1:8265/api/gcs_healthz"]

  worker:
    <<: *node
    command: [itemtune, node]
    environment:
      <<: *cluster
      ITEMTUNE_CORES: ${WORKER_CORES:-2}
      ITEMTUNE_WORKERS_PER_HOST: ${WORKERS:-2}
    volumes: [store:/var/lib/itemtune/store]
    deploy: {replicas: "${WORKERS:-2}"}
    healthcheck:
      <<: *healthcheck-defaults
      test: [CMD-SHELL, "grep -sqx raylet /proc/[0-9]*/comm"]

  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: itemtune
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: [database:/var/lib/postgresql/data]
    healthcheck:
      <<: *healthcheck-defaults
      test: [CMD, pg_isready, --host=127.0.0.1, --username=itemtune]

volumes:
  database:
  home:
  store:
