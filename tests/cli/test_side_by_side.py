"""In PostgreSQL, tables that do not depend on one another load at the same time."""

import json

import pytest
from project import col, key, lines
from servers import eventually

pytestmark = pytest.mark.stores("postgres")


def two_tables(p, **first):
    p.contract(key(), col("v", "integer"))
    tables = {
        name: {"contract": "t.odcs.yaml", "into": name, "source": {"files": f"{name}/*.csv"}} for name in "tu"
    }
    tables["t"] |= first
    p.write("elek.yaml", {"store": p.store, "tables": tables})
    for name in tables:
        p.write(f"{name}/a.csv", lines(f"k,v,only_{name}", "1,1,x", "2,2,x"))


def test_the_second_does_not_wait_for_the_first(p, validator):
    def after_the_second(body):
        eventually(lambda: p.column("SELECT count(*) FROM u") == [2], 20)
        return {"results": [{"valid": True} for _ in body["rows"]]}

    validator.answer = after_the_second
    two_tables(p, validator={"url": validator.url})
    done = p.run("--threads", "2")
    assert [(name, done.counts_of(name)) for name in done.json["tables"]] == [
        ("t", {"loaded": 2}),
        ("u", {"loaded": 2}),
    ]
    assert [warning[:2] for warning in done.json["warnings"]] == ["t:", "u:"]


def test_a_failure_keeps_the_others_rows_and_counts(p):
    two_tables(p)
    p.run()
    p.sql("ALTER TABLE u ADD CHECK (v < 3)")
    for name in "tu":
        p.write(f"{name}/b.csv", lines("k,v", "3,3"))
    failed = p.run("--threads", "2", exit=2)
    assert "a row of u/b.csv is refused" in failed.stderr
    assert (failed.counts_of("t"), p.rows("k")) == ({"loaded": 1}, [(1,), (2,), (3,)])


def test_many_tables_each_get_their_own_rows(p):
    p.contract(key())
    names = [f"t{number}" for number in range(12)]
    table = {"contract": "t.odcs.yaml"}
    tables = {name: table | {"into": name, "source": {"files": f"{name}.csv"}} for name in names}
    p.write("elek.yaml", json.dumps({"store": p.store, "tables": tables}))
    for count, name in enumerate(names, 1):
        p.write(f"{name}.csv", lines("k", *range(count)))
    done = p.run("--threads", "4", "--memory", "1GB").json["tables"]
    assert [(name, table["loaded"]) for name, table in done.items()] == list(
        zip(names, range(1, 13), strict=True)
    )
    assert [len(p.sql(f"SELECT k FROM {name}")) for name in names] == list(range(1, 13))
