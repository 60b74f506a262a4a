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


@pytest.mark.parametrize(
    "columns", [[key(), key("v", "string")], [key("k", "string"), col("v")], [col("k", "integer"), col("v")]]
)
def test_another_key_or_type_is_refused_and_the_advice_works(p, columns):
    p.contract(*columns)
    assert "RENAME" in p.run(exit=2).stderr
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
