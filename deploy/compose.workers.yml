# Workers on an additional machine, for a main one that runs compose.cluster.yml. This file is not an overlay.
# docker compose --env-file .env -f deploy/compose.workers.yml up --build --scale endmodel-worker=2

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

x-worker: &worker
  image: rarebird
  pull_policy: never
  init: true
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]
  stop_grace_period: 2m
  logging: { driver: local }
  # Resolve the host names in the certificate to the main machine.
  extra_hosts:
    - registry:${RAREBIRD_MAIN_ADDRESS:?Give the private IP address of the main machine}
    - redis:${RAREBIRD_MAIN_ADDRESS:?Give the private IP address of the main machine}
  environment:
    <<: [*proxy, *hub]
    RAREBIRD_SECRET: ${RAREBIRD_SECRET:?Copy it from the main machine}
    RAREBIRD_BROKER_URL: redis://:${REDIS_PASSWORD:?Copy it from the main machine}@redis:6379/0
    RAREBIRD_REGISTRY: registry:50051
    RAREBIRD_MONITOR_LISTEN: 0.0.0.0:9400
    RAREBIRD_TLS_CA: /tls/ca.pem
    RAREBIRD_ENCODER: ${RAREBIRD_ENCODER:-}
    RAREBIRD_TEACHER: ${RAREBIRD_TEACHER:-}
    RAREBIRD_TEACHER_BUDGET: ${RAREBIRD_TEACHER_BUDGET:-}
    RAREBIRD_TEACHER_URL: ${RAREBIRD_TEACHER_URL:-}
    RAREBIRD_TEACHER_API_KEY: ${RAREBIRD_TEACHER_API_KEY:-}
    RAREBIRD_ARTIFACTS_URL: ${RAREBIRD_ARTIFACTS_URL:?Name a bucket, as s3://BUCKET/PREFIX}
    AWS_ACCESS_KEY_ID:
    AWS_SECRET_ACCESS_KEY:
    AWS_DEFAULT_REGION:
    AWS_ENDPOINT_URL:
  volumes:
    - ${RAREBIRD_TLS_FOLDER:?Set it to the directory that contains ca.pem}:/tls:ro
    - /tmp
  healthcheck:
    test: [CMD, python, -c, "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:9400/readyz', timeout=4)"]
    interval: 5s
    timeout: 5s
    start_period: 60s

services:
  labeler-worker:
    <<: *worker
    build: { context: .., dockerfile: deploy/Dockerfile, args: *proxy }
    pull_policy: build
    command: [python, -m, rarebird_labeler.worker]

  endmodel-worker:
    <<: *worker
    command: [python, -m, rarebird_endmodel.worker]
    depends_on: [labeler-worker]
