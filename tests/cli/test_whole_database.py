"""`databases`: every table of a source, with no contract."""

import random
import threading
from contextlib import contextmanager

import pytest
from project import col, key

EVERY_SOURCE = pytest.mark.parametrize("app", ["sqlite", "duckdb", "postgres", "mysql"], indirect=True)


def copy(p, app, top=None, **more):
    changes = {"changes": "log"} if app.kind == "postgres" else {}
    entry = {"url": app.url} | changes | more
    p.write("elek.yaml", {"store": p.store, "databases": {"app": entry}, **(top or {})})


def shop(app):
    app.sql(
        "CREATE TABLE users (id integer PRIMARY KEY, email text, password_hash text, token_count integer)"
    )
    app.sql(
        "CREATE TABLE orders (id integer PRIMARY KEY, user_id integer, total decimal(8,2), "
        "FOREIGN KEY (user_id) REFERENCES users (id))"
    )
    app.sql("CREATE TABLE clicks (page text)")
    app.sql("INSERT INTO users VALUES (1, 'a@example.org', 'hush-1', 3), (2, 'b@example.org', 'hush-2', 4)")
    app.sql("INSERT INTO orders VALUES (10, 1, 1.50), (11, 2, 2.25)")
    app.sql("INSERT INTO clicks VALUES ('home'), ('home')")


def waiting(result):
    return sorted(name for name, table in result.json["tables"].items() if table["holds"] or "error" in table)


@EVERY_SOURCE
def test_all_tables_are_copied_but_for_their_secrets(p, app):
    shop(app)
    copy(p, app)
    assert "left out password_hash" in str(p.run().json["warnings"])
    assert p.sql("SELECT id, user_id, total FROM orders ORDER BY 1") == [(10, 1, 1.5), (11, 2, 2.25)]
    assert p.column("SELECT token_count FROM users ORDER BY 1") == [3, 4]
    app.sql("DELETE FROM orders WHERE id = 10")
    app.sql("INSERT INTO clicks VALUES ('home')")
    app.sql("CREATE TABLE notes (id integer PRIMARY KEY)")
    result = p.run()
    assert result.json["warnings"] == [
        f"the source has a new table {'public.' * (app.kind == 'postgres')}notes, which is copied as notes"
    ]
    assert (p.column("SELECT id FROM orders"), p.column("SELECT count(*) FROM clicks")) == ([11], [3])
    assert str(p.db.contents()).count("hush") == 0
    p.elek("verify")


@pytest.mark.any_store
def test_patterns_pick_tables_and_an_entry_refines_one(p, app):
    shop(app)
    p.contract(key("id"), col("password_hash"))
    tables = {"users": {"contract": "t.odcs.yaml", "history": True}}
    models = {"spent": {"from": "orders", "steps": [{"summarize": {"total": "sum(total)"}}]}}
    copy(p, app, {"tables": tables, "models": models}, tables=["*", "!click*"])
    assert sorted(p.run().json["tables"]) == ["orders", "users"]
    assert p.column("SELECT password_hash FROM users_history ORDER BY 1") == ["hush-1", "hush-2"]
    assert p.column("SELECT total FROM spent") == [3.75]
    copy(p, app, {"tables": {"usres": {"history": True}}})
    assert "users" in p.run(exit=2).json["error"]["hint"]


@pytest.mark.stores("postgres", "duckdb")
def test_into_names_a_schema(p, app):
    shop(app)
    copy(p, app, into="raw")
    p.run()
    assert p.column("SELECT count(*) FROM raw.orders") == [2]


def test_a_small_table_at_rest_sees_each_change(p, app):
    shop(app)
    copy(p, app)
    for total in 3, 4, 3:
        p.run()
        assert p.run().json["tables"]["orders"]["batches"]["unchanged"] == 0  # its feed was not opened
        app.sql(f"UPDATE orders SET total = {total}")
        assert p.run().counts_of("orders") == {"updated": 2}
    p.elek("undo", "orders", "--why", "wrong")
    p.run()
    assert p.column("SELECT total FROM orders") == [4, 4]


