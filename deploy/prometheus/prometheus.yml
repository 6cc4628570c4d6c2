global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: rarebird
    # A service's DNS name has one A record per replica.
    dns_sd_configs:
      - type: A
        port: 9400
        names: [registry, labeler, selector, endmodel, labeler-worker, endmodel-worker, gateway, relay, workbench]
    relabel_configs:
      - source_labels: [__meta_dns_name]
        target_label: service
