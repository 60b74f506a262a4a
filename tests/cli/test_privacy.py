"""`protect`. test_leaks.py looks for its plain values in all that leaves the process."""

import json

import pytest
from markers import HEADER, MODELS, PROTECT, SECRET, hashed, people, written
from project import col, key, lines


def test_no_plain_value_is_written_on_any_path(p, validator):
    told = []
    people(p)
    settings = {
        "protect": PROTECT,
        "history": True,
        "replace": "file",
        "models": MODELS,
        "top": {"notify": validator.url},
    }
    p.env["TMPDIR"] = str(p.folder)

    def do(*words, exit=0):
        result = p.elek(*words, "--log-format", "json", exit=exit)
        told.append(result.stdout + result.stderr)
        return result

    p.pipeline("in/{date}.csv", on_error="breaker", breaker={"min_rows": 4}, **settings)
    p.write(
        "in/2026-07-01.csv",
        lines(
            HEADER + ",note",
            "1,marker-1,1@marker.org,1,marker",
            "2,marker-2,2@marker.org,10,marker",
            "3,3@marker.org,marker-3,marker,",
            "4,4@marker.org",
        ),
    )
    p.write("in/2026-07-02.csv", lines(HEADER, "1,marker-1,other@marker.org,2", "5,marker-5,5@marker.org,1"))
    assert do("run").counts == {"loaded": 2, "conflict": 1, "quarantined": 3}
    p.write("in/2026-07-03.csv", lines("6,marker-6,6@marker.org,1", "7,marker-7,7@marker.org,1"))
    assert do("run", exit=1).hold["cause"] == "schema"
    p.write("in/2026-07-03.csv", lines(HEADER, "6,marker-6,6@marker.org,6@marker.org"))
    assert do("run", exit=1).hold["cause"] == "rejected"
    do("status", exit=1)
    do("report", "morning.html")
    do("incident", "show", "002")
    do("release", "2026-07-03.csv", "--why", "known")
    do("quarantine", "list")
    do("undo", "2026-07-01.csv", "--why", "wrong")
    do("release", "2026-07-01.csv", "--why", "right")
    people(p, 99)
    assert do("replay").counts["loaded"] == 1
    assert do("replay", "--overwrite").counts["updated"] == 1
    do("quarantine", "discard", "--table", "t", "--why", "junk")
    do("run")
    do("incident", "close", "002", "--rows", "0", "--fix", "x", "--cause", "y")
    assert p.rows("k, email") == [
        (1, hashed("other@marker.org")),
        (2, hashed("2@marker.org")),
        (5, hashed("5@marker.org")),
    ]
    everything = written(p) + json.dumps([told, [body for _, body in validator.requests]]).encode()
    if p.db.location.endswith(".duckdb"):
        everything += (p.folder / p.db.location).read_bytes()
    assert validator.requests and b"marker" not in everything and SECRET.encode() not in everything


def test_rules_see_the_plain_value_and_the_store_does_not(p):
    people(p)
    p.pipeline(
        protect=PROTECT,
        rules=[{"name": "r", "assert": "length(ssn) = 3"}],
        source={"clean": {"email": "lower(email)"}},
    )
    result = p.load(lines(HEADER, "1,123,Ann@x.org,1", "2,123,no address,1", "3,1234,b@x.org,1", "4,123,,1"))
    assert result.reasons == {("email", "format"): 1, (None, "r"): 1}
    assert p.sql("SELECT * FROM t ORDER BY k") == [(1, hashed("ann@x.org"), 1, 1, 2), (4, None, 1, 1, 5)]


@pytest.mark.any_store
def test_an_export_opens_the_records_and_an_edit_is_sealed_again(p):
    people(p)
    p.pipeline(protect=PROTECT)
    p.load(lines(HEADER, "1,marker,1@marker.org,10"))
    assert "plain values" in p.elek("quarantine", "export", "rows.csv").stderr
    p.write("rows.csv", (p.folder / "rows.csv").read_text().replace("1@marker.org,10", "2@marker.org,1"))
    assert p.elek("replay", "--fixed", "rows.csv").counts == {"loaded": 1}
    (p.folder / "rows.csv").unlink()
    assert p.rows("email") == [(hashed("2@marker.org"),)] and b"marker" not in written(p)


