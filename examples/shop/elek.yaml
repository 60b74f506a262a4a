store: shop.db

tables:
  events:
    contract: events.odcs.yaml
    source:
      files: incoming/events/{date}.csv
      lookback: 2d
    ignore: [sent_at] # a retry has a new one, and is still the same event
    window: {column: event_time, every: day}
    checks:
      - name: visit_comes_first
        severity: warning
        sql: >
          SELECT user_id FROM events GROUP BY user_id
          HAVING min(event_time) FILTER (WHERE event_type = 'visit') > min(event_time)

  orders:
    contract: orders.odcs.yaml
    source:
      files: incoming/orders/{date}.csv
    on_change: update
    version: updated_at

models:
  funnel:
    from: events
    steps:
      - group: [window]
      - summarize:
          visitors: count_distinct(case when event_type = 'visit' then user_id end)
          viewers: count_distinct(case when event_type = 'view' then user_id end)
          carts: count_distinct(case when event_type = 'cart' then user_id end)
          buyers: count_distinct(case when event_type = 'purchase' then user_id end)
          conversion: round(100 * buyers / visitors, 1)
      - sort: [window]

consumers:
  - {name: Growth dashboard, reads: [funnel], contact: "#growth"}
  - {name: Billing, reads: [orders], contact: "#billing"}
