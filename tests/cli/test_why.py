"""The story of one key."""

import pytest
from markers import PROTECT, hashed
from project import col, key, lines

HEADER = "k,v,n"


@pytest.fixture
def t(p):
    p.contract(key(), col("v"), col("n", "integer"))
    p.pipeline("in/{date}.csv", on_change="update")
    return p


def told(story, *names):
    return [(event["batch"][-6:-4], *(event[name] for name in names)) for event in story["events"]]


def test_each_time_that_a_key_came(t):
    t.day(1, HEADER, "6,x,1", "7,a,1")
    t.day(3, HEADER, "7,a,1")
    t.day(4, HEADER, "7,b,bad", "7,b,2")
    t.day(2, HEADER, "7,late,1")
    before = t.db.contents()
    story = t.why(7)
    assert told(story, "line", "fate", "changed") == [
        ("01", 3, "loaded", []),
        ("03", 2, "duplicate", []),
        ("04", 2, "quarantined", []),
        ("04", 3, "updated", ["v", "n"]),
        ("02", 2, "stale", []),
    ]
    assert (story["row"], story["events"][2]["reasons"][0]["rule"]) == ({"k": 7, "v": "b", "n": 2}, "type")
    text = t.elek("why", "t", " 007", text=True).stdout
    assert "k=7 is in t, from line 3 of in/2026-07-04.csv" in text and 'v from "a" to "b"' in text
    assert t.db.contents() == before


def test_why_a_row_is_missing(t):
    t.pipeline("in/{date}.csv", replace="table", breaker={"max_deleted": "100%"})
    t.day(1, HEADER, "1,a,1", "2,a,1", "3,a,bad")
    t.day(2, HEADER, "1,a,1", "3,a,bad")
    t.day(3, HEADER, "1,a,1", "3,a,bad", "4,a,1")
    t.undo(3)
    assert "it was deleted" in t.why(2)["summary"]
    assert "it is in quarantine" in t.why(3)["summary"]
    assert "its batch was undone" in t.why(4)["summary"]
    assert (t.why(5)["row"], t.why(5)["events"]) == (None, [])
    assert "No row can have it" in t.elek("why", "t", "five", text=True).stdout


def test_it_looks_into_held_and_discarded_batches(t):
    t.pipeline("in/{date}.csv", on_error="breaker")
    t.day(1, HEADER, "1,a,1")
    t.day(2, HEADER, "2,a,1", *(f"{k},a,bad" for k in range(10, 20)), exit=1)
    assert "its batch is held" in t.why(2)["summary"]
    assert told(t.why(2), "line", "fate", "state") == [("02", 2, "halted", "held")]
    t.elek("discard", "2026-07-02.csv", "--why", "wrong")
    assert "set aside" in t.why(2)["summary"]
    (t.folder / "in/2026-07-02.csv").unlink()
    assert "could not look into in/2026-07-02.csv" in " ".join(t.why(2)["limits"])


@pytest.mark.any_store
def test_a_record_whose_key_cannot_be_read_may_be_the_row(t):
    t.day(1, HEADER, "1,a,1", "4711,a,1,one too many")
    assert told(t.why(4711), "line", "sure") == [("01", 3, False)]


@pytest.mark.any_store
@pytest.mark.parametrize(
    "typed",
    [["S-1", "2026-07-01"], ["S-1,2026-07-01"], ["day=01.07.2026", "shop=S-1"], ["s-1", "2026-07-01"]],
)
def test_a_key_of_several_columns(p, typed):
    p.contract(key("shop", "string"), key("day", "date"), col("n", "integer"))
    p.load(lines("shop,day,n", "S-1,2026-07-01,1", "S-1,2026-07-02,2"))
    assert p.why(*typed)["row"]["n"] == 1


@pytest.mark.any_store
def test_what_cannot_be_asked(p):
    p.contract(key(), key("line"))
    p.load("k,line\n1,1\n")
    assert "line" in p.elek("why", "t", "1", exit=2).stderr
    assert "did you mean" in p.elek("why", "tt", "1", "1", exit=2).stderr
    p.pipeline(key=[], into="u")
    p.run()
    assert "no key" in p.elek("why", "t", "1", exit=2).stderr


def test_a_hashed_key_is_found_masked_and_forgotten(p):
    p.contract(key("email", "string"), col("ssn"), col("n", "integer", classification="restricted"))
    p.pipeline("in/{date}.csv", protect=PROTECT, on_change="update")
    p.day(1, "email,ssn,n", "gone@marker.org,ssn-marker,123456")
    p.day(2, "email,ssn,n", "gone@marker.org,ssn-marker,654321", "gone@marker.org,ssn-marker,bad-marker")
    assert [len(p.why(typed)["events"]) for typed in ("gone@marker.org", hashed("gone@marker.org"))] == [3, 3]
    for is_text in False, True:
        said = p.elek("why", "t", "gone@marker.org", text=is_text).stdout
        assert not any(value in said for value in ("marker", "123456", "654321"))
    p.elek("forget", "t", "--where", "email=gone@marker.org", "--why", "asked")
    p.day(3, "email,ssn,n", "gone@marker.org,ssn-marker,1")
    assert p.why("gone@marker.org") == p.why("never@marker.org")


def test_it_says_how_far_back_it_can_see(t):
    t.pipeline("in/{date}.csv", on_change="update", undo_for="0s")
    t.day(1, HEADER, "1,a,1")
    t.day(2, HEADER, "1,b,1")
    story = t.why(1)
    assert "2026-07-02.csv" in story["summary"] and "undo_for: 0" in story["limits"][0]


@pytest.mark.any_store
def test_it_admits_what_was_purged_or_changed_by_hand(t):
    t.day(1, HEADER, "1,a,1", "2,a,bad")
    t.elek("quarantine", "discard", "--why", "junk")
    t.elek("quarantine", "purge", "--older-than", "0s")
    t.sql("DELETE FROM t")
    t.elek("verify", "t", "--accept", "--why", "emptied")
    limits = " ".join(t.why(2)["limits"])
    assert "purged" in limits and "Something else changed" in limits


def test_a_topic(t, topic):
    t.pipeline(topic.create().settings(), on_change="update")
    topic.send_keyed({"k": 1, "v": "a", "n": 1}, {"k": 1, "v": "b", "n": 1})
    t.run()
    topic.send(None, key="1")
    t.run()
    assert [event["fate"] for event in t.why(1)["events"]] == ["loaded", "updated", "deleted"]


def test_among_many_small_batches(t):
    for day in range(1, 29):
        rows = (f"{k},a,{day}" for k in range(3000) if k % day == 0)
        t.write(f"in/2026-07-{day:02}.csv", lines(HEADER, *rows))
    t.run()
    for k in 1, 12, 2520, 2999:
        assert told(t.why(k)) == [(f"{day:02}",) for day in range(1, 29) if k % day == 0]


def test_the_quarantine_by_key(t):
    t.day(1, HEADER, "1,a,bad", "2,a,bad", "02,b,worse")
    listed = t.elek("quarantine", "list", "--key", "2").json["quarantine"]
    assert [(entry["line"], entry["key"]) for entry in listed] == [(3, {"k": 2}), (4, {"k": 2})]
    t.elek("quarantine", "discard", "--key", "k=2", "--why", "cancelled")
    assert t.column("SELECT line FROM elek_quarantine WHERE state = 'open'") == [2]
