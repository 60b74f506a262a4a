"""Settings that say how a sender writes, and the reasons that name them."""

import json

import pytest
from project import col, key, lines


def change(p, **source):
    p.pipeline(source=source)
    return p.elek("replay")


@pytest.mark.any_store
def test_null_values_of_single_columns(p):
    p.contract(key(), col("country"), col("kg", "integer"), col("day", "date"))
    p.load(lines("k,country,kg,day", "1,NA,NA,NA", "2,-,-,?", "3,?,1,-"))
    assert "list it under the source's null_values" in p.messages()[2]
    change(p, null_values={"(typed)": ["NA"], "KG": "-", "*": ["?"]})
    assert p.rows("k, country, kg, day") == [(1, "NA", None, None), (2, "-", None, None)]
    assert p.check("k,country,kg\n1,NA,NA\n", "--null-values", "kg=NA").counts == {"loaded": 1}
    p.pipeline(source={"null_values": {"kilos": ["NA"]}})
    assert "kilos" in p.run(exit=2).stderr


@pytest.mark.any_store
@pytest.mark.parametrize("kind", ["integer", "number", "decimal(9,2)"])
def test_leading_zeros(p, kind):
    p.contract(key(), col("v", kind))
    p.pipeline(source={"leading_zeros": "quarantine"})
    assert p.load(lines("k,v", "1,007", "2,07", "3,0", "4, 01067")).counts == {"loaded": 2, "quarantined": 2}
    assert change(p, leading_zeros="drop").table["loaded"] == 2


@pytest.mark.any_store
def test_text_without_quoting(p):
    p.contract(key(), col("text"))
    p.load(lines("k\ttext", '1\t"Soon" it said', "2\tplain"), "a.tsv")
    assert "set the source's quote to none" in p.messages()[2]
    change(p, quote="none")
    p.load(lines("k\ttext", '3\t"open', '4\t""', '5\tshut"'), "b.tsv")
    assert p.column("SELECT text FROM t ORDER BY k") == ['"Soon" it said', "plain", '"open', '""', 'shut"']


@pytest.mark.any_store
def test_columns_that_are_lined_up(p):
    p.contract(key(), col("name"), col("land"))
    p.load(lines("k,   name,      land", '1,   "a, b",    NO', '22,  c,         "SE"'))
    assert p.rows("k, name, land") == [(1, "a, b", "NO"), (22, "c", "SE")]


@pytest.mark.any_store
def test_the_members_of_an_object_as_rows(p):
    p.contract(key("code", "string"), col("n", "integer"))
    p.pipeline(source={"root": "lands.*", "columns": {"code": "_key", "n": "_value"}})
    result = p.load({"lands": {"NO": {"n": 1}, 'S"E': {}, "DK": 3, "FI": {"n": "x"}}}, "a.json")
    assert result.counts == {"loaded": 3, "quarantined": 1}
    assert p.rows("code, n") == [("DK", 3), ("NO", 1), ('S"E', None)]
    assert p.load({"lands": {}}, "b.json").counts == {}


@pytest.mark.any_store
def test_a_format_for_the_date_in_names(p):
    p.contract(key(), col("day", "date"))
    p.pipeline("in/{date:d MMM yyyy}.csv", derive={"day": "_date"})
    p.load("k\n1\n", "1 february 2026.csv")
    assert p.rows("k, day") == [(1, "2026-02-01")]
    for wrong in "{date:dd.MM}", "{date:yyyy'(a'}", "{date}/{date:yyyy_MM}":
        p.pipeline(f"in/{wrong}.csv")
        assert "format" in p.run(exit=2).stderr


def test_text_is_migrated_to_json_of_any_kind(p):
    p.contract(key(), col("v"))
    p.load(lines("k,v", "1,x", "2,[1]", "3,"))
    p.contract(key(), {"name": "v", "physicalType": "any_json"})
    p.elek("migrate", "--why", "lists come too")
    assert p.column("SELECT CAST(v AS text) FROM t ORDER BY k") == ['"x"', "[1]", None]


def test_json_of_any_kind(p):
    values = [{"a": [1.5]}, [], "7", 7, 1e30, True, "", 'é"\x1f']
    p.contract(key(), {"name": "v", "physicalType": "any_json"}, col("n", "integer"))
    rows = [json.dumps({"k": k, "v": value, "n": "x" if k == 2 else k}) for k, value in enumerate(values)]
    assert p.load(lines(*rows), "a.jsonl").counts == {"loaded": 7, "quarantined": 1}
    p.elek("quarantine", "export", "rows.csv")
    p.write("rows.csv", (p.folder / "rows.csv").read_text().replace(",x,", ",2,", 1))
    p.elek("replay", "--fixed", "rows.csv")
    stored = p.column("SELECT CAST(v AS text) FROM t ORDER BY k")
    assert [json.loads(text, parse_int=float) for text in stored] == values
    assert p.load(lines(*rows[3:]), "b.jsonl").counts == {"duplicate": 5}
    assert p.load(lines("k,v,n", '20,"1,2",1', "21,x,1", "22,5,1"), "c.csv").counts == {
        "loaded": 1,
        "quarantined": 2,
    }


@pytest.mark.any_store
@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("  ", "\t", "indented with a tab"),
        ("    source", "  \tsource", "indented with a tab"),
        ("store: ", "store:\u00a0", "no-break space"),
        ("store: ", "store: \u00a0", "no-break space"),
        ("files: ", "files:\u00a0", "no-break space"),
        ("s.db # a", "s.db\u00a0# a", "no-break space"),
        ("b.csv", "b.csv\u00a0", "no-break space"),
        ("  t:", "\u00a0\u00a0t:", "no-break space"),
        ("contract: ", "contract:\u202f", "special space"),
    ],
)
def test_what_cannot_be_seen_in_yaml_is_named(p, old, new, words):
    p.contract(key())
    text = "store: s.db # a\u00a0note\ntables:\n  t:\n    contract: t.odcs.yaml\n"
    text += "    source:\n      files: a\u00a0b.csv\n"
    p.write("elek.yaml", text)
    p.elek("status")
    p.write("elek.yaml", text.replace(old, new))
    assert words in p.elek("status", exit=2).stderr


@pytest.mark.any_store
@pytest.mark.parametrize(
    ("zone", "day", "start"),
    [("America/Santiago", "2026-09-06", "04:00:00"), ("America/Havana", "2026-11-01", "04:00:00")],
)
def test_a_date_is_its_day_s_first_instant_where_midnight_is_skipped_or_repeated(p, zone, day, start):
    p.contract(key(), col("at", "timestamp"))
    p.pipeline(source={"timezone": zone})
    assert p.load(f"k,at\n1,{day}\n2,{day} 00:00:00\n").counts["quarantined"] == 1
    assert p.rows("at") == [(f"{day} {start}",)]
