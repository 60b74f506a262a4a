"""`elek forget`: whom it erases, from where, and who stays out."""

import itertools
import json
import shutil

import pytest
import test_taps
from markers import HEADER, MODELS, PROTECT, forget, hashed, kept, people
from project import col, key, lines, thorough

NAME = "Jörn Örnek"


def places(result):
    return {(each["place"], each["name"]): each["count"] for each in result.json["places"]}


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
    assert b"3,marker-3,gone@marker.org,bad" in kept(p)
    expected = [{"table": "t", "rows": 1, "versions": 2, "quarantine": 4}]
    assert forget(p, "gone@marker.org", "--dry-run").json["erased"] == expected
    assert forget(p).json["erased"] == expected
    traces = b"marker", hashed("gone@marker.org").encode()
    assert not any(trace in kept(p) for trace in traces)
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
    assert p.rows("k, n") == [(2, 1)] and not any(trace in kept(p) for trace in traces)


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
        assert b"marker" not in kept(p) and p.status().json["warnings"] == [], step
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
    assert p.rows("email") == [("a@x.org",)] and b"marker" not in kept(p)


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
    [("ssn", "1", "is dropped"), ("k", "marker", "of the type integer"), ("email", " ", "needs a value")],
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


@pytest.mark.parametrize("settings", [{}, {"protect": PROTECT}], ids=["plain", "protected"])
def test_any_letter_case_goes_and_stays_out(p, settings):
    people(p)
    p.pipeline(on_change="update", **settings)
    p.load(lines(HEADER, "1,1,gone@marker.org,1", "2,2,Gone@MARKER.org,1", "3,3,a@x.org,1"))
    forget(p, "GONE@marker.org")
    again = p.load(lines(HEADER, "4,4,gOnE@marker.org,1", "2,2,new@marker.org,1", "5,5,b@x.org,1"), "b.csv")
    assert again.counts == {"stale": 2, "forgotten": 2, "loaded": 1}
    assert p.rows("k") == [(3,), (5,)] and b"marker" not in kept(p)


def test_any_escape_or_encoding_goes_and_stays_out(p):
    def send(number):
        rows = [{"k": number, "name": "x", "n": NAME}, {"k": number + 1, "name": "Jo\u0308rn O\u0308rnek"}]
        p.write(f"in/{number}.jsonl", lines(*map(json.dumps, rows)))
        text = lines(
            "k,name,n", f"{number + 2},{NAME},1", f"{number + 3},{NAME.upper()}", f"{number + 4},b,1"
        )
        p.write(f"in/{number}a.csv", text.encode("cp1252"))
        p.write(f"in/{number}b.csv", lines("k,name,n", f"{number + 5},{NAME.encode().decode('cp1252')},1"))
        return p.run()

    p.contract(key(), col("name"), col("n", "integer"))
    p.pipeline(breaker={"allow": ["copy"]})
    send(10)
    forget(p, NAME, column="name")
    assert b"rnek" not in kept(p)
    assert send(20).counts == {"loaded": 1, "stale": 5, "forgotten": 5}
    assert p.rows("k") == [(14,), (24,)] and b"rnek" not in kept(p)


def test_a_person_who_is_the_key(p):
    p.contract(key("email", "string"), col("n", "integer"))
    p.pipeline("in/{date}.csv", on_change="update", history=True)
    p.day(1, "email,n", "a@x.org,1", "gone@marker.org,1")
    p.day(2, "email,n", "gone@marker.org,2", "Gone@marker.org,bad")
    forget(p)
    assert b"marker" not in kept(p)


@pytest.mark.any_store
def test_a_code_in_another_letter_case_is_someone_else(p):
    p.contract(key("k", "string"))
    p.load(lines("k", "0015e00000aBcXz", "0015e00000AbCxZ"))
    forget(p, "0015e00000aBcXz", column="k")
    assert p.rows("k") == [("0015e00000AbCxZ",)]


