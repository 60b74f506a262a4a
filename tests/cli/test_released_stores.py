"""A store of each released ledger format opens whole, and goes on as a new one would.

The files in tests/stores are never changed. To add the present format before it is replaced:
ELEK_FREEZE=1 tools/with test pytest tests/cli/test_released_stores.py -k freeze
"""

import gzip
import json
import os
import shutil
import subprocess

import pytest
import test_taps
from lakes import Folder
from project import ELEK, ROOT, col, key, lines, tools
from topics import Topic

STORES = ROOT / "tests/stores"


def set_up(p):
    p.contract(key(), col("day", "date"), col("n", "decimal(9,2)", required=True))
    models = {"m": {"from": "t", "steps": [{"group": ["window"]}, {"summarize": {"total": "sum(n)"}}]}}
    checks = [{"name": "small", "assert": "n < 100"}]
    p.pipeline("in/{date}.csv", on_error="breaker", window={"column": "day"}, checks=checks, models=models)
    p.write("in/2026-07-01.csv", "k,day,n\n1,2026-07-01,1.50\n2,2026-07-01,x\n3,01.07.2026,500\n")
    p.write("in/2026-07-02.csv", "k,day,n\n1,2026-07-01,1.5\n3,2026-07-01,5\n4,2026-07-01,2\n")
    p.write("in/2026-07-03.csv", "k,day,n\n5,2026-07-03,\n")


def make_history(p):
    p.run("--to", "2026-07-03", exit=1)
    p.elek("waive", "small", "--why", "it is true")
    p.run("--to", "2026-07-03")
    p.run(exit=1)


def postgres_program(name):
    return f"{tools('postgres')}/bin/{name}"


def restore(p, frozen):
    content = gzip.decompress((frozen / f"{p.db.kind}.gz").read_bytes())
    if p.db.kind == "postgres":
        command = [postgres_program("psql"), "-Xq", "-v", "ON_ERROR_STOP=1", p.store]
        subprocess.run(command, input=content, check=True, capture_output=True)
    else:
        p.db.path.write_bytes(content)


def picture(p):
    status = p.status(exit=(0, 1)).json
    del status["incidents"]  # named by their day
    del status["tables"]["t"]["last_batch"]["loaded_at"]
    del status["tables"]["t"]["repairs"]  # older formats did not count them
    for reason in status["tables"]["t"]["reasons"]:
        reason["example"]["message"] = reason["example"]["message"].split("; ")[0]  # remedies are reworded
    queries = ["k, day, n FROM t", "* FROM m", "batch, line, state, raw FROM elek_quarantine"]
    return status, [sorted(p.sql("SELECT " + query)) for query in queries]


def columns_of_ledger(p):
    if p.db.kind == "sqlite":
        return set(p.sql("SELECT t.name, c.name FROM sqlite_master t LEFT JOIN pragma_table_info(t.name) c"))
    return set(
        p.sql("SELECT table_name, column_name FROM information_schema.columns WHERE table_name LIKE '%elek%'")
    )


@pytest.mark.parametrize("frozen", sorted(STORES.glob("format-*")), ids=lambda folder: folder.name)
def test_it_opens_whole(p, other, frozen):
    for project in p, other:
        set_up(project)
    make_history(other)
    restore(p, frozen)
    assert picture(p) == picture(other)
    p.elek("report", "page.html")
    assert "Last loaded" in (p.folder / "page.html").read_text()
    for project in p, other:
        project.elek("release", "2026-07-03.csv", "--why", "known")
        assert project.load("k,day,n\n6,2026-07-04,3\n", "2026-07-04.csv").counts == {"loaded": 1}
        project.elek("replay", "--overwrite")
        assert project.sql("SELECT * FROM elek_offsets") == []
    assert picture(p) == picture(other)
    p.undo(4, exit=(0, 1))
    assert (6,) not in p.rows("k")
    assert columns_of_ledger(p) == columns_of_ledger(other)
    if frozen.name < "format-3":
        assert "without undo" in p.undo(1, exit=1).stderr


@pytest.mark.parametrize("frozen", sorted(STORES.glob("format-*")), ids=lambda folder: folder.name)
def test_it_answers_moves_and_reloads(p, other, new_store, frozen):
    for project in p, other:
        set_up(project)
    make_history(other)
    restore(p, frozen)
    assert p.shown() == other.shown()
    assert [p.why(k)["summary"] for k in range(7)] == [other.why(k)["summary"] for k in range(7)]
    new = new_store(p.db.kind)
    p.elek("move", new.location, exit=(0, 1))
    p.use(new)
    assert picture(p) == picture(other)
    for project in p, other:
        assert project.reload().batches == {"committed": 2}
    assert picture(p) == picture(other)


