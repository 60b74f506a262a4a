"""Time and memory to replay a quarantine in which every row now passes."""

import json
import subprocess
from pathlib import Path

import models
import workload


def replay(rows: int, _runs: int) -> str:
    workload.write("bad.csv", rows)
    models.configure("bad.csv", [])
    pipeline = json.loads(Path("elek.yaml").read_text())
    del pipeline["models"]
    Path("elek.yaml").write_text(json.dumps(pipeline))
    models.elek("run")
    Path("out/mended.yaml").write_text(workload.CONTRACT.read_text().replace("minimum: 0", "minimum: -999"))
    pipeline["tables"]["clicks"]["contract"] = "out/mended.yaml"
    Path("elek.yaml").write_text(json.dumps(pipeline))
    done = subprocess.run(
        ["time", "-f", "%e %M", workload.ELEK, "replay", "--json"], capture_output=True, check=True
    )
    seconds, peak = done.stderr.split()[-2:]
    loaded = json.loads(done.stdout)["tables"]["clicks"]["loaded"]
    return f"elek {float(seconds):.2f} s in {int(peak) // 1024} MB, {loaded:,} loaded"
