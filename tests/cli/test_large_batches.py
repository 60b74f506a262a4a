"""A store writes many rows on other threads. What goes wrong there must show as it does for a few."""

import pytest
from project import col, key, lines

ROWS = 130_000


@pytest.fixture(autouse=True)
def contract(p):
    p.contract(key(), col("v"), col("n", "integer"))


def test_rows_and_rejects_keep_their_lines(p):
    rows = (f"{k},w{k % 7},{'x' if k % 10 == 0 else k}" for k in range(ROWS))
    assert p.load(lines("k,v,n", *rows)).counts == {"loaded": ROWS * 9 // 10, "quarantined": ROWS // 10}
    wrong = "n <> k OR _elek_line <> k + 2 OR v <> 'w' || (k % 7)"
    assert p.sql(f"SELECT count(*), count(CASE WHEN {wrong} THEN 1 END) FROM t") == [(ROWS * 9 // 10, 0)]
    assert p.column("SELECT line FROM elek_quarantine ORDER BY id") == list(range(2, ROWS + 2, 10))


@pytest.mark.parametrize("refused", [100, ROWS - 1])
def test_a_row_that_the_table_refuses_takes_the_batch_back(p, refused):
    p.sql(f"CREATE TABLE t (k bigint PRIMARY KEY, v text, n bigint CHECK (n <> {refused}))")
    p.pipeline(adopt=True)
    failed = p.load(lines("k,v,n", *(f"{k},w,{k}" for k in range(ROWS))), exit=2)
    assert "a row of in/a.csv is refused" in failed.stderr
    assert p.rows("k") == []
