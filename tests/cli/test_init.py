"""From sample files to a table."""

import sqlite3

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml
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
    assert types(p, "orders") == ["integer", "text", "decimal(15,4)", "text", "timestamp", "text"]
    assert p.sql("SELECT zip, amount FROM orders WHERE order_id = 101") == [("0001", 1.5)]
    pipeline = (p.folder / "elek.yaml").read_text()
    assert all(text in pipeline for text in ("data/orders_{date}.csv", "\n    window: {column: created_at"))
    p.write("data/orders_2026-07-03.csv", day(1).replace("paid", "lost", 1))
    assert p.run().counts == {"duplicate": 19, "quarantined": 1}


@pytest.mark.parametrize(
    ("values", "kind", "first"),
    [
        (["1.234,50", "7,25"], "decimal(15,4)", 1234.5),
        (["1.234", "7,25"], "decimal(15,4)", 1234),
        (["03/04/2024", "21/04/2024"], "date", "2024-04-03"),
        (["03/04/2024", "05/04/2024"], "text", "03/04/2024"),
        (["1,234", "2,500"], "text", "1,234"),
        (["5", "N/A"], "integer", 5),
        (["5", "five"], "text", "5"),
        (["12345678901234567890123", "1"], "text", "12345678901234567890123"),
        (["1e-20", "2"], "number", 1e-20),
        (["-007", "1"], "text", "-007"),
        (["1e5", "2"], "text", "1e5"),
        (["5.0", "6.0"], "decimal(15,4)", 5),
        (["9007199254740993", "1.0e3"], "text", "9007199254740993"),
        (["0.30000000000000004", "2"], "number", 0.1 + 0.2),
        (["0.12345678901234567891", "2"], "decimal(38,22)", "0.1234567890123456789100"),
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
    p.elek("init", "bare.csv", "--header", "none", "-f", "bare.yaml")
    assert p.run("-f", "bare.yaml").counts == {"loaded": 3}
    p.elek("init", "sales.csv", "--store", "store.db")
    p.run()
    assert p.sql("SELECT region, year_2024 FROM sales ORDER BY 1") == [("north", 2), ("south", 4)]


def drafted(p, files):
    """Runs init, and then what it has drafted, whose counts it must have foretold."""
    for name, content in files.items():
        p.write(name, content)
    said = p.elek("init", *files, "--store", "store.db")
    (trial,) = said.json["trial"]
    assert all(trial[name] == count for name, count in p.run().counts.items() if name in trial)
    (table,) = yaml.safe_load((p.folder / "elek.yaml").read_text())["tables"].values()
    return said, table


def days(header, *files):
    return {f"t_2026-03-0{day}.csv": lines(header, *rows) for day, rows in enumerate(files, 1)}


def people(keys, town="Rize"):
    return [f"{k},name {k},{town if k == 5 else 'Ordu'}" for k in keys]


@pytest.mark.parametrize(
    ("files", "key", "policy", "rows"),
    [
        (days("id,name,town", people(range(30)), people(range(1, 32), "Van")), "id", ("update", "table"), 31),
        (days("id,name,town", people(range(9)), people(range(9, 20))), "id", (None, None), 20),
        (days("id,name,town", people(range(9)), people([5, 20], "Van")), "id", ("update", None), 10),
        (days("id,name", ["1,a", "2,b"], ["1,c", "2,d"]), None, (None, None), 4),
        (days("sensor_id,day,n", ["1,2026-03-01,5"], ["1,2026-03-02,6"]), "sensor_id, day", (None, None), 2),
        (
            days("id,day", *([f"{k},2026-02-{k:02}" for k in range(n, n + 20)] for n in (1, 2))),
            "id",
            (None, None),
            21,
        ),
        (
            days("id,day", [f"{k},2026-03-01" for k in range(20)], ["5,2026-03-02"]),
            "id",
            ("update", None),
            20,
        ),
    ],
    ids=["snapshots", "new rows", "changes", "row numbers", "readings", "the last 20 days", "a new date"],
)
def test_what_later_files_mean(p, files, key, policy, rows):
    said, table = drafted(p, files)
    assert said.json["drafts"][0]["key"] == key
    assert (table.get("on_change"), table.get("replace")) == policy
    assert p.column("SELECT count(*) FROM t") == [rows]


@pytest.mark.parametrize(
    ("names", "pattern"),
    [
        (["a{0}.csv"], "a[{]0}.csv"),
        (["${x} [1]*.csv"], "$[{]x} [[]1][*].csv"),
        (["t_20260301_120000.csv"], "t_{date}*.csv"),
        (["t_1.csv", "t_2.csv"], "t_*.csv"),
        (["north_2026-03.csv", "south_2026-04.csv"], "*_{date}.csv"),
        (["dt=2026-03-01/part-0.csv", "dt=2026-03-02/part-1.csv"], "dt={date}/part-*.csv"),
        (["region=north/t.csv"], "region=*/t.csv"),
        (["in/t.csv", "in/old/t.csv"], "in/**/t.csv"),
    ],
)
def test_the_pattern(p, names, pattern):
    said, table = drafted(p, {name: lines("id", n) for n, name in enumerate(names)})
    assert table["source"]["files"] == pattern
    assert ("only the folders' names give" in said.stderr) == ("={date}" in pattern)


def test_awkward_headers_get_plain_names(p):
    header = "Order ID,Price (€),Growth %,,n,n,N,3m," + "long " * 20
    _, table = drafted(p, {"t.csv": lines(header, "1,2,3,a,4,5,6,7,8", "2,2,3,b,4,5,6,7,8")})
    names = ["order_id", "price", "growth_pct", "column_4", "n", "n_2", "n_3", "col_3m"]
    assert p.sql(f"SELECT {', '.join(names)} FROM t")[0] == (1, 2, 3, "a", 4, 5, 6, 7)
    assert table["source"]["columns"]["price"] == ["Price (€)"]


@pytest.mark.parametrize(
    ("document", "root"),
    [
        ({"meta": {"links": [{"a": 1}]}, "page": {"rows": [{"id": 1}, {"id": 2}]}}, "page.rows"),
        ({"id": 7, "data": [{"id": 1}, {"id": 2}]}, "data"),
        ({"id": 7, "items": [{"id": 1}, {"id": 2}]}, None),
    ],
)
def test_the_root(p, document, root):
    said, table = drafted(p, {"t.json": document})
    assert table["source"].get("root") == root
    assert ("--root" in said.stderr) == (root is None)


def test_keys_that_differ_in_case_are_one_column_unless_a_row_has_both(p):
    drafted(p, {"t.jsonl": lines('{"id":1,"a":"x","A":"y","b":1}', '{"id":2,"B":2}')})
    assert p.rows("a, a_2, b") == [(None, None, 2), ("x", "y", 1)]


def test_a_column_of_bytes_is_left_out_with_a_word(p):
    pq.write_table(pa.table({"id": [1], "digest": [b"\xff\x00"]}), p.folder / "t.parquet")
    assert "digest is left out" in p.elek("init", "t.parquet").stderr
    assert p.run().counts == {"loaded": 1}


def test_the_trial_reads_only_the_samples(p):
    p.write("t_2026-03-02.csv", "id\n2\n")
    p.write("t_2026-03-01.csv", "id\n1\n")
    assert p.elek("init", "t_2026-03-01.csv").json["trial"][0]["loaded"] == 1
    assert not (p.folder / "elek.db").exists()


SALES = ["name,city,amount", "Ann,Rome,10", "Bob,Oslo,20", "Cem,Izmir,30"]


@pytest.mark.parametrize(
    "records",
    [
        [*SALES, "Total,-,60"],
        [*SALES, "Total,3 cities,60"],
        [*SALES, ",,60"],
        [*SALES, "----,----,----", "Total,,60"],
        [*SALES, "Total,,60", *(f"Note {n}: nothing to see here,," for n in range(8))],
        [*SALES, "Min,,10", "Average,,20", "Max,,30"],
        [*SALES[:2], "Rome Total,,10", *SALES[2:], "Grand Total,,60"],
        [*SALES, "TRAILER,3,60"],
        [*SALES, "Generated by SAP,2024-01-05,"],
        [SALES[0], "----,----,------", *SALES[1:]],
        [*SALES, "Dan,Bern,#DIV/0!"],
        ["time,amount", "s,degC", "1,10", "2,20", "4,30"],
        [
            "Account,12345",
            "Currency,EUR",
            "",
            "date,amount",
            "2024-01-01,10",
            "2024-01-02,20",
            "2024-01-03,30",
        ],
    ],
    ids=lambda records: records[-1],
)
def test_what_is_no_data_stays_out_of_the_draft_and_the_table(p, records):
    p.write("sales.csv", lines(*records))
    p.elek("init", "sales.csv", "--store", p.store)
    p.run()
    assert sorted(p.column("SELECT amount FROM sales")) == [10, 20, 30]


def test_partitions_do_not_overwrite_each_other(p):
    names = [f"region={region}/sold.csv" for region in ("north", "south")]
    for name, sold in zip(names, (10, 11), strict=True):
        p.write(name, lines("product_id,sold", f"1,{sold}", "2,20"))
    p.elek("init", *names, "--store", p.store)
    assert p.run().counts == {"loaded": 4}
    assert p.sql("SELECT region FROM sold WHERE sold = 11") == [("south",)]


@pytest.mark.parametrize(("usual", "kind"), [("2026-07-01 09:30", "date"), ("12.50", "number")])
def test_a_word_among_typed_values_is_pointed_out(p, usual, kind):
    p.write("t.csv", lines("id,v", *(f"{n},{'soon' if n == 7 else usual}" for n in range(30))))
    assert f'1 of its 30 values is no {kind}, such as "soon"' in p.elek("init", "t.csv").stderr
    assert types(p, "t") == ["integer", "text"]


def test_an_id_that_is_stored_again_is_pointed_out(p):
    said, _ = drafted(p, days("sensor_id,day,n", ["1,2026-03-01,5"], ["1,2026-03-02,6"]))
    assert "make sensor_id alone the key" in said.stderr
