apiVersion: v3.1.0
kind: DataContract
id: shop-events
version: 1.0.0
status: active
schema:
  - name: events
    properties:
      - {name: event_id, logicalType: integer, primaryKey: true}
      - {name: user_id, logicalType: integer, required: true}
      - name: event_type
        logicalType: string
        required: true
        quality:
          - metric: invalidValues
            arguments: {validValues: [visit, view, cart, purchase]}
            mustBe: 0
      - {name: event_time, logicalType: timestamp, required: true}
      - {name: sent_at, logicalType: timestamp}