def test_a_row_that_a_migration_quarantines_is_not_hashed_twice(p):
    people(p, n="string")
    p.pipeline(protect=PROTECT)
    p.load(lines(HEADER, "1,1,a@x.org,10"))
    people(p)
    p.elek("migrate", "--quarantine")
    people(p, 99)
    assert p.elek("replay").counts == {"loaded": 1}
    assert p.rows("email, n") == [(hashed("a@x.org"), 10)]


@pytest.mark.any_store
@pytest.mark.parametrize(
    ("protect", "words"),
    [
        (None, "was loaded with protect"),
        ({**PROTECT, "secret": "another-secret-of-some-length"}, "another secret"),
        ({**PROTECT, "secret": "short"}, "at least 16"),
        ({**PROTECT, "secret": "${NOT_SET}"}, "NOT_SET"),
        ({**PROTECT, "hash": []}, "no longer hashes it"),
        ({**PROTECT, "drop": ["ssn", "n"]}, "which protect now drops"),
        ({**PROTECT, "drop": ["k"]}, "part of the key"),
    ],
)
def test_a_table_is_protected_in_one_way(p, protect, words):
    people(p)
    p.pipeline(protect=PROTECT)
    p.load(lines(HEADER, "1,1,a@x.org,1"))
    p.pipeline(protect=protect)
    assert words in p.run(exit=2).stderr and words in p.status(exit=2).stderr


@pytest.mark.any_store
def test_what_is_derived_from_a_protected_column_must_be_named(p):
    p.contract(key(), col("email"), col("domain"))
    derive = {"domain": "split_part(email, '@', 2)"}
    p.pipeline(derive=derive, protect={"secret": SECRET, "drop": ["email"]})
    assert "under reveal" in p.load(lines("k,email", "1,a@x.org"), exit=2).stderr
    p.pipeline(derive=derive, protect={"secret": SECRET, "drop": ["email"], "reveal": ["domain"]})
    p.run()
    assert p.rows("domain") == [("x.org",)]


@pytest.mark.any_store
def test_check_writes_hashes(p):
    people(p)
    p.env["S"] = SECRET
    flags = "--protect", "secret=${S}", "--protect", "hash=email", "--protect", "drop=ssn"
    p.check(
        lines(HEADER, "1,marker,a@x.org,1", "2,marker,marker,1"),
        *flags,
        "--accepted",
        "a.jsonl",
        "--rejects",
        "r.jsonl",
    )
    assert json.loads((p.folder / "a.jsonl").read_text()) == {"k": 1, "email": hashed("a@x.org"), "n": 1}
    assert "marker" not in (p.folder / "r.jsonl").read_text()


@pytest.mark.any_store
def test_a_protected_topic(p, topic):
    people(p)
    p.pipeline(topic.create().settings(), protect=PROTECT)
    topic.send(
        {"k": 1, "email": "a@marker.org", "n": 10}, b"marker", key=b"marker", headers=[("h", b"marker")]
    )
    assert p.run().counts == {"quarantined": 2}
    people(p, 99)
    assert p.elek("replay").counts == {"loaded": 1, "quarantined": 1}
    assert b"marker" not in written(p)


@pytest.mark.any_store
@pytest.mark.parametrize("dropped", ["ssn", "user"])
def test_a_protected_value_is_not_stored_through_its_path(p, dropped):
    p.contract(key(), col("ssn"), col("user", "object"))
    p.pipeline(source={"columns": {"ssn": "user.ssn"}}, protect={"secret": SECRET, "drop": [dropped]})
    assert "lies on the same path" in p.run(exit=2).stderr
