"""Debezium's change events: made by hand for each rule, and then by the real connectors."""

import base64
import json
import secrets

import broker
import mysql
import postgres
import pytest
from project import col, key
from servers import eventually
from sources import MysqlSource, PostgresSource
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


def change(op, source, after=None, before=None):
    return {"op": op, "source": {"name": "app", **source}, "before": before, "after": after}


def binlog(file, pos, row=0, server=1, gtid=1, ms=0):
    place = {"file": f"binlog.{file:06}", "pos": pos, "row": row, "ts_ms": 1782900000000 + ms}
    return {"connector": "mysql", "server_id": server, "gtid": f"{server:032}:{gtid}", **place}


def wal(lsn, table="items", ms=0):
    return event("c", lsn, schema=None)["source"] | {"table": table, "ts_ms": 1782900000000 + ms}


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (binlog(812, 900), binlog(3, 400, server=2, ms=-2000)),  # a new primary, whose clock is behind
        (binlog(812, 900), binlog(3, 400, gtid=2)),  # a replica of the same one
        (binlog(1, 400, row=1), binlog(1, 400, row=0)),  # a compressed transaction
        (wal(900), wal(20, ms=1)),  # a database that has moved
    ],
)
def test_a_later_change_with_a_lower_place_is_applied(p, events, first, second):
    events.send(change("c", first, {"k": 1, "note": "old"}))
    p.run()
    events.send(change("u", second, {"k": 1, "note": "new"}))
    assert p.run().counts == {"updated": 1}


def test_what_the_old_server_sends_again_stays_stale(p, events):
    old = change("c", binlog(812, 900), {"k": 1, "note": "old"})
    events.send(old, change("u", binlog(3, 400, server=2, ms=600_000), {"k": 1, "note": "new"}), old)
    assert p.run().counts == {"loaded": 1, "updated": 1, "stale": 1}


@pytest.mark.stores("sqlite", "postgres", "duckdb")
def test_an_update_of_the_key_moves_the_row(p, events):
    p.pipeline(events.settings(envelope="debezium"), history=True)
    events.send(change("c", wal(10), {"id": 7, "k": 1, "note": "long"}))
    p.run()
    move = change("u", wal(20), {"id": 7, "k": 2, "note": LEFT_OUT}, {"id": 7, "k": 1, "note": LEFT_OUT})
    events.send(move, change("u", wal(30), {"id": 7, "k": 3, "note": LEFT_OUT}, {"id": 7, "k": 2}), move)
    p.run()
    assert p.rows("k, note") == [(3, "long")]
    p.elek("undo", p.column("SELECT batch FROM elek_batches ORDER BY id")[-1], "--why", "wrong", exit=(0, 1))
    assert p.rows("k, note") == [(1, "long")]


def test_an_update_that_may_have_changed_the_key_unseen_is_quarantined(p, events):
    events.send(change("u", wal(10), {"id": 7, "k": 1}), key=json.dumps({"id": 7}))
    assert p.run().counts == {"quarantined": 1}
    assert "REPLICA IDENTITY FULL" in str(p.messages())


def test_a_null_list_counts_only_if_it_cannot_be_an_unchanged_one(p, events):
    p.contract(key(), col("v", "array"))
    lists = {1: [1.5], 2: None, 3: [1.5], 4: ["a"], 5: ["10.0.0.1"] * 50}
    events.send(*(change("c", wal(10 + k), {"k": k, "v": v}) for k, v in lists.items()))
    p.run()
    events.send(
        *(
            change("u", wal(20 + k), {"k": k, "v": None}, {"k": k, "v": v} if k == 3 else None)
            for k, v in lists.items()
        )
    )
    assert p.run().counts == {"quarantined": 2, "duplicate": 1, "updated": 2}
    assert "REPLICA IDENTITY FULL" in str(p.messages())
    assert p.rows("k, v")[:4] == [(1, "[1.5]"), (2, None), (3, None), (4, None)]


def test_a_truncate_of_one_partition_keeps_the_others(p, events):
    events.send(change("c", wal(10, "low"), {"k": 1}), change("c", wal(20, "high"), {"k": 2}))
    p.run()
    events.send(change("c", wal(30, "high"), {"k": 3}), change("c", wal(40, "low"), {"k": 4}))
    events.send(change("c", wal(42, "low") | {"name": "another shard"}, {"k": 6}))
    events.send(change("t", wal(50, "low")), change("c", wal(45, "high"), {"k": 5}))
    assert "truncate has left" in p.run().stderr
    assert p.rows("k") == [(2,), (3,), (5,), (6,)]


def test_a_deletion_spares_another_row_of_the_source_that_has_the_key_by_then(p, events):
    def send(op, pos, id, before=None, after=None):
        images = [{"id": id, "k": k} if k else None for k in (after, before)]
        events.send(change(op, binlog(1, pos), *images), key=json.dumps({"id": id}))

    send("c", 10, 1, after=1)
    send("c", 10, 2, after=2)
    send("c", 10, 3, after=9)
    send("u", 20, 1, 1, 2)
    send("u", 20, 2, 2, 3)
    send("d", 30, 3, before=9)
    events.send(None, key=json.dumps({"id": 3}))
    assert "quarantined" not in p.run().counts
    assert p.rows("k") == [(2,), (3,)]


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


