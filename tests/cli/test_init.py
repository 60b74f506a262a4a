"""From sample files to a table."""

import sqlite3

import openpyxl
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
    p.write("data/orders_2026-07-03.csv", day(1))
    assert p.run().counts == {"duplicate": 20}


@pytest.mark.parametrize("tight", [False, True])
def test_what_was_merely_seen_warns_unless_the_draft_is_tight(p, tight):
    rows = (f"{n},{['new', 'paid'][n % 2]},{n}" for n in range(30))
    start(p, {"t_2026-07-01.csv": lines("id,status,n", *rows)}, *["--tight"] * tight)
    p.write("t_2026-07-02.csv", lines("id,status,n", "40,lost,1", "41,new,", "42,new,NA", "43,NEW,1"))
    result = p.run()
    if tight:
        assert result.counts == {"loaded": 1, "quarantined": 3, "repaired": 1}
    else:
        assert p.sql("SELECT status, n FROM t WHERE id >= 40 ORDER BY id") == [
            ("lost", 1),
            ("new", None),
            ("new", None),
            ("NEW", 1),
        ]
        assert {check["name"] for check in result.json["checks"] if check["outcome"] == "warn"} == {
            "status.invalidValues",
            "n.nullValues",
        }


@pytest.mark.parametrize(
    ("values", "kind", "first"),
    [
        (["1.234,50", "7,25"], "decimal(15,4)", 1234.5),
        (["1.234", "7,25"], "number", 1234),
        (["03/04/2024", "21/04/2024"], "date", "2024-04-03"),
        (["03/04/2024", "05/04/2024"], "text", "03/04/2024"),
        (["1,234", "2,500"], "text", "1,234"),
        (["5", "N/A"], "integer", 5),
        (["5", "five"], "text", "5"),
        (["12345678901234567890123", "1"], "text", "12345678901234567890123"),
        (["1e-20", "2"], "number", 1e-20),
        (["-007", "1"], "text", "-007"),
        (["1e5", "2"], "text", "1e5"),
        (["5.0", "6.0"], "number", 5),
        (["5.25", "6.50"], "decimal(15,4)", 5.25),
        (["0", "0"], "number", 0),
        (["14.793", "785"], "text", "14.793"),
        (["1.250", "0.750"], "number", 1.25),
        (["4.10", "4.1"], "text", "4.10"),
        (["-", "5"], "integer", None),
        (["9007199254740993", "1.0e3"], "decimal(38,4)", "9007199254740993.0000"),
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
        (
            days("id,name,town", people(range(30)), people({*range(32)} - {9}, "Van")),
            "id",
            ("update", "table"),
            31,
        ),
        (days("id,name,town", people(range(30)), people(range(1, 32), "Van")), "id", ("update", None), 32),
        (days("id,name,town", people(range(9)), people(range(9, 20))), "id", (None, None), 20),
        (days("id,name,town", people(range(9)), people([5, 20], "Van")), "id", ("update", None), 10),
        (days("id,name", ["1,a", "2,b"], ["1,c", "2,d"]), "id, file_date", (None, None), 4),
        (days("id,name", *([f"{k},{n}{k}" for k in range(n)] for n in (20, 9))), None, (None, None), 29),
        (
            days("customer_id,amount", *([f"{k},{n + 30}.{k}" for k in range(n, n + 30)] for n in (0, 20))),
            None,
            (None, None),
            60,
        ),
        (
            days("meter_id,kwh", *([f"{k},{n * k + n}" for k in range(20)] for n in (1, 2, 3))),
            "meter_id, file_date",
            (None, None),
            60,
        ),
        (
            days("customer_id,amount", *[[f"{k},9.99" for k in range(n)] for n in (20, 21)]),
            "customer_id, file_date",
            (None, None),
            41,
        ),
        (
            days("day,close", *([f"2026-02-{k:02},{k}" for k in range(n, n + 9)] for n in (1, 3))),
            "day",
            ("update", None),
            11,
        ),
        (days("sensor_id,day,n", ["1,2026-03-01,5"], ["1,2026-03-02,6"]), "sensor_id, day", (None, None), 2),
        (
            days("id,day", *([f"{k},2026-02-{k:02}" for k in range(n, n + 20)] for n in (1, 2))),
            "id",
            ("update", None),
            21,
        ),
        (
            days("id,day", [f"{k},2026-03-01" for k in range(20)], ["5,2026-03-02"]),
            "id",
            ("update", None),
            20,
        ),
    ],
    ids=[
        "snapshots",
        "the last 30 rows",
        "new rows",
        "changes",
        "row numbers",
        "row numbers of longer files",
        "payments",
        "meters",
        "subscriptions",
        "a series",
        "readings",
        "the last 20 days",
        "a new date",
    ],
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
        (["t_1.csv", "t_2.csv"], "t_[0-9]*.csv"),
        (["t_30.01.2026.csv", "t_31.01.2026.csv"], "t_{date:dd.MM.yyyy}.csv"),
        (["t_01-30-2026.csv"], "t_{date:MM-dd-yyyy}.csv"),
        (["t_03-04-2026.csv"], "t_[0-9]*.csv"),
        (["t.csv", "t (1).csv"], "t*.csv"),
        (["t_01-30-26.csv"], "t_[0-9]*.csv"),
        (["t_30Jan2026.csv"], "t_{date:dMMMyyyy}.csv"),
        (["t January 2026.csv"], "t {date:MMM yyyy}.csv"),
        (["t2026Q1.csv"], "t[0-9]*.csv"),
        (["t_2026-W27_v2.csv"], "t_[0-9]*-W[0-9]*_v2.csv"),
        (["t_2026-03-01_2026-03-07.csv"], "t_[0-9]*_{date}.csv"),
        (["shop-7/2026/07/t.csv"], "shop-7/[0-9]*/[0-9]*/t.csv"),
        (["part-0-3f2a9c1e-0b7d-4c55-9e21-5a6b7c8d9e0f.csv"], "part-[0-9]*.csv"),
        (["north_2026-03.csv", "south_2026-04.csv"], "*_{date}.csv"),
        (["dt=2026-03-01/part-0.csv", "dt=2026-03-02/part-1.csv"], "dt={date}/part-[0-9]*.csv"),
        (["region=north/t.csv"], "region=*/t.csv"),
        (["in/t.csv", "in/old/t.csv"], "in/**/t.csv"),
    ],
)
def test_the_pattern(p, names, pattern):
    _, table = drafted(p, {name: lines("id", n) for n, name in enumerate(names)})
    assert table["source"]["files"] == pattern