def test_a_bad_row_about_someone_else_is_spared(p):
    p.contract(key(), col("who"), col("country"), col("n", "integer"))
    p.load(lines("k,who,country,n", "1,Jordan,Peru,5", "2,Samira,Jordan,x", "3,Peru,1,Jordan"))
    forget(p, "Jordan", column="who")
    p.load(lines("k,who,country,n", "4,Omar,Jordan,y", "5,JORDAN,Peru,1"), "b.csv")
    assert p.column("SELECT line FROM elek_quarantine WHERE state = 'open' ORDER BY line") == [2, 3]


@pytest.mark.any_store
def test_an_address_outside_the_contract_goes_from_the_row_of_someone_else(p):
    people(p)
    p.load(lines(HEADER + ",invited_by", "1,1,gone@marker.org,1,", "2,2,a@x.org,10,gone@marker.org"))
    forget(p)
    people(p, 99)
    assert p.elek("replay").counts == {"loaded": 1} and b"marker" not in kept(p)


@pytest.mark.any_store
def test_the_address_in_another_column_is_named(p):
    p.contract(key(), col("email"), col("invited_by"))
    p.load(
        lines(
            "k,email,invited_by",
            "1,gone@marker.org,",
            "2,a@x.org,ask Gone@marker.org",
            "3,b@x.org,not.gone@marker.org",
        )
    )
    assert "t still has 1 row with this address in invited_by" in forget(p).stderr


@pytest.mark.any_store
@pytest.mark.parametrize(
    ("before", "after"), [({}, {"phone": "replace(phone, ' ', '')"}), ({"phone": "upper(phone)"}, {})]
)
def test_a_change_of_clean_lets_nobody_back(p, before, after):
    p.contract(key(), col("phone"))
    p.pipeline(source={"clean": before})
    p.load(lines("k,phone", "1,tel 555 0100"))
    forget(p, "tel 555 0100", column="phone")
    p.pipeline(source={"clean": after})
    assert p.load(lines("k,phone", "2,tel 555 0100"), "b.csv").counts == {"stale": 1, "forgotten": 1}


@pytest.mark.parametrize("settings", [{}, {"protect": PROTECT}], ids=["plain", "then protected"])
def test_the_tables_that_into_named_before(p, settings):
    def use(into, **more):
        p.pipeline("in/{date}.csv", on_change="update", history=True, into=into, **more)

    people(p)
    use("t")
    p.day(1, HEADER, "1,1,first@marker.org,1", "2,2,gone@marker.org,1", "3,3,a@x.org,1")
    p.day(2, HEADER, "2,2,gone@marker.org,2", "3,3,a@x.org,2", "4,4,Gone@marker.org,bad")
    forget(p, "first@marker.org")
    use("t2", **settings)
    assert p.run().counts["forgotten"] == 1
    assert places(forget(p))["former table", "t"] == 1
    assert p.rows("k") == p.sql("SELECT k FROM t2") == [(3,)] and b"marker" not in kept(p)
    use("t")
    p.undo(2)
    assert p.sql("SELECT k, n FROM t_history") == p.rows("k, n") == [(3, 1)]


@pytest.mark.any_store
def test_a_table_that_got_another_name(p):
    people(p)
    p.load(lines(HEADER, "1,1,first@marker.org,1", "2,2,gone@marker.org,1"))
    forget(p, "first@marker.org")
    table = {"contract": "t.odcs.yaml", "source": {"files": "in/*"}, "into": "u"}
    p.write("elek.yaml", {"store": p.store, "tables": {"u": table}})
    assert p.run().counts_of("u") == {"loaded": 1, "stale": 1, "forgotten": 1}
    p.elek("forget", "u", "--where", "k=2", "--why", "asked")
    assert b"marker" not in kept(p)


