"""XML as rows."""

import gzip
import json

import pytest
import yaml
from project import col, key, lines

pytestmark = pytest.mark.any_store


def day(*sales, top=""):
    return lines(f"{top}<day>", *sales, "</day>")


@pytest.fixture(autouse=True)
def contract(p):
    p.contract(key(), col("name"), col("n", "integer"))
    p.pipeline(source={"root": "day.sale"})


def test_attributes_and_children_are_fields(p):
    content = lines(
        '\n<?xml version="1.0"?><!DOCTYPE day SYSTEM "day.dtd" [<!ENTITY shop "Li &amp; Co">]>',
        '<s:day xmlns:s="urn:shop" xmlns:i="http://www.w3.org/2001/XMLSchema-instance"><made>today</made>',
        '<s:sale k="1" i:type="s:cash"><s:name>Ay&#351;e<!-- c --> <![CDATA[<b>]]></s:name><n>7</n></s:sale>',
        '<s:sale name="&shop;"><k>2</k><n i:nil="true"/></s:sale>',
        '<s:sale k="3"><name/><n unit="kg">8</n></s:sale>',
        '<s:sale k="4"><n>1</n><n>2</n></s:sale>',
        '<s:sale k="5"><name>one <b>bold</b> word</name></s:sale>',
        "</s:day>",
    )
    result = p.load(content, "a.xml")
    assert result.counts == {"loaded": 3, "quarantined": 2}
    assert p.rows("k, name, n") == [(1, "Ayşe <b>", 7), (2, "Li & Co", None), (3, None, 8)]
    assert list(p.messages()) == [7, 8]
    assert result.json["warnings"] == ['t: left out columns that the contract does not know: "n.unit"']


@pytest.mark.parametrize(
    ("declared", "actual"),
    [("windows-1254", "cp1254"), ("UTF-16", "utf-16"), ("UTF-16", "utf-16-be"), ("utf-16", "utf-8-sig")],
)
def test_the_encoding_is_the_declared_one(p, declared, actual):
    content = day('<sale k="1" name="Ayşe"/>', top=f'<?xml version="1.0" encoding="{declared}"?>')
    p.pipeline()
    p.load(gzip.compress(content.encode(actual)), "a.xml.gz" if "16" in actual else "no-ending")
    assert p.rows("k, name") == [(1, "Ayşe")]


LAUGHS = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
HELD = {
    "cut short": day('<sale k="1"/>')[:-7],
    "line 3": day('<sale k="1"/>', '<sale k="2">&</sale>'),
    "never fetched": day('<sale k="1">&x;</sale>', top='<!DOCTYPE day [<!ENTITY x SYSTEM "elek.yaml">]>'),
    'entity "x"': day('<sale k="1" name="a&x;"/>', top='<!DOCTYPE day SYSTEM "day.dtd">'),
    'entity "y"': day('<sale k="1"><name>&y;</name></sale>', top='<!DOCTYPE day SYSTEM "day.dtd">'),
    "expand past": day('<sale k="1" name="&e9;"/>', top=f'<!DOCTYPE day [<!ENTITY e0 "ha">{LAUGHS}]>'),
    "64 deep": day("<sale>" * 70),
    "16 MB": day(f"<sale><name>{'x' * 17_000_000}</name></sale>"),
    "but has day.Sales": day('<Sales k="1" n="2"/>'),
    "but has day.all.sale": day('<all><sale k="1"/></all>'),
    "but has night": "<night/>",
    "but is UTF-8": day('<sale k="1" name="é"/>', top='<?xml version="1.0" encoding="ISO-8859-1"?>'),
    "unknown encoding": day(top='<?xml version="1.0" encoding="mars"?>'),
    "web page": "<!DOCTYPE html><html><body>Log in</body></html>",
    "empty": "\n",
}


@pytest.mark.parametrize("words", HELD)
def test_a_faulty_document_is_held(p, words):
    assert words in p.load(HELD[words], "a.xml", exit=1).hold["message"]
    assert p.rows("k") == []


def test_a_day_without_sales_is_no_fault(p):
    assert p.load(day("<made>today</made>"), "a.xml").batches == {"committed": 1}
    # Only a person can tell whether these are the rows, and says so once.
    p.load(day('<refund k="1"/>'), "b.xml", exit=1)
    p.elek("release", "b.xml", "--why", "no sales")
    assert p.load(day('<refund k="2"/>'), "c.xml").batches == {"committed": 1}


