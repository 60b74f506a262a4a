"""Where the benchmarks load to, and what a day costs on top of a large table."""

import json
import shutil
import statistics
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import duckdb
import postgres
import workload

KINDS = ["sqlite", "postgres", "duckdb"]


@dataclass
class Store:
    location: str
    psql: list[str]

    def clear(self) -> None:
        shutil.rmtree("out", ignore_errors=True)
        Path("out").mkdir()
        if self.psql:
            self.execute("DROP SCHEMA IF EXISTS public, _elek CASCADE", "CREATE SCHEMA public")

    def execute(self, *commands: str) -> None:
        subprocess.run(
            [*self.psql, *(f"--command={command}" for command in commands)], check=True, capture_output=True
        )

    def value(self, query: str) -> str:
        """Empty if the query fails."""
        command = [*self.psql, "-Atc", query] if self.psql else ["sqlite3", self.location, query]
        return subprocess.run(command, capture_output=True, text=True).stdout.strip()

    def rows(self) -> int:
        if self.location.endswith(".duckdb"):
            with duckdb.connect(self.location) as db:
                return int(db.table("clicks").shape[0])
        return int(self.value("SELECT count(*) FROM clicks"))

    def configure(self, files: str) -> None:
        table = {
            "contract": str(workload.contract_for(files)),
            "source": {"files": files},
            "on_error": "quarantine",
        }
        Path("elek.yaml").write_text(json.dumps({"store": self.location, "tables": {"clicks": table}}))


def on_server(server: postgres.Server) -> Store:
    return Store(server.url, [str(server.programs / "psql"), "-X1", "-v", "ON_ERROR_STOP=1", server.url])


@contextmanager
def opened(kind: str) -> Iterator[Store]:
    """PostgreSQL runs with its default settings."""
    if kind != "postgres":
        yield Store(f"out/elek.{kind}", [])
        return
    with postgres.Server() as server:
        yield on_server(server)


def seconds_for_a_day(store: Store, history: int, runs: int) -> float:
    """The day's keys lie scattered among the stored ones."""
    store.clear()
    workload.write(f"history-{history}.parquet", history)
    store.configure(f"history-{history}.parquet")
    subprocess.run([workload.ELEK, "run"], check=True, capture_output=True)
    times = []
    for number in range(runs):
        workload.write_day(f"day-{number}.csv", number, 50_000)
        store.configure(f"day-{number}.csv")
        start = time.perf_counter()
        done = subprocess.run([workload.ELEK, "run", "--json"], check=True, capture_output=True)
        times.append(time.perf_counter() - start)
        if json.loads(done.stdout)["tables"]["clicks"]["loaded"] != 50_000:
            raise SystemExit("the day was not loaded")
    return statistics.median(times)


def growth(rows: int, runs: int) -> str:
    results = []
    for kind in KINDS:
        with opened(kind) as store:
            small, large = (seconds_for_a_day(store, history, runs) for history in (rows // 20, rows))
        results.append(f"{kind} {small:.2f} s and {large:.2f} s")
    return f"50,000 more rows on {rows // 20:,} and on {rows:,}: {', '.join(results)}"


def side_by_side(rows: int, runs: int) -> str:
    """Two independent tables into PostgreSQL: in one pipeline, and in two that run in turn."""
    workload.write("clicks.csv", rows // 5)
    table = {"contract": str(workload.CONTRACT), "source": {"files": "clicks.csv"}, "on_error": "quarantine"}

    def seconds(store: Store, *pipelines: str) -> float:
        store.clear()
        start = time.perf_counter()
        for names in pipelines:
            tables = {name: table | {"into": name} for name in names}
            Path("elek.yaml").write_text(json.dumps({"store": store.location, "tables": tables}))
            subprocess.run([workload.ELEK, "run"], check=True, capture_output=True)
        return time.perf_counter() - start

    with opened("postgres") as store:
        rounds = [(seconds(store, "ab"), seconds(store, "a", "b")) for _ in range(runs)]
    together, in_turn = map(statistics.median, zip(*rounds, strict=True))
    return f"two tables of {rows // 5:,}: side by side {together:.2f} s, in turn {in_turn:.2f} s"
