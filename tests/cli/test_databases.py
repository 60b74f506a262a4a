"""Snapshots and cursors from each kind of database, `verify` and `init URL`."""

import json

import pytest
from project import col, key
from servers import Cutter

pytestmark = pytest.mark.any_store
EVERY = pytest.mark.parametrize("app", ["sqlite", "duckdb", "postgres", "mysql"], indirect=True)
SERVERS = pytest.mark.parametrize("app", ["postgres", "mysql"], indirect=True)
POSITIVE = {"rules": [{"name": "positive", "assert": "v > 0"}]}


def read(p, app, *rows, how=None, **settings):
    app.items(*rows)
    p.contract(key(), col("v", "integer"), col("rev", "integer"))
    p.pipeline(app.settings(**(how or {})), **settings)


@EVERY
def test_a_snapshot_sees_every_change_and_an_equal_one_is_unchanged(p, app):
    read(p, app, *((k, k) for k in range(1, 21)))
    assert p.run().counts == {"loaded": 20}
    assert p.run().batches == {"unchanged": 1}
    app.sql("UPDATE items SET v = 0 WHERE k = 1")
    app.sql("DELETE FROM items WHERE k = 2")
    app.add((21, 21))
    assert p.run().counts == {"loaded": 1, "updated": 1, "duplicate": 18, "deleted": 1}
    assert p.rows("k, v") == app.sql("SELECT k, v FROM items ORDER BY k")


@EVERY
def test_a_cursor_reads_what_is_new_ties_and_nulls_too(p, app):
    read(p, app, (1, 10), how={"cursor": "rev"})
    p.run()
    app.add((2, 20), rev=1)
    app.add((3, 30), rev="NULL")
    assert p.run().counts == {"loaded": 2}
    assert p.run().table["received"] == 0
    app.sql("UPDATE items SET v = 11, rev = 2 WHERE k = 1")
    assert p.run().counts == {"updated": 1}
    assert p.status().table["database"].items() >= {"sees_deletes": False, "position": "2"}.items()


def test_lookback_finds_a_row_behind_the_cursor(p, app):
    read(p, app, how={"cursor": "rev", "lookback": 5})
    app.add((1, 10), rev=100)
    p.run()
    app.add((2, 20), rev=96)
    app.add((3, 30), rev=94)
    assert p.run().counts == {"loaded": 1}
    assert p.elek("verify", exit=1).json["differences"][0]["key"] == {"k": 3}


@pytest.mark.parametrize("app", ["postgres"], indirect=True)
def test_a_late_commit_in_postgresql_needs_no_lookback(p, app):
    read(p, app, (1, 10), how={"cursor": "rev"})
    with app.connect() as slow, slow.transaction():
        slow.execute("INSERT INTO items VALUES (2, 20, 2)")
        app.add((3, 30), rev=3)
        assert p.run().counts == {"loaded": 2}
    assert p.run().counts == {"loaded": 1}


@EVERY
def test_a_query(p, app):
    read(p, app, (1, 10), (2, 20), how={"query": "SELECT k, v + 1 AS v, rev FROM items WHERE k > 1 -- why;"})
    p.run()
    assert p.rows("k, v") == [(2, 21)]


@pytest.mark.parametrize("how", [{}, {"cursor": "rev"}], ids=["snapshot", "cursor"])
def test_a_bad_row_that_is_read_again_has_one_entry_and_can_be_replayed(p, app, how):
    read(p, app, (1, -1), (2, 20), how=how, **POSITIVE)
    p.run()
    app.add((3, 30))
    p.run()
    assert p.column("SELECT count(*) FROM elek_quarantine") == [1]
    assert p.elek("verify").json["verified"][0]["in_quarantine"] == 1
    p.pipeline(app.settings(**how))
    p.elek("replay")
    assert p.rows("k, v") == [(1, -1), (2, 20), (3, 30)]


@pytest.mark.stores("sqlite", "postgres", "duckdb")
def test_an_emptied_table_is_held_and_a_release_acts_on_the_rows_that_were_seen(p, app):
    read(p, app, *((k, k) for k in range(1, 101)), history=True)
    p.run()
    app.sql("DELETE FROM items WHERE k > 1")
    held = p.run(exit=1).hold["batch"]
    app.add((200, 1))
    assert p.elek("release", held, "--why", "meant").counts["deleted"] == 99
    assert p.rows("k") == [(1,)]
    assert p.run().counts["loaded"] == 1
    assert p.column("SELECT count(*) FROM t_history") == [101]


