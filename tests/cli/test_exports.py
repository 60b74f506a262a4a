"""What holds for every kind of export. DuckDB reads the folders, and pyiceberg the Iceberg tables."""

import datetime
import itertools
import json
import shutil
import signal
from decimal import Decimal

import pyarrow.parquet as pq
import pytest
from project import Project, col, key, lines, thorough

pytestmark = pytest.mark.parametrize("lake", ["folder", "iceberg"], indirect=True)

BY_DAY = {"column": "seen", "every": "day"}
TOTALS = {"m": {"from": "t", "steps": [{"group": ["v"]}, {"summarize": {"rows": "count()"}}]}}


def export(p, lake, *columns, entry=None, **settings):
    p.contract(key(), *(columns or [col("v")]))
    p.pipeline(
        "in/{date}.csv", top={"exports": [lake.entry | (entry or {})]}, **{"on_change": "update"} | settings
    )


def progress(result):
    return [
        (entry["table"], entry["state"], entry["rows"], entry["written"]) for entry in result.json["exports"]
    ]


def test_types_are_exact(p, lake):
    kinds = (
        "boolean",
        "number",
        "decimal(9,2)",
        "decimal(18,4)",
        "decimal(38,10)",
        "string",
        "date",
        "time",
        "timestamp",
    )
    export(p, lake, *(col(f"c{n}", kind) for n, kind in enumerate(kinds)), col("Odd name, é", "object"))
    long = "9" * 28 + "." + "9" * 10
    p.day(
        1,
        ",".join(["k", *(f"c{n}" for n in range(9)), '"Odd name, é"']),
        f"{2**63 - 1},true,0.1,9999999.99,-99999999999999.9999,{long},ü😀,9999-12-31,23:59:59.999999,"
        "2026-07-01T12:00:00.000001+02:00,{}",
        f"{-(2**63)},false,-1e300,-0.01,0,-{long},{'x' * 5000},0001-01-01,00:00,0001-01-01T00:00:00Z,{{}}",
        "0" + "," * 10,
    )
    least, nulls, most = (list(row.values()) for row in lake.read().sort_by("k").to_pylist())
    assert most == [
        *(2**63 - 1, True, 0.1, Decimal("9999999.99"), Decimal("-99999999999999.9999"), Decimal(long), "ü😀"),
        *(
            datetime.date.max,
            datetime.time.max,
            datetime.datetime(2026, 7, 1, 10, 0, 0, 1, datetime.UTC),
            "{}",
        ),
    ]
    assert least == [
        *(-(2**63), False, -1e300, Decimal("-0.01"), 0, Decimal("-" + long), "x" * 5000),
        *(datetime.date.min, datetime.time.min, datetime.datetime.min.replace(tzinfo=datetime.UTC), "{}"),
    ]
    assert nulls == [0] + [None] * 10
    assert lake.read().column_names[-1] == "Odd name, é"
    (file,) = lake.files()
    assert pq.read_metadata(file).row_group(0).column(0).statistics.max == 2**63 - 1


def test_a_run_appends_and_rewrites_only_files_with_changed_rows(p, lake):
    export(p, lake)
    p.day(1, "k,v", "1,a", "2,b")
    first = lake.files()
    assert progress(p.day(2, "k,v", "3,c")) == [("t", "current", 3, 1)]
    assert first < lake.files()
    before = lake.everything()
    assert progress(p.run()) == [("t", "current", 3, 0)]
    assert lake.everything() == before
    assert progress(p.day(3, "k,v", "3,changed")) == [("t", "current", 3, 1)]
    assert first < lake.files()
    assert lake.rows() == [(1, "a"), (2, "b"), (3, "changed")]
    p.undo(3)
    assert lake.rows() == [(1, "a"), (2, "b"), (3, "c")]
    assert progress(p.status()) == [("t", "current", 3, None)]


@pytest.mark.parametrize(
    ("every", "kind", "files"), [("hour", "timestamp", 5), ("week", "timestamp", 4), ("month", "date", 3)]
)
def test_a_window_is_a_partition(p, lake, every, kind, files):
    export(p, lake, col("seen", kind), window={"column": "seen", "every": every, "timezone": "Asia/Kolkata"})
    times = [
        "1969-12-31T23:00:00Z",
        "2026-07-01T09:00:00Z",
        "2026-07-01T10:00:00Z",
        "2026-07-02T10:00:00Z",
        "",
    ]
    rows = [f"{k},{time[:10] if kind == 'date' else time}" for k, time in enumerate(times)]
    p.day(1, "k,seen", *rows)
    before = lake.files()
    assert len(before) == files
    p.day(2, "k,seen", "0,")
    assert len(before - lake.files()) == 1
    assert lake.rows() == sorted(p.rows("k, seen"), key=str)