def test_without_a_root_the_children_must_be_alike(p):
    p.pipeline()
    assert "root" in p.load(day('<sale k="1"/>', '<refund k="2"/>'), "a.xml", exit=1).hold["message"]


def test_one_child_is_a_list_of_one(p):
    p.contract(
        key(),
        col("tags", "array", items={"logicalType": "integer"}),
        col("phone"),
        col("unit"),
        col("n", "integer"),
    )
    columns = {"tags": "tags.tag", "phone": "phones[0]", "unit": "n.unit"}
    p.pipeline(source={"root": "day.sale", "columns": columns, "strict": True})
    sales = [
        '<sale k="1"><tags><tag>1</tag></tags><phones>a</phones><n unit="kg">5</n></sale>',
        '<sale k="2"><tags><tag>1</tag><tag>2</tag></tags>'
        '<phones kind="home">b</phones><phones>c</phones><n>6</n></sale>',
        '<sale k="3"><n unit="g"/></sale>',
        '<sale k="4"><tags><tag>1</tag></tags><tags><tag>2</tag></tags></sale>',
    ]
    assert p.load(day(*sales), "a.xml").counts == {"loaded": 3, "quarantined": 1}
    rows = [(k, tags and json.loads(tags), *rest) for k, tags, *rest in p.rows("k, tags, phone, unit, n")]
    assert rows == [(1, [1], "a", "kg", 5), (2, [1, 2], "b", None, 6), (3, None, None, "g", None)]
    assert "several tags" in p.messages()[5]


@pytest.mark.parametrize(("unnest", "around"), [("item", "{}"), ("items.item", "<items>{}</items>")])
def test_unnested_rows_are_replayed_and_replaced(p, unnest, around):
    def sale(k, *counts):
        items = "".join(f'<item sku="s{at}"><n unit="kg">{n}</n></item>' for at, n in enumerate(counts))
        return f'<sale k="{k}">{around.format(items)}</sale>'

    p.contract(key(), key("sku", "string"), col("n", "integer", options={"maximum": 5}))
    p.pipeline(source={"root": "day.sale", "unnest": unnest}, on_change="update")
    assert p.load(day(sale(1, 1), sale(2, 2, 9)), "a.xml").counts == {"loaded": 2, "quarantined": 1}
    p.contract(key(), key("sku", "string"), col("n", "integer"))
    assert p.elek("replay").counts == {"loaded": 1}
    assert p.rows("k, sku, n") == [(1, "s0", 1), (2, "s0", 2), (2, "s1", 9)]
    p.load(day(sale(1), sale(2, 2)), "b.xml")
    assert p.rows("k, sku, n") == [(2, "s0", 2)]


def test_a_misspelt_unnest_is_held(p):
    p.pipeline(source={"root": "day.sale", "unnest": "items.itme"})
    assert (
        "unnest"
        in p.load(day('<sale k="1"><items><item n="1"/></items></sale>'), "a.xml", exit=1).hold["message"]
    )


def test_settings_of_other_formats_are_refused(p):
    assert (
        "delimiter" in p.check(day(), "--format", "xml", "--delimiter", ";", exit=2).json["error"]["message"]
    )


def test_init_finds_the_rows_and_their_lists(other):
    sales = [
        f'<sale id="{n}"><price currency="EUR">{n}.50</price>'
        f"<to><city>Rome</city></to>{'<tag>a</tag>' * n}</sale>"
        for n in (1, 2, 3)
    ]
    other.write(
        "sales.xml",
        day("<head><by>us</by></head>", "<all>", *sales, '<sale id="4"><price>1.25</price></sale></all>'),
    )
    assert other.elek("init", "sales.xml").json["trial"][0]["loaded"] == 4
    assert (
        yaml.safe_load((other.folder / "elek.yaml").read_text())["tables"]["sales"]["source"]["root"]
        == "day.all.sale"
    )
    (table,) = yaml.safe_load((other.folder / "sales.odcs.yaml").read_text())["schema"]
    assert {each["name"]: each["logicalType"] for each in table["properties"]} == {
        "id": "integer",
        "price": "number",
        "price_currency": "string",
        "to_city": "string",
        "tag": "array",
    }
    assert other.run().json["warnings"] == []
