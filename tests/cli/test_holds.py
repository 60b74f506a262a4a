"""The breaker, and what a held batch does."""

import pytest
from project import col, key, lines

pytestmark = pytest.mark.any_store


def rows(good, bad=0):
    return lines("k,v", *(f"{k},{'bad' if k < bad else 1}" for k in range(good + bad)))


@pytest.fixture(autouse=True)
def breaker(p):
    p.contract(key(), col("v", "integer"))
    p.pipeline(on_error="breaker")


@pytest.mark.parametrize(
    ("good", "bad", "held"),
    [
        (90, 10, False),
        (89, 10, True),
        (9, 9, False),
        (1, 4, False),
        (4, 5, True),
        (0, 1, True),
        (0, 0, False),
    ],
)
def test_the_share_and_the_number_must_both_be_reached(p, good, bad, held):
    assert p.load(rows(good, bad), exit=int(held)).batches == {"held" if held else "committed": 1}


def test_conflicts_count_and_nothing_of_the_batch_is_written(p):
    p.load(rows(20))
    result = p.load(rows(30).replace(",1", ",2"), "b.csv", exit=1)
    assert (result.counts, result.hold["cause"]) == ({"halted": 30}, "rejected")
    assert p.sql("SELECT count(*), max(v) FROM t") == [(20, 1)]
    assert p.sql("SELECT * FROM elek_quarantine") == []


def test_held_rows_count_once_and_later_files_wait(p):
    p.write("in/b.csv", lines("k,v", "99,1"))
    p.load(rows(20, 20), exit=1)
    assert p.run(exit=1).batches == {"held": 1, "waiting": 1}
    status = p.status(exit=1)
    assert (status.counts, status.batches) == ({"halted": 40}, {"held": 1, "waiting": 1})
    assert status.hold["reasons"][0]["example"]["line"] == 2


def test_mending_the_pipeline_is_enough(p):
    p.load(rows(20, 20), exit=1)
    p.pipeline(on_error="breaker", breaker={"max_rejected": "50%"})
    p.run()
    assert p.status().counts == {"loaded": 20, "quarantined": 20}


def test_mending_the_file_is_enough(p):
    p.load(rows(20, 20), exit=1)
    p.load(rows(40))
    assert p.status().counts == {"loaded": 40}
    assert p.column("SELECT state FROM elek_batches ORDER BY id") == ["superseded", "committed"]


def test_restoring_the_loaded_version_is_enough(p):
    p.load(rows(5))
    p.load(rows(0, 5), exit=1)
    assert p.load(rows(5)).batches == {"unchanged": 1}
    assert p.status().counts == {"loaded": 5}


def test_a_held_file_that_vanishes_stays_held(p):
    p.load(rows(0, 5), exit=1)
    (p.folder / "in/a.csv").unlink()
    result = p.load(rows(5), "b.csv", exit=1)
    assert result.batches == {"held": 1, "waiting": 1} and "gone" in result.hold["message"]


def test_a_snapshot_that_deletes_too_much_is_held_under_any_policy(p):
    p.pipeline(replace="table", breaker={"allow": ["lost_end"]})
    p.load(rows(100))
    assert p.load(rows(90), "b.csv").counts == {"duplicate": 90, "deleted": 10}
    assert p.load(rows(80), "c.csv", exit=1).hold["cause"] == "deleted"
    assert p.column("SELECT count(*) FROM t") == [90]


@pytest.mark.parametrize(
    ("content", "cause", "words"),
    [
        ("", "file", "empty"),
        ("k,v\n1,1\n2", "file", "cut short"),
        ('k,v\n1,"1', "file", "cut short"),
        ("k,v\n1,1\n".encode("utf-16"), "file", "encoding"),
        ("id,v\n1,1\n", "schema", '"k" is missing'),
        ("1,1\n2,2\n", "schema", "none of the contract's columns"),
        ("k,v,V\n1,1,2\n", "schema", "both name"),
    ],
)
def test_a_faulty_file_is_held_under_any_policy(p, content, cause, words):
    p.pipeline(on_error="quarantine")
    hold = p.load(content, exit=1).hold
    assert hold["cause"] == cause and words in hold["message"]


def test_a_held_table_does_not_stop_another(p):
    tables = {name: {"contract": "t.odcs.yaml", "source": {"files": f"in/{name}.csv"}} for name in "ab"}
    p.write("elek.yaml", {"store": p.store, "tables": tables})
    p.write("in/b.csv", rows(3))
    assert p.load(rows(0, 3), exit=1).counts_of("b") == {"loaded": 3}
