"""What a long history costs: a run that finds nothing new, and each command on a large ledger."""

import json
import sqlite3
import statistics
import subprocess
import time
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

import stores
import workload
from models import elek, seconds_for
from workload import ELEK

FILES = "clicks/*.csv"


def prepare(store: stores.Store, rows: int, files: int) -> None:
    workload.write("clicks.csv", rows)
    workload.split("clicks.csv", FILES, rows // files)
    workload.SIZES.pop(FILES, None)
    store.clear()
    store.configure(FILES)
    time.sleep(3)  # files that have just been written are always read again


def median_seconds(runs: int, *commands: list[str]) -> list[float]:
    def seconds(command: list[str]) -> float:
        return seconds_for(lambda: subprocess.run(command, check=True, capture_output=True))

    rounds = [[seconds(command) for command in commands] for _ in range(runs)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def load_all(rows: int, files: int) -> None:
    with stores.opened("sqlite") as store:
        prepare(store, rows, files)
    elek("run")
    if elek("run")["tables"]["clicks"]["received"] != 0:
        raise SystemExit("the second run found rows")


def startup(_rows: int, runs: int) -> str:
    load_all(100, 1)
    query = ["sqlite3", "out/elek.sqlite", "SELECT count(*) FROM clicks"]
    run, version, peer = median_seconds(10 * runs, [str(ELEK), "run"], [str(ELEK), "--version"], query)
    return f"nothing new {run * 1000:.0f} ms, --version {version * 1000:.0f} ms, sqlite3 {peer * 1000:.0f} ms"


def idle(rows: int, runs: int) -> str:
    load_all(rows // 5, rows // 500)
    find = ["find", "clicks", "-type", "f", "-printf", "%p %s %T@ %C@\n"]
    ours, theirs = median_seconds(5 * runs, [str(ELEK), "run"], find)
    return (
        f"{rows // 500:,} files: elek {ours:.3f} s, find {theirs:.3f} s ({ours / theirs:.1f} times as long)"
    )


def cost(*words: str) -> str:
    done = subprocess.run(["time", "-f", "%e %M", ELEK, *words], capture_output=True, text=True)
    if done.returncode > 1:
        raise SystemExit(done.stderr)
    seconds, peak = done.stderr.split()[-2:]
    return f"{seconds} s, {int(peak) // 1024} MB"


def costs(rows: int, files: int) -> str:
    """After the load one more file comes, and then a mended rule lets half of the quarantine in."""
    with stores.opened("sqlite") as store:
        prepare(store, rows, files)
    loading = cost("run")
    workload.write_day("clicks/new.csv", 0, 100)
    results = {
        "run": loading,
        "one more file": cost("run"),
        "status": cost("status"),
        "report": cost("report", "out/report.html"),
    }
    Path("out/mended.yaml").write_text(workload.CONTRACT.read_text().replace("minimum: 0", "minimum: -999"))
    pipeline = Path("elek.yaml")
    pipeline.write_text(pipeline.read_text().replace(str(workload.CONTRACT), "out/mended.yaml"))
    results["replay"] = cost("replay")
    results["check"] = cost("check", str(workload.CONTRACT), FILES)
    return f"\n  {rows:,} rows in {files:,} batches: " + "; ".join(
        f"{name} {result}" for name, result in results.items()
    )


def ledger(rows: int, _runs: int) -> str:
    """Files of 20 rows, and ten times as many."""
    return costs(rows // 25, rows // 500) + costs(rows * 2 // 5, rows // 50)


def tenfold(rows: int, _runs: int) -> str:
    """One file, and one that is ten times as large."""
    return costs(rows, 1) + costs(10 * rows, 1)


def budget(rows: int, _runs: int) -> str:
    """Ten times the rows into each store, with half of the default memory."""
    workload.write("clicks.csv", 10 * rows)
    said = []
    for kind in stores.KINDS:
        with stores.opened(kind) as store:
            store.clear()
            store.configure("clicks.csv")
            said.append(f"{kind} {cost('run', '--memory', '256MB')}")
    return f"{10 * rows:,} rows: " + "; ".join(said)


def small_files(rows: int, _runs: int) -> str:
    """Files of two rows, into each store."""
    files = rows // 250
    said: list[str] = []
    for kind in stores.KINDS:
        with stores.opened(kind) as store:
            if not said:
                prepare(store, 2 * files, files)
            store.clear()
            store.configure(FILES)
            said.append(f"{kind} {cost('run')}")
            if elek("status")["tables"]["clicks"]["received"] != 2 * files:
                raise SystemExit("not all files were loaded")
    return f"{files:,} files: " + "; ".join(said)


def many_tables(_rows: int, runs: int) -> str:
    """A run that finds nothing new for 200 tables."""
    table = {"contract": str(workload.CONTRACT), "source": {"files": "clicks.csv"}, "on_error": "quarantine"}
    workload.write("clicks.csv", 100)
    tables = {f"t{number}": table | {"into": f"t{number}"} for number in range(200)}
    return idle_on_each_store({"tables": tables}, runs)


def many_senders(_rows: int, runs: int) -> str:
    """The same for 200 senders of one table."""
    sources = {f"s{number}": {"files": f"s{number}.csv"} for number in range(200)}
    for name in sources:
        workload.write(f"{name}.csv", 100)
    table = {"contract": str(workload.CONTRACT), "sources": sources, "on_error": "quarantine"}
    return idle_on_each_store({"tables": {"clicks": table}}, runs)


def many_copies(_rows: int, runs: int) -> str:
    """The same for a SQLite database of 200 tables, each with 100 rows."""
    with closing(sqlite3.connect("app.db")) as app, app:
        for number in range(200):
            app.execute(f"CREATE TABLE t{number} (k integer PRIMARY KEY, v text)")
            app.executemany(f"INSERT INTO t{number} VALUES (?, ?)", [(k, f"v{k}") for k in range(100)])
    return idle_on_each_store({"databases": {"app": {"url": "app.db"}}}, runs)


def idle_on_each_store(pipeline: Mapping[str, object], runs: int) -> str:
    time.sleep(3)
    said = []
    for kind in stores.KINDS:
        with stores.opened(kind) as store:
            store.clear()
            Path("elek.yaml").write_text(json.dumps({"store": store.location, **pipeline}))
            elek("run")
            said.append(f"{kind} {median_seconds(runs, [str(ELEK), 'run'])[0]:.2f} s")
    return "; ".join(said)
