"""Times elek beside its peers on the same file, in turn, and verifies that they count the same rows."""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import chdir
from dataclasses import dataclass
from functools import partial

import models
import peers
import stores
import streams
import workload
from peers import Counts
from stores import Store
from workload import ELEK

import replay

type Peer = Callable[[str, Store], Counts | None]


@dataclass
class Job:
    command: str
    file: str
    peers: dict[str, Peer]
    store: str = "sqlite"


CHECKERS: dict[str, Peer] = {
    "DuckDB": peers.duckdb_check,
    "Polars": peers.polars_check,
}
JOBS = {
    "check": Job("check", "clicks.csv", CHECKERS),
    "sqlite": Job("run", "clicks.csv", {"sqlite3 .import": peers.sqlite_import}),
    "postgres": Job("run", "clicks.csv", {"COPY and upsert": peers.postgres_upsert}, "postgres"),
    "duckdb": Job("run", "clicks.csv", {"DuckDB": peers.duckdb_load}, "duckdb"),
    "jsonl": Job("check", "clicks.jsonl", {"DuckDB": peers.duckdb_check}),
    "parquet": Job("check", "clicks.parquet", {"DuckDB": peers.duckdb_check}),
    "gzip": Job("check", "clicks.csv.gz", {"DuckDB": peers.duckdb_check}),
    "check-bad": Job("check", "bad.csv", CHECKERS),
    "sqlite-bad": Job("run", "bad.csv", {}),
}
SCENARIOS = {
    "chain": models.chain,
    "day": models.day,
    "replay": replay.replay,
    "growth": stores.growth,
    "kafka": streams.throughput,
    "latency": streams.latency,
    "long-run": streams.long_run,
}


def elek(job: Job, peaks: list[int]) -> Counts:
    arguments = [str(workload.CONTRACT), job.file] if job.command == "check" else []
    done = subprocess.run(
        ["time", "-f", "%M", ELEK, job.command, *arguments, "--json"], capture_output=True, text=True
    )
    peaks.append(int(done.stderr.split()[-1]) // 1024)
    counts = json.loads(done.stdout)["tables"]["clicks"]
    return Counts(counts["loaded"], counts["duplicate"], counts["quarantined"])


def measure(job: Job, store: Store, runs: int, alone: bool) -> str:
    store.configure(job.file)
    peaks: list[int] = []
    entrants: dict[str, Callable[[], Counts | None]] = {"elek": partial(elek, job, peaks)}
    entrants |= {} if alone else {name: partial(peer, job.file, store) for name, peer in job.peers.items()}
    seconds: dict[str, list[float]] = {name: [] for name in entrants}
    answers = set()
    for _ in range(runs):
        for name, entrant in entrants.items():
            store.clear()
            start = time.perf_counter()
            answers.add(entrant())
            seconds[name].append(time.perf_counter() - start)
    if len(answers - {None}) != 1:
        raise SystemExit(f"the counts differ: {answers}")
    medians = {name: statistics.median(times) for name, times in seconds.items()}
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
            workload.write(JOBS[name].file, options.rows)
            with stores.opened(JOBS[name].store) as store:
                result = measure(JOBS[name], store, options.runs, options.alone)
            print(f"{name}, {options.rows:,} rows: {result}", flush=True)


if __name__ == "__main__":
    main()
