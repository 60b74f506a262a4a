"""Loads each day's files with elek. ELEK_PIPELINE names the pipeline, and `elek` is on the PATH."""

import datetime
import json
import os
import subprocess
from typing import Any

from airflow.exceptions import AirflowFailException
from airflow.sdk import DAG, task
from airflow.timetables.interval import CronDataIntervalTimetable


def load(
    data_interval_start: datetime.datetime | None = None, data_interval_end: datetime.datetime | None = None
) -> Any:
    command = ["elek", "run", "--json", "-f", os.environ["ELEK_PIPELINE"]]
    # A run by hand may have no interval, and then loads all that is pending.
    if data_interval_start and data_interval_end:
        command += ["--from", data_interval_start.isoformat(), "--to", data_interval_end.isoformat()]
    done = subprocess.run(command, capture_output=True, text=True)
    print(done.stdout, done.stderr)
    if done.returncode in (1, 2):
        raise AirflowFailException("no retry would help: see elek status")
    done.check_returncode()  # an outage or a kill, so Airflow tries again
    return {name: table["loaded"] for name, table in json.loads(done.stdout)["tables"].items()}


with DAG(
    "elek_daily",
    # A plain cron string would give intervals of no length.
    schedule=CronDataIntervalTimetable("0 0 * * *", timezone="UTC"),
    start_date=datetime.datetime(2026, 6, 1),
    catchup=True,  # or else the days on which it was paused are never loaded
    max_active_runs=1,
):
    task(load, retries=5, retry_delay=float(os.environ.get("ELEK_RETRY_SECONDS", 300)))()