def follow(p, app, brokers, columns, **settings):
    """The connector's settings, and a wait until the table is as that of a source."""
    prefix = "app_" + secrets.token_hex(4)
    topic = Topic(brokers, f"{prefix}.{'public' if app.kind == 'postgres' else app.name}.items").create(2)
    p.pipeline(topic.settings(envelope="debezium"), breaker={"max_deleted": "100%"})

    def wait_for(source):
        wanted = source.sql(f"SELECT {columns} FROM items ORDER BY k")
        eventually(lambda: p.run() and p.rows(columns) == wanted, 60)

    return connector(app, brokers, prefix) | settings, wait_for


@pytest.mark.debezium
def test_a_real_mysql_failover_and_compressed_transactions(p, brokers):
    options = ["--gtid-mode=ON", "--enforce-gtid-consistency=ON", "--binlog-transaction-compression=ON"]
    offsets = str(p.folder / "offsets")
    with mysql.Server("--server-id=1", *options) as old, mysql.Server("--server-id=2", *options) as new:
        app, heir = MysqlSource(old), MysqlSource(new)
        heir.sql(
            f"CHANGE REPLICATION SOURCE TO SOURCE_HOST = '127.0.0.1', SOURCE_PORT = {old.port}, "
            f"SOURCE_USER = 'root', SOURCE_PASSWORD = '{old.password}', "
            "SOURCE_AUTO_POSITION = 1, SOURCE_SSL = 1"
        )
        heir.sql("CHANGE REPLICATION FILTER REPLICATE_WILD_IGNORE_TABLE = ('mysql.%')")
        heir.sql("START REPLICA")
        for _ in range(3):
            app.sql("FLUSH BINARY LOGS")
        app.items((1, 1))
        p.contract(key(), col("v", "integer"), col("rev", "integer"))
        history = {
            "schema.history.internal": "io.debezium.storage.file.history.FileSchemaHistory",
            "schema.history.internal.file.filename": p.folder / "history",
        }
        settings, wait_for = follow(p, app, brokers, "k, v", **history)
        with broker.Debezium(brokers, settings, offsets):
            wait_for(app)
            with app.connect() as writer:
                for statement in (
                    "BEGIN",
                    "INSERT INTO items VALUES (2, 2, 1), (3, 3, 1)",
                    "UPDATE items SET v = 30 WHERE k = 3",
                    "COMMIT",
                ):
                    writer.query(statement)
            wait_for(app)
        eventually(lambda: heir.sql(f"SELECT max(v) FROM {app.name}.items") == [(30,)])
        heir.sql("STOP REPLICA")
        heir.name = app.name
        heir.sql("UPDATE items SET v = v + 1")
        heir.sql("DELETE FROM items WHERE k = 2")
        with broker.Debezium(
            brokers, settings | {"database.port": new.port, "database.password": new.password}, offsets
        ):
            wait_for(heir)


@pytest.mark.debezium
def test_a_real_postgresql_that_has_moved(p, brokers):
    p.contract(key(), col("v", "integer"), col("rev", "integer"))
    with postgres.for_tests(wal_level="logical") as old, postgres.for_tests(wal_level="logical") as new:
        app, heir = PostgresSource(old), PostgresSource(new)
        app.sql("CREATE TABLE other AS SELECT generate_series(1, 200000); DROP TABLE other")
        app.items((1, 1), (2, 2))
        settings, wait_for = follow(p, app, brokers, "k, v")
        with broker.Debezium(brokers, settings):
            wait_for(app)
            app.sql("UPDATE items SET v = 5")
            wait_for(app)
        heir.items((1, 5), (2, 6))
        with broker.Debezium(brokers, connector(heir, brokers, settings["topic.prefix"])):
            wait_for(heir)
            heir.sql("DELETE FROM items WHERE k = 1")
            wait_for(heir)


@pytest.mark.debezium
@pytest.mark.parametrize("app", ["postgres"], indirect=True)
def test_real_lists_that_a_change_leaves_out(p, app, brokers):
    app.sql("CREATE TABLE items (k int PRIMARY KEY, v int, blobs bytea[], reals float8[])")
    large = "(SELECT array_agg({}) FROM generate_series(1, 3000))".format
    app.sql(f"INSERT INTO items VALUES (1, 1, {large('md5(random()::text)::bytea')}, NULL)")
    app.sql(f"INSERT INTO items VALUES (2, 1, NULL, {large('random()')})")
    p.contract(key(), col("v", "integer"), col("blobs", "array"), col("reals", "array"))
    settings, wait_for = follow(p, app, brokers, "k, v")
    with broker.Debezium(brokers, settings):
        wait_for(app)
        before = p.rows("k, blobs, reals")
        app.sql("UPDATE items SET v = 2")
        eventually(lambda: p.run() and p.messages() and p.rows("k, v") == [(1, 2), (2, 1)])
        app.sql("ALTER TABLE items REPLICA IDENTITY FULL")
        app.sql("UPDATE items SET v = 3")
        wait_for(app)
    assert p.rows("k, blobs, reals") == before