@pytest.mark.any_store
def test_another_pipelines_table_of_that_name_is_left_alone(p):
    people(p)
    for day in 1, 2:
        for tenant in "ab":
            p.write(f"{tenant}/{day}.csv", lines(HEADER, f"{day},1,{tenant}{day}@x.org,1"))
            p.pipeline(f"{tenant}/*", into=tenant)
            p.run()
    forget(p, "1", column="k")
    p.pipeline("a/*", into="a")
    p.write("a/3.csv", lines(HEADER, "1,1,a1@x.org,1", "3,1,a3@x.org,1"))
    assert p.run().counts == {"duplicate": 1, "loaded": 1}


@pytest.mark.any_store
def test_what_cannot_be_erased_is_exit_1(p):
    people(p)
    p.pipeline(protect=PROTECT, top={"exports": [{"parquet": "lake"}]})
    p.load(lines(HEADER, "1,1,gone@marker.org,1", "2,2,gone@marker.org,bad"))
    p.elek("quarantine", "export", "rows.csv")
    p.pipeline(into="t2")
    p.run()
    left = [each["still_in"] for each in forget(p, exit=1).json["remaining"]]
    assert left == [
        "the table t, which into no longer names",
        "rows.csv",
        "the export of t to lake/, which the pipeline no longer has",
    ]
    p.sql("DROP TABLE t")
    (p.folder / "rows.csv").unlink()
    shutil.rmtree(p.folder / "lake")
    assert "Forgotten" in forget(p).stdout and b"marker" not in kept(p)


def test_a_dry_run_lists_each_place(p):
    plant(p, top={"exports": [{"parquet": "lake", "tables": ["t"]}]})
    p.elek("incident", "open", "Gone@marker.org complains")
    p.elek("incident", "close", "--fix", "x", "--cause", "y", "--out", "why.md")
    p.elek("report", "morning.html")
    p.pipeline(
        "in/{date}.csv",
        on_change="update",
        history=True,
        models={"n": {"from": "t"}},
        top={"exports": [{"parquet": "lake", "tables": ["t"]}]},
    )
    p.run()
    before = sorted(p.column("SELECT email FROM t_history"))
    found = places(forget(p, "gone@marker.org", "--dry-run"))
    assert (
        sorted(p.column("SELECT email FROM t_history")) == before
        and "marker" in (p.folder / "why.md").read_text()
    )
    assert found == places(forget(p))
    expected = {
        ("table", "t"): 1,
        ("history", "t_history"): 2,
        ("quarantine", "t"): 4,
        ("former model", "m"): 1,
        ("postmortem", "why.md"): 3,
        ("model", "n"): 1,
        ("export", "t to lake/"): 1,
    }
    assert found.items() >= expected.items()
    assert found.keys() - expected.keys() == {
        ("undo log", "t"),
        ("messages", None),
        ("report", "morning.html"),
    }
    assert b"marker" not in kept(p)


@pytest.mark.any_store
def test_a_batch_that_is_held_later_is_kept_without_the_person(p):
    p.contract(key(), col("v", "integer"), col("email"))
    test_taps.use_tap(p, **test_taps.POSITIVE)
    test_taps.send(p, test_taps.record(1, email="gone@marker.org"))
    forget(p)
    rows = [test_taps.record(2, email="gone@marker.org"), test_taps.record(3, -1), test_taps.record(4)]
    batch = test_taps.send(p, *rows, exit=1).hold["batch"]
    assert b"marker" not in kept(p)
    p.elek("release", batch, "--why", "known")
    assert p.rows("k") == [(4,)]