@pytest.mark.parametrize(
    ("today", "tomorrow"),
    [
        ("SalesJan2026", "SalesFeb2026"),
        ("salesjan26", "salesfeb26"),
        ("o_2026-07-01_Wed", "o_2026-07-02_Thu"),
        ("o_2026-07-01 at 9.30 AM", "o_2026-07-02 at 1.30 PM"),
        ("o_2026-07-01_a3f9c2", "o_2026-07-02_ffe01b"),
        ("売上_2026年7月", "売上_2026年8月"),
        ("o_FY26", "o_FY27"),
        ("o_enero_2026", "o_febrero_2026"),
        ("o1", "o2"),
        ("31.12.2025/o", "01.01.2026/o"),
        ("2025_12_31_o", "2026_01_01_o"),
    ],
)
def test_tomorrows_name(p, today, tomorrow):
    start(p, {f"{today}.csv": "id\n1\n"})
    p.write(f"{tomorrow}.csv", "id\n2\n")
    assert next(iter(p.run().json["tables"].values()))["loaded"] == 1


def test_a_month_in_another_language_is_not_passed_over(p):
    start(p, {"t_Sep_2025.csv": "id\n1\n"})
    p.write("t_Okt_2025.csv", "id\n2\n")
    assert "stray_name" in p.run(exit=1).hold["message"]


