"""What undo costs a load, and how long undoing and migrating take."""

import json
import os
import statistics
import subprocess
import time
from pathlib import Path

import stores
import workload
from stores import KINDS, Store


def configure(store: Store, kind: str = "integer", **settings: object) -> None:
    columns = [
        {"name": "k", "logicalType": "integer", "primaryKey": True},
        {"name": "n", "logicalType": kind},
        {"name": "v", "logicalType": "string"},
    ]
    header = {"apiVersion": "v3.1.0", "kind": "DataContract", "id": "t", "version": "1", "status": "active"}
    Path("changes.yaml").write_text(json.dumps(header | {"schema": [{"name": "t", "properties": columns}]}))
    table = {
        "contract": "changes.yaml",
        "source": {"files": "changes/*.csv"},
        "on_change": "update",
        **settings,
    }
    Path("elek.yaml").write_text(json.dumps({"store": store.location, "tables": {"clicks": table}}))


def write(name: str, keys: range, turn: int) -> None:
    with open(f"changes/{name}", "w") as out:
        out.write("k,n,v\n")
        out.writelines(f"{k},{k * 7919 % 100_003 + turn},page {k * 31 % 9973}\n" for k in keys)


def timed(*words: str, check: bool = True) -> tuple[float, int]:
    """Seconds, and the peak memory in MB."""
    start = time.perf_counter()
    done = subprocess.run(["time", "-f", "%M", workload.ELEK, *words], capture_output=True, check=check)
    return time.perf_counter() - start, int(done.stderr.split()[-1]) // 1024


def start_afresh(store: Store) -> None:
    store.clear()
    Path("changes").mkdir(exist_ok=True)
    for path in Path("changes").iterdir():
        path.unlink()


def key_log(rows: int, runs: int) -> str:
    """A first load, and then one that updates every row, with the key log and without."""
    said = []
    for kind in KINDS:
        times: dict[tuple[str, str], list[float]] = {}
        with stores.opened(kind) as store:
            for undo_for in ["0", "30d"] * runs:
                start_afresh(store)
                configure(store, undo_for=undo_for)
                for turn, name in enumerate(["first", "update"]):
                    write(f"{turn}.csv", range(rows), turn)
                    times.setdefault((name, undo_for), []).append(timed("run")[0])
        said += [
            f"{kind} {name} with undo_for {kept} {statistics.median(found):.2f} s"
            for (name, kept), found in sorted(times.items())
        ]
    return "; ".join(said)


def undo_and_migrate(rows: int, _runs: int) -> str:
    """50,000 scattered rows are loaded and undone, and then a column of the whole table gets another type."""
    said = []
    for kind in KINDS:
        with stores.opened(kind) as store:
            start_afresh(store)
            configure(store)
            write("0.csv", range(0, 2 * rows, 2), 0)
            timed("run")
            write("1.csv", range(0, 2 * rows, 2 * rows // 50_000 + 1), 1)
            load, undo = timed("run")[0], timed("undo", "1.csv", "--why", "timing")[0]
            configure(store, "string")
            migration, peak = timed("migrate")
        said.append(f"{kind} load {load:.2f} s, undo {undo:.2f} s, migrate {migration:.1f} s in {peak} MB")
    return "; ".join(said)


def mended_files(store: Store, count: int) -> float:
    """Each file of 200 rows comes again, with some rows changed and some left out."""
    start_afresh(store)
    configure(store, replace="file", breaker={"allow": ["lost_end"]})
    for turn in 0, 1:
        for number in range(count):
            write(f"{number}.csv", range(number * 180, number * 180 + 200 - 5 * turn), turn * (number % 2))
        seconds = timed("run")[0]
    return seconds


def long_history(store: Store, count: int) -> float:
    """Five keys change in each of so many files."""
    start_afresh(store)
    configure(store, history=True)
    for number in range(count):
        write(f"{number}.csv", range(5), number)
        os.utime(f"changes/{number}.csv", (number, number))
    return timed("run")[0]


def long_past(_rows: int, _runs: int) -> str:
    """Work that must grow no faster than a table's past; and undo of the third of 300 snapshots."""
    said = []
    for kind in KINDS:
        with stores.opened(kind) as store:
            mended = [f"{mended_files(store, count):.2f}" for count in (50, 500)]
            history = [f"{long_history(store, count):.2f}" for count in (100, 1000)]
            start_afresh(store)
            configure(store, replace="table")
            for number in range(300):
                write(f"{number}.csv", range(number, number + 5000), number // 30)
            timed("run")
            undo, peak = timed("undo", "changes/2.csv", "--why", "timing", "--memory", "64MB")
        said.append(f"{kind} mend {mended} s, history {history} s, undo {undo:.2f} s in {peak} MB")
    return "; ".join(said)