@pytest.mark.any_store
def test_a_deletion_is_found_though_no_journal_asks_for_its_row(p, lake):
    export(p, lake, replace="table", undo_for="0", breaker={"max_deleted": "100%"})
    p.day(1, "k,v", "1,a")
    p.day(2, "k,v", "2,b")
    p.day(3, "k,v", "3,c")
    assert lake.rows() == [(3, "c")]


def test_history_and_models_go_too(p, lake):
    daily = {"from": "t", "steps": [{"group": ["window"]}, {"summarize": {"rows": "count()"}}]}
    models = {"daily": daily, "q": {"sql": "SELECT max(k) AS top FROM t"}}
    window = BY_DAY | {"timezone": "America/New_York"}
    export(p, lake, col("seen", "timestamp"), window=window, history=True, models=models)
    p.day(1, "k,seen", "1,2026-07-01T02:00:00Z", "2,2026-07-01T12:00:00Z", "3,2026-06-01T12:00:00Z")
    p.day(2, "k,seen", "1,2026-07-01T13:00:00Z")
    for name, columns in ("t_history", "k, seen, valid_from, valid_to"), ("daily", "*"), ("q", "*"):
        assert lake.rows(name=name) == sorted(p.sql(f"SELECT {columns} FROM {name}"), key=str)
    assert {entry["written"] for entry in p.run().json["exports"]} == {0}


@pytest.mark.any_store
def test_an_empty_table_can_be_read(p, lake):
    export(p, lake, entry={"tables": ["t"]}, models=TOTALS)
    p.day(1, "k,v", "1,a")
    p.undo(1)
    assert lake.read().column_names == ["k", "v"] and lake.rows() == []
    p.day(2, "k,v", "2,b")
    assert lake.rows() == [(2, "b")] and len(lake.files()) == 1 and not lake.everything("m")


def test_migrations_follow(p, lake):
    export(p, lake, col("v", "decimal(5,1)", id="v"))
    p.day(1, "k,v", "1,1.5")
    export(p, lake, col("w", "decimal(20,1)", id="v"), col("seen", "date"), window=BY_DAY)
    p.day(2, "k,w,seen", "2,2.5,2026-07-01")
    assert lake.rows("k, w, seen") == [(1, 1.5, None), (2, 2.5, "2026-07-01")]
    export(p, lake, col("w", id="v"), col("seen", "date"))
    p.elek("migrate")
    assert lake.rows("k, w") == [(1, "1.5"), (2, "2.5")]


@pytest.mark.any_store
def test_only_what_passed_its_checks_leaves(p, lake):
    export(p, lake, checks=[{"name": "no_x", "sql": "SELECT k FROM t WHERE v = 'x'"}], models=TOTALS)
    p.day(1, "k,v", "1,a")
    held = p.day(2, "k,v", "2,x", exit=1)
    assert progress(held) == [("t", "behind", 1, None), ("m", "behind", 1, None)]
    assert p.status(exit=1).json["exports"][0]["obstacle"] == "the check no_x on t failed"
    assert lake.rows() == [(1, "a")]
    p.day(3, "k,v", "2,b")
    assert lake.rows() == [(1, "a"), (2, "b")] and lake.rows(name="m") == [("a", 1), ("b", 1)]


@pytest.mark.parametrize("is_held", [False, True])
def test_a_forget_leaves_no_copy(p, lake, is_held):
    checks = [{"name": "no_x", "sql": "SELECT k FROM t WHERE v = 'x'"}]
    export(p, lake, checks=checks, history=True, models=TOTALS)
    p.day(1, "k,v", "1,ann@example.org", "2,b")
    p.day(2, "k,v", "2,c", "3,x" if is_held else "3,d", exit=int(is_held))
    p.elek("forget", "t", "--where", "v=ann@example.org", "--why", "asked", exit=(0, 1))
    assert lake.rows() == ([] if is_held else [(2, "c"), (3, "d")])
    for file in itertools.chain(*map(lake.everything, ["t", "t_history", "m"])):
        text = str(pq.read_table(file).to_pylist()).encode() if file.suffix == ".parquet" else b""
        assert b"ann@" not in text + file.read_bytes(), file
    p.day(3, "k,v", "3,d")
    assert lake.rows() == [(2, "c"), (3, "d")]


