"""One table's trouble is not another's; picking tables; and defaults."""

import pytest
from project import col, key


def tables(p, entries, **top):
    """Each table reads the folder of its name, unless its entry says otherwise."""
    p.contract(key(), col("v"))
    given = {name: {"source": {"files": f"{name}/*.csv"}} | entry for name, entry in entries.items()}
    top["defaults"] = {"contract": "t.odcs.yaml"} | top.get("defaults", {})
    p.write("elek.yaml", {"store": p.store, "tables": given, **top})
    for name in entries:
        p.write(f"{name}/1.csv", "k,v\n1,1\n")


def loaded(result):
    return sorted(name for name, table in result.json["tables"].items() if table["loaded"])


def failed(result):
    return sorted(name for name, table in result.json["tables"].items() if "error" in table)


def child_of(p, parent):
    p.contract(key(relationships=[{"to": f"{parent}.k"}]), col("v"), file="child.yaml")
    return {"contract": "child.yaml"}


COUNTS = {f"{name}_count": {"from": name, "steps": [{"summarize": {"n": "count()"}}]} for name in "ab"}


def test_an_outage_stops_its_table_its_children_and_what_reads_it(p, validator):
    validator.status, validator.answer = 503, lambda _: [{"k": 1}]
    down = {"source": {"files": validator.url + "a.json"}}
    tables(p, {"a": down, "b": {}, "c": child_of(p, "a")}, models=COUNTS)
    result = p.run(exit=3)
    assert (loaded(result), failed(result)) == (["b"], ["a"])
    assert result.json["tables"]["c"]["quarantined"] == 0
    assert [result.model(name)["published"] for name in COUNTS] == [False, True]
    status = p.status(exit=1).json
    assert "503" in status["tables"]["a"]["error"]["message"] and status["tables"]["a"]["error"]["since"]
    assert "error" not in status
    p.elek("status", "--select", "b")
    validator.status = 200
    assert loaded(p.run()) == ["a", "c"]
    p.status()


def test_a_table_that_needs_a_migration_stops_only_itself(p):
    tables(p, {"a": {"contract": "a.yaml"}, "b": {}}, models=COUNTS)
    p.contract(key(), col("v"), file="a.yaml")
    p.run()
    p.contract(key(), col("v", "integer"), file="a.yaml")
    for name in "ab":
        p.write(f"{name}/2.csv", "k,v\n2,2\n")
    result = p.run(exit=2)
    assert (loaded(result), failed(result)) == (["b"], ["a"])
    assert p.column("SELECT n FROM b_count") == [2]
    p.status(exit=(1, 2))
    p.elek("migrate", "--select", "a")
    assert loaded(p.run()) == ["a"]


@pytest.mark.any_store
@pytest.mark.parametrize(("names", "code"), [("held", 1), ("held,down", 3), ("held,down,wrong", 2)])
def test_the_exit_is_the_first_of_2_3_and_1(p, app, validator, names, code):
    app.items()
    validator.status = 503
    entries = {"held": {}, "down": {"source": {"files": validator.url + "a.csv"}}, "good": {}}
    tables(p, entries | {"wrong": {"source": app.settings(table="none")}})
    p.write("held/1.csv", "v\n1\n")
    assert loaded(p.run("--select", names, "--select", "good", exit=code)) == ["good"]


def test_a_follower_takes_up_a_table_once_it_can(p, app):
    app.sql("CREATE TABLE other (k integer)")
    entries = {"a": {"source": app.settings()}, "b": {}}
    tables(p, entries, defaults={"source": {"settle": 0}}, follow={"poll_every": "50ms"})
    with p.following("--log-format", "json") as follower:
        follower.logs("b/1.csv")
        app.items((1, 1))
        follower.logs("items is committed")
    assert p.column("SELECT k FROM a") == [1]


@pytest.mark.any_store
@pytest.mark.parametrize(
    ("words", "wanted", "models"),
    [
        ("--select a", "a", ["a_count"]),
        ("--select c", "ac", ["a_count"]),
        ("--select [ab] --exclude a_count", "ab", ["b_count"]),
        ("--select tag:night", "b", ["b_count"]),
        ("--exclude tag:night,c", "a", ["a_count"]),
    ],
)
def test_picking_tables(p, words, wanted, models):
    tables(p, {"a": {}, "b": {"tags": ["night"]}, "c": child_of(p, "a")}, models=COUNTS)
    result = p.run(*words.split())
    assert (loaded(result), list(result.json["models"])) == (list(wanted), models)
    assert sorted(p.elek("status", *words.split()).json["tables"]) == list(wanted)
    assert loaded(p.run()) == sorted({*"abc"} - {*wanted})


@pytest.mark.any_store
def test_a_name_that_picks_nothing_is_refused(p):
    tables(p, {"orders": {"tags": ["night"]}})
    assert "orders" in p.run("--select", "ordres", exit=2).json["error"]["hint"]
    assert "night" in p.run("--exclude", "tag:nigth", exit=2).json["error"]["hint"]
    assert not p.has_table("orders")


@pytest.mark.any_store
def test_defaults_lie_beneath_each_tables_own_keys(p, app):
    app.items((1, 5))
    defaults = {"on_change": "update", "source": {"null_values": ["1"], "settle": 0}}
    entries = {"a": {}, "b": {"on_change": "conflict", "on_error": "quarantine"}, "c": {"key": []}}
    tables(p, entries | {"d": {"source": app.settings()}}, defaults=defaults)
    for name in "abc":
        p.write(f"{name}/1.csv", "k,v\n2,1\n2,b\n")
    result = p.run(exit=(0, 1))
    assert [result.counts_of(name) for name in "abc"] == [
        {"loaded": 1, "updated": 1},
        {"loaded": 1, "conflict": 1},
        {"loaded": 2},
    ]
    assert p.column("SELECT v FROM b") == [None]


def test_an_idle_table_still_sees_what_changes(p):
    tables(p, {"a": {}, "b": {}}, defaults={"on_change": "update", "source": {"settle": 0}})
    for _ in range(3):
        p.run()
    p.write("a/2.csv", "k,v\n2,1\n")
    assert loaded(p.run()) == ["a"]
    p.run()
    p.contract(key(), col("v"), col("w"))
    p.run()
    assert p.sql("SELECT w FROM b") == [(None,)]
    p.run()
    p.sql("DROP TABLE b")
    assert loaded(p.run()) == ["b"]
    p.run()
    p.sql("DELETE FROM a")
    assert p.run(exit=1).json["tables"]["a"]["lacks_rows"]
    p.elek("verify", "a", "--accept", "--why", "a test")
