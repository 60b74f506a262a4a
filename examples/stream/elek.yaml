store: ${STORE:-stream.db}
tables:
  payments:
    contract: payments.odcs.yaml
    source:
      kafka:
        brokers: ${BROKERS:-localhost:9092}
        topic: payments
    window: {column: paid_at, every: hour, grace: 1m}
    sequence: {column: receipt, by: [till], grace: 5s}
    checks:
      - {name: every_till_reports, complete: [till]}
models:
  hourly_takings:
    from: payments
    steps:
      - group: [till, window]
      - summarize: {takings: sum(amount), receipts: count()}