@pytest.mark.any_store
def test_small_files_and_snapshots_stay_few(p, lake):
    export(p, lake)
    for day in range(1, 29):
        p.day(day, "k,v", f"{day},a")
    assert len(lake.rows()) == 28 and len(lake.files()) <= 7
    assert len(lake.everything()) < 80 and not lake.leftovers()


@pytest.mark.release_only
@pytest.mark.stores("sqlite")
@pytest.mark.parametrize("mode", ["kill", *thorough("once")])
def test_stopped_at_each_step_it_is_neither_lost_nor_doubled(p, lake, mode):
    export(p, lake, col("v"), col("seen", "date"), window=BY_DAY)
    for step in itertools.count(1, 3):
        p.write("in/2026-07-01.csv", lines("k,v,seen", f"1,{step},2026-07-01", f"2,{step},2026-07-02"))
        before = lake.rows() if step > 1 else []
        has_struck = p.fail_at(step, mode, "run", exit=(0, 3, -signal.SIGKILL))
        after = [(1, str(step), "2026-07-01"), (2, str(step), "2026-07-02")]
        assert step == 1 or lake.rows() in (before, after)
        p.run()
        assert lake.rows() == after and not lake.leftovers()
        if not has_struck:
            break
    assert step > 20


@pytest.mark.stores("sqlite", "postgres")
def test_several_eleks_export_each_row_once(p, lake):
    export(p, lake)
    for day in 1, 2:
        p.write(f"in/2026-07-0{day}.csv", lines("k,v", *(f"{day * 1000 + k},a" for k in range(1000))))
        runs = [p.start("run") for _ in range(3)]
        assert [(run.communicate()[1], run.returncode) for run in runs] == [(b"", 0)] * 3
        assert len(lake.rows()) == day * 1000 and len(lake.files()) == day and not lake.leftovers()


@pytest.mark.stores("sqlite")
def test_an_export_belongs_to_one_store(p, lake):
    export(p, lake)
    p.day(1, "k,v", "1,a")
    before = lake.everything()
    p.write("in/2026-07-02.csv", "k,v\n2,b\n")
    p.run("--dry-run")
    p.elek("drill", exit=(0, 1, 2))
    shutil.copy(p.folder / "store.db", p.folder / "copy.db")
    for store in "new.db", "copy.db":
        refused = p.run("--store", store, exit=2)
        assert "by another store" in refused.stderr and refused.counts["loaded"]
    assert lake.everything() == before
    export(p, lake, entry={"adopt": True})
    p.run("--store", "new.db")
    assert lake.rows() == [(1, "a"), (2, "b")]
    assert "exports" in p.run("--store", "lake/", exit=2).json["error"]["hint"]


@pytest.mark.stores("sqlite")
def test_a_store_from_a_backup_leaves_the_export_alone_until_it_has_caught_up(p, lake):
    export(p, lake)
    p.day(1, "k,v", "1,a")
    backup = p.db.contents()
    p.day(2, "k,v", "2,b")
    archived = (p.folder / "in/2026-07-02.csv").rename(p.folder / "archived")
    p.db.path.write_bytes(backup)
    assert "restore" in p.run(exit=2).stderr
    assert lake.rows() == [(1, "a"), (2, "b")] and p.status(exit=1)
    archived.rename(p.folder / "in/2026-07-02.csv")
    p.run()
    p.day(3, "k,v", "3,c")
    assert len(lake.rows()) == 3


@pytest.mark.stores("sqlite")
def test_a_store_from_a_backup_publishes_no_forgotten_person_unless_it_adopts(p, lake):
    export(p, lake)
    p.day(1, "k,v", "1,a", "2,b")
    backup = p.db.contents()
    p.elek("forget", "t", "--where", "k=1", "--why", "asked")
    p.db.path.write_bytes(backup)
    assert "repeat each forget" in p.day(2, "k,v", "3,c", exit=2).stderr
    assert lake.rows() == [(2, "b")]
    p.elek("forget", "t", "--where", "k=1", "--why", "asked", exit=(1, 2))
    export(p, lake, entry={"adopt": True})
    p.run()
    assert lake.rows() == [(2, "b"), (3, "c")]


