# deploy/secrets.sh && docker compose up --build --detach --wait
# docs/operations.md has the settings, the overlays in deploy/ and how to scale.

x-settings: &settings
  RAREBIRD_SECRET: ${RAREBIRD_SECRET:?Run deploy/secrets.sh first}
  RAREBIRD_LISTEN: 0.0.0.0:50051
  RAREBIRD_MONITOR_LISTEN: 0.0.0.0:9400
  RAREBIRD_REGISTRY: registry:50051
  RAREBIRD_LABELER: labeler:50051
  RAREBIRD_SELECTOR: selector:50051
  RAREBIRD_ENDMODEL: endmodel:50051
  RAREBIRD_GATEWAY: gateway:50051

x-broker: &broker
  RAREBIRD_BROKER_URL: redis://:${REDIS_PASSWORD:?Run deploy/secrets.sh first}@redis:6379/0

# Docker injects its own configured proxy under both upper-case and lower-case names. Only the upper-case ones
# are set here, so that an empty value leaves that proxy in effect.
x-proxy: &proxy
  HTTP_PROXY: ${HTTP_PROXY:-${http_proxy:-}}
  HTTPS_PROXY: ${HTTPS_PROXY:-${https_proxy:-}}
  NO_PROXY: ${NO_PROXY:-${no_proxy:-}}

# These are passed through only if set.
x-hub: &hub
  HF_ENDPOINT:
  HF_TOKEN:
  HF_HUB_OFFLINE:
  HF_HUB_DISABLE_XET:
  HF_HUB_DOWNLOAD_TIMEOUT:
  HF_HUB_ETAG_TIMEOUT:

x-healthcheck-defaults: &healthcheck-defaults
  interval: 5s
  timeout: 5s
  retries: 3
  start_period: 60s

x-service: &service
  image: rarebird
  pull_policy: never
  init: true
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]
  stop_grace_period: 20s
  logging: { driver: local }
  environment: *settings
  # /tmp buffers uploads of up to 2 GiB, so it is an anonymous volume per container, not a tmpfs.
  volumes: [artifacts:/data, /tmp]
  depends_on:
    registry: { condition: service_healthy }
  healthcheck:
    <<: *healthcheck-defaults
    # The empty ProxyHandler bypasses any proxy.
    test: [CMD, python, -c, "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:9400/readyz', timeout=4)"]

x-worker: &worker
  <<: *service
  # On shutdown a worker finishes its running tasks. An interrupted task is run again.
  stop_grace_period: 2m
  environment:
    <<: [*settings, *broker, *proxy, *hub]
    RAREBIRD_ENCODER: ${RAREBIRD_ENCODER:-}
    RAREBIRD_TEACHER: ${RAREBIRD_TEACHER:-}
    RAREBIRD_TEACHER_BUDGET: ${RAREBIRD_TEACHER_BUDGET:-}
    RAREBIRD_TEACHER_URL: ${RAREBIRD_TEACHER_URL:-}
    RAREBIRD_TEACHER_API_KEY: ${RAREBIRD_TEACHER_API_KEY:-}

