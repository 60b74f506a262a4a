store: orders.db

tables:
  orders:
    contract: orders.odcs.yaml
    source:
      files: incoming/{date}.csv
      manifest: "{file}.manifest.json"
    window: {column: created_at, every: day}

models:
  daily_revenue:
    from: orders
    steps:
      - group: [window]
      - summarize:
          revenue: sum(amount_usd)

consumers:
  - {name: Finance dashboard, reads: [daily_revenue], contact: "#finance"}

roles:
  commander: data-on-call
  platform: data-platform
