"""`history: true`."""

import pytest
from project import col, key


@pytest.fixture(autouse=True)
def contract(p):
    p.contract(key(), col("v"), col("at", "date"))


def keeping(p, **settings):
    p.pipeline("in/{date}.csv", **{"on_change": "update", "history": True} | settings)


def versions(p, column="v"):
    """With the days of the month."""
    rows = p.sql(f"SELECT k, {column}, valid_from, valid_to FROM t_history ORDER BY k, valid_from")
    return [(k, v, *(moment and int(moment[8:10]) for moment in times)) for k, v, *times in rows]


@pytest.mark.parametrize("order", [[1, 2, 3, 4], [4, 1, 3, 2], [1, 2, 4, 3]])
def test_snapshots_in_any_order(p, order):
    keeping(p, replace="table")
    snapshots = {1: ["1,a", "2,x"], 2: ["1,a", "2,x"], 3: ["1,b"], 4: ["1,a", "2,x"]}
    for day in order:
        p.day(day, "k,v", *snapshots[day])
    assert versions(p) == [
        (1, "a", 1, 3),
        (1, "b", 3, 4),
        (1, "a", 4, None),
        (2, "x", 1, 3),
        (2, "x", 4, None),
    ]
    p.undo(3)
    assert versions(p) == [(1, "a", 1, None), (2, "x", 1, None)]


def test_a_late_row_parts_two_equal_ones(p):
    keeping(p)
    for day, v in (1, "a"), (3, "a"), (2, "b"):
        p.day(day, "k,v", f"1,{v}")
    assert versions(p) == [(1, "a", 1, 2), (1, "b", 2, 3), (1, "a", 3, None)]


def test_times_are_those_of_the_version_column(p):
    keeping(p, version="at")
    for day, (v, at) in enumerate([("a", 11), ("c", 13), ("b", 12)], 1):
        p.day(day, "k,v,at", f"1,{v},2026-01-{at}")
    assert versions(p) == [(1, "a", 11, 12), (1, "b", 12, 13), (1, "c", 13, None)]


def test_a_deletion_ends_a_version_but_not_before_its_start(p, topic):
    p.pipeline(topic.create().settings(), on_change="update", version="at", history=True)
    topic.send_keyed(
        {"k": 1, "v": "a", "at": "2026-07-01"}, {"k": 2, "v": "b", "at": "2026-07-09"}, at="2026-07-02T00:00"
    )
    for k in "12":
        topic.send(None, key=k, at="2026-07-05T00:00")
    p.run()
    assert versions(p) == [(1, "a", 1, 5), (2, "b", 9, 9)]


def test_it_starts_from_the_stored_rows_and_follows_the_contract(p):
    keeping(p, history=False)
    p.day(1, "k,v,n", "1,5,x")
    keeping(p)
    p.day(2, "k,v,n", "1,6,y")
    p.contract(key("k", "string"), col("v", "integer"), col("n"))
    p.elek("migrate", "--backfill")
    assert versions(p) == [("1", 5, 1, 2), ("1", 6, 2, None)]
    assert versions(p, "n")[-1] == ("1", "y", 2, None)


def test_models_and_checks_read_it(p):
    models = {"m": {"from": "t_history", "steps": [{"filter": "valid_to is not null"}]}}
    checks = [{"name": "few", "sql": "SELECT k FROM t_history GROUP BY k HAVING count(*) > 2"}]
    keeping(p, models=models, checks=checks)
    p.status()
    p.day(1, "k,v", "1,a")
    p.day(2, "k,v", "1,b")
    assert p.day(3, "k,v", "1,c", exit=1).model()["published"] is False
    assert p.column("SELECT v FROM m") == ["a"]


@pytest.mark.any_store
@pytest.mark.parametrize(
    ("settings", "said"),
    [({"on_change": "conflict"}, "never change"), ({"on_change": "conflict", "key": []}, "without a key")],
)
def test_it_needs_a_key_and_changes(p, settings, said):
    keeping(p, **settings)
    assert said in p.run(exit=2).stderr


def test_a_table_of_its_name_is_left_alone(p):
    p.sql("CREATE TABLE t_history (k BIGINT)")
    keeping(p)
    assert "no history of elek's" in p.run(exit=2).stderr


def test_an_undone_snapshot_is_not_carried_on_by_a_rejected_line(p):
    p.contract(key(), col("n", "integer"))
    p.pipeline("in/{date}.csv", replace="table", history=True)
    p.day(1, "k,n", "1,1")
    p.day(2, "k,n", "1,99", "3,99")
    p.day(3, "k,n", "1,x", "3,x")
    p.undo(2)
    assert p.sql("SELECT k, n, valid_to FROM t_history") == [(1, 1, None)]


def test_an_undo_reaches_back_before_the_history_began(p):
    p.contract(key(), col("n", "integer"))
    p.pipeline("in/{date}.csv", on_change="update")
    p.day(1, "k,n", "1,1")
    p.day(2, "k,n", "1,2")
    p.pipeline("in/{date}.csv", on_change="update", history=True)
    p.undo(2)
    assert p.sql("SELECT k, n, valid_to FROM t_history") == [(1, 1, None)]


@pytest.mark.parametrize(
    "policy", [{"on_change": "update"}, {"replace": "table"}], ids=["update", "snapshots"]
)
def test_a_backfill_gives_the_history_that_the_files_tell(p, policy):
    p.contract(key(), col("a"))
    p.pipeline("in/{date}.csv", history=True, **policy)
    p.day(1, "k,a,n", "1,x,1", "2,y,2")
    p.day(2, "k,a,n", "1,x,9", "2,Y,3")
    p.contract(key(), col("a"), col("n", "integer"))
    p.elek("migrate", "--backfill")
    assert p.rows("k, n") == [(1, 9), (2, 3)]
    assert p.column("SELECT n FROM t_history ORDER BY k, valid_from") == [1, 9, 2, 3]


def test_a_new_column_is_not_backdated(p):
    keeping(p)
    p.day(1, "k,v", "1,a")
    p.contract(key(), col("v"), col("at", "date"), col("new"))
    p.day(2, "k,v,new", "1,a,x")
    assert versions(p, "new") == [(1, None, 1, 2), (1, "x", 2, None)]