def set_up_topic(p, brokers, **settings):
    p.contract(key(), col("n", "integer"))
    p.pipeline({"brokers": brokers, "topic": "frozen", "timeout": "1s"}, **settings)


@pytest.mark.parametrize("frozen", sorted(STORES.glob("topic-*")), ids=lambda folder: folder.name)
def test_a_topics_offsets_hold_and_quarantine_are_whole(p, brokers, frozen):
    restore(p, frozen)
    set_up_topic(p, brokers, on_change="update")
    status = p.status(exit=1)
    assert (status.counts, status.hold["batch"]) == (
        {"loaded": 2, "quarantined": 2, "halted": 2},
        "frozen/0/4",
    )
    assert p.elek("replay").counts == {"updated": 2, "deleted": 1}
    assert p.rows("k, n") == [(2, -5)]
    assert p.column("SELECT next_offset FROM elek_offsets") == [4]
    p.elek("discard", "frozen/0/4", "--why", "wrong")
    assert p.column("SELECT next_offset FROM elek_offsets") == [6]


def set_up_past(p):
    """Files with a history, a hashed column and an export, and a tap beside them."""
    p.env["SECRET"] = "a secret that is long enough for a key"
    p.contract(key(), col("email"), col("n", "integer"))
    settings = {"on_change": "update", "replace": "file", "history": True}
    exports = [Folder(p).entry | {"adopt": True}]
    p.pipeline(
        "in/{date}.csv",
        protect={"secret": "${SECRET}", "hash": ["email"]},
        top={"exports": exports},
        **settings,
    )
    pipeline = json.loads((p.folder / "elek.yaml").read_text())
    tap = {"command": test_taps.COMMAND, "stream": "u", "config": {"user": "a"}}
    pipeline["tables"]["u"] = {"contract": "u.odcs.yaml", "source": {"tap": tap}, "into": "u"}
    p.write("elek.yaml", pipeline)
    p.contract(key(), col("v", "integer"), file="u.odcs.yaml")
    test_taps.script(p, ["resume"], test_taps.record(1, stream="u"), test_taps.state(1))


def make_past(p):
    header = "k,email,n"
    p.day(1, header, "1,a@x.org,1", "2,gone@x.org,1", "3,c@x.org,1")
    p.elek("forget", "t", "--where", "email=gone@x.org", "--why", "asked")
    p.day(2, header, "1,a@x.org,2", "3,c@x.org,1", "4,d@x.org,bad")
    p.day(3, header, "1,a@x.org,3", "5,e@x.org,3")
    p.day(4, header, "3,c@x.org,4", "5,e@x.org,4")
    p.undo(3)


def picture_of_past(p):
    p.run()
    history = sorted(p.sql("SELECT k, email, n, valid_from, valid_to FROM t_history"), key=str)
    assert (Folder(p).rows(), Folder(p).rows(name="t_history")) == (p.rows("k, email, n"), history)
    status = p.status()
    return (
        p.rows("k, email, n"),
        history,
        p.sql("SELECT k FROM u ORDER BY k"),
        status.counts_of("t"),
        status.counts_of("u"),
    )