@pytest.mark.any_store
def test_a_rejected_row_takes_no_key_that_someone_else_has_had(p):
    people(p)
    p.pipeline("in/{date}.csv", replace="table", history=True, breaker={"max_deleted": "100%"})
    p.day(1, HEADER, "5,5,b@x.org,1", "6,6,c@x.org,1")
    p.day(2, HEADER, "6,6,c@x.org,2")
    rejected = "5,5,gone@marker.org,x", "7,7,gone@marker.org,x", "7,7,d@x.org,y", "8,8,gone@marker.org,x"
    p.day(3, HEADER, "6,6,c@x.org,3", *rejected)
    forget(p)
    assert p.column("SELECT email FROM t_history WHERE k = 5") == ["b@x.org"]
    p.day(4, HEADER, "5,5,b@x.org,1", "7,7,d@x.org,1", "8,8,new@marker.org,1")
    assert p.rows("k") == [(5,), (7,)]


@pytest.mark.any_store
def test_records_that_are_left_with_the_address_of_an_erased_row_are_named(p):
    people(p)
    p.load(lines(HEADER, "7,1,gone@marker.org,1", "x7,1,gone@marker.org,1", "x8,1,a@x.org,1"))
    assert "has 1 record with the email of a row that is erased" in forget(p, "7", column="k").stderr


@pytest.mark.any_store
def test_what_comes_later_does_not_bring_the_value_into_the_ledger(p):
    people(p)
    p.load(lines(HEADER, "1,1,gone@marker.org,1", "2,2,gone(at)marker.org,1"))
    forget(p)
    p.elek("quarantine", "export", "rows.csv")
    p.write("rows.csv", (p.folder / "rows.csv").read_text().replace("(at)", "@"))
    assert p.elek("replay", "--fixed", "rows.csv").counts == {"stale": 1, "forgotten": 1}
    (p.folder / "rows.csv").unlink()
    held = p.load(lines("3,3,gone@marker.org,1", "4,4,a@x.org,1"), "b.csv", exit=1)
    assert "marker" not in held.stdout and b"marker" not in kept(p)


@pytest.mark.any_store
def test_a_key_that_has_got_another_type_stays_out(p):
    p.contract(key("k", "string"), col("email"))
    p.load(lines("k,email", "01.07.2026,gone@marker.org", "2026-07-02,a@x.org"))
    forget(p)
    p.contract(key("k", "date"), col("email"))
    p.elek("migrate")
    assert p.load(lines("k,email", "01.07.2026,new@marker.org"), "b.csv").counts["forgotten"] == 1


def test_what_the_pipeline_has_left(p):
    p.contract(key(), col("email"), col("name"))
    p.pipeline(models={"m": {"from": "t", "steps": [{"select": ["k", "name"]}]}})
    p.load(lines("k,email,name", "1,gone@marker.org,Ann Marker", "2,a@x.org,Ann Marker"))
    table = {"contract": "t.odcs.yaml", "source": {"files": "in/a*"}, "into": "u"}
    p.write("other.yaml", {"store": p.store, "tables": {"u": table}})
    p.run("-f", "other.yaml")
    p.pipeline()
    (left,) = forget(p, exit=1).json["remaining"]
    assert left["still_in"].startswith("the table u") and p.column("SELECT k FROM m") == [2]


@pytest.mark.any_store
def test_a_name_that_is_a_word_leaves_other_messages_alone(p):
    p.contract(key(), col("name"), col("n", "integer"))
    p.load(lines("k,name,n", "1,Integer,1", "2,b,x"))
    forget(p, "Integer", column="name")
    assert "is not an integer" in p.messages()[3]


@pytest.mark.any_store
@pytest.mark.parametrize(("column", "value"), [("email", "ann@x.org"), ("name", "Jordan")])
def test_a_former_model_keeps_those_whose_value_only_contains_the_persons(p, column, value):
    p.contract(key(), col("email"), col("name"))
    p.pipeline(models={"m": {"from": "t", "steps": [{"select": ["email", "name"]}]}})
    p.load(lines("k,email,name", "1,Ann@x.org,JORDAN", "2,mary.ann@x.org,Lee Jordan", "3,ann@x.org.uk,Bo"))
    p.pipeline()
    forget(p, value, column=column)
    assert sorted(p.column("SELECT name FROM m")) == ["Bo", "Lee Jordan"]
