"""`elek forget --blank`: the rows stay, and the person goes."""

import itertools
import json
import random
import secrets

import pytest
import test_taps
from lakes import Folder
from markers import PROTECT, SECRET, forget, kept
from project import col, key, lines, thorough

HEADER = "k,email,name,n"
BLANK = "gone@marker.org", "--blank", "email,name"


def payments(p, maximum=9):
    email = col("email", required=True, options={"format": "email"})
    p.contract(key(), email, col("name", required=True), col("n", "integer", options={"maximum": maximum}))


def plant(p, **settings):
    payments(p)
    models = {"m": {"from": "t", "steps": [{"derive": {"loud": "upper(name)"}}]}}
    top = {"exports": [Folder(p).entry]}
    p.pipeline("in/{date}.csv", on_change="update", history=True, models=models, top=top, **settings)
    p.day(1, HEADER, "1,old@marker.org,Marker,1", "2,a@x.org,A,1")
    p.day(2, HEADER, "1,Gone@marker.org,Marker,2", "3,gone@marker.org,Marker,10")


@pytest.mark.parametrize("settings", [{}, {"protect": {**PROTECT, "drop": []}}], ids=["plain", "protected"])
def test_the_columns_are_null_in_every_version(p, settings):
    plant(p, **settings)
    assert forget(p, *BLANK).json["erased"] == [{"table": "t", "rows": 1, "versions": 2, "quarantine": 1}]
    assert b"marker" not in kept(p)
    later = "1,new@marker.org,Marker,3", "4,GONE@marker.org,Marker,4", "5,gone@marker.org,Marker,11"
    assert p.day(3, HEADER, *later).counts == {"updated": 1, "loaded": 1, "quarantined": 1}
    assert p.sql("SELECT email, name, n FROM t_history WHERE k = 1 ORDER BY n") == [
        (None, None, n) for n in (1, 2, 3)
    ]
    payments(p, 99)
    assert p.elek("replay").counts == {"loaded": 2}
    expected = [(1, None, 3), (2, "A", 1), (3, None, 10), (4, None, 4), (5, None, 11)]
    assert p.rows("k, name, n") == Folder(p).rows("k, name, n") == expected
    assert b"marker" not in kept(p) and p.column("SELECT blanked FROM elek_forgotten") == ['["email","name"]']
    for day in 3, 2:
        p.undo(day)
    assert p.rows("k, name, n") == [(1, None, 1), (2, "A", 1)] and b"marker" not in kept(p)


@pytest.mark.any_store
@pytest.mark.parametrize("seed", [1, 2, 3, *thorough(*range(4, 40))])
def test_it_equals_a_source_that_never_had_the_values(p, other, seed):
    chance = random.Random(seed)
    settings = chance.choice(
        [{"on_change": "update"}, {"replace": "table"}, {"on_change": "update", "replace": "file"}]
    )
    for project in p, other:
        project.contract(key(), col("owner", "integer"), col("name"), col("n", "integer"))
        project.pipeline(
            "in/{date}.csv", history=True, breaker={"max_deleted": "100%", "allow": ["copy"]}, **settings
        )
    days = chance.sample(range(1, 7), 6)
    moment = chance.randrange(1, 6)
    for step, day in enumerate(days):
        if step == moment:
            forget(p, "0", "--blank", "name", column="owner")
        rows = [
            (k, k % 2, chance.choice("ab"), chance.randrange(2)) for k in range(8) if chance.random() < 0.9
        ]
        p.day(
            day,
            "k,owner,name,n",
            *(f"{k},{o},{name if o else 'marker' + name},{n}" for k, o, name, n in rows),
            exit=(0, 1),
        )
        other.day(
            day,
            "k,owner,name,n",
            *(f"{k},{o},{name if o else ''},{n}" for k, o, name, n in rows),
            exit=(0, 1),
        )
    undone = chance.choice(days)
    history = "SELECT k, name, n, valid_from, valid_to FROM t_history ORDER BY k, valid_from"
    for project in p, other:
        project.undo(undone, exit=(0, 1))
    assert (p.rows("k, name, n"), p.sql(history)) == (other.rows("k, name, n"), other.sql(history))
    assert b"marker" not in kept(p)


@pytest.mark.any_store
def test_a_row_that_comes_again_is_a_duplicate_and_can_still_be_erased(p):
    payments(p)
    p.load(lines(HEADER, "1,gone@marker.org,Marker,1"))
    forget(p, *BLANK)
    again = p.load(lines(HEADER, "1,gone@marker.org,Marker,1", "2,a@x.org,A,1"), "b.csv")
    assert again.counts == {"duplicate": 1, "loaded": 1}
    forget(p)
    assert p.rows("k") == [(2,)]