@pytest.mark.any_store
def test_a_new_table_with_a_protected_column_waits_for_its_entry(p, app):
    shop(app)
    protected = {"protect": {"secret": "s" * 32, "hash": ["email"]}}
    copy(p, app, {"tables": {"users": protected}})
    p.run()
    app.sql("CREATE TABLE backup AS SELECT id, email FROM users")
    assert waiting(p.run(exit=2)) == waiting(p.status(exit=1)) == ["backup"]
    assert not p.has_table("backup")
    copy(p, app, {"tables": {"users": protected, "backup": protected}})
    p.run()
    p.status()
    assert "a@example.org" not in p.column("SELECT email FROM backup")


def test_keys_that_the_source_tells_apart_stay_apart(p, app):
    app.sql("CREATE TABLE words (word text PRIMARY KEY)")
    app.sql("INSERT INTO words VALUES (char(101, 769)), (char(233))")
    copy(p, app)
    assert p.run().counts == {"loaded": 2}


@pytest.mark.any_store
def test_a_database_that_has_never_answered_stops_only_what_reads_it(p, app):
    p.contract(key())
    p.write("in/a.csv", "k\n1\n")
    tables = {"t": {"contract": "t.odcs.yaml", "source": {"files": "in/*"}}}
    copy(p, app, {"tables": tables, "models": {"m": {"from": "orders"}, "n": {"from": "t"}}})
    assert list(p.run(exit=3).json["models"]) == ["n"]
    shop(app)
    assert all(model["published"] for model in p.run().json["models"].values())
    assert p.column("SELECT count(*) FROM m") == [2]


@pytest.mark.any_store
@pytest.mark.parametrize("defaults", [{"replace": "none"}, {"source": {"replace": "none"}}])
def test_no_default_keeps_a_copy_from_seeing_deletes(p, app, defaults):
    app.items((1, 1), (2, 2))
    copy(p, app, {"defaults": defaults})
    p.run()
    app.sql("DELETE FROM items WHERE k = 1")
    p.run()
    assert p.column("SELECT k FROM items") == [2]


def test_forget_follows_the_sources_foreign_keys(p, app):
    shop(app)
    copy(p, app)
    p.run()
    p.elek("forget", "users", "--where", "id=1", "--cascade", "--why", "asked")
    assert p.column("SELECT id FROM orders") == [11]


@pytest.mark.parametrize("app", ["sqlite", "postgres"], indirect=True)
def test_a_renamed_column_holds_its_table_until_it_is_answered(p, app):
    shop(app)
    copy(p, app)
    p.run()
    app.sql("ALTER TABLE users RENAME COLUMN email TO mail")
    app.sql("INSERT INTO users (id, mail) VALUES (3, 'c@example.org')")
    app.sql("INSERT INTO orders VALUES (12, 3, 1)")
    assert {row["table"]: row["action"] for row in p.elek("plan", exit=1).json["plan"]}["users"] == "hold"
    result = p.run(exit=1)
    assert (waiting(result), result.counts_of("orders")["loaded"]) == (["users"], 1)
    advice = [step["command"] for step in p.status(exit=1).json["next"]]
    assert any("--rename email=mail" in command for command in advice)
    p.elek("migrate", "--table", "users", "--rename", "email=mail")
    p.run()
    assert p.column("SELECT mail FROM users ORDER BY 1") == [f"{name}@example.org" for name in "abc"]
    p.elek("verify")


@pytest.mark.any_store
def test_status_works_while_the_source_is_away(p, app):
    shop(app)
    copy(p, app)
    p.run()
    (p.folder / "app.db").rename(p.folder / "away.db")
    p.run(exit=(2, 3))
    assert p.status(exit=1).json["tables"]["orders"]["loaded"] == 2
    (p.folder / "away.db").rename(p.folder / "app.db")
    p.run()
    p.status()


@pytest.mark.parametrize("app", ["sqlite", "postgres"], indirect=True)
def test_a_follower_takes_in_new_tables_and_columns(p, app):
    shop(app)
    copy(p, app, {"follow": {"poll_every": "50ms"}})
    with p.following("--log-format", "json") as follower:
        follower.logs('"table":"orders"')
        app.sql("ALTER TABLE orders ADD COLUMN note text")
        app.sql("UPDATE orders SET note = 'late'")
        app.sql("CREATE TABLE notes AS SELECT 1 AS id")
        follower.logs('"table":"notes"')
    p.run()
    assert p.column("SELECT note FROM orders") == ["late", "late"]