def test_a_hold_ends_when_the_source_is_mended(p, app):
    read(p, app, *((k, k) for k in range(1, 101)))
    p.run()
    app.sql("DELETE FROM items")
    p.run(exit=1)
    app.add(*((k, k) for k in range(1, 102)))
    assert p.run().counts == {"loaded": 1, "duplicate": 100}
    assert p.status().table["holds"] == []


@pytest.mark.stores("sqlite", "postgres", "duckdb")
def test_verify_names_each_difference_and_repairs_it(p, app):
    read(p, app, *((k, k) for k in range(1, 41)), how={"cursor": "rev"})
    app.add((41, 41), rev=5)
    p.run()
    app.add((42, 42), rev=6)
    p.run()
    app.sql("DELETE FROM items WHERE k = 1")
    app.sql("UPDATE items SET v = 0 WHERE k = 2")
    app.add((50, 50))
    app.add((60, 60), rev=7)
    found = p.elek("verify", exit=1).json
    assert found["verified"][0]["pending"] == 1
    assert sorted((row["difference"], row["key"]["k"], row["columns"]) for row in found["differences"]) == [
        ("different", 2, "v"),
        ("extra", 1, None),
        ("missing", 50, None),
    ]
    p.elek("verify", "--repair")
    p.run()
    assert p.rows("k, v") == app.sql("SELECT k, v FROM items ORDER BY k")


def test_undo_takes_a_read_back(p, app):
    read(p, app, (1, 10), how={"cursor": "rev"})
    p.run()
    app.sql("UPDATE items SET v = 1000, rev = 2")
    p.run()
    p.elek("undo", "items@2", "--why", "cents")
    assert p.rows("k, v") == [(1, 10)]


@EVERY
def test_following(p, app):
    read(p, app, (1, 10), how={"cursor": "rev"}, models={"m": {"from": "t"}})
    with p.following() as follower:
        follower.logs("1 loaded")
        if app.kind != "duckdb":  # its file has one user at a time
            app.add((2, 20), rev=2)
            follower.until(lambda: p.db.kind == "duckdb" or len(p.rows("k")) == 2)
    p.run()
    assert p.sql("SELECT k FROM m ORDER BY k") == app.sql("SELECT k FROM items ORDER BY k")


def test_protected_values_of_a_held_read_stay_out_of_the_store(p, app):
    app.sql("CREATE TABLE items (k integer PRIMARY KEY, v integer, email text)")
    app.sql("INSERT INTO items VALUES (1, -1, 'marker@example.com')")
    p.contract(key(), col("v", "integer"), col("email"))
    protect = {"secret": "s" * 32, "hash": ["email"]}
    p.pipeline(
        app.settings(cursor="k"), **POSITIVE, breaker={"min_rows": 1}, on_error="breaker", protect=protect
    )
    p.elek("release", p.run(exit=1).hold["batch"], "--why", "known")
    assert "marker@" not in str(p.db.contents())


POSTGRES_VALUES = [
    ("bigint", "-9223372036854775808", "integer", -(2**63)),
    ("numeric", "12345678901234567.89", "decimal(20,2)", "12345678901234567.89"),
    ("double precision", "0.1::float8 + 0.2::float8", "number", 0.1 + 0.2),
    ("money", "-1234.5::numeric", "decimal(10,2)", -1234.5),
    ("boolean", "true", "boolean", True),
    ("text", r"E'a\tb\\N\n'", "string", "a\tb\\N\n"),
    ("timestamptz", "'2026-07-01 12:00:00.123456+02'", "timestamp", "2026-07-01 10:00:00.123456"),
    ("timestamp", "'2026-07-01 12:00'", "timestamp", "2026-07-01 12:00:00"),
    ("date", "'2026-02-01'", "date", "2026-02-01"),
    ("interval", "'1 day 2 hours'", "string", "P1DT2H"),
    ("uuid", "'00000000-0000-0000-0000-00000000000A'", "string", "00000000-0000-0000-0000-00000000000a"),
    ("bytea", r"'\x00ff'", "string", r"\x00ff"),
    ("mood", "'calm'", "string", "calm"),
    ("text[]", """'{a,NULL,"NULL","b,c"}'""", "array", ["a", None, "NULL", "b,c"]),
    ("int[]", "'{{1,2},{3,4}}'", "array", [[1, 2], [3, 4]]),
    ("jsonb", """'{"a": [1]}'""", "object", {"a": [1]}),
]
MYSQL_VALUES = [
    ("bigint unsigned", "18446744073709551615", "decimal(20,0)", "18446744073709551615"),
    ("decimal(20,2)", "12345678901234567.89", "decimal(20,2)", "12345678901234567.89"),
    ("float", "16777216", "number", 16777216),
    ("int(5) zerofill", "42", "integer", 42),
    ("bit(9)", "257", "integer", 257),
    ("tinyint(1)", "1", "boolean", True),
    ("text", "'é😀\\t'", "string", "é😀\t"),
    ("timestamp(6)", "'2026-07-01 12:00:00.123456'", "timestamp", "2026-07-01 06:30:00.123456"),
    ("datetime", "'2026-07-01 12:00'", "timestamp", "2026-07-01 12:00:00"),
    ("year", "2026", "integer", 2026),
    ("varbinary(4)", "x'00ff'", "string", r"\x00ff"),
    ("enum('calm')", "'calm'", "string", "calm"),
    ("json", """'{"a": [1]}'""", "object", {"a": [1]}),
]


