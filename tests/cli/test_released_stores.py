"""A store of each released ledger format opens whole, and goes on as a new one would.

The files in tests/stores are never changed. To add the present format before it is replaced:
ELEK_FREEZE=1 tools/with test pytest tests/cli/test_released_stores.py -k freeze
"""

import gzip
import os
import subprocess

import pytest
from project import ELEK, ROOT, col, key, tools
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
    del status["tables"]["t"]["repairs"]  # older formats did not count them
    queries = ["k, day, n FROM t", "* FROM m", "batch, line, state, raw FROM elek_quarantine"]
    return status, [sorted(p.sql("SELECT " + query)) for query in queries]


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
    if frozen.name < "format-3":
        assert "without undo" in p.undo(1, exit=1).stderr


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


if os.environ.get("ELEK_FREEZE"):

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
