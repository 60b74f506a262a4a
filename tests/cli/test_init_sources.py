"""Drafts from databases and taps."""

import json

import pytest
import yaml
from test_taps import COMMAND, schema

pytestmark = pytest.mark.any_store
EVERY = pytest.mark.parametrize("app", ["sqlite", "duckdb", "postgres", "mysql"], indirect=True)


def init(p, app, *flags, **options):
    if "@" in app.url and (password := app.url.split("@")[0].split(":", 2)[2:]):
        p.env = {"PGPASSWORD": password[0], "MYSQL_PWD": password[0]}
    return p.elek("init", app.url, *flags, *(["--store", p.store] * ("--add" not in flags)), **options)


def rules(p, table, rule):
    found = p.elek("contract", "lint", f"{table}.odcs.yaml").json["rules"]
    return {each["column"]: each["message"] for each in found if each["rule"] == rule}


def make(app, *statements):
    for statement in statements:
        app.sql(statement)


def make_shop(app):
    make(
        app,
        "CREATE TABLE buyers (id integer PRIMARY KEY, email varchar(40))",
        "CREATE TABLE slots (aisle integer, shelf integer, PRIMARY KEY (aisle, shelf))",
        "CREATE TABLE acts (id integer PRIMARY KEY, buyer integer, aisle integer, shelf integer, "
        "FOREIGN KEY (buyer) REFERENCES buyers (id), "
        "FOREIGN KEY (aisle, shelf) REFERENCES slots (aisle, shelf))",
        "INSERT INTO buyers VALUES (1, 'one@example.org')",
        "INSERT INTO slots VALUES (3, 4)",
        "INSERT INTO acts VALUES (1, 1, 3, 4), (2, NULL, NULL, NULL)",
    )


@EVERY
def test_foreign_keys_are_upheld_and_followed_by_forget(p, app):
    make_shop(app)
    app.sql("CREATE VIEW busy AS SELECT id FROM acts")
    assert "busy" in init(p, app).stderr
    assert set(rules(p, "acts", "relationship")) == {"buyer", "aisle, shelf"}
    assert "classification: pii" in (p.folder / "buyers.odcs.yaml").read_text()
    result = p.run()
    assert result.counts_of("acts") == {"loaded": 2} and result.json["tables"]["acts"]["not_enforced"] == []
    p.elek("forget", "buyers", "--where", "id=1", "--cascade", "--why", "asked")
    assert p.column("SELECT id FROM acts") == [2]


@EVERY
def test_add_takes_the_tables_that_are_new(p, app):
    make_shop(app)
    init(p, app, "--table", "buyers")
    assert [draft["table"] for draft in init(p, app, "--add").json["drafts"]] == ["acts", "slots"]
    assert "buyers(id)" in rules(p, "acts", "relationship")["buyer"]
    assert p.run().counts_of("acts") == {"loaded": 2}
    assert "nothing to add" in init(p, app, "--add", exit=2).stderr


def test_a_foreign_key_that_cannot_be_upheld_is_named(p, app):
    make(
        app,
        "CREATE TABLE a (id integer PRIMARY KEY, boss integer REFERENCES A, b integer REFERENCES b)",
        "CREATE TABLE b (id integer PRIMARY KEY, a integer REFERENCES a, gone integer REFERENCES c)",
        "CREATE TABLE c (id integer PRIMARY KEY)",
        "INSERT INTO b VALUES (1, NULL, 9)",
    )
    said = init(p, app).stderr
    assert said.count("leads back") == 2 and "rows that break it" in said
    assert p.run().counts_of("b") == {"loaded": 1}


@EVERY
@pytest.mark.parametrize("tight", [False, True])
def test_what_the_rows_merely_have(p, app, tight):
    rows = ", ".join(f"({n}, '{['new', 'paid'][n % 2]}')" for n in range(30))
    make(app, "CREATE TABLE t (id integer PRIMARY KEY, state varchar(9))", f"INSERT INTO t VALUES {rows}")
    init(p, app, *["--tight"] * tight)
    app.sql("INSERT INTO t VALUES (40, 'lost'), (41, NULL)")
    assert p.run().counts == ({"loaded": 30, "quarantined": 2} if tight else {"loaded": 32})


