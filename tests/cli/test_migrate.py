"""Widening and renaming in a run, and `elek migrate`."""

import pytest
from project import col, key, lines


def first(p, columns, *records, **settings):
    p.contract(*columns)
    p.pipeline(**settings)
    p.load(lines(*records))
    (p.folder / "in/a.csv").unlink()


@pytest.mark.parametrize("keyed", [True, False])
@pytest.mark.parametrize(
    ("old", "new"),
    [("decimal(6,2)", "decimal(9,3)"), ("integer", "decimal(9,2)"), ("decimal(6,2)", "decimal(30,4)")],
)
def test_a_run_widens_a_column(p, old, new, keyed):
    k = (key if keyed else col)("k", "integer")
    first(p, [k, col("n", old)], "k,n", "1,12")
    p.contract(k, col("n", new))
    result = p.load(lines("k,n", "1,12", "2,0.25"))
    assert result.counts == {"duplicate": 1, "loaded": 1} and "widened n" in result.stderr


def test_an_integer_that_does_not_fit_is_no_widening(p):
    first(p, [key(), col("n", "integer")], "k,n", "1,1000")
    p.contract(key(), col("n", "decimal(5,2)"))
    assert "elek migrate" in p.run(exit=2).stderr and "elek migrate" in p.status(exit=2).stderr


def test_a_run_renames_by_id_and_may_swap(p):
    first(p, [key(id="k"), col("a", id="1"), col("b", id="2")], "k,a,b", "1,x,y")
    p.contract(key("id", id="k"), col("b", id="1"), col("a", id="2"))
    assert p.load(lines("id,b,a", "1,x,y"), "b.csv").counts == {"duplicate": 1}
    assert p.rows("id, a, b") == [(1, "y", "x")]


def test_a_rename_that_is_noticed_late(p):
    first(p, [key(), col("amt", "integer")], "k,amt", "1,5", "2,6", on_change="update")
    p.contract(key(), col("total", "decimal(9,2)"))
    assert "--rename amt=total" in p.load(lines("k,total", "2,", "3,7"), "b.csv", exit=2).stderr
    assert "amt has left the contract" in p.elek("migrate", text=True).stdout
    p.run()
    assert "no table stores" in p.elek("migrate", "--rename", "amount=total", exit=2).stderr
    p.elek("migrate", "--rename", "amt=total")
    assert p.rows("k, total") == [(1, 5), (2, None), (3, 7)]
    assert len(p.sql("SELECT * FROM t")[0]) == 4


def test_values_convert_as_incoming_ones_do(p):
    first(p, [key("k", "string"), col("day")], "k,day", "1,31.01.2024", "2,never", "01,2024-02-01")
    p.contract(key(), col("day", "date"))
    assert "would lose its leading zero" in p.elek("migrate", exit=1).stdout
    for words in [], ["--dry-run"]:
        listed = p.elek("migrate", "--drop-zeros", *words, exit=1).json["unconverted"]
        assert [(row["line"], row["row"]["day"]) for row in listed] == [(3, "never"), (4, "2024-02-01")]
    assert p.elek("migrate", "--quarantine", "--dry-run").json["migrated"][0]["quarantined"] == 2
    assert len(p.rows("k")) == 3
    p.elek("migrate", "--quarantine", "--drop-zeros", "--why", "dates")
    assert p.rows("k, day") == [(1, "2024-01-31")] and p.status().counts == {"loaded": 1, "quarantined": 2}
    assert p.load(lines("k,day", "1,2024-01-31"), "b.csv").counts == {"duplicate": 1}
    assert p.elek("replay").counts == {"quarantined": 1, "conflict": 1}
    assert "before a migration" in p.elek("undo", "a.csv", "--why", "x", exit=1).stderr


@pytest.mark.parametrize(
    ("old", "new"),
    [({"key": []}, {}), ({}, {"key": []}), ({}, {"key": ["v"]}), ({"key": []}, {"key": [], "ignore": ["v"]})],
)
def test_rows_are_duplicates_as_before_under_another_key(p, old, new):
    first(p, [key(), col("v")], "k,v", "1,a", "2,b", **old)
    p.pipeline(**new)
    p.run(exit=2)
    p.elek("migrate")
    assert p.load(lines("k,v", "2,b", "1,a", "3,c")).counts == {"duplicate": 2, "loaded": 1}


