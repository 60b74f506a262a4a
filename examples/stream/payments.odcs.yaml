apiVersion: v3.1.0
kind: DataContract
id: payments
version: 1.0.0
status: active
schema:
  - name: payments
    properties:
      - {name: till, logicalType: string, primaryKey: true}
      - {name: receipt, logicalType: integer, primaryKey: true}
      - name: amount
        logicalType: number
        physicalType: decimal(8,2)
        required: true
        logicalTypeOptions: {minimum: 0}
      - {name: paid_at, logicalType: timestamp, required: true}
