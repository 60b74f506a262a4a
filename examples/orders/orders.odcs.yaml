apiVersion: v3.1.0
kind: DataContract
id: orders
version: 1.0.0
status: active
team:
  members:
    - {username: checkout-team, role: owner}
schema:
  - name: orders
    properties:
      - {name: order_id, logicalType: string, primaryKey: true}
      - name: amount_usd
        logicalType: number
        physicalType: decimal(10,2)
        required: true
        logicalTypeOptions: {minimum: 0, maximum: 5000}
      - {name: email, logicalType: string, classification: pii}
      - {name: created_at, logicalType: timestamp, required: true}
