# TLS on every gRPC port, including the public one. RAREBIRD_TLS_FOLDER contains ca.pem, cert.pem and key.pem.
# docker compose -f docker-compose.yml -f deploy/compose.tls.yml up
x-tls: &tls
  environment:
    RAREBIRD_TLS_CA: /tls/ca.pem
    RAREBIRD_TLS_CERT: /tls/cert.pem
    RAREBIRD_TLS_KEY: /tls/key.pem
  volumes:
    - ${RAREBIRD_TLS_FOLDER:?Set it to the certificate directory}:/tls:ro

services:
  registry: *tls
  labeler: *tls
  selector: *tls
  endmodel: *tls
  labeler-worker: *tls
  endmodel-worker: *tls
  gateway: *tls
  relay: *tls
