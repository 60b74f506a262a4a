"""Avro as Apache's own Python package writes it: in files, and in messages with a real registry."""

import datetime
import io
import json
import random
import secrets
import struct
import urllib.request
from decimal import Decimal

import avro.datafile
import avro.io
import avro.schema
import pytest
from broker import Registry, free_ports
from project import col, key
from servers import eventually

pytestmark = pytest.mark.stores("sqlite")
with_registry = pytest.mark.xdist_group("registry")
UTC = datetime.UTC


def record(*fields, name="Row", **more):
    return {"type": "record", "name": name, "fields": list(fields), **more}


def field(name, kind="long", **more):
    return {"name": name, "type": kind, **more}


def decimal(precision, scale):
    return {"type": "bytes", "logicalType": "decimal", "precision": precision, "scale": scale}


def timestamp(unit):
    return {"type": "long", "logicalType": f"timestamp-{unit}"}


def enum(*symbols, **more):
    return {"type": "enum", "name": "E", "symbols": symbols, **more}


def container(schema, rows, codec="null"):
    out = io.BytesIO()
    writer = avro.datafile.DataFileWriter(
        out, avro.io.DatumWriter(), avro.schema.parse(json.dumps(schema)), codec
    )
    for row in rows:
        writer.append(row)
    writer.flush()
    return out.getvalue()


def framed(schema_id, schema, row):
    out = io.BytesIO()
    avro.io.DatumWriter(avro.schema.parse(json.dumps(schema))).write(row, avro.io.BinaryEncoder(out))
    return struct.pack(">bI", 0, schema_id) + out.getvalue()


@pytest.fixture(scope="module")
def registry():
    with Registry() as server:
        eventually(lambda: ask(server, "GET", "subjects") == [])
        yield server


def ask(registry, method, path, body=None):
    headers = {"Content-Type": "application/vnd.schemaregistry.v1+json"}
    request = urllib.request.Request(
        f"{registry.url}/{path}", body and json.dumps(body).encode(), headers, method=method
    )
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as answer:
        return json.load(answer)


def register(registry, subject, schema, **more):
    return ask(registry, "POST", f"subjects/{subject}/versions", {"schema": json.dumps(schema), **more})["id"]


LINK = record(field("next", ["null", "Link"]), name="Link", namespace="deep")


@pytest.mark.parametrize(
    ("kind", "value", "column", "stored"),
    [
        ("boolean", True, "boolean", 1),
        ("int", -(2**31), "integer", -(2**31)),
        ("long", -(2**63), "integer", -(2**63)),
        ("float", 0.1, "number", 0.1),
        ("double", 1e300, "number", 1e300),
        ("string", 'é "\n', "string", 'é "\n'),
        ("bytes", b"text", "string", "text"),
        ({"type": "fixed", "name": "F", "size": 2}, b"ab", "string", "ab"),
        (enum("A", "B"), "B", "string", "B"),
        (["null", "string"], None, "string", None),
        (["null", "long"], 5, "integer", 5),
        (decimal(9, 2), Decimal("-1234.50"), "decimal(9,2)", -1234.5),
        (decimal(38, 2), Decimal("9" * 20 + ".01"), "decimal(38,2)", "9" * 20 + ".01"),
        (decimal(4, 2) | {"type": "fixed", "name": "F", "size": 20}, Decimal("-0.07"), "decimal(4,2)", -0.07),
        ({"type": "int", "logicalType": "date"}, datetime.date(1969, 12, 31), "date", "1969-12-31"),
        ({"type": "int", "logicalType": "time-millis"}, datetime.time(9, 30, 1), "time", "09:30:01"),
        (
            timestamp("millis"),
            datetime.datetime(2026, 7, 1, 9, tzinfo=UTC),
            "timestamp",
            "2026-07-01 09:00:00",
        ),
        (
            timestamp("micros"),
            datetime.datetime(1960, 1, 1, 0, 0, 0, 7, UTC),
            "timestamp",
            "1960-01-01 00:00:00.000007",
        ),
        ({"type": "array", "items": "int"}, [1, 2], "array", "[1,2]"),
        ({"type": "map", "values": ["null", "double"]}, {"a": 1.5}, "object", '{"a":1.5}'),
        (LINK, {"next": {"next": None}}, "object", '{"next":{"next":null}}'),
    ],
)
def test_each_type_is_read_without_a_repair(p, kind, value, column, stored):
    p.contract(key(), col("v", column))
    p.pipeline(source={"strict": True, "timezone": "Asia/Tokyo"})
    assert p.load(
        container(record(field("k"), field("v", kind)), [{"k": 1, "v": value}]), "a.avro"
    ).counts == {"loaded": 1}
    assert p.column("SELECT v FROM t") == [stored]


