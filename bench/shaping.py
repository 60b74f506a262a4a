"""Two derived columns and a hashed one."""

import json
import statistics
import subprocess
import time
from pathlib import Path

import duckdb
import peers
import workload

SECRET = "the-secret-of-the-benchmark"


def check_with_elek(contract: Path) -> int:
    derive = ["--derive", "day=date(seen_at)", "--derive", "source=upper(left(campaign, 3))"]
    protect = ["--protect", f"secret={SECRET}", "--protect", "hash=visitor"]
    command = [str(workload.ELEK), "check", str(contract), "clicks.csv", *derive, *protect, "--json"]
    done = subprocess.run(command, capture_output=True, text=True)
    return int(json.loads(done.stdout)["tables"]["clicks"]["loaded"])


def check_with_duckdb() -> int:
    """It has no HMAC, so it hashes once with the secret in front, which is half the work."""
    shaped = f"""
        SELECT sha256('{SECRET}' || visitor) AS visitor, seen_at, seen_at::DATE AS day,
               upper(left(campaign, 3)) AS source
        FROM ({peers.judged_sql("clicks.csv")}) WHERE good"""
    query = f"SELECT count(*) FROM (SELECT 1 FROM ({shaped}) GROUP BY visitor, seen_at, day, source)"
    return int(duckdb.sql(query).fetchall()[0][0])


def shaping(rows: int, runs: int) -> str:
    workload.write("clicks.csv", rows)
    contract = Path("shaped.odcs.yaml")
    more = "      - {name: day, logicalType: date}\n      - {name: source, logicalType: string}\n"
    contract.write_text(workload.contract_for("clicks.csv").read_text() + more)
    times: dict[str, list[float]] = {"elek": [], "DuckDB": []}
    answers = set()
    for _ in range(runs):
        for name, took in times.items():
            start = time.perf_counter()
            answers.add(check_with_elek(contract) if name == "elek" else check_with_duckdb())
            took.append(time.perf_counter() - start)
    if len(answers) != 1:
        raise SystemExit(f"the counts differ: {answers}")
    ours, theirs = (statistics.median(took) for took in times.values())
    return f"elek {ours:.2f} s, DuckDB {theirs:.2f} s ({theirs / ours:.1f}x)"
