"""A contract that changes under a stored table."""

import pytest
from project import col, key, lines


@pytest.fixture(autouse=True)
def loaded(p):
    p.contract(key(), col("v"))
    p.load(lines("k,v", "1,a"))


def test_a_new_column_is_compared_only_in_rows_stored_since(p):
    p.contract(key(), col("v"), col("w"))
    assert p.load(lines("k,v,w", "1,a,x", "2,b,"), "b.csv").counts == {"duplicate": 1, "loaded": 1}
    assert p.load(lines("k,v,w", "1,a,y", "2,b,y"), "c.csv").counts == {"duplicate": 1, "conflict": 1}


def test_a_column_that_leaves_the_contract_keeps_its_values(p):
    p.contract(key())
    p.load(lines("k", 2), "b.csv")
    p.contract(key(), col("v"))
    assert p.load(lines("k,v", "2,b"), "c.csv").counts == {"duplicate": 1}
    assert p.rows("k, v") == [(1, "a"), (2, None)]


def test_a_run_under_an_older_contract_hides_no_change(p):
    p.contract(key())
    p.run()
    p.contract(key(), col("v"))
    assert p.load(lines("k,v", "1,changed"), "b.csv").counts == {"conflict": 1}


def test_a_column_may_be_dropped_by_hand_and_come_back(p):
    p.contract(key())
    p.run()
    p.sql("ALTER TABLE t DROP COLUMN v")
    p.contract(key(), col("v", "integer"))
    assert p.load(lines("k,v", "1,5", "2,6"), "b.csv").counts == {"duplicate": 1, "loaded": 1}


def test_the_contract_may_gain_a_column_that_the_table_has(p):
    p.sql("ALTER TABLE t ADD COLUMN w TEXT")
    p.contract(key(), col("v"), col("w", "integer"))
    assert "has a column w already" in p.run(exit=2).stderr
    p.contract(key(), col("v"), col("w"))
    p.load(lines("k,v,w", "2,b,c"), "b.csv")
    assert p.rows("k, w") == [(1, None), (2, "c")]


@pytest.mark.parametrize(
    "wrong", [{"models": {"m": {"from": "t", "steps": [{"filter": "x > 1"}]}}}, {"key": ["v"]}]
)
def test_status_sees_what_would_stop_a_run(p, wrong):
    p.pipeline(**wrong)
    assert p.status(exit=2).json["error"] == p.run(exit=2).json["error"]


@pytest.mark.parametrize(
    "columns", [[key(), key("v", "string")], [key("k", "string"), col("v")], [col("k", "integer"), col("v")]]
)
def test_another_key_or_type_stops_a_run_until_the_table_is_renamed(p, columns):
    p.contract(*columns)
    assert "elek migrate" in p.run(exit=2).stderr
    assert p.column("SELECT count(*) FROM elek_runs") == [1]
    p.sql("ALTER TABLE t RENAME TO t_old")
    assert p.run().counts == p.status().counts == {"loaded": 1}


def test_a_table_that_elek_did_not_load_is_left_alone(p):
    p.sql("CREATE TABLE mine (k BIGINT)")
    p.pipeline(into="mine")
    assert "did not load" in p.run(exit=2).stderr


def test_a_later_ledger_format_is_refused(p):
    p.sql(f"UPDATE {'_elek.' * (p.db.kind == 'postgres')}_elek_ledger SET format = 999")
    assert "upgrade" in p.run(exit=2).stderr
    p.status(exit=2)
