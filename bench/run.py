"""Times elek beside its peers on the same file, in turn, and verifies that they count the same rows."""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import chdir
from dataclasses import dataclass
from functools import partial

import answers
import batches
import changes
import databases
import exports
import models
import peers
import replay
import shaping
import snapshots
import stores
import streams
import taps
import workload
from peers import Counts
from stores import Store
from workload import ELEK

type Peer = Callable[[str, Store], Counts | None]


@dataclass
class Job:
    command: str
    file: str
    peers: dict[str, Peer]
    store: str = "sqlite"
    share: int = 1  # it takes the rows divided by this
    again: bool = False  # the rows have been loaded before, under another name


CHECKERS: dict[str, Peer] = {"DuckDB": peers.duckdb_check, "Polars": peers.polars_check}
LOADERS: dict[str, dict[str, Peer]] = {
    "sqlite": {"sqlite3 .import": peers.sqlite_import},
    "postgres": {"COPY and upsert": peers.postgres_upsert},
    "duckdb": {"DuckDB": peers.duckdb_load},
}
WITH_REASONS: dict[str, Peer] = {"DuckDB, keeping text and reasons": peers.duckdb_load_with_reasons}
JOBS = {
    "check": Job("check", "clicks.csv", CHECKERS),
    "wide": Job("check", "wide.csv", CHECKERS, share=5),
    "gzip": Job("check", "clicks.csv.gz", CHECKERS),
    "jsonl": Job("check", "clicks.jsonl", CHECKERS),
    "parquet": Job("check", "clicks.parquet", CHECKERS),
    "check-bad": Job("check", "bad.csv", CHECKERS),
    "check-files": Job("check", "clicks/*.csv", CHECKERS, share=5),
    "datacontract": Job("check", "clicks.csv", {"datacontract-cli": peers.datacontract_test}),
    "sqlite": Job("run", "clicks.csv", LOADERS["sqlite"]),
    "postgres": Job("run", "clicks.csv", LOADERS["postgres"], "postgres", share=5),
    "duckdb": Job("run", "clicks.csv", LOADERS["duckdb"], "duckdb"),
    "dlt": Job("run", "clicks.csv", {"dlt": peers.dlt_merge}, share=5),
    "sqlite-files": Job("run", "clicks/*.csv", LOADERS["sqlite"], share=5),
    "duckdb-bad": Job("run", "bad.csv", LOADERS["duckdb"] | WITH_REASONS, "duckdb", share=5),
    "sqlite-bad": Job("run", "bad.csv", {}, share=5),
    **{f"{kind}-wide": Job("run", "wide.csv", LOADERS[kind], kind, share=25) for kind in LOADERS},
    **{
        f"{kind}-again": Job("run", "clicks.csv", LOADERS[kind], kind, share=5, again=True)
        for kind in LOADERS
    },
}
SCENARIOS = {
    "chain": models.chain,
    "day": models.day,
    "shaping": shaping.shaping,
    "replay": replay.replay,
    "startup": batches.startup,
    "idle": batches.idle,
    "small-files": batches.small_files,
    "many-tables": batches.many_tables,
    "many-senders": batches.many_senders,
    "many-copies": batches.many_copies,
    "ledger": batches.ledger,
    "tenfold": batches.tenfold,
    "side-by-side": stores.side_by_side,
    "budget": batches.budget,
    "growth": stores.growth,
    "daily-snapshot": snapshots.daily_snapshot,
    "key-log": changes.key_log,
    "long-past": changes.long_past,
    "undo": changes.undo_and_migrate,
    "why": answers.why,
    "life": answers.life,
    "snapshot": databases.snapshot,
    "log": databases.log,
    "log-latency": databases.log_latency,
    "tap": taps.tap,
    "export": exports.first_export,
    "export-day": exports.daily_export,
    "kafka": streams.throughput,
    "latency": streams.latency,
    "long-run": streams.long_run,
}


def elek(command: str, peaks: list[int], file: str, store: Store) -> Counts:
    store.configure(file)
    arguments = [str(workload.contract_for(file)), file] if command == "check" else []
    done = subprocess.run(
        ["time", "-f", "%M", ELEK, command, *arguments, "--json"], capture_output=True, text=True
    )
    peaks.append(int(done.stderr.split()[-1]) // 1024)
    counts = json.loads(done.stdout)["tables"]["clicks"]
    return Counts(counts["loaded"], counts["duplicate"], counts["quarantined"])


def time_one(job: Job, entrant: Peer, store: Store) -> tuple[float, Counts]:
    """The rows of a peer that reports nothing are counted in the store, outside its time."""
    store.clear()
    before = 0
    if job.again:
        entrant("clicks-before.csv", store)
        before = store.rows()
    os.sync()
    start = time.perf_counter()
    counts = entrant(job.file, store)
    return time.perf_counter() - start, counts or Counts(loaded=store.rows() - before)


def measure(job: Job, store: Store, rows: int, runs: int, alone: bool) -> str:
    workload.write(job.file, rows)
    if job.again:
        shutil.copy(job.file, "clicks-before.csv")
    if job.command == "run" and not alone:
        peers.write_sieved(job.file)
    peaks: list[int] = []
    entrants: dict[str, Peer] = {"elek": partial(elek, job.command, peaks)} | ({} if alone else job.peers)
    rounds = [
        {name: time_one(job, entrant, store) for name, entrant in entrants.items()} for _ in range(runs)
    ]
    answers = {counts for results in rounds for _, counts in results.values()}
    if any(len(set(fate) - {None}) > 1 for fate in zip(*answers, strict=True)):
        raise SystemExit(f"the counts differ: {answers}")
    medians = {name: statistics.median(results[name][0] for results in rounds) for name in entrants}
    ours = medians.pop("elek")
    others = "".join(f", {name} {theirs:.2f} s ({theirs / ours:.1f}x)" for name, theirs in medians.items())
    return f"elek {ours:.2f} s in {max(peaks)} MB{others}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", choices=[*JOBS, *SCENARIOS], help="default: all")
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--alone", action="store_true", help="leave out the peers")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for name in options.jobs or [*JOBS, *SCENARIOS]:
            if name in SCENARIOS:
                print(
                    f"{name}, {options.rows:,} rows: {SCENARIOS[name](options.rows, options.runs)}",
                    flush=True,
                )
                continue
            job = JOBS[name]
            with stores.opened(job.store) as store:
                result = measure(job, store, options.rows // job.share, options.runs, options.alone)
            print(f"{name}, {options.rows // job.share:,} rows: {result}", flush=True)


if __name__ == "__main__":
    main()
