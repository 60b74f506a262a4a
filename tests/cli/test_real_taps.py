"""Taps from PyPI: tap-rest-api-msdk is built on the Meltano SDK, and the other on singer-python."""

import os
import random
import signal
import time
from contextlib import suppress
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest
from project import col, key, tools
from servers import Service

pytestmark = [pytest.mark.any_store, pytest.mark.own_server]


def program(group, name):
    return f"{tools(group)}/bin/{name}"


def postgres_config(app):
    url = urlsplit(app.url)
    login = {"user": url.username, "password": url.password}
    return {"host": url.hostname, "port": url.port, "dbname": url.path[1:], **login}


def from_postgres(p, app, rows, **metadata):
    app.sql("CREATE TABLE t (k integer PRIMARY KEY, v integer); CREATE TABLE unwanted (k integer)")
    app.sql(f"INSERT INTO t SELECT n, n FROM generate_series(1, {rows}) n")
    p.contract(key(), col("v", "integer"))
    tap = {"command": [program("tap-postgres", "tap-postgres")], "config": postgres_config(app)}
    p.pipeline(
        {"tap": tap | {"metadata": {name.replace("_", "-"): value for name, value in metadata.items()}}}
    )


def test_a_rest_api(p):
    orders = [{"id": n, "amount": n + 0.5, "changed": f"2026-07-0{n}T00:00:00Z"} for n in (1, 2, 3)]

    def since(path):
        return parse_qs(urlsplit(path).query).get("since", [""])[0][:10]

    with Service() as api:
        api.answer = lambda path: [order for order in orders if order["changed"] >= since(path)]
        stream = {
            "name": "orders",
            "path": "orders",
            "primary_keys": ["id"],
            "replication_key": "changed",
            "source_search_field": "since",
            "source_search_query": "$last_run_date",
            "start_date": "2026-01-01T00:00:00Z",
        }
        p.write("config.json", {"api_url": api.url, "streams": [stream]})
        tap = Path(program("tap-rest", "tap-rest-api-msdk"))
        p.env["PATH"] = f"{tap.parent}:{os.environ['PATH']}"
        p.elek("init", "--tap", tap.name, "--config", "config.json")
        assert p.run().counts == {"loaded": 3}
        orders[0] |= {"amount": 9, "changed": "2026-07-04T00:00:00Z"}
        assert p.run().counts == {"updated": 1, "duplicate": 1}
        api.status = 404
        assert "the tap exited with 1" in p.run(exit=3).stderr
        api.shutdown()


@pytest.mark.parametrize("app", ["postgres"], indirect=True)
def test_full_table_versions(p, app):
    from_postgres(p, app, 10, replication_method="FULL_TABLE")
    assert p.run().counts == {"loaded": 10}
    app.sql("DELETE FROM t WHERE k = 1; UPDATE t SET v = 0 WHERE k = 2")
    assert p.run().counts == {"duplicate": 8, "updated": 2, "deleted": 1}


@pytest.mark.release_only
@pytest.mark.parametrize("app", ["postgres"], indirect=True)
def test_killed_at_any_point_no_record_is_lost_or_doubled(p, app):
    from_postgres(p, app, 0, replication_method="INCREMENTAL", replication_key="v")
    chance, rows = random.Random(21), 0
    for victim in ["tap", "elek"] * 3:
        app.sql(f"INSERT INTO t SELECT n, n FROM generate_series({rows + 1}, {rows + 15_000}) n")
        rows += 15_000
        with p.start("run") as elek:
            time.sleep(chance.uniform(0.5, 2.5))
            with suppress(OSError):
                children = Path(f"/proc/{elek.pid}/task/{elek.pid}/children").read_text().split()
                for pid in children if victim == "tap" else [elek.pid]:
                    os.kill(int(pid), signal.SIGKILL)
            elek.communicate()
        assert elek.returncode in (0, 3, -signal.SIGKILL)
    p.run()
    assert p.sql("SELECT count(*), max(k) FROM t") == [(rows, rows)]
    assert p.status().counts["loaded"] == rows
