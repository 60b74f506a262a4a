"""The Python package."""

import datetime
import json
import os
import re
import signal
import sqlite3
import subprocess
import threading
from contextlib import closing
from dataclasses import asdict
from decimal import Decimal
from pathlib import Path

import duckdb
import elek
import polars as pl
import pyarrow as pa
import pytest

CONTRACT = """
apiVersion: v3.1.0
kind: DataContract
id: t
version: 1.0.0
status: active
schema:
  - name: t
    properties:
      - {name: k, logicalType: integer, primaryKey: true}
      - {name: amount, logicalType: number, physicalType: "decimal(9,2)", logicalTypeOptions: {minimum: 0}}
      - {name: day, logicalType: date}
"""
ROWS = pa.table(
    {"K": [1, 1, 1, 2, 3], "amount": [1.5, 1.5, 2.0, -1.0, None], "day": ["03/04/2026"] * 4 + [None]}
)


@pytest.fixture
def contract(tmp_path):
    (tmp_path / "t.yaml").write_text(CONTRACT)
    return tmp_path / "t.yaml"


def nonzero(fates):
    return {name: count for name, count in asdict(fates).items() if count}


@pytest.mark.parametrize(
    "convert",
    [
        lambda table: table,
        pa.Table.to_pandas,
        pl.from_arrow,
        duckdb.from_arrow,
        lambda table: table.to_reader(2),
    ],
    ids=["pyarrow", "pandas", "polars", "duckdb", "stream"],
)
def test_check_takes_any_arrow_stream(contract, convert):
    result = elek.check(contract, convert(ROWS), date_order="dmy")
    assert not result.ok
    assert (
        nonzero(result.fates).items()
        >= {"received": 5, "loaded": 2, "duplicate": 1, "conflict": 1, "quarantined": 1}.items()
    )
    assert result.accepted.to_pylist() == [
        {"k": 1, "amount": Decimal("1.50"), "day": datetime.date(2026, 4, 3)},
        {"k": 3, "amount": None, "day": None},
    ]
    rejected = [
        (row["line"], row["fate"], json.loads(row["reasons"])[0]["rule"])
        for row in result.rejected.to_pylist()
    ]
    assert rejected == [(3, "conflict", "conflict"), (4, "quarantined", "minimum")]


def test_check_on_files_equals_the_command(shop, site):
    files = sorted(Path("incoming/events").iterdir())
    result = elek.check("events.odcs.yaml", files, ignore=["sent_at"])
    command = [site / "elek/bin/elek", "check", "events.odcs.yaml", *files, "--ignore", "sent_at", "--json"]
    table = json.loads(subprocess.run(command, capture_output=True).stdout)["tables"]["events"]
    assert asdict(result.fates).items() <= table.items()
    assert (len(result.accepted), len(result.rejected)) == (1069, 34)


def test_a_missing_column_holds_the_data_unless_it_has_another_name(contract):
    renamed = pa.table({"id": [1]})
    held = elek.check(contract, renamed)
    assert (held.holds[0].cause, held.fates.halted, len(held.accepted)) == ("schema", 1, 0)
    assert elek.check(contract, renamed, columns={"k": ["id"]}, strict=True).ok


def test_run_and_status(shop):
    assert elek.run(start=datetime.date(2026, 6, 1), end="2026-06-03").tables["events"].batches.committed == 2
    assert elek.run(shop / "elek.yaml").models["funnel"].published
    Path("incoming/events/2026-06-22.csv").write_text("x\n1\n")
    assert elek.run().exit_code == 1
    status = elek.status()
    assert (status.tables["events"].fates.loaded, status.tables["events"].holds[0].cause) == (1069, "schema")
    assert status.next[0].command == "elek run"


