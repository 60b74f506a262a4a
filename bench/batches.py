"""What a long history costs: a run that finds nothing new, and each command on a large ledger."""

import statistics
import subprocess
import time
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


def idle(rows: int, runs: int) -> str:
    with stores.opened("sqlite") as store:
        prepare(store, rows // 5, rows // 500)
    elek("run")
    if elek("run")["tables"]["clicks"]["received"] != 0:
        raise SystemExit("the second run found rows")
    commands = [str(ELEK), "run"], ["find", "clicks", "-type", "f", "-printf", "%p %s %T@ %C@\n"]

    def seconds(command: list[str]) -> float:
        return seconds_for(lambda: subprocess.run(command, check=True, capture_output=True))

    rounds = [[seconds(command) for command in commands] for _ in range(5 * runs)]
    ours, theirs = map(statistics.median, zip(*rounds, strict=True))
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
