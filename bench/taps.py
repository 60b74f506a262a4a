"""A recorded tap into PostgreSQL, beside a Singer target."""

import json
import statistics
import subprocess
import time
from pathlib import Path
from urllib.parse import urlsplit

import stores
import workload
from changes import timed
from databases import require_rows

ROOT = workload.CONTRACT.parent.parent
PROPERTIES = {
    "visitor": {"type": "integer"},
    "seen_at": {"type": "string", "format": "date-time"},
    "page": {"type": "string"},
    "price": {"type": "number"},
    "campaign": {"type": "string"},
}
SCHEMA = {
    "type": "SCHEMA",
    "stream": "clicks",
    "schema": {"type": "object", "properties": PROPERTIES},
    "key_properties": ["visitor", "seen_at"],
}


def record(rows: int) -> None:
    """With a STATE after each 10,000 records, as Meltano's SDK sends them."""
    with open("recorded.jsonl", "w") as out:
        print(json.dumps(SCHEMA), file=out)
        for n in range(1, rows + 1):
            seen_at = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(1_767_225_600 + n))
            values = n * 7919 % 3_000_017, seen_at, "home", n % 50_000 / 100, f"c{n % 97}"
            row = dict(zip(PROPERTIES, values, strict=True))
            print(json.dumps({"type": "RECORD", "stream": "clicks", "record": row}), file=out)
            if n % 10_000 == 0:
                print(json.dumps({"type": "STATE", "value": {"n": n}}), file=out)


def tap(rows: int, runs: int) -> str:
    rows //= 5
    record(rows)
    source = {"tap": {"command": ["sh", "-c", "cat recorded.jsonl"]}}
    table = {"contract": str(workload.CONTRACT), "source": source}
    group = subprocess.check_output([ROOT / "tools/env", "target-postgres"], text=True).strip()
    ours, theirs = [], []
    with stores.opened("postgres") as store:
        Path("elek.yaml").write_text(json.dumps({"store": store.location, "tables": {"clicks": table}}))
        url = urlsplit(store.location)
        login = {"host": url.hostname, "port": url.port, "user": url.username, "password": url.password}
        settings = {"database": url.path[1:], "default_target_schema": "public", "use_copy": True}
        Path("target.json").write_text(
            json.dumps(login | settings | dict.fromkeys(["add_record_metadata", "activate_version"], False))
        )
        for _ in range(runs):
            store.clear()
            ours.append(timed("run"))
            require_rows(store, rows)
            store.clear()
            start = time.perf_counter()
            with open("recorded.jsonl") as records:
                command = [f"{group}/bin/target-postgres", "--config", "target.json"]
                subprocess.run(command, stdin=records, capture_output=True, check=True)
            theirs.append(time.perf_counter() - start)
            require_rows(store, rows)
    took, peer = statistics.median(took for took, _ in ours), statistics.median(theirs)
    peak = max(peak for _, peak in ours)
    return f"elek {took:.2f} s in {peak} MB, target-postgres {peer:.1f} s ({peer / took:.1f}x)"
