# docker compose -f docker-compose.yml -f deploy/compose.monitoring.yml up
services:
  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    logging: { driver: local }
    # Prometheus has no authentication, so it binds to loopback regardless of RAREBIRD_BIND.
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./deploy/prometheus:/etc/prometheus:ro
      - prometheus:/prometheus

volumes:
  prometheus:
