"""`elek run` on a topic: positions, gaps, tombstones and the breaker."""

import json
import time

import pytest
from broker import free_ports
from project import col, key
from servers import eventually

pytestmark = pytest.mark.any_store

one_store = pytest.mark.stores("sqlite")


def good(*keys):
    return [{"k": k, "n": 10} for k in keys]


def bad(*keys):
    return [{"k": k, "n": "many"} for k in keys]


@pytest.fixture
def t(p, topic):
    """A topic of one partition, loaded into a table of a key and a number."""
    p.contract(key(), col("n", "integer", required=True))
    p.pipeline(topic.create().settings())
    return topic


def test_a_topic_is_read_to_its_end_once(p, topic):
    p.contract(key(), col("n", "integer", required=True))
    p.pipeline(topic.create(3).settings(group="g" + topic.name))
    topic.send(*good(1, 2, 2), *bad(3), b"{oops", b"", {"k": 1, "n": 11}, {"k": 4})
    topic.send(*good(5), partition=2)
    assert p.status().table["lag"] == 9
    assert p.run().counts == {"loaded": 3, "duplicate": 1, "conflict": 1, "quarantined": 4}
    assert sorted(p.column("SELECT batch FROM elek_batches")) == [f"{topic.name}/0/0", f"{topic.name}/2/0"]
    assert p.run().counts == {}
    topic.send(*good(6))
    assert [each["lag"] for each in p.status().table["topic"]["partitions"]] == [1, 0, 0]
    assert "lag 1, most in partition 0" in p.elek("status", text=True).stdout
    assert p.run("--dry-run").counts == p.run().counts == {"loaded": 1}
    assert p.rows("k") == [(1,), (2,), (5,), (6,)]
    assert topic.committed("g" + topic.name, 3) == [9, 0, 1]


def test_quarantine_keeps_the_whole_message(p, t):
    t.send(*bad(1), key=b"k\xff", headers=[("trace", b"7"), ("flag", None)], at="2026-07-01T09:00")
    p.run()
    (entry,) = p.elek("quarantine", "list").json["quarantine"]
    headers = [{"key": "trace", "value": "7"}, {"key": "flag", "value": None}]
    sent = {"partition": 0, "offset": 0, "timestamp": "2026-07-01T09:00:00Z"}
    assert entry["message"] == {**sent, "key": "k\\xff", "headers": headers}
    ((raw, message_key, kept),) = p.sql(
        "SELECT raw, message_key, headers FROM elek_quarantine JOIN elek_messages USING (id)"
    )
    assert (raw, message_key, json.loads(kept)) == (b'{"k": 1, "n": "many"}', b"k\xff", headers)
    p.elek("quarantine", "export", "rows.csv")
    p.write("rows.csv", (p.folder / "rows.csv").read_text().replace(",many,", ",3,"))
    assert p.elek("replay", "--fixed", "rows.csv").counts == {"loaded": 1}
    p.elek("quarantine", "purge", "--older-than", "0")
    assert p.sql("SELECT message_key, headers FROM elek_messages") == [(None, None)]


def test_without_a_key_each_offset_is_a_row(p, topic):
    p.contract(col("n", "integer"))
    p.pipeline(topic.create().settings())
    for _ in range(2):
        topic.send({"n": 1}, {"n": 1})
        assert p.run().counts == {"loaded": 2}


@one_store
def test_only_committed_transactions_count_and_their_marks_are_no_gap(p, t):
    producer = t.transactions()
    for k, end in (1, producer.commit_transaction), (2, producer.abort_transaction), (3, producer.flush):
        producer.begin_transaction()
        t.put(producer, *good(k))
        producer.flush()
        end()
    eventually(lambda: p.status().table["lag"] == 4)
    assert "1 offset waits for an open transaction" in p.status().stderr
    assert p.run().counts == {"loaded": 1}
    t.expire(4)
    producer.commit_transaction()
    eventually(lambda: p.status().table["lag"] == 2)
    assert p.run().counts == {"loaded": 1}
    assert (p.rows("k"), p.status().table["lag"]) == ([(1,), (3,)], 0)


@one_store
def test_compaction_is_no_gap(p, other, topic):
    topic.create(cleanup_policy="compact", segment_ms=1, min_cleanable_dirty_ratio=0)
    for project in p, other:
        project.contract(key(), col("n", "integer"))
        project.pipeline(topic.settings(), on_change="update")
    topic.send({"k": 1, "n": 0}, key="1", at="2026-07-01T00:00")
    p.run()
    for n in range(1, 6):
        topic.send({"k": 1, "n": n}, key="1", at=f"2026-07-01T00:0{n}")
    eventually(lambda: other.run("--dry-run").table["received"] <= 2)
    assert p.run().table["received"] <= 2
    assert p.rows("k, n") == [(1, 5)]


@one_store
def test_deletes_that_compaction_may_have_removed_are_a_gap(p, other, topic):
    topic.create(cleanup_policy="compact", segment_ms=1, min_cleanable_dirty_ratio=0, delete_retention_ms=1)
    for project in p, other:
        project.contract(key(), col("n", "integer"))
        project.pipeline(topic.settings(), on_change="update")
    topic.send(*good(1), key="1", at="2026-07-01T00:00")
    p.run()
    topic.send(None, key="1", at="2026-07-01T00:01")
    minutes = iter(range(2, 60))

    def is_compacted():
        k = next(minutes)
        topic.send(*good(k), key=str(k), at=f"2026-07-01T00:{k:02}")
        time.sleep(1)
        return other.run("--dry-run").table["received"] == k - 1

    eventually(is_compacted)
    hold = p.run(exit=1).hold
    assert hold["cause"] == "gap" and "delete.retention.ms" in hold["message"]
    assert p.run(exit=1).hold["batch"] == hold["batch"]
    p.elek("release", hold["batch"], "--why", "compared by hand")


@one_store
def test_a_table_may_move_from_a_topic_to_files_and_back(p, t):
    p.pipeline(t.settings(), on_change="update")
    t.send({"k": 1, "n": 1})
    p.run()
    p.pipeline(on_change="update")
    assert p.load("k,n\n1,2\n").counts == {"updated": 1}
    p.pipeline(t.settings(), on_change="update")
    t.send({"k": 1, "n": 3})
    assert p.run().counts == {"updated": 1}


@one_store
def test_messages_may_have_an_encoding(p, topic):
    p.contract(key(), col("s"))
    p.pipeline(topic.create().settings(), source={"encoding": "latin-1"})
    topic.send('{"k": 1, "s": "é"}'.encode("latin-1"))
    p.run()
    assert p.rows("s") == [("é",)]


@one_store
def test_start_latest_skips_only_what_came_before_the_first_run(p, t):
    p.pipeline(t.settings(start="latest"))
    t.send(*good(1))
    assert p.run().counts == {}
    t.grow(2)
    t.send(*good(2))
    t.send(*good(3), partition=1)
    assert p.run().counts == {"loaded": 2}


@pytest.mark.parametrize("decision", ["release", "discard"])
def test_offsets_lost_to_retention_hold_the_table(p, t, decision):
    t.grow(2)
    p.run()
    for partition in 0, 1:
        t.send(*good(*range(10 * partition, 10 * partition + 5)), partition=partition)
        t.expire(3, partition)
    hold = p.run(exit=1).hold
    assert hold["cause"] == "gap" and "offsets 0 to 2 of partition 1 were deleted" in hold["message"]
    assert p.run(exit=1).hold == p.status(exit=1).hold == hold
    p.elek(decision, hold["batch"], "--why", "they are gone")
    assert p.run().counts == {"loaded": 4}


def test_a_topic_that_was_made_again_is_a_gap_however_far_it_has_grown(p, t):
    p.pipeline(t.settings(), on_change="update")
    t.grow(2)
    t.send(*good(1, 2))
    p.run()
    t.delete()
    t.create().send({"k": 2, "n": 20}, *good(3, 4))
    hold = p.run(exit=1).hold
    assert hold["cause"] == "gap" and "made again" in hold["message"]
    p.elek("release", hold["batch"], "--why", "it was moved")
    assert p.run().counts == {"loaded": 2, "updated": 1}


@one_store
def test_a_held_batch_that_expires_becomes_a_gap(p, t):
    p.pipeline(t.settings(), on_error="breaker")
    t.send(*bad(*range(20)))
    batch = p.run(exit=1).hold["batch"]
    t.expire(5)
    assert "no longer has" in p.elek("release", batch, "--why", "x", exit=2).stderr
    assert p.run(exit=1).hold["cause"] == "gap"
    assert p.status(exit=1).counts == {}


def test_a_tombstone_deletes_its_key_under_update(p, t):
    p.pipeline(t.settings(), on_change="update")
    t.send(*good(1, 2, 3), *bad(3))
    p.run()
    t.send_keyed(*good(4))
    for message_key in "1", '{"k": 3}', "4", "9", "x", None:
        t.send(None, key=message_key)
    t.send({"k": 1, "n": 11})
    done = p.run()
    assert done.counts == {"loaded": 2, "updated": 3, "duplicate": 1, "quarantined": 2, "deleted": 3}
    assert done.reasons == {(None, "tombstone"): 2}
    # The mended row is older than its tombstone.
    p.elek("quarantine", "export", "rows.csv", "--column", "n")
    p.write("rows.csv", (p.folder / "rows.csv").read_text().replace(",many,", ",3,"))
    assert p.elek("replay", "--fixed", "rows.csv").counts == {"stale": 1}
    assert p.rows("k, n") == [(1, 11), (2, 10)]


@pytest.mark.parametrize("one_run", [True, False])
def test_between_partitions_the_later_message_wins(p, t, one_run):
    p.pipeline(t.settings(), on_change="update", history=True)
    t.grow(2)
    for minute, (k, n, partition) in enumerate(
        [(1, 1, 1), (2, 1, 0), (3, 1, 1), (1, 2, 0), (2, 2, 1), (3, None, 0)]
    ):
        t.send(n and {"k": k, "n": n}, key=str(k), partition=partition, at=f"2026-07-01T09:0{minute}")
        if not one_run:
            p.run()
    p.run()
    assert p.rows("k, n") == [(1, 2), (2, 2)]
    assert sorted(p.sql("SELECT k, n FROM t_history WHERE valid_to IS NOT NULL")) == [(1, 1), (2, 1), (3, 1)]


@one_store
@pytest.mark.parametrize("customers", [["3", "7"], [None, None], [b"\0\0\0\7", b"\0\0\0\10"]])
def test_a_tombstone_needs_keys_that_are_the_tables(p, t, customers):
    p.pipeline(t.settings(), on_change="update")
    for row, customer in zip(good(7, 8), customers, strict=True):
        t.send(row, key=customer)
    p.run()
    t.send(None, key="7")
    assert p.run().reasons == {(None, "tombstone"): 1} and "have not been seen" in p.messages()[2]
    if customers[0]:
        p.elek("replay")
    assert p.rows("k") == [(7,), (8,)]


@one_store
def test_otherwise_a_tombstone_is_quarantined_and_never_becomes_a_row(p, t):
    p.contract(key(), col("n", "integer"))
    t.send(*good(1))
    t.send(None, key="1")
    assert p.run().counts == {"loaded": 1, "quarantined": 1}
    assert p.elek("replay").counts == {"quarantined": 1}
    p.pipeline(t.settings(), on_change="update")
    assert p.elek("replay").counts == {"updated": 1, "deleted": 1}


@one_store
@pytest.mark.parametrize("rows", [37, 400, 100_000])
@pytest.mark.parametrize(("spoilt", "held"), [(100, False), (101, True)])
def test_the_breaker_sees_the_last_thousand_however_they_are_batched(p, t, rows, spoilt, held):
    p.pipeline(t.settings(), on_error="breaker", top={"follow": {"commit_rows": rows}})
    t.send(*good(*range(1500)), *bad(*range(spoilt)), *good(*range(2000, 4000)))
    done = p.run(exit=int(held))
    assert done.table["loaded"] <= 1500 if held else done.table["loaded"] == 3500
    assert not held or "up to offset 1600, 101 of the last 1,000" in done.hold["message"]


@one_store
@pytest.mark.parametrize("rows", [7, 100_000])
def test_so_does_its_watch_on_the_scale(p, t, rows):
    p.pipeline(
        t.settings(), on_error="breaker", breaker={"scale": ["n"]}, top={"follow": {"commit_rows": rows}}
    )
    t.send(*[{"k": k, "n": (10 + k % 9) * (100 if k >= 200 else 1)} for k in range(300)])
    hold = p.run(exit=1).hold
    assert hold["cause"] == "scale" and "cents?" in hold["message"] and "in offset 20" in hold["message"]
    p.elek("release", hold["batch"], "--why", "prices rose")
    p.run()
    assert p.status().counts == {"loaded": 300}


@one_store
def test_a_share_in_the_contract_is_not_judged_on_one_message(p, t):
    few_nulls = {"type": "library", "metric": "nullValues", "mustBeLessThan": 20, "unit": "percent"}
    p.contract(key(), col("n", "integer", quality=[few_nulls]))
    t.send(*good(*range(20)))
    p.run()
    t.send({"k": 20})
    assert p.run().counts == {"loaded": 1}
    t.send(*[{"k": k} for k in range(21, 26)])
    assert p.run(exit=1).hold["cause"] == "check"


@pytest.mark.parametrize(
    ("way", "counts"),
    [
        (["release"], {"loaded": 2, "quarantined": 10}),
        (["release", "--to-quarantine"], {"loaded": 1, "quarantined": 11}),
        (["discard"], {"loaded": 1, "halted": 11}),
        (None, {"loaded": 12}),
    ],
)
def test_a_held_range_waits_for_a_person_or_a_mended_contract(p, t, way, counts):
    p.pipeline(t.settings(), on_error="breaker")
    t.send(*good(10), *bad(*range(10)))
    assert p.run(exit=1).counts == {"halted": 11}
    t.send(*good(11))
    assert p.run(exit=1).counts == {"halted": 11}
    if way:
        p.elek(*way, f"{t.name}/0/0", "--why", "known")
    else:
        p.contract(key(), col("n", "integer"))
        p.pipeline(t.settings(), on_error="breaker", source={"null_values": ["many"]})
    p.run()
    assert p.status().counts == counts