@pytest.mark.stores("sqlite")
def test_a_store_from_a_backup_is_noticed_though_the_export_was_taken_out_meanwhile(p, lake):
    export(p, lake)
    p.day(1, "k,v", "1,a")
    backup = p.db.contents()
    p.day(2, "k,v", "2,b")
    (p.folder / "in/2026-07-02.csv").unlink()
    p.db.path.write_bytes(backup)
    p.pipeline("in/{date}.csv", on_change="update")
    p.run()
    export(p, lake)
    p.run(exit=2)
    assert len(lake.rows()) == 2


@pytest.mark.any_store
def test_changes_by_a_pipeline_without_the_export_are_not_missed(p, lake):
    export(p, lake)
    p.day(1, "k,v", "1,a")
    p.pipeline("in/{date}.csv", on_change="update")
    p.day(2, "k,v", "1,b")
    export(p, lake)
    assert progress(p.status()) == [("t", "behind", 0, None)]
    p.run()
    assert lake.rows() == [(1, "b")]


@pytest.mark.any_store
def test_following(p, lake):
    export(p, lake)
    document = json.loads((p.folder / "elek.yaml").read_text()) | {"follow": {"publish_every": "100ms"}}
    document["tables"]["t"]["source"]["settle"] = "0s"
    p.write("elek.yaml", document)
    p.day(1, "k,v", "1,a")
    with p.following() as follower:
        p.write("next", "k,v\n2,b\n").rename(p.folder / "in/2026-07-02.csv")
        follower.until(lambda: len(lake.files()) == 2)
    assert lake.rows() == [(1, "a"), (2, "b")]


@pytest.mark.stores("sqlite")
def test_what_elek_did_not_write_stays(p, lake):
    export(p, lake)
    p.day(1, "k,v", "1,a")
    strangers = [
        Project(lake.root / "t").write(name, "mine")
        for name in (
            "data/elek-notes.parquet",
            "README",
            "old/elek-0123456789abcdef-0.parquet",
            "_elek-new-notes",
        )
    ]
    warnings = p.day(2, "k,v", "1,b").json["warnings"]
    assert all(path.exists() for path in strangers)
    assert "iceberg" in lake.entry or "elek-notes.parquet is not elek's" in warnings[0]
    assert "iceberg" in lake.entry or "elek-notes.parquet is not" in p.elek("verify", exit=1).stdout
    for path in strangers:
        path.unlink()


@pytest.mark.stores("sqlite")
def test_a_query_s_columns_keep_their_types_when_empty_or_held(p, lake):
    models = {
        "q": {"sql": "SELECT k, k * 2 AS twice FROM t WHERE k > 1"},
        "m": {"from": "q", "steps": [{"filter": "k > 0"}]},
    }
    export(p, lake, checks=[{"name": "no_x", "assert": "v != 'x'"}], models=models)
    p.day(1, "k,v", "1,a", "2,b")
    p.undo(1)
    assert {str(field.type) for field in lake.read("q").schema} == {"int64"}
    p.day(2, "k,v", "2,b", "3,c")
    p.day(3, "k,v", "4,x", exit=1)
    forgotten = p.elek("forget", "t", "--where", "k=3", "--why", "asked", exit=(0, 1))
    assert lake.rows(name="q") == lake.rows(name="m") == [(2, 4)]
    assert {entry["state"] for entry in forgotten.json["exports"]} == {"behind"}


@pytest.mark.any_store
def test_a_forget_meets_exports_that_the_pipeline_had_lost(p, lake):
    export(p, lake, history=True)
    p.day(1, "k,v", "1,ann@example.org", "2,b")
    p.pipeline("in/{date}.csv", on_change="update")
    p.run()
    told = p.elek("forget", "t", "--where", "k=1", "--why", "asked", exit=(0, 1))
    assert "the export of t_history to" in told.stdout + told.stderr
    export(p, lake)
    p.run()
    assert [len(pq.read_table(file)) for file in lake.everything() if file.suffix == ".parquet"] == [1]
