"""The benchmark's files: clicks in time order, so that their keys come in no order at all."""

from pathlib import Path

import duckdb

CONTRACT = Path(__file__).resolve().parent / "clicks.odcs.yaml"
ELEK = CONTRACT.parent.parent / "build/bin/elek"
PAGES = ["home", "search", "product", "basket", "payment"]


def write(name: str, rows: int) -> None:
    """Of 100 rows, one repeats an earlier one, two need a repair and two are bad. In bad.* all are."""
    if Path(name).exists():
        return
    negative = "true" if name.startswith("bad") else "slot = 41"
    duckdb.sql("SET enable_progress_bar = false")
    duckdb.sql(f"""
        COPY (
          SELECT CASE WHEN slot <> 17 THEN (hash(click) % 3000000)::BIGINT END AS visitor,
            TIMESTAMP '2026-01-01' + to_seconds(click) AS seen_at,
            CASE slot WHEN 5 THEN upper(word) WHEN 66 THEN word || ' ' ELSE word END AS page,
            (if({negative}, -0.01, 0.01) * (1 + hash(click * 3) % 50000)::INT)::DECIMAL(10, 2) AS price,
            'c' || hash(click * 5) % 900 AS campaign
          FROM (SELECT *, {PAGES}[(1 + hash(click * 7) % 5)::INT] AS word
            FROM (SELECT i % 100 AS slot, if(i % 100 = 99, i - 50, i) AS click FROM range({rows}) t(i)))
        ) TO '{name}'""")


def write_day(name: str, number: int, rows: int) -> None:
    """Good clicks of one day, counted from the start of 2025."""
    duckdb.sql(f"""
        COPY (
          SELECT (hash(i, {number}) % 3000000)::BIGINT AS visitor,
            TIMESTAMP '2025-01-01' + to_days({number}) + to_seconds(i * 86400 // {rows}) AS seen_at,
            {PAGES}[(1 + i % 5)::INT] AS page, (0.01 * (i % 50000))::DECIMAL(10, 2) AS price, 'c1' AS campaign
          FROM range({rows}) t(i)
        ) TO '{name}'""")
