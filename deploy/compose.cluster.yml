# The main machine, when additional machines run compose.workers.yml: artifacts are stored in S3, and the
# registry and Redis are exposed on a private network.
# docker compose -f docker-compose.yml -f deploy/compose.tls.yml -f deploy/compose.cluster.yml up
x-s3: &s3
  environment:
    RAREBIRD_ARTIFACTS_URL: ${RAREBIRD_ARTIFACTS_URL:?Name a bucket, as s3://BUCKET/PREFIX}
    # These are passed through only if set. Otherwise the instance's IAM role is used.
    AWS_ACCESS_KEY_ID:
    AWS_SECRET_ACCESS_KEY:
    AWS_DEFAULT_REGION:
    AWS_ENDPOINT_URL:
    HTTP_PROXY: ${HTTP_PROXY:-${http_proxy:-}}
    HTTPS_PROXY: ${HTTPS_PROXY:-${https_proxy:-}}
    NO_PROXY: ${NO_PROXY:-${no_proxy:-}}

services:
  registry:
    <<: *s3
    ports: ["${RAREBIRD_MAIN_ADDRESS:?Give the private IP address of the main machine}:50051:50051"]
  redis:
    ports: ["${RAREBIRD_MAIN_ADDRESS:?Give the private IP address of the main machine}:6379:6379"]
  labeler: *s3
  selector: *s3
  endmodel: *s3
  labeler-worker: *s3
  endmodel-worker: *s3
  gateway: *s3
  relay: *s3