def test_what_is_derived_and_what_has_left_the_contract(p):
    p.contract(key(), col("email"), col("domain"), col("phone"))
    p.pipeline(derive={"domain": "split_part(email, '@', 2)"}, on_change="update")
    p.load(lines("k,email,phone", "1,gone@marker.org,marker"))
    p.load(lines("k,email,phone", "1,gone@marker.org,marker-2"), "b.csv")
    p.contract(key(), col("email"), col("domain"))
    p.run()
    forget(p, "gone@marker.org", "--blank", "email", "--blank", "phone")
    p.load(lines("k,email", "2,gone@marker.org"), "c.csv")
    assert p.rows("k, domain, phone") == [(1, None, None), (2, None, None)] and b"marker" not in kept(p)


def test_verify_finds_a_value_that_is_back(p):
    payments(p)
    p.load(lines(HEADER, "1,gone@marker.org,Marker,1"))
    forget(p, *BLANK)
    p.sql("UPDATE t SET name = 'Marker'")
    audit = p.elek("verify", "t", "--accept", "--why", "by hand", exit=1).json["audit"]
    assert [part["part"] for part in audit if part["state"] == "differs"] == ["forgotten"]
    forget(p, *BLANK)


@pytest.mark.parametrize(
    ("blank", "customers", "orders"),
    [
        ("email,name", [(1, None), (2, "A")], [(1, 1, None), (2, 2, "A")]),
        ("c.name", [(2, "A")], [(1, None, None), (2, 2, "A")]),
    ],
)
def test_a_cascade_keeps_the_tables_that_it_names(p, blank, customers, orders):
    payments(p)
    buyer = col("buyer", "integer", required=True, relationships=[{"to": "t.k"}])
    p.contract(key("id"), buyer, col("name"), file="c.odcs.yaml", name="c")
    tables = {name: {"contract": f"{name}.odcs.yaml", "source": {"files": f"in/{name}*"}} for name in "tc"}
    p.write("elek.yaml", {"store": p.store, "tables": tables})
    p.write("in/t.csv", lines(HEADER, "1,gone@marker.org,Marker,1", "2,a@x.org,A,1"))
    p.load(lines("id,buyer,name", "1,1,Marker", "2,2,A"), "c.csv")
    forget(p, "gone@marker.org", "--cascade", "--blank", blank)
    assert p.rows("k, name") == customers and p.sql("SELECT id, buyer, name FROM c ORDER BY id") == orders
    later = p.load(lines("id,buyer,name", "1,1,Marker", "3,1,Marker"), "c2.csv")
    assert later.counts_of("c") == {"duplicate": 1, "loaded": 1} and b"marker" not in kept(p)


@pytest.mark.parametrize("app", ["postgres"], indirect=True)
def test_the_log_of_a_database(p, app):
    app.sql("CREATE TABLE items (k integer PRIMARY KEY, email text, name text, n integer)")
    # PostgreSQL leaves so large a value out of a change that does not touch it.
    app.sql(
        "INSERT INTO items VALUES (1, 'gone@marker.org', ?, 1), (2, 'a@x.org', 'A', 1)",
        ["marker" + secrets.token_hex(4000)],
    )
    payments(p)
    p.pipeline(app.settings(changes="log"), history=True)
    p.run()
    forget(p, *BLANK)
    app.sql("UPDATE items SET n = 2, email = 'new@marker.org' WHERE k = 1")
    assert p.run().counts == {"updated": 1}
    assert p.rows("k, name, n") == [(1, None, 2), (2, "A", 1)] and b"marker" not in kept(p)
    assert p.elek("verify").json["differences"] == []
    app.sql("DELETE FROM items WHERE k = 1")
    assert p.run().counts["deleted"] == 1


@pytest.mark.any_store
@pytest.mark.parametrize("is_held_first", [True, False])
def test_a_stopped_batch_of_a_tap(p, is_held_first):
    def paid(k, v):
        return test_taps.record(k, v, payer={"Email": "gone@marker.org", "name": "Marker"})

    p.contract(key(), col("v", "integer"), col("email", required=True), col("name"))
    test_taps.use_tap(
        p, source={"columns": {"email": "payer.email", "name": "payer.name"}}, **test_taps.POSITIVE
    )
    test_taps.send(p, paid(1, 1))
    if not is_held_first:
        forget(p, *BLANK)
    batch = test_taps.send(p, paid(1, 2), test_taps.record(3, -1), exit=1).hold["batch"]
    if is_held_first:
        forget(p, *BLANK)
    assert b"marker" not in kept(p)
    p.elek("release", batch, "--why", "known")
    assert p.rows("k, v, name") == [(1, 2, None)]