services:
  registry:
    <<: *service
    # Every service runs this one image.
    build: { context: ., dockerfile: deploy/Dockerfile, args: *proxy }
    pull_policy: build
    command: [python, -m, rarebird_registry]
    environment:
      <<: [*settings, *broker]
      RAREBIRD_ADMIN_KEY: ${RAREBIRD_ADMIN_KEY:?Run deploy/secrets.sh first}
      RAREBIRD_DATABASE_URL: postgresql+psycopg://rarebird:${POSTGRES_PASSWORD:?Run deploy/secrets.sh first}@postgres:5432/rarebird
      RAREBIRD_ALERT_DAYS: ${RAREBIRD_ALERT_DAYS:-}
      RAREBIRD_JOBS_AT_ONCE: ${RAREBIRD_JOBS_AT_ONCE:-}
      RAREBIRD_REPLAY_DAYS: ${RAREBIRD_REPLAY_DAYS:-}
      RAREBIRD_STALE_JOB_SECONDS: ${RAREBIRD_STALE_JOB_SECONDS:-}
      RAREBIRD_UPKEEP_SECONDS: ${RAREBIRD_UPKEEP_SECONDS:-}
    depends_on:
      postgres: { condition: service_healthy }
      redis: { condition: service_healthy }

  labeler:
    <<: *service
    command: [python, -m, rarebird_labeler]

  selector:
    <<: *service
    command: [python, -m, rarebird_selector]
    environment:
      <<: [*settings, *proxy, *hub]
      RAREBIRD_ENCODER: ${RAREBIRD_ENCODER:-}

  endmodel:
    <<: *service
    command: [python, -m, rarebird_endmodel]

  labeler-worker:
    <<: *worker
    command: [python, -m, rarebird_labeler.worker]

  endmodel-worker:
    <<: *worker
    command: [python, -m, rarebird_endmodel.worker]

  gateway:
    <<: *service
    command: [python, -m, rarebird_gateway]
    environment:
      <<: *settings
      RAREBIRD_HTTP_LISTEN: 0.0.0.0:8400
    # For several gateway replicas, set each variable to a port range, such as 8410-8419.
    ports:
      - ${RAREBIRD_BIND:-127.0.0.1}:${RAREBIRD_HTTP_PORTS:-8400}:8400
      - ${RAREBIRD_BIND:-127.0.0.1}:${RAREBIRD_GRPC_PORTS:-8402}:50051
    depends_on:
      registry: { condition: service_healthy }
      endmodel: { condition: service_healthy }

  relay:
    <<: *service
    command: [python, -m, rarebird_relay]
    environment:
      <<: [*settings, *proxy]
      # Notifications link to their stories at this address.
      RAREBIRD_WORKBENCH_URL: ${RAREBIRD_WORKBENCH_URL:-http://localhost:${RAREBIRD_WORKBENCH_PORT:-8401}}
    depends_on:
      gateway: { condition: service_healthy }

  workbench:
    <<: *service
    command: [python, -m, rarebird_workbench]
    environment:
      RAREBIRD_URL: http://gateway:8400
      # The workbench calls only the gateway, so it bypasses a proxy that Docker injects.
      NO_PROXY: "*"
      no_proxy: "*"
      RAREBIRD_LISTEN: 0.0.0.0:8401
      RAREBIRD_MONITOR_LISTEN: 0.0.0.0:9400
    ports:
      - ${RAREBIRD_BIND:-127.0.0.1}:${RAREBIRD_WORKBENCH_PORT:-8401}:8401
    volumes: [workbench:/data, /tmp]
    depends_on:
      gateway: { condition: service_healthy }
    healthcheck:
      <<: *healthcheck-defaults
      test: [CMD, python, -c, "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:8401/healthz', timeout=4)"]

  postgres:
    image: postgres:17-alpine
    restart: unless-stopped
    logging: { driver: local }
    # A failed statement would otherwise be logged with its parameters, which contain post texts.
    command: [postgres, -c, log_error_verbosity=terse, -c, log_min_error_statement=panic]
    environment:
      POSTGRES_USER: rarebird
      POSTGRES_DB: rarebird
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Run deploy/secrets.sh first}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      <<: *healthcheck-defaults
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, rarebird]

  redis:
    image: redis:7-alpine
    restart: unless-stopped
    logging: { driver: local }
    command:
      - redis-server
      - --appendonly
      - "yes"
      - --maxmemory-policy
      - noeviction
      - --requirepass
      - ${REDIS_PASSWORD:?Run deploy/secrets.sh first}
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?Run deploy/secrets.sh first}
    volumes: [redis:/data]
    healthcheck:
      <<: *healthcheck-defaults
      test: [CMD-SHELL, redis-cli ping | grep PONG]

volumes:
  artifacts:
  postgres:
  redis:
  workbench:
