"""currency, clean, derive, paths and unnest."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from project import col, key, lines

pytestmark = pytest.mark.any_store
every_store = pytest.mark.stores("sqlite", "postgres", "duckdb")


def money(name, **more):
    return col(name, "decimal(12,2)", **more)


def jsonl(*records):
    return lines(*map(json.dumps, records))


def test_only_a_listed_currency_is_taken(p):
    p.contract(key(), money("m"))
    p.pipeline(source={"currency": ["$", "USD"]})
    result = p.load(
        lines("k,m", '1,"$1,266.40"', "2,-$5", "3,7.50 usd", "4,$-1", "5,€9", "6,A$9", "7,$", "8,2")
    )
    assert result.counts == {"loaded": 5, "quarantined": 3, "repaired": 4}
    assert p.rows("m") == [(-5,), (-1,), (2,), (7.5,), (1266.4,)]
    assert "list it under the source's currency" in p.messages()[6]


def test_cleaning_sees_the_text_as_it_was_sent(p):
    p.contract(key(), col("kg", "integer"), col("unit"))
    p.pipeline(
        source={"clean": {"kg": "split_part(kg, ' ', 1)", "unit": "coalesce(unit, split_part(kg, ' ', 2))"}}
    )
    assert p.load(lines("k,kg,unit", "1,12 kg,", "2,13,g", "3,,")).counts == {"loaded": 3, "repaired": 1}
    assert p.rows("k, kg, unit") == [(1, 12, "kg"), (2, 13, "g"), (3, None, None)]


def test_cleaning_a_typed_column(p):
    p.contract(key(), col("zip"))
    p.pipeline(source={"clean": {"zip": "right('00000' || zip, 5)"}})
    pq.write_table(pa.table({"k": [1], "zip": [501]}), p.write("in/a.parquet", b""))
    p.run()
    assert p.rows("zip") == [("00501",)]


@every_store
def test_a_derived_value_is_judged_and_replayed(p):
    p.contract(
        key(),
        money("gross"),
        money("tax"),
        money("net", required=True, options={"minimum": 0}),
        money("half"),
    )
    p.pipeline(derive={"half": "net * 0.5", "net": "tax - gross"})
    assert p.load(lines("k,gross,tax", "1,12,2", "2,x,2")).reasons == {
        ("net", "minimum"): 1,
        ("gross", "type"): 1,
    }
    p.pipeline(derive={"half": "net * 0.5", "net": "gross - tax"})
    assert p.elek("replay").counts == {"loaded": 1, "quarantined": 1}
    assert p.rows("net, half") == [(10, 5)]


def test_no_result_and_no_rounding(p):
    p.contract(key(), col("code"), col("n", "integer"), money("third"))
    p.pipeline(derive={"n": "cast(split_part(code, '-', 2) as integer)", "third": "n / 3"})
    assert p.load(lines("k,code", "1,a-3", "2,a-b", "3,a-1")).counts == {"loaded": 1, "quarantined": 2}
    assert 'code is "a-b"' in p.messages()[3] and "never rounds" in p.messages()[4]


@every_store
def test_the_date_and_name_of_the_file(p):
    p.contract(
        key("day", "date"), key("sku", "string"), col("n", "integer", options={"maximum": 5}), col("shop")
    )
    p.pipeline("in/*-{date}.csv", derive={"day": "_date", "shop": r"regexp_extract(_file, '/(\w+)-')"})
    p.write("in/north-2026-07-01.csv", lines("sku,n", "A,4"))
    p.load(lines("sku,n", "A,9"), "south-2026-07-02.csv")
    p.contract(key("day", "date"), key("sku", "string"), col("n", "integer"), col("shop"))
    p.elek("replay")
    assert p.rows("day, shop") == [("2026-07-01", "north"), ("2026-07-02", "south")]


def test_a_file_without_a_header_has_no_place_for_a_derived_column(p):
    p.contract(key(), col("twice", "integer"), col("n", "integer"))
    p.pipeline(source={"header": "none"}, derive={"twice": "2 * n"})
    p.load(lines("1,4"))
    assert p.rows("k, twice, n") == [(1, 8, 4)]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"derive": {"n": "upper(v)"}}, "this gives text, but n is integer"),
        ({"derive": {"n": "n + 1"}}, "cannot depend on itself"),
        ({"derive": {"other": "1"}}, "other"),
        ({"derive": {"v": "_date"}}, "these batches have none"),
        ({"derive": {"v": "regexp_extract('a', '(')"}}, "no regular expression"),
        ({"source": {"clean": {"n": "length(n)"}}}, "clean turns text into text"),
        ({"source": {"currency": "5"}}, "a sign or code"),
    ],
)
def test_a_wrong_setting_moves_no_row(p, settings, words):
    p.contract(key(), col("v"), col("n", "integer"))
    p.pipeline(**settings)
    assert words in p.load(lines("k,v,n", "1,a,1"), exit=2).stderr


def test_paths(p):
    p.contract(key(), col("city"), col("name"), col("phone"), col("buyer", "integer"))
    p.pipeline(
        source={
            "columns": {
                "city": "address.city",
                "name": "buyer.name",
                "buyer": "buyer.id",
                "phone": "phones[0]",
            }
        }
    )
    result = p.load(
        jsonl(
            {
                "k": 1,
                "name": "an order",
                "address": {"City": 'O"slo', "zip": 1},
                "buyer": {"id": 7, "name": "Ann"},
            },
            {"k": 2, "address.city": "Rome", "address": {"city": "Oslo"}, "phones": ["1"]},
            {"k": 3, "address": None, "phones": []},
        ),
        "a.jsonl",
    )
    assert p.rows("k, city, name, buyer, phone") == [
        (1, 'O"slo', "Ann", 7, None),
        (2, "Rome", None, None, "1"),
        (3, None, None, None, None),
    ]
    assert result.json["warnings"] == ['t: left out columns that the contract does not know: "address.zip"']


ORDERS = [
    {"id": 1, "at": {"city": "Oslo"}, "items": [{"id": "A", "n": 2}, {"id": "B", "n": 99}]},
    {"id": 2, "at": None, "items": [{"id": "A", "n": 1}]},
    {"id": 3, "at": None, "items": []},
]
UNNEST = {"unnest": "items", "columns": {"sku": "items.id", "city": "at.city"}}


def order_lines(p, maximum):
    p.contract(
        key("id"), key("sku", "string"), col("n", "integer", options={"maximum": maximum}), col("city")
    )


@every_store
@pytest.mark.parametrize("ending", ["jsonl", "parquet"])
def test_elements_are_counted_quarantined_and_replayed(p, ending):
    order_lines(p, 9)
    p.pipeline(source=UNNEST)
    path = p.write(f"in/a.{ending}", jsonl(*ORDERS))
    if ending == "parquet":
        pq.write_table(pa.Table.from_pylist(ORDERS), path)
    result = p.run()
    assert result.counts == {"loaded": 2, "quarantined": 1}
    assert result.json["warnings"] == [f"in/a.{ending}: 1 record has no element in items, and so no row"]
    assert list(p.messages()) == [1] == [result.table["reasons"][0]["example"]["line"]]
    order_lines(p, 99)
    assert p.elek("replay").counts == {"loaded": 1}
    assert p.rows("id, sku, n, city") == [(1, "A", 2, "Oslo"), (1, "B", 99, "Oslo"), (2, "A", 1, None)]
    p.elek("undo", f"a.{ending}", "--why", "wrong")
    assert p.rows("id") == []


def test_an_element_is_mended_by_hand(p):
    order_lines(p, 9)
    p.pipeline(source=UNNEST)
    p.load(jsonl(*ORDERS), "a.jsonl")
    p.elek("quarantine", "export", "rows.csv")
    p.write("rows.csv", (p.folder / "rows.csv").read_text().replace(",99,", ",9,"))
    assert p.elek("replay", "--fixed", "rows.csv").counts == {"loaded": 1}


def test_a_name_that_the_record_and_its_element_both_have(p):
    p.contract(col("id"), col("n", "integer"))
    p.pipeline(source={"unnest": "items"})
    p.load(jsonl(ORDERS[1], {"id": 4, "items": 5}, {"id": 5, "items": [6]}), "a.jsonl")
    messages = p.messages()
    assert "write items.id" in messages[1] and "is no list" in messages[2] and "is no object" in messages[3]
    p.pipeline(source={"unnest": "items", "columns": {"id": "$.id"}})
    p.elek("replay")
    assert p.rows("id, n") == [("2", 1)]


def test_a_list_of_plain_values_within_an_object(p):
    p.contract(key(), key("tag", "string"))
    p.pipeline(source={"unnest": "meta.tags", "columns": {"tag": "meta.tags"}})
    p.load(jsonl({"k": 1, "meta": {"tags": ["a", "b"]}}), "a.jsonl")
    assert p.rows("k, tag") == [(1, "a"), (1, "b")]


def test_a_misspelt_list_holds_the_file(p):
    order_lines(p, 9)
    p.pipeline(source={"unnest": "itmes"})
    assert 'no record has "itmes"' in p.load(jsonl(*ORDERS), "a.jsonl", exit=1).hold["message"]


@pytest.mark.parametrize(("rows", "exit"), [(3, 0), (4, 1)])
def test_a_manifest_counts_records(p, rows, exit):
    order_lines(p, 99)
    p.pipeline("in/*.jsonl", source={**UNNEST, "manifest": "{file}.manifest"})
    p.write("in/a.jsonl.manifest", {"rows": rows})
    p.load(jsonl(*ORDERS, ORDERS[0], {"id": 3, "at": None, "items": []}), "a.jsonl", exit=exit)


def test_check_takes_the_same_keys(p):
    order_lines(p, 9)
    flags = (
        "--unnest",
        "items",
        "--columns",
        "sku=items.id",
        "--clean",
        "n=left(n, 1)",
        "--derive",
        "city=lower(sku)",
    )
    assert p.check(jsonl(*ORDERS), *flags, name="a.jsonl", exit=0).counts == {"loaded": 3, "repaired": 1}
    assert "_date" in p.check("id\n1\n", "--derive", "city=_date", exit=2).stderr


def test_a_topic(p, topic):
    order_lines(p, 9)
    p.pipeline(topic.create().settings(), source=UNNEST)
    topic.send(*ORDERS)
    assert p.run().counts == {"loaded": 2, "quarantined": 1}
    assert p.column("SELECT message_offset FROM elek_messages") == [0]
    order_lines(p, 99)
    assert p.elek("replay").counts == {"loaded": 1}
    assert p.run().counts == {}
    p.pipeline(topic.settings(), derive={"city": "_file"})
    assert "these rows have none" in p.run(exit=2).stderr


def test_init_drafts_currency_and_paths_and_points_out_people(p):
    records = (
        {"id": n, "price": f"${n}.50", "to": {"city": "Oslo", "mail": f"{n}@example.org"}} for n in range(3)
    )
    p.write("orders.jsonl", jsonl(*records))
    result = p.elek("init", "orders.jsonl", "--store", p.store)
    assert any("to_mail looks like personal data" in warning for warning in result.json["warnings"])
    p.run()
    assert p.sql("SELECT price, to_city FROM orders WHERE id = 2") == [(2.5, "Oslo")]


def test_init_unnests(p):
    p.write("orders.jsonl", jsonl(*ORDERS))
    p.elek("init", "orders.jsonl", "--unnest", "items", "--store", p.store)
    assert p.run().counts == {"loaded": 3}
    assert p.sql("SELECT id, items_id, at_city FROM orders WHERE items_n = 99") == [(1, "B", "Oslo")]


@pytest.mark.any_store
def test_an_amount_in_brackets_is_negative(p):
    p.contract(key(), col("amount", "decimal(9,2)"))
    p.pipeline(source={"currency": ["$"]})
    p.load(lines("k,amount", "1,($5.00)", "2,(€5.00)"))
    assert p.rows("k, amount") == [(1, -5)] and "has a currency" in p.messages()[3]


@pytest.mark.any_store
def test_a_path_leads_into_an_object_that_came_as_text(p):
    p.contract(key(), col("city"))
    p.pipeline(source={"columns": {"city": "address.city"}})
    p.load(
        '{"k": 1, "address": {"city": "Oslo"}}\n{"k": 2, "address": "{\\"city\\": \\"Bergen\\"}"}', "a.jsonl"
    )
    assert p.rows("city") == [("Bergen",), ("Oslo",)]
