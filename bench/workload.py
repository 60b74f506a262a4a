"""The benchmark's files: clicks in time order, so that their keys come in no order at all."""

import json
import os
import re
import shutil
from itertools import batched
from pathlib import Path

import duckdb
from shapes import PAGES, shape_of

CONTRACT = Path(__file__).resolve().parent / "clicks.odcs.yaml"
ELEK = CONTRACT.parent.parent / os.environ.get("ELEK", "build/bin/elek")
SIZES: dict[str, int] = {}  # of the files that have been written


def rows_sql(file: str, rows: int) -> str:
    cells = ", ".join(
        f"{re.sub(r'\bh\b', f'hash(n * 64 + {index})', kind.made)} AS {name}"
        for index, (name, kind) in enumerate(shape_of(file).columns.items())
    )
    numbers = f"SELECT i % 100 AS slot, if(i % 100 = 99, i - 50, i) AS n FROM range({rows}) t(i)"
    return f"SELECT {cells} FROM ({numbers})"


def write(name: str, rows: int) -> None:
    """A name such as clicks/*.csv stands for a folder of files with 100 rows each."""
    if SIZES.get(name) == rows:
        return
    SIZES[name] = rows
    duckdb.sql("SET enable_progress_bar = false")
    if "*" not in name:
        duckdb.sql(f"COPY ({rows_sql(name, rows)}) TO '{name}'")
        return
    duckdb.sql(f"COPY ({rows_sql(name, rows)}) TO 'whole.csv'")
    split("whole.csv", name, 100)


def split(file: str, pattern: str, rows_each: int) -> None:
    shutil.rmtree(Path(pattern).parent, ignore_errors=True)
    Path(pattern).parent.mkdir()
    with Path(file).open() as whole:
        header = next(whole)
        for number, lines in enumerate(batched(whole, rows_each, strict=False)):
            Path(pattern.replace("*", str(number))).write_text(header + "".join(lines))


def contract_for(file: str) -> Path:
    """The contract of the clicks, with the further columns of the file's shape."""
    more = shape_of(file).more
    if not more:
        return CONTRACT
    lines = (
        f"      - {json.dumps({'name': name, 'required': True} | kind.odcs)}\n" for name, kind in more.items()
    )
    path = Path("wide.odcs.yaml")
    path.write_text(CONTRACT.read_text() + "".join(lines))
    return path


def write_day(name: str, number: int, rows: int) -> None:
    """Good clicks of one day, counted from the start of 2025."""
    duckdb.sql(f"""
        COPY (
          SELECT (hash(i, {number}) % 3000000)::BIGINT AS visitor,
            TIMESTAMP '2025-01-01' + to_days({number}) + to_seconds(i * 86400 // {rows}) AS seen_at,
            {PAGES}[(1 + i % 5)::INT] AS page, (0.01 * (i % 50000))::DECIMAL(10, 2) AS price, 'c1' AS campaign
          FROM range({rows}) t(i)
        ) TO '{name}'""")
