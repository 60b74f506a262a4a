"""The example DAG, backfilled by a real Airflow's scheduler."""

import os
import secrets
import shutil
import signal
import socket
import sqlite3
import subprocess
from contextlib import ExitStack, closing
from pathlib import Path

from broker import free_ports
from servers import eventually

ROOT = Path(__file__).resolve().parents[2]


def query(database, sql):
    with closing(sqlite3.connect(database, timeout=30)) as store:
        return store.execute(sql).fetchall()


def test_a_backfill_retries_an_outage_and_fails_at_once_on_bad_data(tmp_path):
    shop = shutil.copytree(ROOT / "examples/shop", tmp_path / "shop", ignore=shutil.ignore_patterns("*.db*"))
    (shop / "elek.yaml").write_text("lock_timeout: 0\n" + (shop / "elek.yaml").read_text())
    (shop / "incoming/events/2026-06-03.csv").write_text("broken\n1\n")
    (port,) = free_ports(1)
    environment = os.environ | {
        "PATH": f"{ROOT}/build/bin:{os.environ['PATH']}",
        "no_proxy": "127.0.0.1",
        "ELEK_PIPELINE": str(shop / "elek.yaml"),
        "ELEK_RETRY_SECONDS": "3",
        "AIRFLOW_HOME": str(tmp_path),
        "AIRFLOW__CORE__DAGS_FOLDER": str(ROOT / "examples/airflow"),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
        "AIRFLOW__CORE__PARALLELISM": "1",
        "AIRFLOW__CORE__HOSTNAME_CALLABLE": "socket.gethostname",
        "AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION": "false",
        "AIRFLOW__CORE__EXECUTION_API_SERVER_URL": f"http://127.0.0.1:{port}/execution/",
        "AIRFLOW__SCHEDULER__USE_JOB_SCHEDULE": "false",
        "AIRFLOW__API_AUTH__JWT_SECRET": secrets.token_hex(32),
    }

    def airflow(words):
        done = subprocess.run(["airflow", *words.split()], env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    def tries():
        joined = "task_instance t JOIN dag_run r USING (run_id)"
        return query(
            tmp_path / "airflow.db", f"SELECT t.state, try_number FROM {joined} ORDER BY logical_date"
        )

    airflow("db migrate")
    airflow("dags reserialize")
    with ExitStack() as servers, closing(sqlite3.connect(shop / "shop.db", isolation_level=None)) as holder:
        log = servers.enter_context(open(tmp_path / "servers.log", "w"))
        for words in f"api-server --host 127.0.0.1 --port {port} --workers 1", "scheduler --skip-serve-logs":
            server = subprocess.Popen(
                ["airflow", *words.split()], env=environment, stdout=log, stderr=log, start_new_session=True
            )
            servers.callback(server.wait)
            servers.callback(os.killpg, server.pid, signal.SIGKILL)
        eventually(lambda: socket.create_connection(("127.0.0.1", port)).close())
        holder.execute("BEGIN EXCLUSIVE")
        airflow(
            "backfill create --dag-id elek_daily --from-date 2026-06-01 --to-date 2026-06-03 "
            "--max-active-runs 1"
        )
        eventually(lambda: tries()[0][0] == "up_for_retry")
        holder.execute("ROLLBACK")
        eventually(lambda: tries()[2][0] == "failed", 180)

    (first, attempts), *rest = tries()
    assert (first, attempts > 1, rest) == ("success", True, [("success", 1), ("failed", 1)])
    batches = query(
        shop / "shop.db",
        "SELECT batch, state, run_id FROM elek_batches WHERE table_name = 'events' ORDER BY id",
    )
    assert batches == [
        (f"incoming/events/2026-06-0{day}.csv", state, day)
        for day, state in enumerate(["committed", "committed", "held"], 1)
    ]
