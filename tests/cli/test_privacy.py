"""protect and forget. Marker values go through every path, and are then looked for in all that elek wrote."""

import hashlib
import hmac
import itertools
import json
import re
from contextlib import closing

import pytest
import zstandard
from project import col, key, lines, thorough

SECRET = "a-secret-of-some-length"
PROTECT = {"secret": SECRET, "hash": ["email"], "drop": ["ssn"]}
MODELS = {"m": {"from": "t", "steps": [{"derive": {"loud": "upper(email)"}}]}}
HEADER = "k,ssn,email,n"


def hashed(text):
    return hmac.new(SECRET.encode(), text.encode(), hashlib.sha256).hexdigest()


def people(p, maximum=9, n="integer"):
    email = col("email", options={"format": "email"})
    p.contract(
        key(), col("ssn"), email, col("n", n, options={"maximum": maximum} if n == "integer" else None)
    )


def written(p):
    """Each cell, with the key log unpacked; and each file but the source's and DuckDB's."""
    found = []
    tables = [
        name
        for name in p.db.tables()
        if name.isidentifier() and not re.search("_by_|sqlite|unverified", name)
    ]
    with closing(p.db.connect()) as store:
        if p.db.kind == "postgres":
            store.execute("SET search_path = public, _elek")
        for table in tables:
            for cell in itertools.chain(*store.execute(f"SELECT * FROM {table}").fetchall()):
                cell = cell if isinstance(cell, bytes) else str(cell).encode()
                found.append(zstandard.decompress(cell) if cell.startswith(zstandard.FRAME_HEADER) else cell)
    for path in p.folder.rglob("*"):
        if (
            path.is_file()
            and path.parent.name != "in"
            and path.suffix != ".yaml"
            and "duckdb" not in path.name
        ):
            found.append(path.read_bytes())
    return b"\n".join(found).lower()


def forget(p, value="gone@marker.org", *words, column="email", **options):
    return p.elek("forget", "t", "--where", f"{column}={value}", "--why", "asked", *words, **options)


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


def plant(p, **settings):
    """The marker is in the table, its past, a model, a failed check, and entries of all kinds."""
    people(p)
    check = {"name": "c", "assert": "n < 9 or email is null", "severity": "warning"}
    p.pipeline("in/{date}.csv", on_change="update", history=True, models=MODELS, checks=[check], **settings)
    p.day(1, HEADER, "1,marker-1,old@marker.org,1", "2,2,stays@x.org,1")
    p.day(
        2,
        HEADER,
        "1,marker-1,gone@marker.org,9",
        "2,2,stays@x.org,2",
        "3,marker-3,gone@marker.org,bad",
        "4,gone@marker.org",
        "5,5,stays@x.org,gone@marker.org",
        "1,marker-1,,bad",
        "6,6,not.gone@x.org,bad",
    )


@pytest.mark.parametrize("settings", [{}, {"protect": PROTECT}], ids=["plain", "protected"])
def test_a_forgotten_person_is_gone_and_stays_out(p, settings):
    plant(p, **settings)
    expected = [{"table": "t", "rows": 1, "versions": 2, "quarantine": 4}]
    assert forget(p, "gone@marker.org", "--dry-run").json["erased"] == expected
    assert forget(p).json["erased"] == expected
    traces = b"marker", hashed("gone@marker.org").encode()
    assert not any(trace in written(p) for trace in traces)
    assert p.column("SELECT line FROM elek_quarantine WHERE state = 'open'") == [8]
    result = p.day(
        3,
        HEADER,
        "1,marker-1,gone@marker.org,3",
        "2,2,stays@x.org,3",
        "7,7,gone@marker.org,bad",
        "gone@marker.org",
    )
    assert result.counts == {"stale": 3, "forgotten": 3, "updated": 1}
    assert p.status().counts["forgotten"] == 3
    for day in 3, 2:
        p.undo(day)
    assert p.rows("k, n") == [(2, 1)] and not any(trace in written(p) for trace in traces)


@pytest.mark.stores("sqlite")
@pytest.mark.release_only
@pytest.mark.parametrize("stride", [8, *thorough(2)])
def test_a_forget_that_is_killed_anywhere_is_finished(p, stride):
    plant(p)
    planted, was_pending = (p.folder / p.store).read_bytes(), False
    for step in itertools.count(1, stride):
        for path in p.folder.glob("*.db*"):
            path.unlink()
        (p.folder / p.store).write_bytes(planted)
        if not p.fail_at(
            step, "kill", "forget", "t", "--where", "email=gone@marker.org", "--why", "asked", exit=(0, -9)
        ):
            break
        is_pending = "is pending" in p.status(exit=(0, 1)).stderr
        was_pending |= is_pending
        p.run() if is_pending else forget(p)
        assert b"marker" not in written(p) and p.status().json["warnings"] == [], step
    assert was_pending


def test_a_row_that_had_the_value_once_keeps_its_other_versions(p):
    people(p)
    p.pipeline("in/{date}.csv", on_change="update", history=True)
    for day, email in enumerate(["a@x.org", "gone@marker.org", "b@x.org", "c@x.org"], 1):
        p.day(day, HEADER, f"1,1,{email},1")
    forget(p)
    assert p.column("SELECT email FROM t_history ORDER BY valid_from") == ["a@x.org", "b@x.org", "c@x.org"]
    p.undo(4)
    assert p.rows("email") == [("b@x.org",)]
    p.undo(3)
    assert p.rows("email") == [("a@x.org",)] and b"marker" not in written(p)


