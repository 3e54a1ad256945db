rule_files: [alerts.yml]

scrape_configs:
  - job_name: itemtune
    scrape_interval: 15s
    static_configs:
      - targets: ["service:8000"]