@pytest.mark.parametrize("codec", ["null", "deflate", "snappy", "zstandard", "bzip2"])
def test_a_container_of_many_blocks_reads_as_its_json(p, other, codec):
    chance = random.Random(codec)
    rows = [
        {"k": chance.randrange(-(2**62), 2**62), "v": chance.choice([None, "é" * (k % 90)])}
        for k in range(3000)
    ]
    for project in p, other:
        project.contract(key(), col("v"))
    whole = container(record(field("k"), field("v", ["null", "string"])), rows, codec)
    p.load(whole, "no-ending")
    other.load("".join(json.dumps(row) + "\n" for row in rows), "a.jsonl")
    assert len(p.rows("k, v")) == 3000 and p.rows("k, v") == other.rows("k, v")
    for damaged in whole[:-1], whole[: len(whole) // 2], whole[:30], whole[:-17] + b"\xff" * 17:
        assert "cut short or corrupt" in p.check(damaged, name="b.avro").hold["message"]


def test_a_readers_schema_brings_defaults_and_aliases(p):
    p.contract(key(), col("amount", "decimal(9,2)"), col("day", "date"), col("e"), col("o", "object"))
    inner = record(field("b", aliases=["a"]), field("c", ["null", "string"], default="x"), name="O")
    day = {"type": "int", "logicalType": "date"}
    reader = record(
        field("k", aliases=["id"]),
        field("amount", decimal(9, 2)),
        field("day", day, default=1),
        field("e", enum("A", "OTHER", default="OTHER")),
        field("o", inner),
    )
    p.write("row.avsc", reader)
    p.pipeline(source={"avro_schema": "row.avsc"})
    writer = record(
        field("id", "int"),
        field("amount", decimal(9, 1)),
        field("e", enum("A", "NEW")),
        field("o", record(field("a"), name="O")),
        field("blob", "bytes"),
    )
    row = {"id": 1, "amount": Decimal("12.5"), "e": "NEW", "o": {"a": 2}, "blob": b"\xff"}
    assert '"blob"' in p.load(container(writer, [row]), "a.avro").stderr
    assert p.rows("k, amount, day, e, o") == [(1, 12.5, "1970-01-02", "OTHER", '{"b":2,"c":"x"}')]


def test_init_drafts_a_contract_from_a_container(p):
    p.write(
        "rows.avro",
        container(record(field("id"), field("v", "string")), [{"id": k, "v": "é"} for k in range(9)]),
    )
    p.elek("init", "rows.avro")
    assert p.run().counts == {"loaded": 9}


@with_registry
def test_messages_of_every_version_are_read_by_the_latest(p, topic, registry):
    p.contract(key(), col("amount", "decimal(9,2)"), col("unit", required=True))
    p.pipeline(topic.create().settings(registry=registry.url), on_change="update")
    old = record(field("k"), field("price", decimal(9, 1)))
    new = record(
        field("k"), field("amount", decimal(9, 2), aliases=["price"]), field("unit", "string", default="EUR")
    )
    first, second = (register(registry, topic.name + "-value", schema) for schema in (old, new))
    good = framed(second, new, {"k": 2, "amount": Decimal("1.25"), "unit": "USD"})
    topic.send(framed(first, old, {"k": 1, "price": Decimal("1.5")}), good, good[:-1], good + b"x", b"\0\0")
    topic.send(framed(99_999, old, {"k": 3, "price": Decimal("1.0")}))
    four = framed(register(registry, topic.name + "-key", {"type": "long"}), "long", 4)
    topic.send({"k": 4, "unit": "JSON"}, key=four)
    topic.send(good[5:], headers={"__value_schema_id": good[:5]})
    topic.send(None, key=four)
    assert p.run().counts == {"loaded": 3, "updated": 1, "duplicate": 1, "quarantined": 4, "deleted": 1}
    assert p.rows("k, amount, unit") == [(1, 1.5, "EUR"), (2, 1.25, "USD")]
    why = ["ends too soon", "1 byte is left over", "a schema's id", "the registry has no schema 99999"]
    assert all(words in message for words, message in zip(why, p.messages().values(), strict=True))
    assert p.column("SELECT payload FROM elek_messages ORDER BY id")[0] == good[:-1]


@with_registry
def test_a_follower_takes_up_a_new_version_and_a_wrong_subject_is_refused(p, topic, registry):
    p.contract(key(), col("unit"))
    p.pipeline(topic.create().settings(registry=registry.url))
    old, new = record(field("k")), record(field("k"), field("unit", "string", default="EUR"))
    first = register(registry, topic.name + "-value", old)
    with p.following() as follower:
        topic.send(framed(first, old, {"k": 1}))
        follower.until(lambda: p.status().counts == {"loaded": 1})
        topic.send(framed(register(registry, topic.name + "-value", new), new, {"k": 2, "unit": "USD"}))
        topic.send(framed(first, old, {"k": 3}))
        follower.until(lambda: p.status().counts == {"loaded": 3})
    assert p.rows("unit") == [(None,), ("EUR",), ("USD",)]
    p.pipeline(topic.settings(registry={"url": registry.url, "subject": "typo"}))
    topic.send(framed(first, old, {"k": 4}))
    assert '"typo"' in p.run(exit=2).stderr


@with_registry
def test_a_schema_may_refer_to_another_subject(p, topic, registry):
    p.contract(key(), col("e"))
    p.pipeline(topic.create().settings(registry=registry.url))
    register(registry, topic.name + "-enum", enum("A"))
    references = [{"name": "E", "subject": topic.name + "-enum", "version": 1}]
    schema_id = register(registry, topic.name, record(field("k"), field("e", "E")), references=references)
    topic.send(framed(schema_id, record(field("k"), field("e", enum("A"))), {"k": 1, "e": "A"}))
    p.run()
    assert p.rows("k, e") == [(1, "A")]


@with_registry
def test_a_registry_that_is_down_rejects_no_row(p, topic, registry):
    p.contract(key())
    schema = record(field("k"))
    topic.create().send(framed(register(registry, topic.name, schema), schema, {"k": 1}))
    for url in f"http://127.0.0.1:{free_ports(1)[0]}", registry.url + "/wrong":
        p.pipeline(topic.settings(registry=url))
        done = p.run(exit=3)
        assert done.counts == {} and "the schema registry is unavailable" in done.stderr
    p.pipeline(topic.settings())
    assert p.run().counts == {"quarantined": 1} and "set the source's registry" in p.messages()[0]
    p.pipeline(topic.settings(registry=registry.url))
    assert p.elek("replay").counts == {"loaded": 1}


@pytest.mark.stores("sqlite")
def test_a_schema_is_asked_for_in_its_context(p, topic, validator):
    """The real registry of these tests has no contexts."""
    own, other = record(field("k")), record(field("k", "string"))
    validator.answer = lambda path: {"schema": json.dumps(own if ".sales" in path else other), "version": 1}
    p.contract(key())
    p.pipeline(topic.create().settings(registry={"url": validator.url, "subject": ":.sales:orders-value"}))
    topic.send(framed(1, own, {"k": 7}))
    validator.status = 401
    assert "login" in p.run(exit=2).stderr
    validator.status = 200
    assert p.run().counts == {"loaded": 1}


def verdicts(p, *schemas):
    names = [p.write(f"v{number}.avsc", schema).name for number, schema in enumerate(schemas)]
    modes = ["BACKWARD", "FORWARD", "BACKWARD_TRANSITIVE"]
    return [p.elek("contract", "diff", *names, "--mode", mode, exit=(0, 1)).exit == 0 for mode in modes]


@pytest.mark.parametrize(
    ("old", "new", "backward", "forward"),
    [
        ([], [field("a", default=0)], True, True),
        ([], [field("a", ["null", "long"])], False, True),
        ([field("a")], [], True, False),
        ([field("a")], [field("b", aliases=["a"])], True, False),
        ([field("a", "int")], [field("a", "double")], True, False),
        ([field("a", "string")], [field("a", "bytes")], True, True),
        ([field("a")], [field("a", ["null", "long"])], True, False),
        ([field("a", enum("X"))], [field("a", enum("X", "Y"))], True, False),
        ([field("a", enum("X", default="X"))], [field("a", enum("X", "Y"))], True, True),
        ([field("a", LINK)], [field("a", LINK)], True, True),
        ([field("a", LINK)], [field("a", record(name="Other"))], False, False),
        (
            [field("a", {"type": "array", "items": "long"})],
            [field("a", {"type": "array", "items": "int"})],
            False,
            True,
        ),
        ([field("a", decimal(9, 2))], [field("a", decimal(9, 3))], False, False),
        ([field("a", decimal(9, 2))], [field("a", decimal(12, 2))], True, False),
        ([field("a", timestamp("millis"))], [field("a", timestamp("micros"))], False, False),
    ],
)
def test_diff_follows_the_rules_of_resolution(p, old, new, backward, forward):
    assert verdicts(p, record(*old), record(*new)) == [backward, forward, backward]


STEPS = [record(), record(field("a", default=0)), record(field("a"))]


def test_each_step_may_be_safe_and_the_whole_not(p):
    assert verdicts(p, *STEPS) == [True, True, False]
    p.write("bad.avsc", record(field("a", "Nowhere")))
    assert 'there is no type "Nowhere"' in p.elek("contract", "diff", "v0.avsc", "bad.avsc", exit=2).stderr


@with_registry
def test_diff_takes_a_subject_at_its_own_level(p, registry):
    subject = secrets.token_hex(4)
    for schema in STEPS[:2]:
        register(registry, subject, schema)
    p.write("next.avsc", STEPS[2])

    def diff(old, exit):
        return p.elek(
            "contract", "diff", f"subject:{old}", "next.avsc", "--registry", registry.url, exit=exit
        )

    for level, code in ("BACKWARD", 0), ("BACKWARD_TRANSITIVE", 1):
        ask(registry, "PUT", f"config/{subject}", {"compatibility": level})
        done = diff(subject, code)
    assert [change["against"] for change in done.json["changes"]] == [f"{subject}@1"]
    diff(f"{subject}@2", 0)
    assert "no subject" in diff("absent", 2).stderr