@pytest.mark.parametrize(
    ("app", "how", "values"),
    [
        ("postgres", {}, POSTGRES_VALUES),
        ("postgres", {"changes": "log"}, POSTGRES_VALUES),
        ("mysql", {}, MYSQL_VALUES),
    ],
    indirect=["app"],
    ids=["postgres", "log", "mysql"],
)
def test_values_arrive_exactly(p, app, how, values):
    types, literals, kinds, wanted = zip(*values, strict=True)
    names = [f"c{index}" for index in range(len(values))]
    if app.kind == "postgres":
        app.sql("CREATE TYPE mood AS ENUM ('calm')")
    columns = ", ".join(map(" ".join, zip(names, types, strict=True)))
    app.sql(f"CREATE TABLE items (k integer PRIMARY KEY, {columns})")
    p.contract(key(), *map(col, names, kinds))
    p.pipeline(app.settings(**how))
    for k in 1, 2:
        app.sql(f"INSERT INTO items VALUES ({k}, {', '.join(literals)})")
        assert p.run().counts.keys() <= {"loaded", "duplicate"}, p.messages()
    for row in p.rows(", ".join(names)):
        cells = zip(row, kinds, strict=True)
        assert [json.loads(cell) if kind in ("array", "object") else cell for cell, kind in cells] == [
            *wanted
        ]
    assert p.elek("verify").json["verified"][0]["rows"] == 2


@pytest.mark.parametrize(
    ("app", "sent", "value", "kind"),
    [
        ("postgres", "timestamptz", "infinity", "timestamp"),
        ("postgres", "date", "0044-03-15 BC", "date"),
        ("postgres", "numeric", "NaN", "decimal(9,2)"),
        ("postgres", "numeric", "1.005", "decimal(9,2)"),
        ("postgres", "float8", "-Infinity", "number"),
        ("mysql", "datetime", "0000-00-00 00:00:00", "timestamp"),
        ("mysql", "time", "838:59:59", "time"),
        ("mysql", "bigint unsigned", "9223372036854775808", "integer"),
        ("sqlite", "integer", "many", "integer"),
        ("duckdb", "date", "infinity", "date"),
    ],
    indirect=["app"],
)
def test_a_value_that_does_not_fit_is_quarantined_as_it_is(p, app, sent, value, kind):
    app.sql(f"CREATE TABLE items (k integer PRIMARY KEY, v {sent})")
    app.sql(f"INSERT INTO items VALUES (1, '{value}'), (2, NULL)")
    p.contract(key(), col("v", kind))
    p.pipeline(app.settings())
    assert p.run().counts == {"loaded": 1, "quarantined": 1}
    assert value.encode() in p.column("SELECT raw FROM elek_quarantine")[0]


@SERVERS
def test_a_wrong_login_is_refused_and_no_password_is_shown_or_kept(p, app):
    read(p, app, (1, 10))
    password = app.url.split("@")[0].split(":")[2]
    said = p.run().stdout + p.status().stdout
    p.pipeline(app.settings(url=app.url.replace(password, "wrong-secret")))
    result = p.run(exit=2)
    assert "password" in result.json["error"]["hint"]
    for secret in password, "wrong-secret":
        assert secret not in said + result.stdout + result.stderr + str(p.db.contents())


@pytest.mark.parametrize("app", ["postgres"], indirect=True)
@pytest.mark.parametrize(
    ("statement", "hint"),
    [
        ("REVOKE SELECT ON items FROM elek", "GRANT SELECT ON public.items TO"),
        ("ALTER TABLE items ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY", "BYPASSRLS"),
    ],
)
def test_a_missing_right_comes_with_its_statement(p, app, statement, hint):
    read(p, app, (1, 10))
    app.sql(statement)
    assert hint in p.run(exit=2).json["error"]["hint"]


