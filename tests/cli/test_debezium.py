"""Debezium's change events: made by hand for each rule, and then by the real connectors."""

import base64
import json
import secrets

import broker
import pytest
from project import col, key
from servers import eventually
from topics import Topic

pytestmark = pytest.mark.any_store
LEFT_OUT = "__debezium_unavailable_value"
FIELDS = [
    {"field": "k", "type": "int32"},
    {
        "field": "price",
        "type": "bytes",
        "name": "org.apache.kafka.connect.data.Decimal",
        "parameters": {"scale": "2"},
    },
    {"field": "day", "type": "int32", "name": "io.debezium.time.Date"},
    {"field": "note", "type": "string"},
]
SCHEMA = {
    "type": "struct",
    "fields": [{"field": image, "type": "struct", "fields": FIELDS} for image in ("before", "after")],
}


def cents(count):
    return base64.b64encode(count.to_bytes(3, signed=True)).decode()


def event(op, lsn, schema=SCHEMA, **row):
    source = {"connector": "postgresql", "name": "app", "lsn": lsn, "sequence": f'["{lsn - 1}","{lsn}"]'}
    payload = {"op": op, "source": source, "before" if op == "d" else "after": row or None}
    return {"schema": schema, "payload": payload} if schema else payload


@pytest.fixture
def events(p, topic):
    p.contract(key(), col("price", "decimal(9,2)"), col("day", "date"), col("note"))
    p.pipeline(topic.create().settings(envelope="debezium"), breaker={"max_deleted": "100%"})
    return topic


@pytest.mark.stores("sqlite", "postgres", "duckdb")
def test_changes_are_decoded_by_their_schema(p, events):
    events.send(
        event("r", 10, k=1, price=cents(-1250), day=20000, note="long"),
        event("c", 20, k=2, price=cents(1), day=0, note="b"),
    )
    p.run()
    events.send(event("u", 30, k=1, price=cents(99), day=1, note=LEFT_OUT), event("d", 40, k=2))
    events.send(None, key=json.dumps({"k": 2}))
    assert p.run().counts["deleted"] == 1
    assert p.rows("k, price, day, note") == [(1, 0.99, "1970-01-02", "long")]


def test_events_that_are_sent_again_do_not_take_a_row_back(p, events):
    changes = [event("c", 10, k=1, note="old"), event("u", 20, k=1, note="new")]
    gone = [event("c", 30, k=2), event("d", 40, k=2)]
    events.send(*changes, *gone)
    p.run()
    events.send(changes[0], gone[0])
    assert p.run().counts == {"stale": 2}
    assert p.rows("k, note") == [(1, "new")]


def test_a_truncate_deletes_what_came_before_it(p, events):
    events.send(event("c", 10, k=1))
    p.run()
    events.send(event("c", 20, k=2), event("t", 30), event("c", 40, k=3))
    p.run()
    assert p.rows("k") == [(3,)]


@pytest.mark.parametrize(
    ("message", "words"),
    [
        (event("c", 10, schema=None, k=1, day=20000), "schemas.enable"),
        (event("c", 10, schema=None, k=1, price="1234"), "schemas.enable"),
        (event("u", 10, k=1, note=LEFT_OUT), "REPLICA IDENTITY"),
        ({"k": 1}, "no change event"),
        (b"{", "cannot be read"),
    ],
)
def test_nothing_is_guessed(p, events, message, words):
    events.send(message)
    assert p.run().counts == {"quarantined": 1}
    assert words in str(p.messages())


def connector(app, brokers, prefix):
    login, place = app.url.split("//")[1].split("@")
    (user, password), port = login.split(":"), place.split("/")[0].split(":")[1]
    common = {
        "topic.prefix": prefix,
        "database.hostname": "127.0.0.1",
        "database.port": port,
        "database.user": user,
        "database.password": password,
        "skipped.operations": "none",
    }
    if app.kind == "postgres":
        return common | {
            "connector.class": "io.debezium.connector.postgresql.PostgresConnector",
            "database.dbname": app.name,
            "plugin.name": "pgoutput",
            "slot.name": prefix,
            "publication.autocreate.mode": "filtered",
        }
    return common | {
        "connector.class": "io.debezium.connector.mysql.MySqlConnector",
        "database.include.list": app.name,
        "database.server.id": 77,
        "database.connectionTimeZone": "+05:30",
        "include.schema.changes": "false",
        "schema.history.internal": "io.debezium.relational.history.MemorySchemaHistory",
    }


@pytest.mark.debezium
@pytest.mark.parametrize("app", ["postgres", "mysql"], indirect=True)
def test_the_real_connectors(p, app, brokers):
    moment = "timestamp(6)" if app.kind == "postgres" else "datetime(6)"
    app.sql(
        f"CREATE TABLE items (k integer PRIMARY KEY, price decimal(20,2), day date, seen {moment}, note text)"
    )
    insert = (
        "INSERT INTO items VALUES ({}, -12345678901234567.89, '2026-07-01', '2026-07-01 09:30:00.25', '{}')"
    )
    for k in 1, 2, 3:
        app.sql(insert.format(k, secrets.token_hex(4000)))
    prefix = "app_" + secrets.token_hex(4)
    topic = Topic(brokers, f"{prefix}.{'public' if app.kind == 'postgres' else app.name}.items").create(3)
    p.contract(
        key(), col("price", "decimal(20,2)"), col("day", "date"), col("seen", "timestamp"), col("note")
    )
    p.pipeline(topic.settings(envelope="debezium"), breaker={"max_deleted": "100%"})

    def catches_up():
        assert "quarantined" not in p.run().counts, p.messages()
        return p.rows("k, price, day, seen, note") == app.sql("SELECT * FROM items ORDER BY k")

    with broker.Debezium(brokers, connector(app, brokers, prefix)):
        eventually(catches_up)
        for statements in [
            ["UPDATE items SET price = 0.01 WHERE k = 1", "DELETE FROM items WHERE k = 2"],
            ["UPDATE items SET k = 30, note = 'short' WHERE k = 3", insert.format(4, "")],
            ["TRUNCATE items", insert.format(5, "é")],
        ]:
            for statement in statements:
                app.sql(statement)
            eventually(catches_up, 30)
    topic.delete()
