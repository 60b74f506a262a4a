"""The row rules that need the store: unique and relationships."""

import random

import pytest
from project import col, key, lines


def test_the_earlier_line_gets_a_unique_value(p):
    p.contract(key(), col("mail", unique=True))
    text = lines("k,mail", "9,a", "1,a", "9,a", "2,", "3,")
    assert p.load(text).counts == p.check(text).counts == {"loaded": 3, "duplicate": 1, "quarantined": 1}
    assert p.messages() == {3: '"a" is in another row already'}
    assert p.load(lines("k,mail", "4,a", "5,b"), "b.csv").reasons == {("mail", "unique"): 1}


def test_a_snapshot_may_pass_on_a_deleted_rows_value(p):
    p.contract(key(), col("mail", unique=True))
    p.pipeline(replace="table")
    p.load(lines("k,mail", "5,a"))
    assert p.load(lines("k,mail", "1,a"), "b.csv").counts == {"loaded": 1, "deleted": 1}


@pytest.mark.parametrize("keyed", [True, False])
@pytest.mark.any_store
def test_unique_values_against_a_plain_loop(p, keyed):
    chance = random.Random(1)
    rows = [(k, chance.randrange(9000), chance.randrange(9000)) for k in chance.sample(range(10**6), 6000)]
    p.contract(
        (key if keyed else col)("k", "integer"), col("a", "integer", unique=True), col("b", unique=True)
    )
    p.load(lines("k,a,b", *(f"{k},{a},{b}" for k, a, b in rows)))
    kept, taken = [], set()
    for k, a, b in rows:
        if not taken & {("a", a), ("b", b)}:
            taken |= {("a", a), ("b", b)}
            kept.append((k,))
    assert p.rows("k") == sorted(kept)


@pytest.fixture
def family(p):
    child = {"name": "t", "properties": [key(), col("owner", "integer", relationships=[{"to": "people.id"}])]}
    p.contract(top={"schema": [child, {"name": "people", "properties": [key("id")]}]})
    tables = {name: {"contract": "t.odcs.yaml", "source": {"files": f"{name}/*"}} for name in ("t", "people")}
    p.write("elek.yaml", {"store": p.store, "tables": tables})
    p.write("t/a.csv", lines("k,owner", "1,7", "2,8", "3,"))


def test_parents_load_first(p, family):
    p.write("people/a.csv", lines("id", "7"))
    assert p.run().counts_of("t") == {"loaded": 2, "quarantined": 1}
    assert p.messages() == {3: '"8" is not in people'}


def test_children_wait_for_a_held_parent(p, family):
    p.write("people/a.csv", "")
    assert p.run(exit=1).json["tables"]["t"]["batches"]["waiting"] == 1
    p.write("people/a.csv", lines("id", "7", "8"))
    assert p.run().counts_of("t") == {"loaded": 3}


def test_a_relationship_without_its_parent_is_reported(p, family):
    p.pipeline("t/*")
    for result in (p.run(), p.elek("check", "t.odcs.yaml", "t/a.csv", "--table", "t")):
        assert [note["rule"] for note in result.table["not_enforced"]] == ["relationship"]


def test_check_runs_table_rules(p):
    p.contract(
        key(),
        quality=[
            {"metric": "rowCount", "mustBeGreaterThan": 2},
            {"type": "sql", "query": "SELECT max(k) FROM {object}", "mustBe": 2},
        ],
    )
    assert p.check(lines("k", "1", "2", "2"), exit=1).checks == [("rowCount", "fail", 2), ("sql", "pass", 2)]


def dated_family(p, **child):
    tables = {
        name: {"contract": "t.odcs.yaml", "source": {"files": name + "/{date}.csv"}}
        for name in ("t", "people")
    }
    tables["people"]["replace"] = "table"
    tables["t"] |= child
    models = {"m": {"from": "t", "steps": [{"summarize": {"n": "count()"}}]}}
    p.write("elek.yaml", {"store": p.store, "tables": tables, "models": models})


def test_a_catch_up_run_gives_the_children_of_daily_runs(p, family):
    dated_family(p)
    for day, people, rows in (1, [7, 8], ["1,8", "2,9"]), (2, [7, 9], ["3,8", "4,9"]):
        p.write(f"people/2026-07-0{day}.csv", lines("id", *people))
        p.write(f"t/2026-07-0{day}.csv", lines("k,owner", *rows))
    assert p.run(exit=1).checks == [("owner.relationship", "fail", 1)]
    assert p.rows("k") == [(1,), (4,)]


def test_a_child_that_waits_publishes_no_empty_model(p, family):
    dated_family(p)
    p.write("people/2026-07-01.csv", lines("id", 7))
    p.write("t/2026-07-02.csv", lines("k,owner", "1,7"))
    p.run()
    p.write("people/2026-07-02.csv", "")
    dated_family(p, into="t2")
    assert "waits for a parent" in p.run(exit=1).model()["obstacle"]
    assert p.column("SELECT n FROM m") == [1]


@pytest.mark.any_store
def test_files_that_land_while_a_parent_loads_wait_for_the_next_run(p, family, validator):
    def land(body):
        if len(validator.requests) == 1:
            p.write("people/b.csv", lines("id", 9))
            p.write("t/b.csv", lines("k,owner", "4,9"))
        return {"results": [{"valid": True} for _ in body["rows"]]}

    validator.answer = land
    tables = {name: {"contract": "t.odcs.yaml", "source": {"files": f"{name}/*"}} for name in ("t", "people")}
    tables["people"]["validator"] = validator.url
    p.write("elek.yaml", {"store": p.store, "tables": tables})
    p.write("people/a.csv", lines("id", 7, 8))
    p.run()
    p.run()
    assert p.status().counts_of("t") == {"loaded": 4}
