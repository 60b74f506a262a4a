store: tariff.db

tables:
  usage:
    contract: usage.odcs.yaml
    source:
      files: usage.csv

models:
  # Where do those who exceed the allowance of 25 m3 exceed it most?
  overage:
    from: usage
    steps:
      - filter: used_m3 > 0
        why: zero means not read
        max_drop: 5%
      - derive:
          overage: used_m3 - 25
      - filter: overage > 0
        why: only those above the allowance
      - group: [region]
      - summarize:
          mean_overage: round(mean(overage), 3)
      - sort: [-mean_overage]
      - take: 3
