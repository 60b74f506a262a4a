"""From sample files to a table."""

import sqlite3

import pytest
from project import lines

pytestmark = pytest.mark.stores("sqlite")


def start(p, files, *flags):
    for name, content in files.items():
        p.write(name, content)
    p.elek("init", *files, "--store", "store.db", *flags)
    return p.run()


def types(p, table):
    rules = p.elek("contract", "lint", f"{table}.odcs.yaml").json["rules"]
    return [rule["message"].removeprefix("each row: ") for rule in rules if rule["rule"] == "type"]


def test_dated_files(p):
    def day(n):
        rows = (
            f"{n}{i:02},0{i:03},{i}.50,{['new', 'paid'][i % 2]},2026-07-0{n} 10:00:00," for i in range(20)
        )
        return lines("Order ID,Zip,Amount,Status,createdAt,Note", *rows)

    assert start(p, {f"data/orders_2026-07-0{n}.csv": day(n) for n in (1, 2)}).counts == {"loaded": 40}
    assert types(p, "orders") == ["integer", "text", "decimal(15,2)", "text", "timestamp", "text"]
    assert p.sql("SELECT zip, amount FROM orders WHERE order_id = 101") == [("0001", 1.5)]
    pipeline = (p.folder / "elek.yaml").read_text()
    assert all(
        text in pipeline
        for text in ("data/orders_{date}.csv", "\n    window: {column: created_at", "scale: [amount]")
    )
    p.write("data/orders_2026-07-03.csv", day(1).replace("paid", "lost", 1))
    assert p.run().counts == {"duplicate": 19, "quarantined": 1}


@pytest.mark.parametrize(
    ("values", "kind", "first"),
    [
        (["1.234,50", "7,25"], "decimal(15,2)", 1234.5),
        (["1.234", "7,25"], "decimal(15,2)", 1234),
        (["03/04/2024", "21/04/2024"], "date", "2024-04-03"),
        (["03/04/2024", "05/04/2024"], "text", "03/04/2024"),
        (["1,234", "2,500"], "text", "1,234"),
        (["5", "N/A"], "integer", 5),
        (["5", "five"], "text", "5"),
        (["12345678901234567890123", "1"], "text", "12345678901234567890123"),
        (["1e-20", "2"], "number", 1e-20),
        (["TRUE", "false"], "boolean", 1),
        (["a: #b ${c}", "'"], "text", "a: #b ${c}"),
    ],
)
def test_a_column(p, values, kind, first):
    assert (
        start(p, {"t.csv": lines("Export", "id;v", *(f"{k};{v}" for k, v in enumerate(values)))}).table[
            "loaded"
        ]
        == 2
    )
    assert types(p, "t")[1] == kind
    assert p.column("SELECT v FROM t WHERE id = 0") == [first]


def test_other_columns_make_other_tables(p):
    result = start(
        p, {"people.jsonl": '{"id":1,"tags":["a"],"zip":"10"}\n', "sales.csv": "sku,n\na,1\na,2\n"}
    )
    assert (result.counts_of("people"), result.counts_of("sales")) == ({"loaded": 1}, {"loaded": 2})
    assert types(p, "people") == ["integer", "json", "text"]
    with pytest.raises(sqlite3.IntegrityError):
        p.sql("INSERT INTO people (id) VALUES (1)")


@pytest.mark.parametrize("existing", ["elek.yaml", "t.odcs.yaml"])
def test_nothing_is_overwritten(p, existing):
    p.write("t.csv", "id\n1\n")
    p.write(existing, "mine")
    p.elek("init", "t.csv", exit=2)
    assert {path.name: path.read_text() for path in p.folder.iterdir()} == {
        "t.csv": "id\n1\n",
        existing: "mine",
    }


def test_years_may_name_columns_and_values_may_not(p):
    p.write("sales.csv", "region,2023,2024\nnorth,1,2\nsouth,3,4\n")
    p.write("bare.csv", "1,a,3\n2,b,4\n3,c,5\n")
    assert "looks like a header" in p.elek("init", "bare.csv", exit=2).stderr
    p.elek("init", "sales.csv", "--store", "store.db")
    p.run()
    assert p.sql('SELECT region, "2024" FROM sales ORDER BY 1') == [("north", 2), ("south", 4)]
