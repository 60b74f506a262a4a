"""A daily snapshot in which one row of a hundred has changed, beside each store's own way to merge it."""

import statistics
import subprocess
from functools import partial
from pathlib import Path

import changes
import duckdb
import stores
from models import seconds_for
from stores import Store

MERGE = """
    MERGE INTO peer t USING sent s ON t.k = s.k
    WHEN MATCHED AND (t.n IS DISTINCT FROM s.n OR t.v IS DISTINCT FROM s.v) THEN UPDATE SET n = s.n, v = s.v
    WHEN NOT MATCHED THEN INSERT VALUES (s.k, s.n, s.v)
    WHEN NOT MATCHED BY SOURCE THEN DELETE"""
TOTALS = "SELECT count(*) || ' ' || sum(k * 3 + n) FROM {}"


def write_day(day: int, rows: int) -> str:
    """Of 1,000 rows, eight get another value each day, one goes and one comes."""
    name = f"day-{day}.csv"
    duckdb.sql(f"""
        SET enable_progress_bar = false;
        COPY (SELECT k + if(k % 1000 = 0, {day * rows}, 0) AS k,
                k * 7919 % 100003 + if(k % 125 = 1, {day}, 0) AS n, 'page ' || k * 31 % 9973 AS v
              FROM range({rows}) t(k)) TO '{name}'""")
    return name


def in_sqlite(file: str, store: Store) -> None:
    """SQLite has no MERGE, so it gets an upsert that skips equal rows."""
    script = f"""PRAGMA cache_size = -131072; PRAGMA temp_store = MEMORY;
        CREATE TABLE IF NOT EXISTS peer (k INTEGER PRIMARY KEY, n BIGINT, v TEXT);
        BEGIN; CREATE TEMP TABLE sent (k INTEGER PRIMARY KEY, n BIGINT, v TEXT);
.import --csv --skip 1 --schema temp {file} sent
        INSERT INTO peer SELECT * FROM sent WHERE true
          ON CONFLICT DO UPDATE SET n = excluded.n, v = excluded.v
          WHERE (n, v) IS NOT (excluded.n, excluded.v);
        DELETE FROM peer WHERE k NOT IN (SELECT k FROM sent); COMMIT;"""
    subprocess.run(
        ["sqlite3", "-bail", store.location], input=script.encode(), check=True, capture_output=True
    )


def in_postgres(file: str, store: Store) -> None:
    store.execute(
        "CREATE TABLE IF NOT EXISTS peer (k BIGINT PRIMARY KEY, n BIGINT, v TEXT)",
        "SET LOCAL work_mem = '256MB'",
        "CREATE TEMP TABLE sent (LIKE peer)",
        rf"\copy sent FROM '{file}' CSV HEADER",
        "ANALYZE sent",
        MERGE,
    )


def in_duckdb(file: str, store: Store) -> None:
    with duckdb.connect(store.location) as db:
        db.execute(f"""
            SET enable_progress_bar = false;
            CREATE TABLE IF NOT EXISTS peer (k BIGINT, n BIGINT, v TEXT);
            CREATE TEMP VIEW sent AS FROM read_csv('{file}', types = ['BIGINT', 'BIGINT', 'TEXT']);
            {MERGE}""")


def totals(store: Store, table: str) -> str:
    if not store.location.endswith(".duckdb"):
        return store.value(TOTALS.format(table))
    with duckdb.connect(store.location) as db:
        return str(db.sql(TOTALS.format(table)).fetchall()[0][0])


def daily_snapshot(rows: int, runs: int) -> str:
    files = [write_day(day, rows) for day in range(runs + 1)]
    said = []
    for kind, peer in {"sqlite": in_sqlite, "postgres": in_postgres, "duckdb": in_duckdb}.items():
        with stores.opened(kind) as store:
            changes.start_afresh(store)
            changes.configure(store, replace="table", on_change="conflict")
            days = []
            for file in files:
                Path("changes", file).hardlink_to(file)
                days.append((*changes.timed("run"), seconds_for(partial(peer, file, store))))
                Path("changes", file).unlink()
                if not totals(store, "peer") or totals(store, "clicks") != totals(store, "peer"):
                    raise SystemExit("the tables differ")
        ours, peak, theirs = (statistics.median(figures) for figures in zip(*days[1:], strict=True))
        said.append(f"{kind} {ours:.2f} s in {peak:.0f} MB, its own {theirs:.2f} s ({theirs / ours:.1f}x)")
    return "; ".join(said)
