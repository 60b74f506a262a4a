"""The same work in other tools: type each cell, repair, judge, and find repeated keys."""

import subprocess
from typing import NamedTuple

import duckdb
import polars as pl
from stores import Store
from workload import PAGES


class Counts(NamedTuple):
    loaded: int
    duplicate: int
    quarantined: int


COLUMNS = ["visitor", "seen_at", "page", "price", "campaign"]


def duckdb_check(file: str, _store: Store) -> Counts:
    """Text is read as text, so that one bad cell cannot fail the file."""
    source = {
        "csv": f"read_csv('{file}', all_varchar = true)",
        "jsonl": f"read_ndjson('{file}', columns = {dict.fromkeys(COLUMNS, 'VARCHAR')})",
        "parquet": f"read_parquet('{file}')",
    }[file.split(".")[1]]
    ((keys, good, bad),) = duckdb.sql(f"""
        WITH typed AS (
          SELECT try_cast(visitor AS BIGINT) AS visitor, try_cast(seen_at AS TIMESTAMP) AS seen_at,
            lower(trim(page)) IN {PAGES} AND try_cast(price AS DECIMAL(10, 2)) >= 0
              AND campaign IS NOT NULL AS fits
          FROM {source}),
        judged AS (
          SELECT *, coalesce(fits AND visitor IS NOT NULL AND seen_at IS NOT NULL, false) AS good FROM typed),
        keys AS (
          SELECT good, count(*) AS n FROM judged
          GROUP BY good, if(good, visitor, NULL), if(good, seen_at, NULL))
        SELECT count(*) FILTER (good), sum(n) FILTER (good), sum(n) FILTER (NOT good) FROM keys""").fetchall()
    return Counts(keys, (good or 0) - keys, bad or 0)


def polars_check(file: str, _store: Store) -> Counts:
    typed = pl.scan_csv(file, infer_schema=False).with_columns(
        pl.col("visitor").cast(pl.Int64, strict=False),
        pl.col("seen_at").str.to_datetime("%Y-%m-%d %H:%M:%S", strict=False, cache=False),
    )
    good = pl.all_horizontal(
        pl.col("visitor", "seen_at", "campaign").is_not_null(),
        pl.col("page").str.strip_chars().str.to_lowercase().is_in(PAGES),
        pl.col("price").cast(pl.Decimal(10, 2), strict=False) >= 0,
    ).fill_null(False)
    keys = (
        typed.with_columns(good=good)
        .group_by("good", pl.when("good").then(pl.col("visitor", "seen_at")))
        .len()
    )
    totals = keys.select(
        keys=pl.col("good").sum(), good=pl.col("len").filter("good").sum(), rows=pl.col("len").sum()
    )
    key_count, good_count, rows = totals.collect(engine="streaming").row(0)
    return Counts(key_count, good_count - key_count, rows - good_count)


def sqlite_import(file: str, _store: Store) -> None:
    """Keeps the key unique and validates nothing, so it has no counts to compare."""
    table = """CREATE TABLE clicks (visitor INTEGER, seen_at TEXT, page TEXT, price REAL, campaign TEXT,
        PRIMARY KEY (visitor, seen_at) ON CONFLICT IGNORE)"""
    commands = ["PRAGMA cache_size = -131072", table, f".import --csv --skip 1 {file} clicks"]
    subprocess.run(["sqlite3", "out/peer.db", *commands], check=True)


def postgres_upsert(file: str, store: Store) -> None:
    """Validates nothing but the key, so it has no counts to compare."""
    columns = "visitor bigint, seen_at timestamptz, page text, price numeric(10, 2), campaign text"
    store.execute(
        f"CREATE TABLE clicks ({columns}, PRIMARY KEY (visitor, seen_at))",
        f"CREATE TEMP TABLE sent ({columns})",
        rf"\copy sent FROM '{file}' CSV HEADER",
        "INSERT INTO clicks SELECT * FROM sent WHERE visitor IS NOT NULL ON CONFLICT DO NOTHING",
    )


def duckdb_load(file: str, _store: Store) -> Counts:
    with duckdb.connect("out/peer.duckdb") as store:
        store.execute(f"""
            SET enable_progress_bar = false;
            BEGIN;
            CREATE TEMP TABLE sent AS
              SELECT *, coalesce(visitor IS NOT NULL AND seen_at IS NOT NULL AND page IN {PAGES}
                AND price >= 0 AND campaign IS NOT NULL, false) AS good
              FROM (
                SELECT try_cast(visitor AS BIGINT) AS visitor, try_cast(seen_at AS TIMESTAMP) AS seen_at,
                  lower(trim(page)) AS page, try_cast(price AS DECIMAL(10, 2)) AS price, campaign
                FROM read_csv('{file}', all_varchar = true));
            CREATE TABLE rejects AS FROM sent WHERE NOT good;
            CREATE TABLE clicks AS SELECT DISTINCT ON (visitor, seen_at) * EXCLUDE good FROM sent WHERE good;
            COMMIT""")
        sent, loaded, bad = (store.table(name).shape[0] for name in ("sent", "clicks", "rejects"))
    return Counts(loaded, sent - loaded - bad, bad)
