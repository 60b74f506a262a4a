"""What is particular to DuckDB."""

import pytest
from project import col, key, lines

pytestmark = pytest.mark.stores("duckdb")


@pytest.fixture(autouse=True)
def contract(p):
    p.contract(key(), col("v"))


def test_a_file_that_another_process_has_open_is_worth_another_try(p):
    p.pipeline(top={"lock_timeout": "100ms"})
    p.load(lines("k,v", "1,a"))
    p.write("in/b.csv", lines("k,v", "2,b"))
    with p.db.connect():
        assert "another process has the store open" in p.run(exit=3).stderr
        p.status(exit=3)
    assert p.run().counts == {"loaded": 1}


def test_a_query_reaches_no_file(p):
    p.pipeline(checks=[{"name": "c", "sql": "SELECT * FROM read_text('elek.yaml')"}])
    assert "disabled" in p.run(exit=2).stderr


def test_a_file_of_another_kind_is_left_alone(p):
    p.write(p.store, "notes\n" * 5000)
    assert "DuckDB file" in p.load(lines("k,v", "1,a"), exit=2).stderr
    assert p.db.contents() == b"notes\n" * 5000


def test_nothing_is_left_in_the_temporary_folder(p):
    scratch = p.folder / "scratch"
    scratch.mkdir()
    p.env["TMPDIR"] = str(scratch)
    p.load(lines("k,v", "1,a"))
    assert p.load(lines("k,v", "1,a"), "b.csv", "--dry-run").counts == {"duplicate": 1}
    assert not list(scratch.iterdir())
