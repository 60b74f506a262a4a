"""The scale breaker, halt, and what a person decides about a stopped batch."""

import shlex

import pytest
from project import col, key, lines

pytestmark = pytest.mark.any_store


def amounts(p, day, factor=1, share=1.0, count=40, **options):
    rows = (f"{day * 100 + n},{(20 + n) * (factor if n < count * share else 1):.2f}" for n in range(count))
    return p.load(lines("k,amount", *rows), f"{day:02}.csv", **options)


@pytest.fixture
def usual(p):
    p.contract(key(), col("amount", "decimal(12,2)"))
    p.pipeline(on_error="breaker", breaker={"scale": ["amount"]})
    amounts(p, 1)
    return p


@pytest.mark.parametrize(
    ("factor", "share", "said"), [(100, 1, "about 100x: cents?"), (0.001, 0.25, "about 1/1000x")]
)
def test_a_changed_unit_is_held(usual, factor, share, said):
    hold = amounts(usual, 2, factor, share, exit=1).hold
    assert hold["cause"] == "scale" and said in hold["message"] and "in line 2" in hold["message"]


@pytest.mark.parametrize(
    "change", [{"factor": 4}, {"factor": 100, "share": 0.1}, {"factor": 20, "count": 19}]
)
def test_a_small_change_or_a_small_batch_is_no_alarm(usual, change):
    assert amounts(usual, 2, **change).batches == {"committed": 1}


def test_after_a_release_both_levels_pass_until_one_prevails(usual):
    amounts(usual, 2, 100, exit=1)
    usual.elek("release", "in/02.csv", "--why", "new prices")
    amounts(usual, 3)
    for day in range(4, 10):
        amounts(usual, day, 100)
    amounts(usual, 10, exit=1)


def test_rows_sent_to_quarantine_for_their_unit_are_not_replayed_unasked(usual):
    amounts(usual, 2, 100, exit=1)
    usual.elek("release", "02.csv", "--to-quarantine", "--why", "cents")
    usual.elek("quarantine", "export", "rows.csv")
    assert usual.elek("replay").counts == usual.elek("replay", "--fixed", "rows.csv").counts == {}
    assert usual.elek("replay", "--batch", "02.csv").counts == {"loaded": 40}


@pytest.fixture
def halted(p):
    p.contract(key(), col("v", "integer", options={"maximum": 5}))
    p.pipeline(on_error="halt")
    p.write("in/b.csv", "k,v\n7,1\n")
    result = p.load(lines("k,v", "4,1", "3,6", "2,1", "1,7", "0,1"), exit=1)
    assert (result.counts, result.batches) == (
        {"loaded": 1, "quarantined": 1, "halted": 3},
        {"held": 1, "waiting": 1},
    )
    return p


def test_a_halt_resumes_once_its_rule_is_mended(halted):
    halted.contract(key(), col("v", "integer", options={"maximum": 6}))
    assert "line 5" in halted.run(exit=1).hold["message"]
    assert halted.status(exit=1).counts == {"loaded": 3, "quarantined": 1, "halted": 1}
    halted.elek("quarantine", "discard", "--why", "a test order")
    halted.run()
    assert halted.status().counts == {"loaded": 5, "quarantined": 1}


def test_a_halted_file_may_be_sent_again(halted):
    halted.load(lines("k,v", "4,1", "3,1"))
    assert halted.status().counts == {"loaded": 3, "duplicate": 1, "quarantined": 1}


def test_a_conflict_halts_at_its_line_and_not_in_the_order_of_keys(p):
    p.contract(key(), col("v", "integer"))
    p.pipeline(on_error="halt")
    result = p.load(lines("k,v", "9,1", "9,2", "1,1", "1,2", "2,x"), exit=1)
    assert result.counts == {"loaded": 1, "conflict": 1, "halted": 3} and p.rows("k") == [(9,)]


@pytest.mark.parametrize(
    ("choice", "counts"),
    [
        (1, {"loaded": 4, "quarantined": 2}),
        (2, {"loaded": 2, "quarantined": 4}),
        (3, {"loaded": 2, "quarantined": 1, "halted": 3}),
    ],
)
def test_each_command_that_status_prints_moves_things_on(halted, choice, counts):
    halted.env["ELEK_USER"] = "on-call"
    words = shlex.split(halted.status(exit=1).json["next"][choice]["command"])[1:]
    halted.elek(*words, "--dry-run")
    halted.status(exit=1)
    halted.elek(*words)
    halted.run()
    assert halted.status().counts == counts
    assert halted.sql("SELECT batch, who, why, length(digest) FROM elek_decisions") == [
        ("in/a.csv", "on-call", "REASON", 32)
    ]


def test_a_release_is_only_for_the_bytes_that_were_stopped(halted):
    halted.write("in/a.csv", "k,v\n1,1\n")
    assert "has changed" in halted.elek("release", "a.csv", "--why", "fine", exit=2).stderr


def test_a_held_batch_keeps_sample_rows_and_can_be_discarded_when_its_file_is_gone(p):
    p.contract(key(), col("v", "integer"))
    p.pipeline(on_error="breaker")
    p.load("k,v\n1,x\n", exit=1)
    (p.folder / "in/a.csv").unlink()
    assert [sample["raw"] for sample in p.status(exit=1).hold["samples"]] == ["1,x"]
    p.elek("discard", "in/a.csv", "--why", "a stray")
    p.run()
