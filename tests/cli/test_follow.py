"""`elek run --follow`, beside which other commands run."""

import os
import signal
from contextlib import closing

import pytest
from project import col, key

QUICK = {"follow": {"commit_every": "20ms", "publish_every": "50ms", "poll_every": "50ms"}}
COUNT = {"m": {"from": "t", "steps": [{"summarize": {"total": "count()"}}]}}


def loaded(p, table="t"):
    return p.status(exit=(0, 1)).json["tables"][table]["loaded"]


def two_tables(p, first, second):
    tables = {
        "t": {"contract": "t.odcs.yaml", "source": first},
        "u": {"contract": "u.odcs.yaml", "source": second},
    }
    p.write("elek.yaml", {"store": p.store, "tables": tables, **QUICK})


def test_a_growing_folder_is_loaded_and_published(p):
    p.contract(key())
    p.pipeline(source={"settle": "100ms"}, models=COUNT, top=QUICK)
    with p.following() as follower:
        for count in 1, 2:
            p.write(f"in/{count}.csv", f"k\n{count}\n")
            follower.until(lambda count=count: loaded(p) == count)
        follower.until(lambda: p.column("SELECT total FROM m") == [2])
    assert (follower.result.exit, follower.result.counts) == (0, {"loaded": 2})
    assert p.sql("SELECT command, outcome FROM elek_runs") == [("follow", "done")]


@pytest.mark.stores("sqlite")
def test_a_file_waits_to_settle_and_a_mended_one_goes_on(p):
    p.contract(key())
    p.pipeline(source={"settle": "1h"}, top=QUICK)
    p.write("in/b.csv", "k\n2\n")
    os.utime(p.write("in/a.csv", "other\n1\n"), (0, 0))
    with p.following() as follower:
        follower.logs("in/a.csv is stopped (schema)")
        os.utime(p.write("in/a.csv", "k\n1\n"), (1, 1))
        follower.logs("in/a.csv is no longer stopped")
    # A file this fresh may be read once more, and so count as unchanged too.
    batches = follower.result.batches
    assert (follower.result.counts, batches["committed"], batches["waiting"]) == ({"loaded": 1}, 1, 1)


def test_a_held_table_waits_alone_until_it_is_released(p, topic):
    for file in "t.odcs.yaml", "u.odcs.yaml":
        p.contract(key(), file=file)
    two_tables(p, {"kafka": topic.create(2).settings()}, {"files": "in/*", "settle": 0})
    topic.send(*[{"k": "bad"}] * 10, {"k": 1})
    with p.following() as follower:
        follower.logs("is stopped (rejected)")
        topic.send({"k": 2}, partition=1)
        p.write("in/a.csv", "k\n1\n")
        follower.until(lambda: loaded(p, "u") == 1 and p.status(exit=1).json["incidents"])
        assert loaded(p) == 0
        p.elek("release", f"{topic.name}/0/0", "--why", "known")
        topic.send({"k": 3})
        follower.until(lambda: loaded(p) == 3)
    assert follower.result.exit == 0
    assert p.status().counts_of("t") == {"loaded": 3, "quarantined": 10}


@pytest.mark.stores("sqlite")
def test_a_window_closes_when_the_slowest_active_partition_has_passed_it(p, topic):
    p.contract(key(), col("day", "date"))
    checks = [{"name": "steady", "volume": "10%", "min_history": 1}]
    p.pipeline(topic.create(2).settings(idle="1h"), window={"column": "day"}, checks=checks, top=QUICK)

    def send(k, day, partition):
        topic.send({"k": k, "day": f"2026-07-0{day}"}, partition=partition, at=f"2026-07-0{day}T12:00")

    for k, (day, partition) in enumerate([(1, 0), (1, 1), (2, 0), (3, 0), (3, 0), (4, 0)]):
        send(k, day, partition)
    with p.following() as follower:
        follower.until(lambda: loaded(p) == 6 and p.status().checks == [("steady", "skipped", None)])
        assert "fails" not in follower.log
        send(6, 3, 1)
        follower.logs("the check steady on t in 2026-07-02 fails")
    assert (follower.result.exit, follower.result.findings) == (1, ["2026-07-02"])


@pytest.mark.stores("sqlite")
def test_a_child_waits_for_what_its_parent_had(p, topic):
    p.contract(key(), name="t")
    p.contract(key(), col("t", "integer", relationships=[{"to": "t.k"}]), name="u", file="u.odcs.yaml")
    two_tables(p, {"files": "in/*", "settle": "2s"}, {"kafka": topic.create().settings()})
    with p.following() as follower:
        follower.logs("following")
        p.write("in/a.csv", "k\n7\n")
        topic.send({"k": 1, "t": 7})
        follower.until(lambda: p.status().json["tables"]["u"]["received"])
    assert follower.result.counts_of("u") == {"loaded": 1}


@pytest.mark.stores("sqlite")
def test_a_locked_store_is_ridden_out(p, topic):
    p.contract(key())
    p.pipeline(topic.create().settings(), top={**QUICK, "lock_timeout": "50ms"})
    with p.following() as follower, closing(p.db.connect()) as intruder:
        topic.send({"k": 1})
        follower.until(lambda: loaded(p) == 1)
        intruder.execute("BEGIN IMMEDIATE")
        topic.send({"k": 2})
        follower.logs("t waits")
        intruder.execute("ROLLBACK")
        follower.until(lambda: loaded(p) == 2)
        group = p.status().table["topic"]["group"]
        follower.until(lambda: topic.committed(group) == [2])


@pytest.mark.stores("sqlite")
def test_a_topic_that_is_made_again_under_it_is_a_gap(p, topic):
    p.contract(key())
    p.pipeline(topic.create().settings(), top=QUICK)
    with p.following() as follower:
        topic.send({"k": 1})
        follower.until(lambda: loaded(p) == 1)
        follower.process.send_signal(signal.SIGSTOP)
        topic.delete()
        topic.create().send({"k": 2}, {"k": 3})
        follower.process.send_signal(signal.SIGCONT)
        follower.logs("is stopped (gap)")
        assert loaded(p) == 1
        p.elek("release", f"{topic.name}/0/1", "--why", "moved")
        follower.until(lambda: loaded(p) == 3)


@pytest.mark.stores("sqlite")
def test_it_ends_when_another_run_has_changed_the_table(p, topic):
    p.contract(key())
    p.pipeline(topic.create().settings(), top=QUICK)
    with p.following() as follower:
        follower.logs("following")
        p.contract(key(), col("new"))
        p.run()
        topic.send({"k": 1})
        assert follower.process.wait(60) == 3
        follower.result = follower.log
    assert "changed the table's columns" in follower.log


@pytest.mark.stores("sqlite")
def test_it_takes_no_interval(p):
    p.contract(key())
    p.pipeline()
    assert "has no end" in p.run("--follow", "--dry-run", exit=2).stderr
