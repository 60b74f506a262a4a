"""Times elek beside its peers on the same file, in turn, and verifies that they count the same rows."""

import argparse
import json
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import chdir
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import models
import peers
import workload
from peers import Counts
from workload import ELEK

import replay


@dataclass
class Job:
    command: str
    file: str
    peers: dict[str, Callable[[str], Counts | None]]


CHECKERS: dict[str, Callable[[str], Counts | None]] = {
    "DuckDB": peers.duckdb_check,
    "Polars": peers.polars_check,
}
JOBS = {
    "check": Job("check", "clicks.csv", CHECKERS),
    "sqlite": Job("run", "clicks.csv", {"sqlite3 .import": peers.sqlite_import}),
    "jsonl": Job("check", "clicks.jsonl", {"DuckDB": peers.duckdb_check}),
    "parquet": Job("check", "clicks.parquet", {"DuckDB": peers.duckdb_check}),
    "gzip": Job("check", "clicks.csv.gz", {"DuckDB": peers.duckdb_check}),
    "check-bad": Job("check", "bad.csv", CHECKERS),
    "sqlite-bad": Job("run", "bad.csv", {}),
}
SCENARIOS = {"chain": models.chain, "day": models.day, "replay": replay.replay}


def elek(job: Job, peaks: list[int]) -> Counts:
    table = {"contract": str(workload.CONTRACT), "source": {"files": job.file}, "on_error": "quarantine"}
    Path("elek.yaml").write_text(json.dumps({"store": "out/elek.db", "tables": {"clicks": table}}))
    arguments = [str(workload.CONTRACT), job.file] if job.command == "check" else []
    done = subprocess.run(
        ["time", "-f", "%M", ELEK, job.command, *arguments, "--json"], capture_output=True, text=True
    )
    peaks.append(int(done.stderr.split()[-1]) // 1024)
    counts = json.loads(done.stdout)["tables"]["clicks"]
    return Counts(counts["loaded"], counts["duplicate"], counts["quarantined"])


def measure(job: Job, runs: int, alone: bool) -> str:
    peaks: list[int] = []
    entrants: dict[str, Callable[[], Counts | None]] = {"elek": partial(elek, job, peaks)}
    entrants |= {} if alone else {name: partial(peer, job.file) for name, peer in job.peers.items()}
    seconds: dict[str, list[float]] = {name: [] for name in entrants}
    answers = set()
    for _ in range(runs):
        for name, entrant in entrants.items():
            shutil.rmtree("out", ignore_errors=True)
            Path("out").mkdir()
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
            print(
                f"{name}, {options.rows:,} rows: {measure(JOBS[name], options.runs, options.alone)}",
                flush=True,
            )


if __name__ == "__main__":
    main()
