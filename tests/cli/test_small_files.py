"""New small files share a transaction, and end as if each had had its own."""

import random
import shutil

import pytest
from project import col, key, lines, thorough


@pytest.fixture(autouse=True)
def nine_files(p):
    p.contract(key(), col("v", "integer"))
    for day in range(1, 10):
        p.write(f"in/{day}.csv", lines("k,v", f"{day},1", f"{day + 1},1", f"{day + 100},bad"))


def batches(p):
    return p.sql("SELECT batch, state, loaded, duplicate, quarantined FROM elek_batches ORDER BY id")


def test_each_is_a_batch_that_sees_the_ones_before_it(p):
    p.pipeline()
    assert p.run().counts == {"loaded": 10, "duplicate": 8, "quarantined": 9}
    assert batches(p) == [
        (f"in/{day}.csv", "committed", 1 + (day == 1), int(day > 1), 1) for day in range(1, 10)
    ]


@pytest.mark.parametrize("content", ["", "v\n1\n", "k,v\n1,2\n"], ids=["empty", "no key", "all in conflict"])
def test_the_files_before_a_held_one_go_in(p, content):
    p.pipeline(on_error="breaker")
    p.write("in/6.csv", content)
    assert p.run(exit=1).batches == {"committed": 5, "held": 1, "waiting": 3}
    assert p.rows("k") == [(k,) for k in range(1, 7)]


def test_the_first_bad_row_halts_them(p):
    p.pipeline(on_error="halt")
    assert p.run(exit=1).counts == {"loaded": 2, "quarantined": 1}


@pytest.mark.stores("sqlite")
def test_check_expands_a_pattern_itself(p):
    assert p.elek("check", "t.odcs.yaml", "in/*.csv", exit=1).counts == {
        "loaded": 10,
        "duplicate": 8,
        "quarantined": 9,
    }
    assert "describes one file" in p.elek("manifest", "t.odcs.yaml", "in/*.csv", exit=2).stderr
    assert "no such file" in p.elek("check", "t.odcs.yaml", "in/*.tsv", exit=2).stderr


@pytest.mark.stores("sqlite")
def test_a_name_that_is_too_long_is_no_outage(p):
    p.pipeline(contract="x" * 300)
    assert "too long" in p.run(exit=2).stderr


def test_a_file_that_waits_gives_no_warning(p):
    p.pipeline(on_error="breaker")
    p.write("in/6.csv", "k,v\n1,2\n")
    p.write("in/8.csv", "k,v,extra\n80,1,1\n")
    assert p.run(exit=1).json["warnings"] == []
    p.write("in/6.csv", "k,v\n60,2\n")
    assert "extra" in p.run().json["warnings"][0]


@pytest.mark.stores("postgres")
@pytest.mark.parametrize("when", ["", "DEFERRABLE INITIALLY DEFERRED"])
def test_the_files_before_one_that_the_store_refuses_go_in(p, when):
    p.sql("CREATE TABLE known (v bigint PRIMARY KEY); INSERT INTO known VALUES (1)")
    p.sql(f"CREATE TABLE t (k bigint PRIMARY KEY, v bigint REFERENCES known {when})")
    p.pipeline(adopt=True)
    p.write("in/6.csv", "k,v\n60,2\n")
    assert "a row of in/6.csv is refused" in p.run(exit=2).stderr
    assert p.rows("k") == [(k,) for k in range(1, 7)]


SETTINGS = {
    "update": {"on_change": "update"},
    "conflicts": {},
    "history": {"on_change": "update", "history": True},
    "own rows": {"on_change": "update", "replace": "file"},
    "snapshots": {"on_change": "update", "replace": "table"},
    "unique": {"on_change": "update"},
    "no key": {},
}


@pytest.mark.parametrize(
    "name", ["update", "no key", *thorough("conflicts", "history", "own rows", "snapshots", "unique")]
)
def test_together_they_end_as_they_do_one_by_one(p, other, name):
    """Rows repeat, change and go among files that share a commit, and among those of two commits."""
    chance = random.Random(name)
    shutil.rmtree(p.folder / "in")
    for project in p, other:
        first = col("k", "integer") if name == "no key" else key()
        project.contract(first, col("v", "integer", unique=name == "unique"))
        project.pipeline(files="in/{date}.csv", **SETTINGS[name])
    for day in range(1, 11):
        values = [*range(8), "bad"]
        rows = [f"{chance.randrange(8)},{chance.choice(values)}" for _ in range(chance.randint(2, 4))]
        other.day(day, "k,v", *rows)
        p.write(f"in/2026-07-{day:02}.csv", lines("k,v", *rows))
        if day % 5 == 0:
            p.run()

    def state(project):
        queries = [
            "SELECT k, v, batch, _elek_line FROM t JOIN elek_batches ON id = _elek_batch",
            "SELECT batch, loaded, updated, duplicate, conflict, quarantined, deleted FROM elek_batches",
            "SELECT batch, line, reasons FROM elek_quarantine",
            *["SELECT k, v, valid_from, valid_to FROM t_history"] * (name == "history"),
        ]
        return [sorted(project.sql(query), key=repr) for query in queries]

    assert state(p) == state(other)
    p.undo(8)
    other.undo(8)
    assert state(p) == state(other)


def test_without_a_key_a_copy_among_them_is_held(p):
    p.contract(col("k", "integer"), col("v", "integer"))
    p.pipeline()
    p.write("in/6.csv", (p.folder / "in/2.csv").read_text())
    assert "the same bytes as in/2.csv" in p.run(exit=1).hold["message"]