def test_dates_with_the_day_first_give_the_order(p):
    def rows(state):
        return lines("order_id,state", f"1,{state}", "2,new", "3,new")

    start(p, {"orders_31.01.2026.csv": rows("new"), "orders_01.02.2026.csv": rows("paid")})
    assert p.column("SELECT state FROM orders WHERE order_id = 1") == ["paid"]


def test_files_beside_the_samples(p):
    p.write("t_2.csv", "id\n2\n")
    p.write("u_2.csv", "a,b\nx,2\n")
    said = drafted(p, {"u_1.csv": "id\n1\n"})[0]
    assert said.json["drafts"][0]["files"] == "u_1.csv"
    p.write("t_1.csv", "id\n1\n")
    assert "such as t_2.csv" in p.elek("init", "--add", "t_1.csv").stderr


@pytest.mark.parametrize(
    "files",
    [
        {
            f"{sender}/orders_2026-07-01.csv": lines("order_id,n", *(f"{k},{k + n}" for k in range(n, n + 9)))
            for sender, n in (("north", 1), ("south", 9))
        },
        {
            f"bank_2026-07-0{n}.csv": lines(
                "invoice_no,paid_on,amount", *(f"{k},2026-07-0{n},{n + k}" for k in range(9 * n, 9 * n + 10))
            )
            for n in (1, 2)
        },
        {
            "orders_2026-07-01.csv": "order_id,sku,qty\n1,A,1\n3,C,2\n",
            "orders_2026-07-02.csv": "order_id,sku,qty\n3,D,5\n4,A,1\n",
        },
        {
            f"here_2026-07-0{n}.csv": lines(
                "student_id,name", *(f"{k},n{k}" for k in range(30) if k != 5 * n)
            )
            for n in (1, 2)
        },
        days("customer_id,name,eur", *([f"{k},n{k},{k + n}" for k in range(n, n + 9)] for n in (1, 7))),
    ],
    ids=["two senders", "part payments", "order lines", "attendance", "payments with names"],
)
def test_an_id_that_comes_again_as_a_new_fact(p, files):
    assert start(p, files).json["tables"].popitem()[1]["loaded"] == sum(
        text.count("\n") - 1 for text in files.values()
    )


def test_a_window_in_another_order_deletes_nothing(p):
    files = days(
        "id,n",
        *(sorted((f"{k},{k * 7 % 11}" for k in range(n, n + 30)), key=lambda row: row[::-1]) for n in (1, 3)),
    )
    assert start(p, files).counts == {"loaded": 32, "duplicate": 28}


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("python", ["3.9", "3.10", "3.11"], "text"),
        ("product_ids", ['"12,15"', "5"], "text"),
        ("host", ["192.168.100.200", "10.100.200.100"], "text"),
        ("order_date", ["20260701", "20260702"], "date"),
        ("user_id", ["7.0", "9.0"], "integer"),
        ("amount", ["+12.50", "1.5e1"], "decimal(15,4)"),
        ("duration", ["3:45", "4:10"], "text"),
    ],
)
def test_a_column_and_its_name(p, name, values, kind):
    start(p, {"t.csv": lines(f"id,{name}", *(f"{k},{v}" for k, v in enumerate(values)))})
    assert types(p, "t")[1] == kind


@pytest.mark.parametrize(("name", "moved", "held"), [("depth", 30, 0), ("depth", 60, 1), ("amount", 30, 1)])
def test_measurements_may_vary_widely_but_not_change_their_unit(p, name, moved, held):
    def day(first, moved):
        return lines(
            f"id,{name}", *(f"{first + n},{(n + 40) / 7 * (1000 if n < moved else 1)}" for n in range(60))
        )

    start(p, {"t_1.csv": day(0, 0)})
    p.write("t_2.csv", day(100, moved))
    assert p.run(exit=held).table["batches"]["held"] == held


def test_whole_numbers_beside_measurements(p):
    start(
        p,
        {
            "t.csv": lines(
                "plot,ph,salt,rain,wet,n_trees,year", "1,6.5,0.2,12,0,3,2026", "2,7.1,0.4,30,1,9,2026"
            )
        },
    )
    assert types(p, "t") == ["integer", *["number"] * 3, *["integer"] * 3]


def test_quoted_fields_between_spaces(p):
    p.write("t.csv", lines('"a" "b"', '"x" 1'))
    assert "--delimiter ' '" in p.elek("init", "t.csv", exit=2).stderr
    assert p.elek("init", "t.csv", "--delimiter", " ").json["trial"][0]["loaded"] == 1


def test_a_name_that_is_also_a_value(p):
    assert start(p, {"t.csv": lines("y,week", "y,0", "n,2", "y,4")}).counts == {"loaded": 3}


def test_a_first_dot_after_whole_amounts(p):
    start(p, {"t_1.csv": lines("id,price", "1,785", "2,950")})
    p.write("t_2.csv", lines("id,price", "3,14.793", "4,785"))
    p.write("t_3.csv", lines("id,price", "5,640.793", "6,785.5"))
    assert p.run().counts == {"loaded": 3, "quarantined": 1}
    assert "decimal_mark" in p.messages()[2]


@pytest.mark.parametrize("flags", [[], ["--tight"]])
def test_nan_in_parquet_is_null(p, flags):
    pq.write_table(pa.table({"id": [1, 2], "x": [float("nan"), 1.5]}), p.folder / "t.parquet")
    p.elek("init", "t.parquet", "--store", "store.db", *flags)
    p.run()
    assert p.rows("id, x") == [(1, None), (2, 1.5)]


def test_a_cover_sheet_is_passed_over(p):
    book = openpyxl.Workbook()
    book.active.append(["Exported on Monday"])
    book.create_sheet("Empty")
    table = book.create_sheet("Rows")
    for row in ["id", "n"], [1, 2]:
        table.append(row)
    book.save(p.folder / "t.xlsx")
    assert 'and not the first, "Empty"' in p.elek("init", "t.xlsx", "--store", "store.db").stderr
    p.run()
    assert p.rows("id, n") == [(1, 2)]


def test_lists_under_addresses_are_one_table(p):
    said, table = drafted(p, {"t.json": {f"{name}@example.org": [{"a": 1}] for name in "xyz"}})
    assert table["source"]["root"] == "*" and "example.org" not in said.stdout + said.stderr


def test_a_key_with_a_dot_beside_an_object(p):
    assert start(p, {"t.jsonl": '{"id":1,"a":{"b":1},"a.b":2}\n'}).counts == {"loaded": 1}
    assert p.rows("a, a_b") == [('{"b":1}', 2)]


def test_numbers_that_tell_two_tables_apart_stay_in_their_patterns(p):
    result = start(p, {"table_1.csv": "id,a\n1,x\n", "table_2.csv": "n,m,o\n1,2,3\n"})
    assert (result.counts_of("table"), result.counts_of("table_2")) == ({"loaded": 1}, {"loaded": 1})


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
        ({"by_name": {name: {"n": 1} for name in "abc"}}, "by_name.*"),
        ({"id": 7, "items": [{"id": 1}, {"id": 2}]}, None),
    ],
)
def test_the_root(p, document, root):
    said, table = drafted(p, {"t.json": document})
    assert table["source"].get("root") == root
    assert ("name that with --root" in said.stderr) == (root is None)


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
        ["id,quantity,amount", ",-,$", "1,7,10", "2,7,20", "4,7,30"],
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
    assert "give --key sensor_id --replace table" in said.stderr


@pytest.mark.parametrize(
    ("flags", "rows"),
    [
        (["--key", "meter_id", "--replace", "table"], 2),
        (["--on-change", "update"], 3),
        (["--key", "none"], 5),
    ],
)
def test_flags_take_the_other_reading(p, flags, rows):
    start(p, days("meter_id,kwh", ["1,5", "2,6", "3,7"], ["1,8", "2,9"]), *flags)
    assert p.column("SELECT count(*) FROM t") == [rows]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--key", "nope"], 'no column "nope"'),
        (["--key", "none", "--on-change", "update"], "no key by which"),
        (["--replace", "all"], "--replace"),
        (["--null-values", "nope=NA"], 'no column "nope"'),
    ],
)
def test_a_wrong_flag_leaves_no_file(p, flags, words):
    p.write("t.csv", "id\n1\n")
    assert words in p.elek("init", "t.csv", "-f", "new/elek.yaml", *flags, exit=2).stderr
    assert [path.name for path in p.folder.iterdir()] == ["t.csv"]


def test_a_dry_run_writes_nothing(p):
    p.write("t.csv", "id\n1\n")
    assert p.elek("init", "t.csv", "-f", "new/elek.yaml", "--dry-run").json["trial"][0]["loaded"] == 1
    assert [path.name for path in p.folder.iterdir()] == ["t.csv"]


@pytest.mark.parametrize(
    ("name", "header", "key"),
    [
        ("orders", "customer_id,order_id,n", "order_id"),
        ("export", "invoice_no,customer_id,n", "invoice_no"),
        ("companies", "CompanyID,x,n", "company_id"),
        ("export", "order_id,line_no,n", "order_id, line_no"),
        ("export", "sku,title,price", "sku"),
        ("payments", "order_id,x,n", None),
        ("export", "customer_id,name,amount", None),
        ("export", "town,x,n", None),
        ("export", "row_number,x,n", None),
    ],
)
def test_a_key_is_the_tables_own_id(p, name, header, key):
    said, _ = drafted(p, {f"{name}.csv": lines(header, *(f"{n},{n},{n}" for n in (1, 5, 9)))})
    assert said.json["drafts"][0]["key"] == key


def test_codes_keep_their_zeros_or_wait(p):
    start(p, {"t_2026-07-01.csv": lines("id,PLZ,branch,month", "1,80331,1200,11", "2,50667,3400,12")})
    p.write("t_2026-07-02.csv", lines("id,PLZ,branch,month", "3,01067,1200,01", "4,20095,0450,01"))
    assert p.run().counts == {"loaded": 1, "quarantined": 1}
    assert p.sql("SELECT plz, month FROM t WHERE id = 3") == [("01067", 1)]
    assert "set the logicalType to string" in p.messages()[3]


def test_a_marker_of_null_belongs_to_its_column(p):
    said, _ = drafted(p, {"t.csv": lines("id,country,kg,n", "1,NA,NA,3", "2,DE,-,4", "3,FR,5,5")})
    assert "NA stays text in country" in said.stderr
    p.write("t.csv", lines("id,country,kg,n", "4,NA,-,N/A", "5,DE,1,-"))
    assert p.run().counts == {"loaded": 1, "quarantined": 1}
    assert p.sql("SELECT country, kg, n FROM t WHERE id = 4") == [("NA", None, None)]


def test_a_date_order_that_the_sample_proves_reads_tomorrows_dates(p):
    start(p, {"t_1.csv": lines("id,day", "1,01/30/2026", "2,01/31/2026")})
    p.write("t_2.csv", lines("id,day", "3,02/01/2026"))
    p.run()
    assert p.sql("SELECT day FROM t WHERE id = 3") == [("2026-02-01",)]


def test_folders_are_decoded(p):
    towns = {
        "New%20Town": "New Town",
        "K%C3%B6ln": "Köln",
        "__HIVE_DEFAULT_PARTITION__": None,
        "50%de": "50%de",
    }
    start(p, {f"t/dt=2026-07-01/Town={town}/part.csv": lines("id", n) for n, town in enumerate(towns)})
    assert p.sql("SELECT town, dt FROM t ORDER BY id") == [(town, "2026-07-01") for town in towns.values()]