@pytest.mark.parametrize("frozen", sorted(STORES.glob("past-*")), ids=lambda folder: folder.name)
def test_all_that_is_kept_beside_a_table_goes_on(p, other, frozen):
    def replay(project):
        project.elek("quarantine", "export", "rows.csv", "--table", "t")
        project.write("rows.csv", (project.folder / "rows.csv").read_text().replace(",bad", ",7"))
        project.elek("replay", "--fixed", "rows.csv")

    def go_on_with_the_tap(project):
        steps = [
            test_taps.record(k // 2, stream="u") if k % 2 == 0 else test_taps.state(k // 2)
            for k in range(2, 6)
        ]
        test_taps.script(project, ["resume"], *steps)

    for project in p, other:
        set_up_past(project)
    make_past(other)
    restore(p, frozen)
    shutil.unpack_archive(frozen / f"{p.db.kind}-lake.tar.gz", p.folder / "lake", filter="data")
    shutil.copytree(other.folder / "in", p.folder / "in")
    for step in [
        lambda project: project.elek("verify"),
        lambda project: project.elek("release", "2026-07-03.csv", "--why", "right"),
        lambda project: project.undo(2),
        lambda project: project.elek("release", "2026-07-02.csv", "--why", "right"),
        replay,
        lambda project: project.day(4, "k,email,n", "6,gone@x.org,5", "5,e@x.org,5"),
        go_on_with_the_tap,
    ]:
        step(p)
        step(other)
        assert picture_of_past(p) == picture_of_past(other)
    assert p.rows("k, n") == [(1, 3), (3, 1), (4, 7), (5, 5)]


def test_an_erasure_binds_a_new_table_and_the_old_one_is_still_reached(p):
    set_up_past(p)
    restore(p, STORES / "past-3")
    p.pipeline("in/{date}.csv", into="t2", protect={"secret": "${SECRET}", "hash": ["email"]})
    loaded = p.day(5, "k,email,n", "6,Gone@x.org,5", "7,a@x.org,5")
    assert loaded.counts == {"loaded": 1, "stale": 1, "forgotten": 1}
    assert (1,) in p.rows("k")
    p.elek("forget", "t", "--where", "email=a@x.org", "--why", "asked")
    assert p.sql("SELECT k FROM t2") == p.sql("SELECT k FROM t_history WHERE k = 1") == []
    assert p.rows("k") == [(3,), (5,)]


@pytest.mark.parametrize("change", ["DELETE FROM t", "UPDATE t SET n = 9 WHERE k = 3"])
def test_a_history_outlasts_a_change_by_hand_before_the_upgrade(p, change):
    set_up_past(p)
    restore(p, STORES / "past-3")
    (p.folder / "in").mkdir()
    versions = "SELECT k, n, valid_from FROM t_history"
    before = set(p.sql(versions))
    p.sql(change)
    assert "something else has changed" in p.run(exit=int(change == "DELETE FROM t")).stderr
    p.elek("verify", "--accept")
    assert before <= set(p.sql(versions))


OBJECTS = lines(*(json.dumps({"k": k, "o": {"gift": None}, "amount": 20.5 + k}) for k in range(50)))


def set_up_habits(p):
    p.contract(key(), col("o", "object"), col("amount", "decimal(9,2)"))
    kinds = {"t": {}, "keyless": {"key": [], "replace": "none"}, "snapshots": {"replace": "table"}}
    tables = {
        name: {"contract": "t.odcs.yaml", "source": {"files": name + "/*"}, **more}
        for name, more in kinds.items()
    }
    p.write("elek.yaml", {"store": p.store, "tables": tables})
    for name in kinds:
        p.write(f"{name}/1.jsonl", OBJECTS)


def test_objects_that_were_stored_without_their_null_members_are_no_conflict(p):
    set_up_habits(p)
    restore(p, STORES / "habits-3")
    for name in "t", "keyless", "snapshots":
        p.write(f"{name}/1.jsonl", OBJECTS + "\n")
    done = p.run()
    assert done.counts_of("t") == done.counts_of("keyless") == {"duplicate": 50}
    assert done.counts_of("snapshots") == {"updated": 50}


@pytest.mark.parametrize(
    ("file", "text", "cause"),
    [
        ("t/2.csv", "k,amount\n70,25\n", "schema"),
        ("t/2.csv", lines("k,o,amount", *(f"{k},{{}},{k * 50}" for k in range(60, 90))), "scale"),
        ("snapshots/2.jsonl", lines(*OBJECTS.splitlines()[:45]), "deleted"),
    ],
    ids=["a column", "a scale", "an end"],
)
def test_a_profile_starts_with_what_the_table_shows(p, file, text, cause):
    set_up_habits(p)
    restore(p, STORES / "habits-3")
    p.write(file, text)
    assert [hold["cause"] for table in p.run(exit=1).json["tables"].values() for hold in table["holds"]] == [
        cause
    ]


if os.environ.get("ELEK_FREEZE"):

    def test_freeze_habits(p):
        set_up_habits(p)
        p.run()
        freeze(p, "habits")

    def test_freeze_a_past(p):
        set_up_past(p)
        make_past(p)
        shutil.make_archive(
            freeze(p, "past") / f"{p.db.kind}-lake",
            "gztar",
            p.folder / "lake",
            owner="nobody",
            group="nogroup",
        )

    def test_freeze_files(p):
        set_up(p)
        make_history(p)
        freeze(p, "format")

    def test_freeze_a_topic(p, brokers):
        topic = Topic(brokers, "frozen").create()
        topic.send({"k": 1, "n": 1}, {"k": 2, "n": 2}, {"k": 2, "n": -5})
        topic.send(None, key="1")
        set_up_topic(p, brokers, rules=[{"name": "tombstone", "assert": "n > 0"}])
        p.run()
        topic.send(b"x", b"y")
        set_up_topic(p, brokers, on_error="breaker", breaker={"min_rows": 1})
        p.run(exit=1)
        topic.delete()
        freeze(p, "topic")

    def freeze(p, kind):
        number = subprocess.check_output([ELEK, "--version"], text=True).split()[-1].strip(")")
        dump = [postgres_program("pg_dump"), "--no-owner", p.store]
        content = subprocess.check_output(dump) if p.db.kind == "postgres" else p.db.contents()
        (STORES / f"{kind}-{number}").mkdir(exist_ok=True)
        with open(STORES / f"{kind}-{number}/{p.db.kind}.gz", "xb") as out:
            out.write(gzip.compress(content, mtime=0))
        return STORES / f"{kind}-{number}"
