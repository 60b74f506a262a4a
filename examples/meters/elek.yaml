store: meters.db

tables:
  readings:
    contract: readings.odcs.yaml
    source:
      files: incoming/{date}.csv
      manifest: "{file}.manifest.json"
    window: {column: period, every: month}
    checks:
      - {name: every_region_reports, complete: [region]}
      - {name: steady_volume, volume: 5%}

models:
  consumption:
    from: readings
    steps:
      - diff: reading
        by: [subscriber]
        as: used
        why: a meter counts up, so a month's use is the step from the month before
    checks:
      - {name: meters_run_forwards, assert: used >= 0}

  region_by_month:
    from: consumption
    steps:
      - group: [region, window]
      - summarize:
          m3: sum(used)
    checks:
      - {name: steady_use, drift: m3, by: [region], within: 50%}

  mean_by_region:
    from: region_by_month
    steps:
      - group: [region]
      - summarize:
          mean_m3: round(mean(m3), 2)
      - sort: [-mean_m3]
