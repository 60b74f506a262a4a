apiVersion: v3.1.0
kind: DataContract
id: shop-orders
version: 1.0.0
status: active
schema:
  - name: orders
    properties:
      - name: order_id
        logicalType: string
        primaryKey: true
        logicalTypeOptions: {pattern: '^S-\d{4}$'}
      - name: status
        logicalType: string
        required: true
        quality:
          - metric: invalidValues
            arguments: {validValues: [placed, paid, shipped]}
            mustBe: 0
      - name: amount
        logicalType: number
        physicalType: decimal(10,2)
        required: true
        logicalTypeOptions: {exclusiveMinimum: 0}
      - {name: updated_at, logicalType: timestamp, required: true}
