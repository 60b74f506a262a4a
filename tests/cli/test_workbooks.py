"""What a sheet shows that is not in a cell's plain value."""

import io
import zipfile

import pytest
import xlsxwriter
from project import col, key

pytestmark = pytest.mark.stores("sqlite")


def workbook(fill, **options):
    """`fill` gets the sheet, which has the header k, v and the key 1, and a maker of number formats."""
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, options) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["k", "v"])
        sheet.write(1, 0, 1)
        fill(sheet, lambda code: book.add_format({"num_format": code}))
    return content.getvalue()


def rewritten(content, change):
    result = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(result, "w") as new:
        for name in old.namelist():
            new.writestr(change(name), change(old.read(name).decode()))
    return result.getvalue()


def loaded(p, content, kind="string", **source):
    p.contract(key(), col("v", kind))
    p.pipeline(source=source)
    p.load(content, "a.xlsx")
    return [value for _, value in p.rows("k, v")]


@pytest.mark.parametrize(
    ("number", "code", "shown"),
    [
        (2958465, "yyyy-mm-dd", "9999-12-31"),
        (59, "yyyy-mm-dd", "1900-02-28"),
        (61, "yyyy-mm-dd", "1900-03-01"),
        (0, "yyyy-mm-dd", None),
        (60, "yyyy-mm-dd", None),
        (3e6, "yyyy-mm-dd", None),
        (0.25, "[h]:mm", "06:00:00"),
        (1.25, "[h]:mm", "30:00:00"),
        (4101, "00000", "04101"),
        (41017730, r"00000\-0000", "041017730"),
        (4101, "[<=99999]00000;00000-0000", "04101"),
        (7, '0 "days"', "7"),
        (0.5, "0.00%", "0.5"),
    ],
)
def test_a_number_with_a_format(p, number, code, shown):
    content = workbook(lambda sheet, style: sheet.write_number(1, 1, number, style(code)))
    assert loaded(p, content) == ([shown] if shown else [])
    assert shown or "in no calendar" in p.messages()[2]


def test_dates_from_1904(p):
    content = workbook(lambda sheet, style: sheet.write(1, 1, 44000, style("d.m.yy")), date_1904=True)
    extension = '<extLst><ext><workbookPr xmlns="x"/></ext></extLst></workbook>'
    content = rewritten(content, lambda xml: xml.replace("</workbook>", extension))
    assert loaded(p, content, "date") == ["2024-06-19"]


def test_a_formula_that_was_never_computed_is_quarantined_for_good(p):
    assert loaded(p, workbook(lambda sheet, _: sheet.write_formula(1, 1, "=A2*7")), "integer") == []
    assert p.elek("replay").counts == {"quarantined": 1} and "never computed" in p.messages()[2]


def test_an_error_cell_is_no_text_but_may_mean_null(p):
    assert loaded(p, workbook(lambda sheet, _: sheet.write_formula(1, 1, "=NA()", None, "#N/A"))) == []
    p.pipeline(source={"null_values": ["#N/A"]})
    p.elek("replay")
    assert p.rows("k, v") == [(1, None)]


def test_a_merged_cell_is_in_each_of_its_rows(p):
    def fill(sheet, _):
        sheet.merge_range(1, 1, 2, 1, "north")
        sheet.write_column(2, 0, [2, 3])

    assert loaded(p, workbook(fill)) == ["north", "north", None]


def test_the_parts_may_lie_anywhere(p):
    content = workbook(lambda sheet, _: sheet.write(1, 1, "oak"))
    assert loaded(p, rewritten(content, lambda text: text.replace("xl/", "book/"))) == ["oak"]
