"""Exports to Iceberg, beside pyiceberg."""

import json
import statistics
import time
from pathlib import Path
from typing import Any

import broker
import duckdb
import stores
import workload
from changes import timed
from pyiceberg.catalog.rest import RestCatalog
from stores import Store


def configure(store: Store, files: str, catalog: str = "", namespace: str = "") -> None:
    store.configure(files)
    document = json.loads(Path("elek.yaml").read_text())
    document["exports"] = [{"iceberg": {"catalog": catalog, "namespace": namespace}}] if catalog else []
    Path("elek.yaml").write_text(json.dumps(document))


def require_exported(client: RestCatalog, namespace: str, rows: int) -> None:
    if client.load_table((namespace, "clicks")).scan().count() != rows:
        raise SystemExit(f"{namespace} does not have the store's rows")


def append_with_pyiceberg(client: RestCatalog, namespace: str, store: Store) -> tuple[float, float]:
    """The seconds for reading the rows, and for appending them."""
    start = time.perf_counter()
    with duckdb.connect(store.location, read_only=True) as db:
        rows: Any = db.execute("SELECT * EXCLUDE (_elek_batch, _elek_line) FROM clicks").to_arrow_table()
    read = time.perf_counter()
    client.create_namespace(namespace)
    client.create_table((namespace, "clicks"), rows.schema).append(rows)
    return read - start, time.perf_counter() - read


def first_export(rows: int, runs: int) -> str:
    workload.write("clicks.parquet", rows)
    ours, theirs = [], []
    with stores.opened("duckdb") as store, broker.IcebergCatalog() as catalog:
        client = RestCatalog("bench", uri=catalog.url)
        store.clear()
        configure(store, "clicks.parquet")
        timed("run")
        for run in range(runs + 1):
            configure(store, "clicks.parquet", catalog.url, f"elek{run}")
            ours.append(timed("run"))
            theirs.append(append_with_pyiceberg(client, f"peer{run}", store))
            for name in "elek", "peer":
                require_exported(client, f"{name}{run}", store.rows())
    # The first round warms the catalog up.
    took, peak = statistics.median(took for took, _ in ours[1:]), max(peak for _, peak in ours)
    read, append = (statistics.median(times) for times in zip(*theirs[1:], strict=True))
    return f"elek {took:.2f} s in {peak} MB; pyiceberg {append:.2f} s, after {read:.2f} s to read the rows"


def seconds_to_export_a_day(store: Store, catalog: str, history: int, runs: int) -> tuple[float, int]:
    """The catalog is out of reach during each load, so that the next run has only the export to do."""
    namespace = f"n{time.time_ns()}"
    store.clear()
    workload.write(f"history-{history}.parquet", history)
    configure(store, f"history-{history}.parquet", catalog, namespace)
    peak, times = timed("run")[1], []
    for number in range(runs):
        workload.write_day(f"day-{number}.csv", number, 50_000)
        configure(store, f"day-{number}.csv", catalog + "/nowhere", namespace)
        timed("run", check=False)
        configure(store, f"day-{number}.csv", catalog, namespace)
        times.append(timed("run")[0])
    require_exported(RestCatalog("bench", uri=catalog), namespace, store.rows())
    return statistics.median(times), peak


def daily_export(rows: int, runs: int) -> str:
    said = []
    with broker.IcebergCatalog() as catalog:
        for kind in stores.KINDS:
            with stores.opened(kind) as store:
                (small, _), (large, peak) = (
                    seconds_to_export_a_day(store, catalog.url, history, runs)
                    for history in (rows // 20, rows)
                )
            said.append(f"{kind} {small:.2f} s and {large:.2f} s (the first load and export in {peak} MB)")
    return f"50,000 more rows on {rows // 20:,} and on {rows:,}: {', '.join(said)}"