def test_halt_stops_at_the_bad_message_and_resumes_there(p, t):
    p.pipeline(t.settings(), on_error="halt")
    t.send(*good(1), *bad(2), *good(3))
    assert p.run(exit=1).counts == {"loaded": 1, "quarantined": 1, "halted": 1}
    t.send(*good(4))
    assert "offset 1 is bad" in p.run(exit=1).hold["message"]
    p.elek("quarantine", "discard", "--id", "1", "--why", "junk")
    p.run()
    assert p.status().counts == {"loaded": 3, "quarantined": 1}


def test_each_message_is_late_by_its_own_timestamp(p, t):
    p.contract(key(), col("day", "date"))
    p.pipeline(t.settings(), window={"column": "day", "late": "quarantine"})
    for k, at in enumerate(["2026-07-02T00:00", "2026-07-01T23:59"]):
        t.send({"k": k, "day": "2026-07-01"}, at=at)
    assert p.run().counts == {"loaded": 1, "quarantined": 1}
    p.pipeline(t.settings(), window={"column": "day"})
    assert p.elek("replay").counts == {"loaded": 1, "late": 1}


def test_missing_numbers_are_lost_after_their_grace_until_they_turn_up(p, t):
    p.contract(key("sender", "string"), key("seq"), col("n", "integer"))
    p.pipeline(t.settings(), sequence={"column": "seq", "by": ["sender"], "grace": "1h"})
    long_ago = "2026-07-01T09:00"
    t.send(*[{"sender": "it's", "seq": seq} for seq in (5, 1, 9)], {"sender": "b", "seq": 7}, at=long_ago)
    t.send({"sender": "b", "seq": 8, "n": "bad"}, {"sender": "b", "seq": 9}, {"sender": "b", "seq": 11})
    assert p.run().counts["lost"] == p.status().counts["lost"] == 6
    t.send(*[{"sender": "it's", "seq": seq} for seq in (3, 3, 6, 7, 8)])
    p.run()
    assert p.status().counts["lost"] == 2
    missing = p.sql("SELECT sender, first_number, last_number, lost FROM elek_missing")
    assert sorted(missing) == [("b", 10, 10, 0), ("it's", 2, 2, 1), ("it's", 4, 4, 1)]


@one_store
def test_files_have_sequences_too(p):
    p.contract(key())
    p.pipeline(sequence={"column": "k"})
    assert p.load("k\n1\n4\n").counts == {"loaded": 2, "lost": 2}
    p.load("k\n2\n", "b.csv")
    assert p.status().counts == {"loaded": 3, "lost": 1}


@one_store
def test_rows_wait_for_the_validator_and_tombstones_pass_it(p, t, validator):
    p.pipeline(t.settings(), on_change="update", validator={"url": validator.url})
    validator.status = 400
    t.send_keyed(*good(1, 2))
    t.send(None, key="1")
    assert p.run(exit=3).counts == {"unverified": 2, "duplicate": 1}
    validator.status = 200
    assert p.run().counts == {"loaded": 1, "stale": 1}


@one_store
def test_a_broker_that_is_down_is_an_outage(p, t):
    t.send(*good(1))
    p.run()
    p.pipeline(t.settings(brokers=f"127.0.0.1:{free_ports(1)[0]}", timeout="300ms"))
    assert "Connection refused" in p.run(exit=3).stderr
    status = p.status(exit=1)
    assert (status.counts, status.table["lag"]) == ({"loaded": 1}, None)


@one_store
@pytest.mark.parametrize(
    ("kafka", "table", "message"),
    [
        ({"topic": "absent"}, {}, "no such topic"),
        ({"topic": "^a.*"}, {}, "one topic's name"),
        ({"options": {"isolation.level": "read_uncommitted"}}, {}, "needs isolation.level to be"),
        ({"options": {"auto.offset.reset": "latest"}}, {}, "the key start"),
        ({"options": {"sasl.pasword": "sesame"}}, {}, 'no option "sasl.pasword"'),
        ({"options": {"security.protocol": "sesame"}}, {}, "does not take this value"),
        ({}, {"replace": "table"}, "send tombstones"),
        ({}, {"source": {"settle": "1s"}}, "settle is for files"),
        ({}, {"sequence": {"column": "x"}}, '"x"'),
    ],
)
def test_a_wrong_source_is_refused(p, t, kafka, table, message):
    p.pipeline(t.settings(**kafka), **table)
    done = p.run(exit=2)
    assert message in done.stderr and "sesame" not in done.stderr + done.stdout