@SERVERS
@pytest.mark.parametrize("count", [1, 2, 3])
def test_a_read_that_is_cut_off_is_an_outage_and_deletes_nothing(p, app, count):
    read(p, app, *((k, 77777) for k in range(1, 15001)), breaker={"max_deleted": "100%"})
    p.run()
    port = int(app.url.rsplit(":", 1)[1].split("/")[0])
    with Cutter(port, b"77777", count, delivers=False, answers=True) as cutter:
        url = app.url.replace(f":{port}/", f":{cutter.server_address[1]}/") + "?sslmode=disable"
        p.pipeline(app.settings(url=url), breaker={"max_deleted": "100%"})
        p.run(exit=3)
        cutter.shutdown()
    assert p.column("SELECT count(*) FROM t") == [15000]


def test_a_file_that_is_not_there_is_no_empty_table(p, app):
    read(p, app, (1, 10))
    p.run()
    app.drop()
    p.run(exit=(2, 3))
    assert p.rows("k") == [(1,)] and not app.path.exists()


@pytest.mark.parametrize(
    ("how", "settings", "words"),
    [
        ({"table": "itmes"}, {}, "itmes"),
        ({"cursor": "revv"}, {}, "did you mean"),
        ({"changes": "log"}, {}, "only PostgreSQL"),
        ({"lookback": "1h"}, {}, "only a cursor"),
        ({"cursor": "rev"}, {"replace": "table"}, "only a snapshot"),
        ({}, {"source": {"manifest": "{file}.json"}}, "is for files"),
        ({"query": "DELETE FROM items RETURNING *"}, {}, ""),
    ],
)
def test_what_cannot_work_is_refused(p, app, how, settings, words):
    read(p, app, (1, 10), how=how, **settings)
    assert words in p.run(exit=2).stdout
    assert app.sql("SELECT k FROM items") == [(1,)]


@EVERY
def test_init_drafts_from_the_catalogue_and_writes_no_password(p, app):
    app.items((1, 10))
    app.sql("CREATE TABLE others (id varchar(9) PRIMARY KEY, price decimal(9,2) NOT NULL)")
    app.sql("INSERT INTO others VALUES ('007', 1.5)")
    p.elek("init", app.url, "--table", "others", "--store", "store.db")
    if "@" in app.url:
        password = app.url.split("@")[0].split(":")[2]
        assert all(password not in path.read_text() for path in p.folder.rglob("*.yaml"))
        p.env |= {"PGPASSWORD": password, "MYSQL_PWD": password}
    assert p.run("--store", p.store).counts_of("others") == {"loaded": 1}
    assert p.sql("SELECT id, price FROM others") == [("007", 1.5)]


def test_a_bad_row_does_not_move_the_cursor(p, app):
    read(p, app, (1, 10), how={"cursor": "rev"}, rules=[{"name": "small", "assert": "rev < 1000"}])
    app.add((2, 20), rev=999_999)
    assert p.run().counts == {"loaded": 1, "quarantined": 1}
    app.add((3, 30), rev=2)
    assert p.run().counts == {"loaded": 1}
    assert p.status().table["database"]["position"] == "2"


def test_verify_objects_to_a_key_that_the_source_has_twice(p, app):
    read(p, app, (1, 10), (2, 10), key=["v"])
    p.run()
    found = p.elek("verify", exit=1)
    assert "the key of another" in found.stderr and found.json["differences"][0]["difference"] == "repeated"


def test_a_repair_that_the_version_refuses_is_no_success(p, app):
    read(p, app, how={"cursor": "rev"}, version="rev")
    app.add((1, 10), rev=5)
    p.run()
    app.sql("UPDATE items SET v = 11, rev = 1")
    assert "1 row is not mended" in p.elek("verify", "--repair", exit=1).stderr


def test_text_among_sqlite_s_numbers_is_not_guessed(p, app):
    read(p, app, (1, 10))
    app.sql("UPDATE items SET v = '1,234'")
    p.contract(key(), col("v", "number"), col("rev", "integer"))
    assert p.run().counts == {"quarantined": 1}


def test_undo_leaves_a_reject_that_an_earlier_snapshot_had_too(p, app):
    read(p, app, (1, 1), (2, -1), **POSITIVE)
    p.run()
    app.add((3, 3))
    p.run()
    p.elek("undo", "items", "--why", "wrong")
    assert p.status().table["open_quarantine"] == 1
