"""What models cost: a traced chain beside its query written by hand, and a day on top of history."""

import json
import shutil
import sqlite3
import statistics
import subprocess
import time
from collections.abc import Callable
from contextlib import closing
from datetime import date, timedelta
from pathlib import Path
from typing import Any

import workload
from workload import ELEK

CHAIN = [
    {"filter": "price > 20"},
    {"derive": {"excess": "price - 250"}},
    {"filter": "excess > 0"},
    {"group": ["campaign"]},
    {"summarize": {"mean_excess": "round(mean(excess), 3)"}},
    {"sort": ["-mean_excess"]},
    {"take": 3},
]
BY_HAND = """SELECT campaign, round(avg(price - 250), 3) FROM clicks WHERE price > 20 AND price - 250 > 0
    GROUP BY campaign ORDER BY 2 DESC, 1 LIMIT 3"""


def elek(*words: str) -> Any:
    return json.loads(subprocess.run([ELEK, *words, "--json"], capture_output=True, check=True).stdout)


def seconds_for(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def configure(files: str, steps: list[Any], **table: object) -> None:
    shutil.rmtree("out", ignore_errors=True)
    Path("out").mkdir()
    clicks = {
        "contract": str(workload.CONTRACT),
        "source": {"files": files},
        "on_error": "quarantine",
        **table,
    }
    pipeline = {
        "store": "out/elek.db",
        "tables": {"clicks": clicks},
        "models": {"m": {"from": "clicks", "steps": steps}},
    }
    Path("elek.yaml").write_text(json.dumps(pipeline))


def chain(rows: int, runs: int) -> str:
    workload.write("clicks.csv", rows)
    configure("clicks.csv", CHAIN)
    elek("run")

    def by_hand() -> list[Any]:
        with closing(sqlite3.connect("out/elek.db")) as store:
            store.execute("PRAGMA cache_size = -59392")  # as much as elek gives it
            return store.execute(BY_HAND).fetchall()

    if [tuple(row.values()) for row in elek("trace", "m")["rows"]] != by_hand():
        raise SystemExit("the results differ")
    pairs = [(seconds_for(lambda: elek("trace", "m")), seconds_for(by_hand)) for _ in range(runs)]
    ours, theirs = map(statistics.median, zip(*pairs, strict=True))
    return f"elek {ours:.2f} s, by hand {theirs:.2f} s ({ours / theirs:.2f} times as long)"


def seconds_for_a_day(history: int, rows_a_day: int, runs: int) -> float:
    shutil.rmtree("days", ignore_errors=True)
    Path("days").mkdir()
    steps = [
        {"group": ["page", "window"]},
        {"summarize": {"spent": "sum(price)"}},
        {"diff": "spent", "by": "page"},
    ]
    checks = [{"name": "pages", "complete": ["page"]}, {"name": "volume", "volume": "20%"}]
    configure(
        "days/{date}.csv", steps, window={"column": "seen_at"}, checks=checks, key=["seen_at", "visitor"]
    )
    times = []
    for number in range(history + runs):
        workload.write_day(f"days/{date(2025, 1, 1) + timedelta(number)}.csv", number, rows_a_day)
        if number == history - 1:
            time.sleep(3)  # files that have just been written are always read again
            elek("run")
        if number >= history:
            times.append(seconds_for(lambda: elek("run")))
    return statistics.median(times)


def day(rows: int, runs: int) -> str:
    month, year = (seconds_for_a_day(history, rows // 365, runs) for history in (30, 365))
    return f"{rows // 365:,} more rows take {month:.3f} s on a month, {year:.3f} s on a year"