@pytest.mark.parametrize(
    ("app", "column", "values", "kind"),
    [
        ("sqlite", "DATETIME", ["1782896400000", "1782900000"], "integer"),
        ("sqlite", "DATETIME", ["1782896400", "'2026-07-01 09:00'"], "text"),
        ("sqlite", "DATE", ["'2026-07-01 09:00'", "'2026-07-02'"], "timestamp"),
        ("sqlite", "INTEGER NOT NULL", ["1", "'N/A'", "''"], "integer"),
        ("sqlite", "INTEGER", ["1", "1.5"], "number"),
        ("sqlite", "", ["1", "2"], "integer"),
        ("sqlite", "", ["1", "'02'"], "text"),
        ("sqlite", "BOOLEAN", ["1", "2"], "text"),
        ("sqlite", "JSON", ["'[1]'", "'no json'"], "text"),
        ("sqlite", "DECIMAL(9,2) GENERATED ALWAYS AS (id / 3.0)", [], "number"),
        ("postgres", "numeric GENERATED ALWAYS AS (id / 3.0) STORED", [], "decimal(38,20)"),
        ("postgres", "jsonb NOT NULL", ["'[1]'", "'{}'", "'\"x\"'", "'1.50'", "'null'"], "json"),
        ("postgres", "timestamp", ["'infinity'", "'2026-07-01'"], "text"),
        ("mysql", "TIME", ["'838:59:59'", "'01:00'"], "text"),
        ("mysql", "JSON", ["'[1]'", "'7'"], "json"),
        ("duckdb", "JSON", ["'[1]'", "'7'"], "json"),
    ],
    indirect=["app"],
)
def test_a_draft_takes_the_sources_own_rows(p, app, column, values, kind):
    rows = ", ".join(f"({n}, {value})" for n, value in enumerate(values)) or "(1), (2)"
    make(
        app,
        f"CREATE TABLE t (id integer PRIMARY KEY, v {column})",
        f"INSERT INTO t (id{', v' * bool(values)}) VALUES {rows}",
    )
    init(p, app)
    assert rules(p, "t", "type")["v"] == f"each row: {kind}"
    assert p.run().table["loaded"] == (len(values) or 2)
    p.elek("verify")


def test_a_key_that_elek_would_read_twice_is_left_out(p, app):
    make(
        app,
        "CREATE TABLE t (k datetime PRIMARY KEY)",
        "INSERT INTO t VALUES ('2026-01-01 10:00:00'), ('2026-01-01T10:00:00')",
    )
    assert "drafted without a key" in init(p, app).stderr
    assert p.run().counts == {"loaded": 2}


def tap(p, properties, *records, required=()):
    streams = [
        schema(name, {"k": {"type": "integer"}, **properties}) | {"tap_stream_id": name} for name in "tu"
    ]
    streams[0]["schema"]["required"] = required
    steps = [{"type": "RECORD", "stream": "t", "record": {"k": k, **each}} for k, each in enumerate(records)]
    p.write("script.json", {"streams": streams, "steps": [streams[0], *steps]})
    p.write("config.json", {})
    return "init", "--tap", " ".join(COMMAND), "--config", "config.json"


@pytest.mark.parametrize("allowed", [{}, {"type": ["object", "array", "string", "number"]}])
def test_a_taps_field_of_any_kind(p, allowed):
    values = [{"a": 1}, [1], "7", 7, ""]
    p.elek(*tap(p, {"v": allowed}, *({"v": value} for value in values)), "--table", "t", "--store", p.store)
    p.run()
    assert [json.loads(text) for text in p.column("SELECT v FROM t ORDER BY k")] == values


def test_a_taps_date_that_may_be_any_text(p):
    allowed = {"anyOf": [{"type": "string"}, {"type": "string", "format": "date-time"}]}
    p.elek(*tap(p, {"v": allowed}, {"v": "never"}), "--table", "t")
    assert p.run().counts == {"loaded": 1}


@pytest.mark.parametrize("tight", [False, True])
def test_a_taps_promises_warn_unless_the_draft_is_tight(p, tight):
    words = tap(p, {"v": {"type": "string", "enum": ["a"]}}, {"v": "a"}, {"v": "b"}, {}, required=["v"])
    p.elek(*words, "--table", "t", *["--tight"] * tight)
    assert p.run().counts == ({"loaded": 1, "quarantined": 2} if tight else {"loaded": 3})


def test_add_takes_the_streams_that_are_new(p):
    words = tap(p, {}, {})
    p.elek(*words, "--table", "t")
    p.elek(*words, "--add")
    assert list(yaml.safe_load((p.folder / "elek.yaml").read_text())["tables"]) == ["t", "u"]
    assert p.run().counts_of("t") == {"loaded": 1}
