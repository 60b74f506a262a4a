"""The quarantine as a workbook, for people who have no shell."""

import csv
import io
import json
import subprocess

import openpyxl
import pytest
from project import col, key

TOUCHY = [
    "0042",
    "12345678901234567890",
    "2026-07-01",
    "01.02.2026",
    "1e5",
    "TRUE",
    "=1+1",
    '=HYPERLINK("#A1")',
    "+1",
    "-1",
    "@SUM(A1)",
    "'quoted",
    " spaces ",
    "two\nlines",
    "<&>",
    "_x0041_",
]


@pytest.fixture
def exported(p):
    """Two tables, in whose rows only n is bad."""
    p.contract(key(), col("v"), col("n", "integer"))
    table = {"contract": "t.odcs.yaml", "on_error": "quarantine"}
    tables = {name: table | {"source": {"files": name + ".csv"}, "into": name} for name in "tu"}
    p.write("elek.yaml", {"store": p.store, "tables": tables})
    text = io.StringIO()
    rows = [("k", "v", "n"), *((k, v, "mend me") for k, v in enumerate(TOUCHY))]
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(rows)
    p.write("t.csv", text.getvalue())
    p.write("u.csv", "k,v,n\n1,a,mend me\n2,a,1\n")
    p.run()
    p.elek("quarantine", "export", "rows.xlsx")
    return p.folder / "rows.xlsx"


def assert_mended(p, workbook):
    p.env["ELEK_USER"] = "sales desk"
    done = p.elek("replay", "--fixed", str(workbook), "--why", "looked up")
    assert (done.counts_of("u"), done.json["warnings"]) == ({"loaded": 1}, [])
    assert p.rows("v, n") == sorted((v, 5) for v in TOUCHY)
    edits = p.sql("SELECT fixed_by, fixed_columns, fixed FROM elek_quarantine")
    assert {(who, columns, int(json.loads(fixed)["n"])) for who, columns, fixed in edits} == {
        ("sales desk", "n", 5)
    }
    assert set(p.sql("SELECT action, why FROM elek_decisions")) == {("edit", "looked up")}


@pytest.mark.any_store
def test_each_cell_is_text_and_the_bad_ones_are_marked(p, exported):
    book = openpyxl.load_workbook(exported)
    assert book.sheetnames == ["t", "u"]
    cells = [cell for row in book["t"].iter_rows(min_row=2) for cell in row if cell.value]
    assert {(cell.data_type, cell.number_format) for cell in cells} == {("s", "@")}
    marked = [cell for cell in cells if cell.comment]
    assert marked == [cell for cell in cells if cell.fill.fill_type == "solid"]
    assert [cell.value for cell in marked] == ["mend me"] * len(TOUCHY)
    assert "is not an integer" in marked[0].comment.text


def test_an_edited_workbook_is_taken_back(p, exported):
    book = openpyxl.load_workbook(exported)
    for cell in (cell for sheet in book for row in sheet for cell in row):
        cell.value = 5 if cell.value == "mend me" else cell.value
        cell.data_type = "s" if cell.data_type == "f" else cell.data_type
    book.save(exported)
    assert_mended(p, exported)


@pytest.mark.libreoffice
@pytest.mark.stores("sqlite")
def test_it_comes_back_from_libreoffice_unchanged(p, exported):
    def convert(path, ending):
        profile = f"-env:UserInstallation={(p.folder / 'profile').as_uri()}"
        command = ["soffice", profile, "--headless", "--convert-to", ending, "--outdir", "saved", path]
        subprocess.run(command, cwd=p.folder, check=True, capture_output=True, timeout=120)
        return p.folder / "saved" / f"rows.{ending}"

    # LibreOffice's own format, in plain XML, shows what it has made of each cell.
    opened = convert(exported, "fods")
    sheets = opened.read_text()
    assert "table:formula" not in sheets and 'office:value-type="float"' not in sheets
    assert sheets.count("<office:annotation") == len(TOUCHY) + 1
    opened.write_text(sheets.replace("<text:p>mend me<", "<text:p>5<"))
    assert_mended(p, convert(opened, "xlsx"))
