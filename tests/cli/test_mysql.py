"""What only MySQL does, for a user who is no administrator."""

import secrets

import pytest
from project import col, key

pytestmark = [pytest.mark.any_store, pytest.mark.parametrize("app", ["mysql"], indirect=True)]


def log_in_with(app, rights="SELECT"):
    user = "user_" + secrets.token_hex(4)
    app.sql(f"CREATE USER {user} IDENTIFIED BY 'word'")
    app.sql(f"GRANT {rights} ON items TO {user}")
    app.url = f"mysql://{user}:word@127.0.0.1:{app.server.port}/{app.name}"


def test_what_the_server_sets_at_login_changes_no_value(p, app):
    app.sql("CREATE TABLE items (k int PRIMARY KEY, v text) CHARSET utf8mb4")
    app.sql("INSERT INTO items VALUES (1, 'ok 👍'), (2, 'ş')")
    log_in_with(app)
    p.contract(key(), col("v"))
    p.pipeline(app.settings(query="SELECT * FROM items WHERE sleep(0.2) = 0"))
    app.sql("SET GLOBAL init_connect = 'SET NAMES latin1, max_execution_time = 100'")
    try:
        p.run()
    finally:
        app.sql("SET GLOBAL init_connect = ''")
    assert p.rows("v") == [("ok 👍",), ("ş",)]


def test_invisible_columns_are_drafted_and_read(p, app):
    app.sql("CREATE TABLE items (k int PRIMARY KEY INVISIBLE, v int, w int INVISIBLE)")
    app.sql("INSERT INTO items (k, v, w) VALUES (1, 5, 6), (2, 5, 6)")
    p.env["MYSQL_PWD"] = app.server.password
    p.elek("init", app.url, "--store", p.store)
    p.run()
    assert p.sql("SELECT k, v, w FROM items ORDER BY k") == [(1, 5, 6), (2, 5, 6)]


def test_a_user_who_may_read_only_some_columns(p, app):
    app.items((1, 5))
    log_in_with(app, "SELECT (k, v)")
    p.contract(key(), col("v", "integer"))
    p.pipeline(app.settings())
    p.run()
    assert p.rows("k, v") == [(1, 5)]
    p.contract(key(), col("v", "integer"), col("rev", "integer"))
    assert "GRANT SELECT (`rev`)" in p.run(exit=2).stderr


def test_stored_and_computed_bits_are_numbers(p, app):
    app.sql("CREATE TABLE items (k int PRIMARY KEY, a bit(1), b bit(16))")
    app.sql("INSERT INTO items VALUES (1, NULL, 12337), (2, 0, 1)")
    p.contract(key(), col("b", "integer"), col("v", "integer"))
    p.pipeline(app.settings(query="SELECT k, b, coalesce(a, b) AS v FROM items"))
    p.run()
    assert p.rows("k, b, v") == [(1, 12337, 12337), (2, 1, 0)]