def test_senders_picking_and_plan(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("t.yaml").write_text(CONTRACT)
    Path("a.csv").write_text("k,amount\n1,2\n")
    Path("b.csv").write_text("id,amount\n2,2\n")
    sources = {name: {"files": f"{name}.csv"} for name in "ab"}
    tables = {"t": {"sources": sources}, "u": {"source": {"database": {"url": "away.db", "table": "u"}}}}
    pipeline = {"store": "s.db", "defaults": {"contract": "t.yaml"}, "tables": tables}
    Path("elek.yaml").write_text(json.dumps(pipeline))
    with pytest.raises(elek.UnavailableError) as raised:
        elek.run()
    found = raised.value.result.tables
    assert (found["t"].sources["a"].fates.loaded, found["t"].holds[0].source) == (1, "b")
    assert "away.db" in str(raised.value) and elek.status().tables["u"].error.since
    plan = elek.plan(select="t")
    assert (plan.ok, plan.plan["t"].action) == (False, "hold")
    assert elek.plan(exclude=["u"], write=True).ok
    assert elek.run(select=["t"]).tables["t"].sources["b"].fates.loaded == 1
    elek.undo("a.csv", source="a", why="wrong")
    assert elek.status(select="t").tables["t"].sources["a"].fates.loaded == 0


def test_undo_migrate_and_prune(shop):
    elek.run()
    batch = "incoming/events/2026-06-21.csv"
    assert elek.undo(batch, why="wrong", dry_run=True).json["changes"][0]["removed"] > 0
    elek.undo(run=1, table="events", why="wrong")
    assert elek.status().tables["events"].fates.loaded == 0
    elek.release(batch, why="right")
    assert elek.status().tables["events"].fates.loaded > 0
    assert elek.prune(older_than=datetime.timedelta(0)).json["pruned"][0]["runs"] > 0
    with pytest.raises(elek.UsageError, match="no table stores"):
        elek.migrate(rename={"a": "b"})


def test_why_show_reload_move_and_drop(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("t.yaml").write_text(CONTRACT)
    table = {"contract": "t.yaml", "source": {"files": "*.csv"}, "on_change": "update"}
    Path("elek.yaml").write_text(json.dumps({"store": "s.db", "tables": {"t": table}}))
    for name, amount in ("a.csv", 2), ("b.csv", 3):
        Path(name).write_text(f"k,amount\n1,{amount}\n")
        elek.run()
    story = elek.why("t", 1)
    assert story == elek.why("t", {"k": 1}) and "b.csv" in str(story)
    assert [(event.fate, event.changed) for event in story.events] == [
        ("loaded", []),
        ("updated", ["amount"]),
    ]
    assert elek.show("t", as_of="a.csv").to_pylist() == [{"k": 1, "amount": 2, "day": None}]
    assert elek.show("t", since=datetime.timedelta(hours=1))["_change"].to_pylist() == ["added"]
    assert elek.show("t", as_of=datetime.datetime.now(datetime.UTC)).num_rows == 1
    assert elek.reload("t", why="again").tables["t"].fates.received == 2
    assert elek.move("new.duckdb").ok
    with pytest.raises(elek.UsageError, match="has moved"):
        elek.run()
    assert elek.drop("t", why="retired", store="new.duckdb").json["dropped"] == [{"table": "t", "rows": 1}]


def test_verify_detach_and_forget(tmp_path, monkeypatch, site):
    monkeypatch.chdir(tmp_path)
    with closing(sqlite3.connect("app.db", isolation_level=None)) as app:
        app.executescript("CREATE TABLE people (id integer PRIMARY KEY); INSERT INTO people VALUES (1)")
        assert elek.init("app.db", table=["people"], tight=True).json["drafts"][0]["key"] == "id"
        elek.run()
        app.execute("INSERT INTO people VALUES (2)")
    assert not elek.verify().ok
    assert elek.verify("people", repair=True).tables["people"].fates.loaded == 1
    with pytest.raises(elek.UsageError, match="part of the key"):
        elek.forget("people", {"id": 1}, blank=["id"], why="asked")
    elek.forget("people", {"id": 1}, why="asked")
    assert elek.verify().ok
    with pytest.raises(elek.UsageError, match="slot"):
        elek.detach("people", why="retired")


def test_errors_say_what_the_command_says(shop, site, contract):
    Path("wrong.yaml").write_text("stoer: x\n")
    with pytest.raises(elek.UsageError) as raised:
        elek.run("wrong.yaml")
    said = subprocess.run(
        [site / "elek/bin/elek", "run", "-f", "wrong.yaml"], capture_output=True, text=True
    ).stderr
    assert said == f"error: {raised.value}\n"
    with pytest.raises(elek.UsageError, match="date_order"):
        elek.check(contract, ROWS, date_ordr="dmy")
    with pytest.raises(TypeError, match="dict offers no Arrow stream"):
        elek.check(contract, {"k": [1]})


def interrupt(work):
    """The timer's thread runs only if the work lets go of the GIL."""
    # A shell's background job starts with SIGINT ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        work()


def test_a_run_respects_the_callers_own_connection_and_ctrl_c(shop):
    elek.run(end="2026-06-02")
    with closing(sqlite3.connect("shop.db", isolation_level=None)) as holder:
        holder.execute("BEGIN IMMEDIATE")
        interrupt(elek.run)
    assert elek.run().tables["events"].batches.committed == 20


def test_ctrl_c_stops_a_check(contract):
    endless = "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n"
    slow = contract.with_name("slow.yaml")
    slow.write_text(f"{CONTRACT}    quality: [{{type: sql, query: '{endless}', mustBe: 0}}]\n")
    interrupt(lambda: elek.check(slow, ROWS))
    assert elek.check(contract, ROWS.slice(4)).ok


def test_the_tariff_as_a_frame(root):
    usage = elek.frame(pl.read_csv(root / "examples/tariff/usage.csv"))
    above = (
        usage.filter("used_m3 > 0")
        .why("zero means not read")
        .derive(overage="used_m3 - 25")
        .filter("overage > 0")
    )
    top = (
        above.group("region").summarize(mean_overage="round(mean(overage), 3)").sort("-mean_overage").take(3)
    )
    assert [step.rows for step in top.trace] == [3199, 3080, 3080, 750, 750, 5, 5, 3]
    assert pl.DataFrame(top).rows() == [("dogu", 7.301), ("merkez", 6.532), ("kuzey", 4.986)]
    assert (len(usage.to_arrow()), top.trace[1].why) == (3199, "zero means not read")
    with pytest.raises(elek.DataError, match="limit"):
        above.why("too eager", max_drop="20%").to_arrow()


def test_a_frame_keeps_types_and_order_and_joins_and_diffs():
    days = [datetime.date(2026, 7, day) for day in (2, 1, 2)]
    data = pa.table(
        {
            "id": [9, 9, 3],
            "day": days,
            "v": [Decimal("5.25"), Decimal("1.00"), None],
            "ok": [True, False, None],
        }
    )
    assert elek.frame(data).to_arrow().equals(data)
    narrow = pa.table({"x": pa.array([Decimal(9), Decimal(10)], pa.decimal64(4, 0))})
    assert elek.frame(narrow).summarize(most="max(x)").to_arrow()["most"].to_pylist() == [10]
    assert elek.frame(data.to_pandas().iloc[[2, 0, 1]]).to_arrow().column_names == data.column_names
    names = pa.table({"id": [9], "name": ["nine"]})
    used = elek.frame(data, window={"column": "day"}).diff("v", by="id", name="used").join(names, by="id")
    assert used.select("name", "used").to_arrow().to_pylist() == [{"name": "nine", "used": Decimal("4.25")}]
    with pytest.raises(elek.UsageError, match='did you mean "day"'):
        elek.frame(data).sort("dya").to_arrow()
    with pytest.raises(elek.DataError, match="row 2, x"):
        elek.frame(pa.table({"x": [1.0, float("nan")]})).to_arrow()


def test_the_manuals_examples_run(root, shop):
    blocks = re.findall(
        r"```python\n(.*?)```",
        (root / "docs/reference/python.md").read_text().split("## Spark")[0],
        re.DOTALL,
    )
    assert blocks
    exec("\n".join(blocks), {})
