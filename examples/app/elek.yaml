store: app.db

tables:
  orders:
    contract: orders.odcs.yaml
    source:
      database:
        url: ${APP_URL}
        table: orders
        changes: log
    history: true

models:
  revenue:
    from: orders
    steps:
      - filter: status = 'shipped'
        why: an open order may still be cancelled
      - group: [region]
      - summarize:
          revenue: sum(amount)
    checks:
      - name: revenue_is_positive
        assert: revenue > 0
