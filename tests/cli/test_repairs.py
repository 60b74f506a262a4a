"""Repaired values are counted by column."""

from project import col, key, lines

ROWS = lines("k,n,kind", "1, 1,A", "2,2, b", "3,3,B", "4,many,B", "5,5,a")


def repairs(result):
    return [(repair["column"], repair["count"]) for repair in result.table["repairs"]]


def prepare(p, **settings):
    kinds = [{"metric": "invalidValues", "arguments": {"validValues": ["a", "b"]}, "mustBe": 0}]
    p.contract(key(), col("n", "integer"), col("kind", quality=kinds))
    p.pipeline(**settings)


def test_only_rows_that_pass_count(p):
    prepare(p)
    assert repairs(p.load(ROWS)) == repairs(p.status()) == [("kind", 3), ("n", 1)]
    assert "repairs: 3 in kind, 1 in n" in p.elek("status", text=True).stdout


def test_a_value_that_is_repaired_twice_counts_once(p):
    prepare(p)
    p.write("a.csv", lines("k,n,kind", "1,1, A"))
    assert repairs(p.elek("check", "t.odcs.yaml", "a.csv", "--clean", "kind=trim(kind)")) == [("kind", 1)]


def test_a_batch_counts_while_it_is_committed(p):
    prepare(p, on_error="breaker", breaker={"min_rows": 1})
    assert repairs(p.load(ROWS, exit=1)) == repairs(p.status(exit=1)) == []
    for command, count in ("release", 2), ("undo", 0), ("release", 2):
        p.elek(command, "in/a.csv", "--why", "a test")
        assert len(repairs(p.status())) == count


def test_a_replayed_row_counts_once(p):
    prepare(p)
    p.load(ROWS + "5,6,A\n")
    p.elek("quarantine", "export", "rows.csv")
    p.write("rows.csv", (p.folder / "rows.csv").read_text().replace(",many,", ",4,"))
    for _ in range(2):
        p.elek("replay", "--fixed", "rows.csv")
        assert repairs(p.status()) == [("kind", 5), ("n", 1)]


def test_they_outlast_pruning(p):
    prepare(p, undo_for="0s", on_change="update")
    for n in range(3):
        p.load(lines("k,n,kind", f"1,{n},A"))
    before = p.sql("SELECT count(*) FROM elek_batches")
    p.elek("prune", "--older-than", "0s")
    assert p.sql("SELECT count(*) FROM elek_batches") < before
    assert repairs(p.status()) == [("kind", 3)]
