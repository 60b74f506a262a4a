apiVersion: v3.1.0
kind: DataContract
id: clicks
version: 1.0.0
status: active
schema:
  - name: clicks
    properties:
      - {name: visitor, logicalType: integer, primaryKey: true}
      - {name: seen_at, logicalType: timestamp, primaryKey: true}
      - name: page
        logicalType: string
        required: true
        quality:
          - {metric: invalidValues, mustBe: 0, arguments: {validValues: [home, search, product, basket, payment]}}
      - name: price
        logicalType: number
        physicalType: decimal(10,2)
        required: true
        logicalTypeOptions: {minimum: 0}
      - {name: campaign, logicalType: string, required: true}