def test_a_row_that_two_files_have_is_still_kept_for_the_other(p):
    first(p, [key(), col("v")], "k,v", "1,a", replace="file")
    p.load(lines("k,v", "1,a"), "b.csv")
    p.contract(key("k", "string"), col("v"))
    p.elek("migrate")
    assert p.load(lines("k,v", "2,b")).counts == {"loaded": 1}


def test_views_and_indexes_survive_or_are_named(p):
    first(p, [key(), col("n"), col("v")], "k,n,v", "1,5,a")
    p.sql("CREATE VIEW safe AS SELECT k, v FROM t")
    p.sql("CREATE VIEW reads_n AS SELECT n FROM t")
    p.sql("CREATE INDEX mine ON t (v)")
    p.contract(key(), col("n", "integer"), col("v"))
    if p.db.kind == "postgres":
        assert "the view reads_n" in p.elek("migrate", exit=2).stderr
    else:
        p.elek("migrate")
        assert p.column("SELECT n FROM reads_n") == [5]
    p.sql("DROP VIEW reads_n")
    p.elek("migrate")
    assert p.sql("SELECT * FROM safe") == [(1, "a")]
    p.sql("DROP INDEX mine")


def test_a_column_of_someone_elses_is_never_dropped(p):
    first(p, [key(), col("n")], "k,n", "1,5")
    p.sql("ALTER TABLE t ADD COLUMN mine TEXT")
    p.contract(key(), col("n", "integer"))
    assert "the column mine" in p.elek("migrate", exit=2).stderr


@pytest.mark.parametrize("keyed", [True, False])
def test_a_backfill(p, keyed):
    columns = [(key if keyed else col)("k", "integer"), col("v")]
    first(p, columns, "k,v,n", "1,a,5")
    p.load(lines("k,v,n", "2,b,6", "3,c,many"), "b.csv")
    p.contract(*columns, col("n", "integer"))
    (done,) = p.elek("migrate", "--backfill").json["backfilled"]
    assert done == {"table": "t", "filled": 1, "source_gone": 1, "unmatched": 1}
    assert p.rows("k, n") == [(1, None), (2, 6), (3, None)] and p.status().counts == {"loaded": 3}


def test_a_backfill_from_a_topic(p, topic):
    p.contract(key())
    p.pipeline(topic.create().settings())
    topic.send({"k": 1, "v": "a"})
    p.run()
    p.contract(key(), col("v"))
    p.elek("migrate", "--backfill")
    assert p.rows("k, v") == [(1, "a")] and p.run().counts == {}


def test_values_that_become_one_must_not_break_unique(p):
    p.contract(key(), col("a", unique=True))
    p.load(lines("k,a", "1,1", "2,01"))
    p.contract(key(), col("a", "integer", unique=True))
    assert "must be unique" in p.elek("migrate", "--drop-zeros", exit=1).stderr
    assert p.rows("a") == [("01",), ("1",)]


def test_a_type_widens_only_if_earlier_values_fit_too(p):
    p.contract(key(), col("n", "integer"))
    p.pipeline("in/{date}.csv", on_change="update")
    p.day(1, "k,n", "1,123456")
    p.day(2, "k,n", "1,1")
    p.contract(key(), col("n", "decimal(5,2)"))
    assert "elek migrate" in p.run(exit=2).stderr
    assert p.elek("migrate", "--dry-run").json["samples"] == [
        {"table": "t", "before": {"k": 1, "n": 1}, "after": {"k": 1, "n": 1}}
    ]


def test_a_backfill_reads_a_file_that_has_grown(p):
    p.contract(key(), col("a"))
    p.load(lines("k,a,z", "1,x,p"))
    p.load(lines("k,a,z", "1,x,p", "2,y,q"))
    p.contract(key(), col("a"), col("z"))
    p.elek("migrate", "--backfill")
    assert p.rows("z") == [("p",), ("q",)]