def test_nothing_personal_is_written_or_said(p):
    rows = (
        f"{n},{['Quillon', 'Varrick'][n % 2]},{['Osk', 'Ulm'][n % 2]},u{n % 2}@example.org,"
        f"{'ask Osk' if n == 9 else 5550100 + n}"
        for n in range(40)
    )
    said, _ = drafted(p, {"t.csv": lines("id,surname,approved_by,contact,phone", *rows)})
    contract = (p.folder / "t.odcs.yaml").read_text()
    assert not any(word in contract + said.stdout + said.stderr for word in ("Quillon", "Osk", "example.org"))
    properties = yaml.safe_load(contract)["schema"][0]["properties"]
    assert [each["name"] for each in properties if "classification" in each] == [
        "surname",
        "contact",
        "phone",
    ]


def test_a_second_list_is_named_however_far_down_and_can_be_added(p):
    p.write("t.json", {"legs": [{"n": n, "pad": "x" * 999} for n in range(5000)], "stops": [{"id": 1}]})
    assert "and not stops" in p.elek("init", "t.json").stderr
    p.elek("init", "--add", "t.json", "--root", "stops")
    result = p.run()
    assert (result.counts_of("t"), result.counts_of("t_stops")) == ({"loaded": 5000}, {"loaded": 1})


def test_columns_that_pandas_wrote_are_not_taken_for_rows(p):
    p.write("t.json", {name: {"0": 1, "1": 2} for name in "abc"})
    assert "seem to be columns" in p.elek("init", "t.json", exit=2).stderr


@pytest.mark.parametrize(
    ("records", "texts"),
    [
        (['1\t"Soon" it said', '2\t"so"'], ['"Soon" it said', '"so"']),
        (['1\tsay "hi"', '2\t"so"'], ['say "hi"', '"so"']),
        (['1\t"Soon', '2\tit said"'], ['"Soon', 'it said"']),
        (['1\t"two\nlines"', '2\t"so"'], ["two\nlines", "so"]),
    ],
)
def test_quotes_between_tabs(p, records, texts):
    start(p, {"t.tsv": lines("id\ttext", *records)})
    assert p.column("SELECT text FROM t ORDER BY id") == texts


def test_texts_without_a_header_are_refused(p):
    p.write("t.tsv", lines("keep\tMend the gate", "drop\tPaint it", "keep\tWeigh the rug"))
    assert "--header none" in p.elek("init", "t.tsv", exit=2).stderr


def test_the_last_of_a_few_flags_is_data(p):
    rows = (f"{n},{'' if n == 12 else 'x'},{int(n in (4, 7))}" if n < 12 else "12,,2" for n in range(1, 13))
    said, _ = drafted(p, {"t.csv": lines("id,note,urgent", *rows)})
    assert (said.json["trial"][0]["loaded"], said.json["warnings"]) == (12, [])


def test_bad_rows_do_not_hold_their_sample(p):
    rows = (f"{n},{'#DIV/0!' if n % 4 == 0 else n}" for n in range(20))
    assert start(p, {"t.csv": lines("id,v", *rows)}).counts == {"loaded": 15, "quarantined": 5}


def test_a_sample_of_mostly_bad_rows_is_refused(p):
    p.write("t.csv", lines("a,b,c", "x,1,2", *["x,1"] * 9))
    assert "9 of its 10 rows cannot be read" in p.elek("init", "t.csv", exit=2).stderr


def test_a_sample_may_lack_a_column(p):
    files = {"t_1.csv": lines("id,a,b", "1,x,y"), "t_2.csv": lines("id,a", "2,x")}
    assert start(p, files).counts == {"loaded": 2}
