"""The ledger need not grow for ever."""

import pytest
from lakes import Folder
from project import col, key, lines

CHECKS = [{"name": "positive", "assert": "k > 0"}]
MODELS = {"m": {"from": "t", "steps": [{"summarize": {"n": "count()"}}]}, "q": {"sql": "SELECT k FROM t"}}


@pytest.fixture(autouse=True)
def contract(p):
    p.contract(key(), col("v", "integer"))


def ledger_rows(p):
    schema = "_elek." * (p.db.kind == "postgres")
    tables = [
        name
        for name in p.db.tables()
        if name.startswith("_elek_")
        and name[6:].replace("_", "").isalpha()
        and "_by_" not in name
        and "unverified" not in name
    ]
    return sum(p.column(f"SELECT count(*) FROM {schema}{name}")[0] for name in tables)


def sums(p):
    status = p.status()
    return status.counts, status.batches, status.reasons, status.checks


@pytest.mark.parametrize("is_held", [False, True])
def test_an_idle_run_adds_one_row(p, is_held):
    fresh = [{"property": "latency", "value": 1000, "unit": "y", "element": "t.at"}]
    quality = [{"metric": "nullValues", "mustBe": 0, "severity": "warning"}]
    p.contract(key(), col("v", "integer", quality=quality), col("at", "date"), top={"slaProperties": fresh})
    p.pipeline(checks=CHECKS, models=MODELS, on_error="breaker")
    p.load(lines("k,v,at", "1,1,2026-07-01"))
    p.load(lines("k,v,at", f"2,{'x' if is_held else 1},2026-07-01"), "b.csv", exit=int(is_held))
    before = ledger_rows(p)
    for _ in range(3):
        p.run(exit=int(is_held))
    assert ledger_rows(p) == before + 3


def test_old_versions_go_and_the_sums_stay(p):
    p.pipeline(checks=CHECKS, models=MODELS, replace="file", undo_for=0)
    for n in range(5):
        p.load(lines("k,v", f"1,{n}", f"2,bad {n}"))
    before = sums(p)
    assert p.elek("prune", "--older-than", "1d").json["pruned"][0]["runs"] == 0
    said = p.elek("prune", "--older-than", "0s", "--dry-run").json["pruned"]
    assert len(p.sql("SELECT * FROM elek_batches")) == 5
    assert p.elek("prune", "--older-than", "0s").json["pruned"] == said
    assert p.sql("SELECT version, state FROM elek_batches") == [(5, "committed")]
    assert p.column("SELECT state FROM elek_quarantine") == ["open"]
    assert sums(p) == before and p.run().counts == {}
    assert p.load(lines("k,v", "3,1")).counts == {"loaded": 1, "deleted": 1}


def test_what_is_within_undo_for_stays(p):
    p.pipeline(replace="file", top={"retention": "0s"})
    for n in range(3):
        p.load(lines("k,v", f"1,{n}"))
    assert len(p.sql("SELECT * FROM elek_runs")) == 1
    p.elek("undo", "a.csv", "--why", "wrong")
    assert p.rows("v") == [(1,)]


def test_the_ranges_of_a_partition_become_one(p, topic):
    p.pipeline(topic.create(2).settings(), on_change="update", undo_for=0, top={"retention": "0s"})
    for n in range(5):
        topic.send({"k": n, "v": n}, partition=1, at="2026-07-02T00:00")
        p.run()
    topic.send({"k": 2, "v": 9}, at="2026-07-01T00:00")
    assert p.run().counts == {"stale": 1}
    assert len(p.sql("SELECT * FROM elek_batches")) == 2
    assert (p.status().counts, p.status().batches) == ({"loaded": 5, "stale": 1}, {"committed": 6})


def test_an_export_follows_rows_whose_batches_were_joined(p, app):
    app.items()
    lake = Folder(p)
    p.pipeline(app.settings(cursor="v"), undo_for=0, top={"exports": [lake.entry]})
    for k in 1, 2, 3:
        app.add((k, k))
        p.run()
    p.elek("prune", "--older-than", "0s")
    assert len(p.sql("SELECT * FROM elek_batches")) == 2
    app.sql("UPDATE items SET v = 4 WHERE k = 2")
    p.run()
    assert lake.rows() == [(1, 1), (2, 4), (3, 3)]