def test_a_model_that_is_held_back_loses_the_rows_and_gains_none(p):
    people(p)
    p.pipeline("in/{date}.csv", models=MODELS, checks=[{"name": "c", "assert": "n < 9"}])
    p.day(1, HEADER, "1,1,gone@marker.org,1", "2,2,a@x.org,1")
    p.day(2, HEADER, "3,3,b@x.org,9", exit=1)
    forget(p)
    assert p.column("SELECT k FROM m") == [2]
    p.pipeline("in/{date}.csv", models=MODELS)
    p.run()
    assert sorted(p.column("SELECT k FROM m")) == [2, 3]


def test_children_are_named_and_taken_by_a_cascade(p):
    people(p)
    p.contract(
        key("id"), col("buyer", "integer", relationships=[{"to": "t.k"}]), file="c.odcs.yaml", name="c"
    )
    tables = {name: {"contract": f"{name}.odcs.yaml", "source": {"files": f"in/{name}*"}} for name in "tc"}
    p.write("elek.yaml", {"store": p.store, "tables": tables})
    p.write("in/t.csv", lines(HEADER, "1,1,gone@marker.org,1", "2,2,a@x.org,1"))
    p.load(lines("id,buyer", "1,1", "2,1", "3,2"), "c.csv")
    assert forget(p, "gone@marker.org", "--dry-run").json["referring"] == [
        {"table": "c", "columns": "buyer", "rows": 2}
    ]
    forget(p, "gone@marker.org", "--cascade")
    assert p.load(lines("id,buyer", "4,1"), "c2.csv").counts_of("c") == {"stale": 1, "forgotten": 1}
    assert p.column("SELECT id FROM c") == [3]


@pytest.mark.stores("sqlite", "postgres")
def test_a_run_that_is_under_way_is_bound(p):
    people(p)
    p.pipeline(source={"settle": "0s"}, top={"follow": {"poll_every": "20ms"}})
    p.load(lines(HEADER, "1,1,gone@marker.org,1"))
    with p.following() as follower:
        follower.logs("following")
        forget(p)
        p.write("b.csv", lines(HEADER, "1,1,gone@marker.org,1", "2,2,a@x.org,1")).rename(
            p.folder / "in/b.csv"
        )
        follower.until(lambda: p.rows("k"))
    assert follower.result.counts == {"loaded": 1, "stale": 1, "forgotten": 1}


@pytest.mark.any_store
@pytest.mark.parametrize(
    ("column", "value", "words"),
    [("ssn", "1", "is dropped"), ("k", "marker", "of the type integer"), ("email", "", "needs a value")],
)
def test_a_condition_that_finds_nobody_is_refused(p, column, value, words):
    plant(p, protect=PROTECT)
    message = forget(p, value, column=column, exit=2).stderr
    assert words in message and "marker" not in message


def forget_in_t(p, condition, **options):
    return p.elek("forget", "t", "--where", condition, "--why", f"{condition} asked", **options)


@pytest.mark.any_store
def test_a_value_copied_from_the_table_erases_no_other_row(p):
    p.contract(key("k", "string"))
    p.pipeline(source={"clean": {"k": "substr(k, 2)"}})
    p.load(lines("k", "C1234", "C234", "C777"))
    assert "nothing was erased" in forget_in_t(p, "k=1234", exit=2).stderr
    forget_in_t(p, "k=C1234")
    forget_in_t(p, "k=777")
    assert p.rows("k") == [("234",)]


@pytest.mark.any_store
def test_the_typed_spelling_goes_as_the_cleaned_one_does(p):
    p.contract(key(), col("email"))
    p.load(lines("k,email", "1,Ann@X.org"))
    p.pipeline(source={"clean": {"email": "lower(email)"}})
    p.load(lines("k,email", "2,Ann@X.org", "3,Ann@X.org,extra", "4,bob@x.org"), "b.csv")
    forget_in_t(p, "email=Ann@X.org")
    assert p.rows("k") == [(4,)] and p.status().table["open_quarantine"] == 0
    assert p.column("SELECT DISTINCT why FROM elek_forgotten") == ["email=(forgotten) asked"]


@pytest.mark.any_store
def test_a_forgotten_number_takes_no_later_row_of_someone_else(p):
    p.contract(key(), col("amount", "number"))
    p.load(lines("k,amount", "7,1"))
    forget_in_t(p, "k=7")
    assert p.load(lines("k,amount", "8,7,50", "9,1"), "b.csv").counts == {"loaded": 1, "quarantined": 1}
    p.pipeline(into="t2")
    assert "can come back in t2" in p.run().stderr
    assert "the table t, which into no longer names" in forget_in_t(p, "k=9").stderr


@pytest.mark.any_store
@pytest.mark.parametrize("dropped", ["ssn", "user"])
def test_a_protected_value_is_not_stored_through_its_path(p, dropped):
    p.contract(key(), col("ssn"), col("user", "object"))
    p.pipeline(source={"columns": {"ssn": "user.ssn"}}, protect={"secret": SECRET, "drop": [dropped]})
    assert "lies on the same path" in p.run(exit=2).stderr


@pytest.mark.any_store
def test_a_key_that_is_data_is_masked(p):
    people(p)
    p.pipeline(protect=PROTECT)
    warned = p.load(
        '{"k": 1, "ssn": "", "email": "b@x.org", "n": 1, "ann@x.org": 1, "note": 1}', "a.jsonl"
    ).stderr
    assert "note" in warned and "ann@" not in warned
