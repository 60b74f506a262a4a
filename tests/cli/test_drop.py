"""A table goes with all that is kept of it, and takes nothing else along."""

import json

import pytest
from lakes import Folder
from markers import cells_of_the_store
from project import col, key, lines

HEADER = "k,v,n"
WHY = "--why", "retired"


def two_tables(p, **settings):
    p.contract(key(), col("v"), col("n", "integer"))
    table = {"contract": "t.odcs.yaml", "on_change": "update", "history": True} | settings
    tables = {name: table | {"source": {"files": name + "/{date}.csv"}, "into": name} for name in "tu"}
    p.write("elek.yaml", {"store": p.store, "tables": tables, "exports": [Folder(p).entry]})


def take_out(p, name):
    pipeline = json.loads((p.folder / "elek.yaml").read_text())
    del pipeline["tables"][name]
    p.write("elek.yaml", pipeline)


def test_nothing_of_it_is_left_in_the_store(p):
    two_tables(p, checks=[{"name": "small", "assert": "n < 5"}])
    for name, text in ("t", "marker"), ("u", "other"):
        p.write(f"{name}/2026-07-01.csv", lines(HEADER, f"1,{text},1", f"2,{text},{text}"))
        p.run()
        p.write(f"{name}/2026-07-02.csv", lines(HEADER, f"1,{text}2,2"))
    p.run()
    p.write("t/2026-07-02.csv", lines(HEADER, "1,marker3,9"))
    p.write("t/2026-07-03.csv", lines(HEADER, *(f"{k},marker,marker" for k in range(9))))
    p.run(exit=1)
    before = p.status(exit=1).counts_of("u")
    take_out(p, "t")
    assert p.elek("drop", "t", *WHY, "--dry-run").json["dropped"][0] == {"table": "t", "rows": 1}
    assert p.has_table("t")
    done = p.elek("drop", "t", *WHY).json
    assert [each["table"] for each in done["dropped"]] == ["t", "t_history"]
    assert {each["of"] for each in done["left"] if "lake" in each["at"]} == {"t", "t_history"}
    assert not {"t", "t_history"} & p.db.tables() and Folder(p).rows()
    assert not [cell for cell in cells_of_the_store(p) if b"marker" in cell or b"t/2026" in cell]
    for view in "batches", "quarantine", "checks", "incidents":
        assert "t" not in p.column(f"SELECT table_name FROM elek_{view}")
    assert p.sql("SELECT table_name, action, why FROM elek_decisions") == [("t", "drop", "retired")]
    assert p.status().counts == before
    p.elek("undo", "u/2026-07-02.csv", *WHY)
    assert p.sql("SELECT v FROM u") == [("other",)]


def test_a_table_starts_from_scratch_but_for_who_is_forgotten(p):
    two_tables(p)
    take_out(p, "u")
    p.write("t/2026-07-01.csv", lines(HEADER, "1,a,1", "2,gone,1"))
    p.run()
    p.elek("forget", "t", "--where", "v=gone", "--why", "asked")
    assert "makes it anew" in p.elek("drop", "t", *WHY).json["warnings"][0]
    p.contract(key("k", "string"), col("v"), col("n", "number"))
    assert p.run().counts == {"loaded": 1, "stale": 1, "forgotten": 1}
    assert [row[0] for row in Folder(p).rows()] == ["1"]


def test_an_old_export_of_its_quarantine_edits_no_new_row(p):
    p.contract(key(), col("v"), col("n", "integer"))
    p.day(1, HEADER, "1,a,bad")
    p.elek("quarantine", "export", "rows.csv")
    p.write("rows.csv", (p.folder / "rows.csv").read_text().replace(",bad,", ",5,"))
    p.elek("drop", "t", *WHY)
    p.day(1, HEADER, "7,a,worse")
    assert "no entry" in p.elek("replay", "--fixed", "rows.csv", exit=2).stderr


@pytest.mark.any_store
def test_forget_names_the_export_that_it_has_left(p):
    p.contract(key(), col("v"), col("n", "integer"))
    p.pipeline(top={"exports": [Folder(p).entry]})
    p.day(1, HEADER, "1,gone@marker.org,1")
    p.elek("drop", "t", *WHY)
    p.pipeline(into="t2")
    p.run()
    assert "lake/" in p.elek("forget", "t", "--where", "k=1", *WHY, exit=1).json["remaining"][0]["still_in"]


@pytest.mark.any_store
def test_what_it_refuses(p):
    two_tables(p)
    pipeline = json.loads((p.folder / "elek.yaml").read_text())
    pipeline["tables"]["u"]["contract"] = "u.odcs.yaml"
    p.contract(key(relationships=[{"to": "t.k"}]), col("v"), col("n", "integer"), file="u.odcs.yaml")
    p.write("elek.yaml", pipeline)
    for name in "tu":
        p.write(f"{name}/2026-07-01.csv", lines(HEADER, "1,a,1"))
    p.run()
    p.sql("CREATE TABLE mine (k integer)")
    assert "no table" in p.elek("drop", "mine", *WHY, exit=2).stderr
    assert "is the history of" in p.elek("drop", "t_history", *WHY, exit=2).stderr
    assert "refer to t" in p.elek("drop", "t", *WHY, exit=1).stderr
    assert {"mine", "t", "t_history"} <= p.db.tables()


def test_a_model_that_the_pipeline_no_longer_has(p):
    p.contract(key())
    p.pipeline(models={"m": {"from": "t", "steps": [{"filter": "k > 0"}]}})
    p.load("k\n1\n")
    p.pipeline()
    p.elek("drop", "m", *WHY)
    assert not p.has_table("m") and p.sql("SELECT * FROM elek_steps") == []