@pytest.mark.stores("sqlite", "postgres")
@pytest.mark.parametrize("app", ["sqlite", "postgres"], indirect=True)
def test_first_runs_side_by_side(p, app):
    shop(app)
    copy(p, app)
    runs = [p.start("run", text=True) for _ in range(3)]
    ends = [(run.communicate()[1], run.returncode) for run in runs]
    assert {code for _, code in ends} <= {0, 3}, "".join(log for log, _ in ends)
    p.run()
    assert p.column("SELECT count(*) FROM clicks") == [2]
    p.elek("verify")


@contextmanager
def busy_writers(app, count):
    """They use only the columns that no test changes. The last table is left to be dropped."""
    stop, errors = threading.Event(), []

    def write(seed):
        draw = random.Random(seed)
        try:
            with app.connect() as connection, connection.cursor() as cursor:
                if app.kind == "postgres":
                    cursor.execute("SET default_transaction_isolation = 'read committed'")
                for k in range(1000 * seed, 10**6):
                    table = f"t{draw.randrange(count - 1)}"
                    cursor.execute(f"INSERT INTO {table} (id, parent, n) VALUES ({k * 2 + seed}, 0, 0)")
                    cursor.execute(f"UPDATE {table} SET n = n + 1 WHERE id = {seed}")
                    if k % 5 == 0:
                        cursor.execute(f"DELETE FROM {table} WHERE id = {k * 2 + seed}")
                    if stop.wait(0.005):
                        return
        except Exception as error:
            errors.append(error)

    threads = [threading.Thread(target=write, args=[seed]) for seed in (1, 2)]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        for thread in threads:
            thread.join()
    assert errors == []


@pytest.mark.parametrize("app", ["postgres", "mysql"], indirect=True)
def test_25_tables_that_change_while_writers_are_busy(p, app):
    for n in range(25):
        app.sql(
            f"CREATE TABLE t{n} (id integer PRIMARY KEY, parent integer, n integer, price decimal(6,2), "
            f"name varchar(9), FOREIGN KEY (parent) REFERENCES t{n // 2} (id))"
        )
        app.sql(f"INSERT INTO t{n} VALUES " + ", ".join(f"({k}, 0, 0, 1.25, 'r{k}')" for k in range(4)))
    log = "\n    changes: log" * (app.kind == "postgres")
    p.write("elek.yaml", f"store: {p.store}\ndatabases:\n  app:\n    url: {app.url}{log}\n")
    retype = "ALTER TABLE {} " + ("ALTER {} TYPE {}" if log else "MODIFY {} {}")
    with busy_writers(app, 25):
        assert len(p.run().json["tables"]) == 25
        app.sql("CREATE TABLE t25 (id integer PRIMARY KEY)")
        app.sql("ALTER TABLE t1 ADD COLUMN added integer DEFAULT 7")
        app.sql(retype.format("t2", "price", "decimal(12,4)"))
        app.sql("UPDATE t2 SET price = 1234567.1234 WHERE id = 0")
        assert len(p.run().json["tables"]) == 26
        app.sql("ALTER TABLE t3 RENAME COLUMN name TO title")
        app.sql("ALTER TABLE t4 DROP COLUMN name")
        app.sql(retype.format("t5", "price", "text"))
        app.sql("DROP TABLE t24")
        for _ in range(2):
            result = p.run(exit=1)
            assert waiting(result) == ["t24", "t3", "t4", "t5"]
            assert all(table["batches"]["waiting"] == 0 for table in result.json["tables"].values())
        p.elek("migrate", "--table", "t3", "--rename", "name=title")
        for name in "t4", "t5", "t24":
            (hold,) = result.json["tables"][name]["holds"]
            p.elek("release", hold["batch"], "--why", "as the source has it")
        p.run()
    p.run()
    p.elek("verify")
    p.status()
    for query in (
        "id, n, added FROM t1",
        "id, n, price FROM t2",
        "id, n, title FROM t3",
        "id, n, price FROM t5",
    ):
        assert p.sql(f"SELECT {query} ORDER BY 1") == app.sql(f"SELECT {query} ORDER BY 1")
    assert p.column("SELECT count(*) FROM t24") == [4]
