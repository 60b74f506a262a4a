apiVersion: v3.1.0
kind: DataContract
id: orders
version: 1.0.0
status: active
schema:
  - name: orders
    properties:
      - {name: id, logicalType: integer, primaryKey: true}
      - {name: region, logicalType: string, required: true}
      - name: amount
        logicalType: number
        physicalType: "decimal(10,2)"
        logicalTypeOptions: {minimum: 0}
      - {name: status, logicalType: string, required: true}
