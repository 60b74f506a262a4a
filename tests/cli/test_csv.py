"""CSV as people save it."""

import pytest
from project import col, key, lines

pytestmark = pytest.mark.any_store

CLEAN = lines("order_id,name,amount,day", "1,Ayşe,1234.50,2024-10-21", "2,Li,-7.25,2024-12-14")


@pytest.fixture(autouse=True)
def contract(p):
    p.contract(key("order_id"), col("name"), col("amount", "decimal(12,3)"), col("day", "date"))


@pytest.mark.parametrize(
    ("content", "source"),
    [
        ("\ufeff" + CLEAN.replace("\n", "\r\n"), {}),
        (CLEAN.replace("\n", "\r").rstrip(), {}),
        ("Sales\nDay,2024-12-15\n\n" + CLEAN.replace("\n2", "\n  \n2") + ",,,\n", {}),
        ("sep=|\n" + CLEAN.replace(",", "|"), {}),
        (CLEAN.replace(",", "\t"), {}),
        (CLEAN.replace(",", ", ").replace("Li", '"Li"'), {}),
        (CLEAN.replace("\n", ",\n"), {}),
        (CLEAN.replace(",", ":"), {"delimiter": ":"}),
        (lines("DAY ,Amount,Name,Order ID", "21 Oct 2024,1234.5,Ayşe,1", "12/14/2024,(7.25),Li,2.0"), {}),
        (lines("orderId;name;amount;day", "1;Ayşe;1.234,50;21.10.2024", "2;Li;-7,25;14.12.2024"), {}),
        (CLEAN.replace("amount", "Betrag (€)"), {"columns": {"amount": ["Betrag (€)"]}}),
        (CLEAN.encode("cp1254"), {"encoding": "windows-1254"}),
        (CLEAN.encode("utf-16"), {"encoding": "utf-16"}),
    ],
)
def test_gives_the_clean_files_result(p, content, source):
    p.pipeline(source=source)
    assert p.load(content).table["received"] == 2
    assert p.rows("order_id, name, amount, day") == [
        (1, "Ayşe", 1234.5, "2024-10-21"),
        (2, "Li", -7.25, "2024-12-14"),
    ]


@pytest.mark.parametrize(
    ("delimiter", "amounts", "ambiguous"),
    [
        (",", ["1.234"], False),
        (";", ["1.234", "2.5"], False),
        (";", ["1.234", "12"], True),
        ("\t", ["1.234", "2,5"], True),
    ],
)
def test_a_point_before_three_digits_depends_on_the_rest_of_the_file(p, delimiter, amounts, ambiguous):
    rows = [f"{k}{delimiter}{amount}" for k, amount in enumerate([amounts[0], *["1"] * 50, *amounts[1:]])]
    p.load(lines(f"order_id{delimiter}amount", *rows), "a.csv", "--chunk-size", "20")
    assert ["decimal_mark" in message for message in p.messages().values()] == [True] * ambiguous


def test_null_values(p):
    p.pipeline(source={"null_values": ["n/a", None]})
    p.load(lines("order_id,name,amount", "1,NULL, n/a"))
    assert p.rows("name, amount") == [(None, None)]


def test_a_totals_row_is_quarantined_even_if_it_would_pass(p):
    p.contract(key("region", "string"), col("amount", "integer"))
    content = lines("region,amount", "sum,1", "north,2", "Total:,3") + ",\n" * 5000
    assert p.check(content, "--chunk-size", "8").reasons == {(None, "totals"): 1}
    assert p.check(content, "--totals", "load").counts == {"loaded": 3}


def test_unknown_and_missing_columns_are_announced(p):
    result = p.load(lines(",order_id,nmae", "0,1,x"))
    assert result.counts == {"loaded": 1}
    assert all(words in result.stderr for words in ("nmae", "no name", '"amount"'))


def test_unknown_columns_can_hold_the_file(p):
    p.pipeline(source={"extra_columns": "hold"})
    assert p.load(lines("order_id,surprise", "1,x"), exit=1).hold["cause"] == "schema"


def test_bytes_that_do_not_fit_the_declared_encoding_hold_the_file(p):
    assert "encoding" in p.check(b"order_id,name\n1,\x81\n", "--encoding", "windows-1252").hold["message"]


def test_results_do_not_depend_on_threads_chunks_or_memory(p):
    names = ["plain", '"two\nlines"', '"open', "a,b", '"q""q"', "\xe9"]
    content = lines("order_id,name", *(f"{k * 7 % 1500},{names[k % 6]}" for k in range(4000)))
    seen = []
    for flags in (
        ["--threads", "1"],
        ["--threads", "7", "--chunk-size", "1"],
        ["--chunk-size", "999", "--memory", "64MB"],
    ):
        p.db.clear()
        loaded, checked = p.load(content, "a.csv", *flags), p.check(content, *flags)
        assert checked.counts == loaded.counts
        seen.append(
            (loaded.json, checked.json, p.sql("SELECT * FROM t"), p.sql("SELECT * FROM elek_quarantine"))
        )
    assert seen[0] == seen[1] == seen[2]
