"""Each matching sheet of a workbook as a batch."""

import pytest
from file_servers import Web
from packing import book_of, zipped
from project import col, key

pytestmark = pytest.mark.any_store


def table(*keys):
    return [["k", "v"], *([k, k * 10] for k in keys)]


@pytest.fixture(autouse=True)
def contract(p):
    p.contract(key(), col("v", "integer"))
    p.pipeline(source={"sheet": "*"})


def names(p):
    return p.column("SELECT batch FROM elek_batches ORDER BY id")


def test_each_sheet_that_shows_rows_is_a_batch(p):
    p.write("in/b.csv", "k,v\n4,40\n")
    p.write("in/c.zip", zipped({"deep/d.xlsx": book_of({"East": table(5)})}))
    result = p.load(
        book_of({"North": table(1), "South.csv": table(2), "Blank": [], "Old": table(3)}, ["Old"]), "a.xlsx"
    )
    assert names(p) == ["in/a.xlsx/North", "in/a.xlsx/South.csv", "in/b.csv", "in/c.zip/deep/d.xlsx/East"]
    assert p.rows("k") == [(1,), (2,), (4,), (5,)]
    assert result.json["warnings"] == ['t: in/a.xlsx hides its sheet "Old", which is left out']
    assert p.run().counts == {}
    p.elek("undo", "North", "--why", "wrong")
    assert p.rows("k") == [(2,), (4,), (5,)]


def test_only_the_sheets_that_have_changed_are_loaded_again(p):
    p.contract(col("k", "integer"), col("v", "integer"))
    p.load(book_of({"A": table(1), "B": table(2)}), "a.xlsx")
    assert p.load(book_of({"New": table(4), "A": table(1), "B": table(2, 3)}), "a.xlsx").batches == {
        "committed": 2,
        "unchanged": 1,
    }
    assert p.rows("k") == [(1,), (2,), (3,), (4,)]


def test_a_pattern_picks_sheets_and_may_date_them(p):
    book = book_of({"Notes": [["by us"]], "Sales Feb 2026": table(2), "Sales Jan 2026": table(1)})
    assert p.check(book, "--sheet", "sales*", name="a.xlsx").counts == {"loaded": 2}
    p.pipeline(source={"sheet": "Sold*"})
    assert '"Notes"' in p.load(book, "a.xlsx", exit=1).hold["message"]
    p.pipeline(source={"sheet": "Sales {date:MMM yyyy}"})
    p.run()
    assert names(p)[-2:] == ["in/a.xlsx/Sales Jan 2026", "in/a.xlsx/Sales Feb 2026"]


def test_a_bad_sheet_is_held_alone(p):
    book = book_of({"A": table(1), "B": [["x"], [1]], "C": table(3)})
    assert p.load(book, "a.xlsx", exit=1).hold["batch"] == "in/a.xlsx/B"
    p.elek("discard", "a.xlsx/B", "--why", "notes")
    p.run()
    assert p.rows("k") == [(1,), (3,)]


def test_a_workbook_that_was_one_batch_is_not_doubled(p):
    p.contract(col("k", "integer"), col("v", "integer"))
    p.pipeline()
    p.load(book_of({"A": table(1, 2)}), "a.xlsx")
    p.pipeline(source={"sheet": "*"})
    assert "[copy]" in p.run(exit=1).hold["message"]
    p.elek("undo", "in/a.xlsx", "--why", "now by sheet", exit=(0, 1))
    p.run()
    assert p.rows("k") == [(1,), (2,)]


def test_a_loaded_workbook_is_not_downloaded_again(p):
    p.write("out/a.xlsx", book_of({"A": table(1), "B": table(2)}))
    web = Web(p.folder / "out")
    p.pipeline(f"{web.url}/a.xlsx", {"sheet": "*"})
    assert [p.run().counts, p.run().counts, web.statuses] == [{"loaded": 2}, {}, [200, 304]]
    web.stop()


@pytest.mark.parametrize("source", [{"manifest": "{file}.json"}, {"format": "csv"}])
def test_what_cannot_combine_is_refused(p, source):
    p.pipeline(source={"sheet": "*", **source})
    assert "is only for" in p.run(exit=2).json["error"]["message"]


def test_init(other):
    other.write("sales.xlsx", book_of({"North": table(1, 2), "South": table(3)}))
    assert other.elek("init", "sales.xlsx", "--sheet", "*").json["trial"][0]["loaded"] == 3
    assert other.run().counts_of("sales") == {"loaded": 3}