@pytest.mark.any_store
def test_a_message_in_quarantine_keeps_no_key_or_header_with_the_value(p, topic):
    payments(p)
    p.pipeline(topic.create().settings(), protect={"secret": SECRET, "hash": ["name"]})
    for k in 1, 2:
        topic.send({"k": k, "email": "gone@marker.org", "name": "Marker", "n": 10}, key=b"gone@marker.org")
        assert p.run().counts == {"quarantined": 1}
        if k == 1:
            forget(p, *BLANK)
    assert b"marker" not in kept(p)
    assert json.dumps(p.elek("quarantine", "list").json["quarantine"][0]["row"]).count("null") == 2


@pytest.mark.any_store
@pytest.mark.parametrize(
    ("properties", "blank", "words"),
    [
        ([key()], "k", "is part of the key"),
        ([key()], "emial", "did you mean"),
        ([col("k", "integer")], "email", "only by its content"),
    ],
)
def test_what_cannot_be_blanked_is_refused(p, properties, blank, words):
    p.contract(*properties, col("email"))
    p.pipeline(replace="none")
    p.load(lines("k,email", "1,gone@marker.org"))
    assert words in forget(p, "gone@marker.org", "--blank", blank, exit=2).stderr
    assert p.rows("email") == [("gone@marker.org",)]


@pytest.mark.stores("sqlite")
@pytest.mark.release_only
@pytest.mark.parametrize("stride", [16, *thorough(2)])
def test_a_blank_that_is_killed_anywhere_is_finished(p, stride):
    plant(p)
    planted = {path: path.read_bytes() for path in p.folder.rglob("*") if path.is_file()}
    words = "forget", "t", "--why", "asked", "--where", "email=" + BLANK[0], *BLANK[1:]
    was_pending = False
    for step in itertools.count(1, stride):
        for path in [path for path in p.folder.rglob("*") if path.is_file()]:
            path.unlink()
        for path, content in planted.items():
            p.write(path, content)
        if not p.fail_at(step, "kill", *words, exit=(0, -9)):
            break
        is_pending = "is pending" in p.status(exit=(0, 1)).stderr
        was_pending |= is_pending
        p.run() if is_pending else p.elek(*words)
        assert b"marker" not in kept(p) and p.rows("k, name, n") == [(1, None, 2), (2, "A", 1)], step
    assert was_pending


def test_a_row_that_comes_later_is_known_by_its_key_from_then_on(p):
    payments(p)
    p.pipeline("in/{date}.csv", on_change="update")
    p.day(1, HEADER, "1,gone@marker.org,Marker,1", "3,a@x.org,A,1")
    forget(p, "gone@marker.org", "--blank", "email")
    p.write("in/2026-07-02.csv", lines(HEADER, "2,gone@marker.org,Marker,1"))
    p.day(3, HEADER, "2,new@marker.org,Marker,2")
    assert p.rows("k, email, n") == [(1, None, 1), (2, None, 2), (3, "a@x.org", 1)]
    forget(p)
    assert p.rows("k") == [(3,)] and b"marker" not in kept(p)


@pytest.mark.any_store
def test_only_a_column_that_has_left_the_contract(p):
    p.contract(key(), col("email"), col("n", "integer"))
    p.load(lines("k,email,n", "1,gone@marker.org,1", "1,gone@marker.org,x"))
    p.contract(key(), col("n", "integer"))
    assert "has left the contract" in forget(p, exit=2).stderr
    forget(p, "1", "--blank", "email", column="k")
    assert p.rows("k, n") == [(1, 1)] and b"marker" not in kept(p)


def test_a_blanked_column_that_becomes_part_of_the_key(p):
    payments(p)
    p.load(lines(HEADER, "1,gone@marker.org,Marker,1", "2,a@x.org,A,1"))
    forget(p, *BLANK)
    p.pipeline(key=["k", "email"])
    p.elek("migrate", "--quarantine")
    assert p.elek("replay", exit=(0, 1)).counts == {"quarantined": 1}
    assert p.load(lines(HEADER, "4,gone@marker.org,Marker,1"), "b.csv").reasons == {("email", "required"): 1}
