"""From one PostgreSQL server into another, both with their default settings."""

import json
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import peers
import postgres
import psycopg
import stores
import workload
from changes import timed
from stores import Store

TABLE = """CREATE TABLE clicks (visitor bigint, seen_at timestamp, page text, price numeric(10, 2),
    campaign text, PRIMARY KEY (visitor, seen_at))"""


def insert(first: int, count: int) -> str:
    return f"""INSERT INTO clicks
        SELECT n::bigint * 7919 % 3000017, timestamp '2026-01-01' + n * interval '1 second', 'home',
               n % 50000 / 100.0, 'c' || n % 97
        FROM generate_series({first}, {first + count - 1}) n"""


@contextmanager
def application(rows: int, **how: str) -> Iterator[tuple[postgres.Server, postgres.Server, Store]]:
    with postgres.Server(wal_level="logical") as source, postgres.Server() as target:
        with psycopg.connect(source.url, autocommit=True) as app:
            for statement in TABLE, insert(0, rows), "VACUUM ANALYZE clicks":
                app.execute(statement)
        database = {"url": source.url, "table": "clicks", **how}
        table = {"contract": str(workload.CONTRACT), "source": {"database": database}}
        Path("elek.yaml").write_text(json.dumps({"store": target.url, "tables": {"clicks": table}}))
        yield source, target, stores.on_server(target)


def require_rows(store: Store, rows: int) -> None:
    if store.rows() != rows:
        raise SystemExit(f"{store.rows()} rows have come, and not {rows}")


def snapshot(rows: int, runs: int) -> str:
    peaks: list[int] = []
    with application(rows) as (source, _, store):

        def with_copy() -> None:
            store.execute(TABLE)
            read = [*stores.on_server(source).psql, "-c", "COPY clicks TO STDOUT"]
            with subprocess.Popen(read, stdout=subprocess.PIPE) as reader:
                write = [*store.psql, "-qc", "COPY clicks FROM STDIN"]
                subprocess.run(write, stdin=reader.stdout, check=True)

        entrants: dict[str, Callable[[], object]] = {
            "elek": lambda: peaks.append(timed("run")[1]),
            "COPY into COPY": with_copy,
            "dlt": lambda: peers.in_own_environment("dlt-table", source.url, store.location),
        }
        times: dict[str, list[float]] = {name: [] for name in entrants}
        for name in [*entrants] * runs:
            store.clear()
            start = time.perf_counter()
            entrants[name]()
            times[name].append(time.perf_counter() - start)
            require_rows(store, rows)
    said = ", ".join(f"{name} {statistics.median(took):.1f} s" for name, took in times.items())
    return f"{said}; elek in {max(peaks)} MB"


def log(rows: int, _runs: int) -> str:
    """A backlog of inserts, and then one of updates, in transactions of 1,000 rows."""
    rows //= 5
    kinds = {
        "inserts": [insert(first, 1000) for first in range(0, rows, 1000)],
        "updates": [
            f"UPDATE clicks SET page = 'search' WHERE visitor >= {low} AND visitor < {low + step}"
            for step in [3_000_000_000 // rows]
            for low in range(0, 3_000_017, step)
        ],
    }
    said = []
    with (
        application(0, changes="log") as (source, target, store),
        psycopg.connect(source.admin_url, autocommit=True) as app,
        psycopg.connect(target.admin_url.rsplit("/", 1)[0] + "/postgres", autocommit=True) as twin,
    ):
        timed("run")
        app.execute("CREATE PUBLICATION twin FOR TABLE clicks")
        twin.execute(TABLE)
        options = "WITH (enabled = false, copy_data = false)"
        twin.execute(f"CREATE SUBSCRIPTION twin CONNECTION '{source.url}' PUBLICATION twin {options}")
        for kind, statements in kinds.items():
            for statement in statements:
                app.execute(statement)
            (end,) = app.execute("SELECT pg_current_wal_flush_lsn()").fetchall()[0]
            ours, peak = timed("run")
            require_rows(store, rows)
            twin.execute("ALTER SUBSCRIPTION twin ENABLE")
            sending = "SELECT write_lsn >= %s FROM pg_stat_replication WHERE application_name = 'twin'"
            while not app.execute(sending, [end]).fetchall():
                time.sleep(0.01)
            start = time.perf_counter()
            while app.execute(sending, [end]).fetchall() != [(True,)]:
                time.sleep(0.02)
            theirs = time.perf_counter() - start
            twin.execute("ALTER SUBSCRIPTION twin DISABLE")
            said.append(
                f"{kind}: elek {rows / ours:,.0f} a second in {peak} MB, subscription {rows / theirs:,.0f}"
            )
    return "; ".join(said)


def log_latency(_rows: int, _runs: int) -> str:
    """From the application's commit until another session of the store sees the row."""
    delays = []
    with (
        application(1, changes="log") as (source, _, store),
        psycopg.connect(source.url, autocommit=True) as app,
        psycopg.connect(store.location, autocommit=True) as reader,
    ):
        timed("run")
        with subprocess.Popen(
            [workload.ELEK, "run", "--follow"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as follower:
            for number in range(1, 101):
                time.sleep(number % 7 / 50)
                app.execute(insert(number, 1))
                start = time.perf_counter()
                while reader.execute("SELECT count(*) FROM clicks").fetchall() != [(number + 1,)]:
                    time.sleep(0.002)
                delays.append(time.perf_counter() - start)
            follower.terminate()
    return f"median {statistics.median(delays):.2f} s, worst of 100 {max(delays):.2f} s"
