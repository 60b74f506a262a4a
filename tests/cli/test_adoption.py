"""What a table that elek did not create may have: triggers, foreign keys, identities and UUIDs."""

import pytest
from project import col, key, lines

ONE, TWO = "0b1f3c9e-55aa-4c1d-9e00-00000000000a", "fb1f3c9e-55aa-4c1d-9e00-00000000000b"
SKIPPING = {
    "sqlite": ["CREATE TRIGGER skip BEFORE {} ON t BEGIN SELECT RAISE(IGNORE); END"],
    "postgres": [
        "CREATE FUNCTION skip() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END'",
        "CREATE TRIGGER skip BEFORE {} ON t FOR EACH ROW EXECUTE FUNCTION skip()",
    ],
}


@pytest.fixture(autouse=True)
def adopting(p):
    p.contract(key(), col("v", "integer"))
    p.pipeline(adopt=True, on_change="update", replace="table")


@pytest.mark.stores("sqlite", "postgres")
@pytest.mark.parametrize("event", ["INSERT", "UPDATE", "DELETE"])
def test_a_write_that_a_trigger_skips_is_not_counted(p, event):
    p.load(lines("k,v", "1,1", "2,2"))
    for statement in SKIPPING[p.db.kind]:
        p.sql(statement.format(event))
    assert "trigger" in p.load(lines("k,v", "2,5", "3,3"), "b.csv", exit=2).stderr
    assert p.rows("k, v") == [(1, 1), (2, 2)] and p.status(exit=1).counts == {"loaded": 2}


@pytest.mark.stores("sqlite", "postgres")
def test_a_foreign_key_holds(p):
    p.sql("CREATE TABLE people (id BIGINT PRIMARY KEY)")
    p.sql("CREATE TABLE t (k BIGINT PRIMARY KEY, v BIGINT REFERENCES people (id))")
    assert "a.csv" in p.load(lines("k,v", "1,7"), exit=2).stderr
    assert p.rows("k") == []


@pytest.mark.stores("postgres")
@pytest.mark.parametrize(
    ("table", "said"),
    [
        ("UNLOGGED TABLE t (k bigint PRIMARY KEY, v bigint)", "SET LOGGED"),
        ("TABLE t (k bigint PRIMARY KEY, v bigint GENERATED ALWAYS AS IDENTITY)", "BY DEFAULT"),
    ],
)
def test_what_would_fail_later_is_refused_at_once(p, table, said):
    p.sql(f"CREATE {table}")
    assert said in p.run(exit=2).stderr


@pytest.mark.stores("postgres")
def test_a_key_may_be_an_identity(p):
    p.sql("CREATE TABLE t (k bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, v bigint)")
    p.load(lines("k,v", "5,1"))
    assert p.load(lines("k,v", "5,2", "6,3"), "b.csv").counts == {"updated": 1, "loaded": 1}


@pytest.mark.stores("postgres", "duckdb")
def test_a_key_may_be_a_uuid(p):
    p.sql("CREATE TABLE t (k UUID PRIMARY KEY, v BIGINT)")
    p.sql(f"INSERT INTO t VALUES ('{ONE}', 1)")
    p.contract(key("k", "string"), col("v", "integer"))
    models = {"m": {"from": "t", "steps": [{"derive": {"u": "upper(k)"}}]}}
    p.pipeline(adopt=True, on_change="update", replace="table", models=models)
    counts = p.load(lines("k,v", f"{ONE.upper()},1", f"{TWO},2", "none,3")).counts
    assert counts == {"duplicate": 1, "loaded": 1, "quarantined": 1, "repaired": 1}
    assert p.load(lines("k,v", f"{TWO},3"), "b.csv").counts == {"updated": 1, "deleted": 1}
    assert p.sql("SELECT u, v FROM m") == [(TWO.upper(), 3)]
