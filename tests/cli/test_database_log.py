"""`changes: log`, against a real PostgreSQL."""

import copy
import random
import secrets
import shutil
import threading
import time
from contextlib import suppress

import postgres
import psycopg
import pytest
from project import col, key, thorough
from servers import eventually
from sources import PostgresSource

pytestmark = [pytest.mark.any_store, pytest.mark.parametrize("app", ["postgres"], indirect=True)]
ALL_STORES = pytest.mark.stores("sqlite", "postgres", "duckdb")
POSITIVE = {"rules": [{"name": "positive", "assert": "v > 0"}]}
ANY_DELETED = {"breaker": {"max_deleted": "100%"}}


def large_text():
    """PostgreSQL keeps it out of line, and leaves it out of a change that does not touch it."""
    return secrets.token_hex(4000)


def attach(p, app, *keys, create="", **settings):
    app.sql(create or "CREATE TABLE items (k integer PRIMARY KEY, v integer, note text)")
    app.sql("INSERT INTO items (k, v) SELECT k, k FROM unnest(?::int[]) k", [list(keys)])
    p.contract(key(), col("v", "integer"), col("note"))
    p.pipeline(app.settings(changes="log"), **settings)
    return p.run()


def assert_equal(p, app):
    assert p.rows("k, v, note") == app.sql("SELECT k, v, note FROM items ORDER BY k")
    assert p.elek("verify").json["differences"] == []


@ALL_STORES
def test_inserts_updates_deletes_and_changed_keys(p, app):
    assert attach(p, app, 1, 2, 3, history=True).counts == {"loaded": 3}
    app.sql("INSERT INTO items VALUES (4, 4); UPDATE items SET v = 10 WHERE k = 1")
    app.sql("DELETE FROM items WHERE k = 2; UPDATE items SET k = 30 WHERE k = 3")
    app.sql("BEGIN; DELETE FROM items; ROLLBACK")
    assert p.run().counts["deleted"] == 2
    assert_equal(p, app)
    assert p.run().table["received"] == 0
    assert p.column("SELECT v FROM t_history WHERE k = 1 ORDER BY v") == [1, 10]


@ALL_STORES
def test_a_value_that_is_left_out_comes_from_the_latest_change(p, app):
    attach(p, app, 1, 2, 3, **POSITIVE)
    app.sql("UPDATE items SET note = ?", [large_text()])
    p.run()
    app.sql("UPDATE items SET v = -1, note = ? WHERE k = 2", [large_text()])
    assert p.run().counts == {"quarantined": 1}
    app.sql("UPDATE items SET v = 9; UPDATE items SET k = 30 WHERE k = 3")
    p.run()
    assert_equal(p, app)


@pytest.mark.parametrize("undo_for", ["30d", 0])
def test_a_value_whose_last_change_was_purged_is_not_taken_from_an_older_one(p, app, undo_for):
    attach(p, app, 1, 2, undo_for=undo_for, **POSITIVE)
    app.sql("UPDATE items SET note = ?", [large_text()])
    p.run()
    app.sql("UPDATE items SET v = -1, note = ? WHERE k = 2", [large_text()])
    p.run()
    p.elek("quarantine", "discard", "--why", "wrong")
    p.elek("quarantine", "purge", "--older-than", "0s")
    app.sql("UPDATE items SET v = 9")
    assert p.run().counts == {"updated": 1, "quarantined": 1}


def test_a_value_that_is_left_out_is_not_hashed_twice(p, app):
    attach(p, app, 1, protect={"secret": "s" * 32, "hash": ["note"]})
    app.sql("UPDATE items SET note = ?", [large_text()])
    p.run()
    before = p.rows("note")
    app.sql("UPDATE items SET v = 2")
    assert p.run().counts == {"updated": 1}
    assert p.rows("note") == before


def test_a_value_that_is_left_out_and_unknown_quarantines_its_row(p, app):
    attach(p, app)
    app.sql("INSERT INTO items VALUES (1, 1, ?)", [large_text()])
    p.run()
    p.sql("DELETE FROM t")
    p.elek("verify", "--accept", "--no-source")
    app.sql("UPDATE items SET v = 2")
    assert p.run().counts == {"quarantined": 1}
    assert "REPLICA IDENTITY FULL" in str(p.messages())


def test_a_truncate_obeys_max_deleted(p, app):
    attach(p, app, *range(1, 101))
    app.sql("TRUNCATE items; INSERT INTO items VALUES (1, 5)")
    held = p.run(exit=1).hold["batch"]
    assert p.column("SELECT count(*) FROM t") == [100]
    app.sql("INSERT INTO items VALUES (500, 5)")
    p.elek("release", held, "--why", "meant")
    p.run()
    assert_equal(p, app)


def test_a_column_that_comes_with_a_default_fills_the_old_rows(p, app):
    attach(p, app, 1, 2)
    app.sql("ALTER TABLE items DROP note; UPDATE items SET v = 7 WHERE k = 1")
    app.sql("ALTER TABLE items ADD note text DEFAULT 'new'")
    p.run()
    assert_equal(p, app)


def test_a_held_batch_keeps_the_slot_and_later_changes_wait(p, app):
    attach(p, app, 1, **POSITIVE, on_error="breaker", breaker={"min_rows": 2})
    app.sql("INSERT INTO items VALUES (2, -1), (3, -1)")
    held = p.run(exit=1).hold["batch"]
    app.sql("UPDATE items SET v = 5")
    p.run(exit=1)
    p.elek("release", held, "--why", "known")
    p.run()
    assert_equal(p, app)


def test_a_lost_slot_is_a_gap_and_its_release_takes_a_new_snapshot(p, app):
    attach(p, app, *range(1, 31))
    eventually(lambda: app.sql(f"SELECT pg_drop_replication_slot(slot_name) FROM {app.own_slots}"))
    app.sql("DELETE FROM items WHERE k = 1")
    hold = p.run(exit=1).hold
    assert hold["cause"] == "gap"
    p.elek("release", hold["batch"], "--why", "dropped by mistake")
    p.run()
    assert_equal(p, app)


def test_an_idle_table_lets_a_busy_database_forget_its_log(p, app):
    attach(p, app, 1)
    app.sql("CREATE TABLE busy AS SELECT generate_series(1, 50000)")
    ((end,),) = app.sql("SELECT pg_current_wal_flush_lsn()::text")
    assert p.status().table["database"]["lag_bytes"] > 1_000_000
    p.run()
    eventually(
        lambda: app.sql(f"SELECT confirmed_flush_lsn >= '{end}' FROM {app.own_slots}") == [(True,)], 10
    )


def test_neither_a_dry_run_nor_verify_nor_a_copy_of_the_store_moves_the_slot(p, app):
    attach(p, app, 1)
    app.sql("INSERT INTO items VALUES (2, 2)")
    assert p.run("--dry-run").counts == {"loaded": 1}
    assert p.elek("verify").json["verified"][0]["pending"] == 1
    if p.db.kind == "sqlite":
        shutil.copy(p.db.path, p.folder / "copy.db")
        assert "elek detach" in p.run("--store", "copy.db", exit=2).json["error"]["hint"]
        p.elek("detach", "t", "--why", "a copy", "--store", "copy.db")
    assert p.run().counts == {"loaded": 1}


def test_tables_share_a_slot_which_goes_with_the_last(p, app):
    attach(p, app, 1)
    app.sql("CREATE TABLE more (LIKE items INCLUDING ALL)")
    both = {
        name: {"contract": "t.odcs.yaml", "source": app.settings(changes="log", table=table)}
        for name, table in [("t", "items"), ("u", "more")]
    }
    p.write("elek.yaml", {"store": p.store, "tables": both})
    p.run()
    app.sql("INSERT INTO items VALUES (2, 2); INSERT INTO more VALUES (3, 3)")
    result = p.run()
    assert result.counts_of("t") == result.counts_of("u") == {"loaded": 1}
    p.elek("detach", "t", "--why", "retired")
    assert len(app.slots()) == 1
    p.elek("detach", "u", "--why", "retired")
    assert app.slots() == app.sql("SELECT * FROM pg_publication") == []


@pytest.mark.stores("sqlite")
def test_following_lives_through_a_restart_of_the_source(p, app):
    attach(p, app, 1)
    with p.following() as follower:
        for k in 2, 3:
            app.sql(f"INSERT INTO items VALUES ({k}, 1)")
            follower.until(lambda k=k: len(p.rows("k")) == k)
            app.process.crash()
            app.process.start()
    assert_equal(p, app)


@pytest.mark.parametrize(
    ("create", "hint"),
    [
        ("CREATE TABLE items (k integer, v integer, note text)", "ADD PRIMARY KEY"),
        ("CREATE UNLOGGED TABLE items (k integer PRIMARY KEY, v integer, note text)", "SET LOGGED"),
        ("CREATE TABLE items (k integer PRIMARY KEY DEFERRABLE, v integer, note text)", "snapshots"),
    ],
)
def test_a_table_that_cannot_be_published_safely_is_refused(p, app, create, hint):
    app.sql(create)
    p.contract(key(), col("v", "integer"), col("note"))
    p.pipeline(app.settings(changes="log"))
    assert hint in p.run(exit=2).json["error"]["hint"]
    assert app.slots() == app.sql("SELECT * FROM pg_publication") == []


def test_a_server_that_is_not_set_up_is_told_its_statements(p, app):
    p.contract(key(), col("v", "integer"))
    with postgres.for_tests() as server:
        plain = PostgresSource(server)
        plain.items()
        p.pipeline(plain.settings(changes="log"))
        assert "ALTER SYSTEM SET wal_level = logical" in p.run(exit=2).stdout
        assert "wal_level" in p.status(exit=1).table["error"]["message"]
    app.items()
    app.as_admin(f"CREATE ROLE {app.name} LOGIN PASSWORD 'p' IN ROLE elek")
    p.pipeline(app.settings(changes="log", url=f"postgresql://{app.name}:p@{app.url.split('@')[1]}"))
    assert "REPLICATION" in p.run(exit=2).json["error"]["hint"]


PARTITIONED = """
    CREATE TABLE items (k integer PRIMARY KEY, v integer, note text) PARTITION BY HASH (k);
    CREATE TABLE even PARTITION OF items FOR VALUES WITH (MODULUS 2, REMAINDER 0);
    CREATE TABLE odd PARTITION OF items FOR VALUES WITH (MODULUS 2, REMAINDER 1)"""


def application(app, seed, stop):
    """Transactions of a few statements, some of which commit late and some never."""
    chance = random.Random(seed)
    while not stop.is_set():
        with suppress(psycopg.Error, psycopg.Rollback), app.connect() as connection, connection.transaction():
            for _ in range(chance.randint(1, 5)):
                k, other, v = (chance.randint(1, 300) for _ in range(3))
                statements = [
                    f"INSERT INTO items (k, v) VALUES ({k}, {v}) ON CONFLICT DO NOTHING",
                    f"UPDATE items SET note = '{large_text()}' WHERE k = {k}",
                    f"UPDATE items SET v = {v} WHERE k BETWEEN {k} AND {k + 5}",
                    f"UPDATE items SET k = {other} WHERE k = {k}",
                    f"DELETE FROM items WHERE k = {k}",
                ]
                connection.execute(chance.choices(statements, [4, 2, 3, 2, 1])[0])
            time.sleep(chance.choice([0, 0, 0.01, 0.1]))
            if chance.random() < 0.15:
                raise psycopg.Rollback


@pytest.mark.release_only
@ALL_STORES
@pytest.mark.parametrize("seed", [1, *thorough(0)])
def test_a_busy_application_with_kills_and_restarts(p, app, seed, request):
    chance = random.Random(f"{request.node.name} {request.config.getoption('histories')}")
    app.sql(PARTITIONED if seed else "CREATE TABLE items (k integer PRIMARY KEY, v integer, note text)")
    app.sql("INSERT INTO items SELECT k, k FROM generate_series(1, 200) k")
    p.contract(key(), col("v", "integer"), col("note"))
    p.pipeline(app.settings(changes="log"), **ANY_DELETED)

    def restart():
        app.process.crash()
        app.process.start()

    def lose_the_slot():
        eventually(lambda: app.sql(f"SELECT pg_drop_replication_slot(slot_name) FROM {app.own_slots}"))
        for hold in p.run(exit=(0, 1, 3)).json.get("tables", {}).get("t", {}).get("holds", []):
            p.elek("release", hold["batch"], "--why", "lost", exit=(0, 3))

    def statement(text):
        return lambda: eventually(lambda: app.sql(text))

    troubles = [
        restart,
        lose_the_slot,
        statement("TRUNCATE items; INSERT INTO items SELECT k, k FROM generate_series(1, 99) k"),
        statement("ALTER TABLE items ADD IF NOT EXISTS spare integer DEFAULT 1"),
        statement("ALTER TABLE items DROP IF EXISTS spare"),
        *[lambda: p.run(exit=(0, 3))] * 3,
    ]
    chance.shuffle(troubles)
    stop = threading.Event()
    writers = [threading.Thread(target=application, args=(app, chance.random(), stop)) for _ in range(3)]
    for writer in writers:
        writer.start()
    try:
        for trouble in troubles:
            with p.start("run", *chance.choice([[], ["--follow"]])) as process:
                time.sleep(chance.uniform(0.02, 0.5))
                process.kill()
            trouble()
        # What follows the last snapshot must come from the log alone.
        for _ in range(3):
            p.run(exit=(0, 3))
            time.sleep(0.3)
    finally:
        stop.set()
        for writer in writers:
            writer.join()
    p.run()
    assert_equal(p, app)


@pytest.mark.release_only
def test_a_transaction_larger_than_memory_is_one_batch(p, app):
    attach(p, app)
    app.sql("INSERT INTO items SELECT k, k, repeat('x', 400) FROM generate_series(1, 200000) k")
    result = p.run("--memory", "64MB")
    assert (result.counts, result.batches) == ({"loaded": 200_000}, {"committed": 1})


def test_a_partition_that_was_detached_meanwhile_is_read_again(p, app):
    attach(p, app, 1, 2, create=PARTITIONED, **ANY_DELETED)
    ((part, bounds),) = app.sql(
        "SELECT relname, pg_get_expr(relpartbound, c.oid) FROM items "
        "JOIN pg_class c ON c.oid = items.tableoid WHERE k = 1"
    )
    app.sql(f"ALTER TABLE items DETACH PARTITION {part}; DELETE FROM {part} WHERE k = 1")
    app.sql(f"ALTER TABLE items ATTACH PARTITION {part} {bounds}")
    p.run()
    assert_equal(p, app)


def test_changes_that_are_held_or_left_out_do_not_pass_for_a_whole_copy(p, app):
    attach(p, app, 1, 2, on_error="breaker", breaker={"min_rows": 1}, **POSITIVE)
    app.sql("UPDATE items SET v = -1")
    batch = p.run(exit=1).hold["batch"]
    assert "which is stopped" in p.elek("verify", exit=1).stderr
    assert "verify --repair" in p.elek("discard", batch, "--why", "wrong").stderr


def test_a_bad_row_that_was_corrected_before_the_next_run_is_listed(p, app):
    attach(p, app, 1, **POSITIVE)
    app.sql("INSERT INTO items VALUES (2, -1)")
    app.sql("UPDATE items SET v = 2 WHERE k = 2")
    p.run()
    (entry,) = p.elek("quarantine", "list").json["quarantine"]
    assert (entry["row"]["v"], entry["message"]) == (-1, None)


@pytest.mark.parametrize(
    "create",
    [
        "CREATE TABLE items (k int, v int, note text, PRIMARY KEY (k, v))",
        "CREATE TABLE items (k int, v int, note text); ALTER TABLE items REPLICA IDENTITY FULL",
    ],
)
def test_a_key_without_a_unique_index_of_its_own_is_refused(p, app, create):
    app.sql(create)
    p.contract(key(), col("v", "integer"), col("note"))
    p.pipeline(app.settings(changes="log"))
    app.sql(p.run(exit=2).json["error"]["hint"].split("run: ")[1])
    p.run()


@pytest.mark.parametrize("kind", ["mood", "mood[]", "wrapped"])
def test_a_renamed_label_reaches_the_old_rows(p, app, kind):
    create = "CREATE TYPE mood AS ENUM ('open'); CREATE DOMAIN wrapped AS mood; CREATE TABLE items"
    default = "{open}" if kind.endswith("]") else "open"
    attach(p, app, 1, create=f"{create} (k int PRIMARY KEY, v int, note {kind} DEFAULT '{default}')")
    app.sql("ALTER TYPE mood RENAME VALUE 'open' TO 'active'")
    p.run()
    assert p.rows("note") == [(default.replace("open", "active"),)]


def test_a_partition_that_came_and_went_leaves_no_rows(p, app):
    partition = "CREATE TABLE {} PARTITION OF items FOR VALUES FROM ({}) TO ({})".format
    create = "CREATE TABLE items (k int PRIMARY KEY, v int, note text) PARTITION BY RANGE (k)"
    attach(p, app, 1, create=f"{create}; {partition('low', 0, 10)}")
    app.sql("INSERT INTO items VALUES (2, 2)")
    assert "snapshot" not in p.run().stderr
    for statement in partition("high", 10, 20), "INSERT INTO items VALUES (11, 1)", "DROP TABLE high":
        app.sql(statement)
    p.run()
    assert_equal(p, app)


def copy_orders_and_lines(p, app, **top):
    app.sql("CREATE TABLE orders (k int PRIMARY KEY)")
    app.sql("CREATE TABLE items (k int PRIMARY KEY, o int REFERENCES orders ON DELETE CASCADE)")
    p.contract(key(), name="orders", file="orders.odcs.yaml")
    p.contract(key(), col("o", "integer", relationships=[{"to": "orders.k"}]))
    tables = {
        name: {"contract": f"{name}.odcs.yaml", "source": app.settings(table=table, changes="log")}
        for name, table in (("orders", "orders"), ("t", "items"))
    }
    p.write("elek.yaml", {"store": p.store, "tables": tables, **top})
    p.run()


@ALL_STORES
def test_rows_whose_parent_came_and_went_are_no_orphans(p, app):
    copy_orders_and_lines(p, app)
    app.sql("INSERT INTO orders SELECT generate_series(1, 3000); INSERT INTO items SELECT k, k FROM orders")
    app.sql("UPDATE items SET o = 1 WHERE k = 2; DELETE FROM orders WHERE k > 1")
    assert "quarantined" not in p.run().counts_of("t")
    assert p.rows("k, o") == [(1, 1), (2, 1)]
    app.sql("ALTER TABLE items DROP CONSTRAINT items_o_fkey")
    app.sql("INSERT INTO items VALUES (3, 7); UPDATE items SET o = 8 WHERE k = 3")
    assert p.run(exit=(0, 1)).counts_of("t") == {"quarantined": 2}


def test_a_follower_takes_short_lived_parents_for_what_they_were(p, app):
    copy_orders_and_lines(p, app, follow={"commit_every": "100ms"})
    with p.following() as follower, psycopg.connect(app.url, autocommit=True) as writer:
        for k in range(150):
            writer.execute(f"INSERT INTO orders VALUES ({k}); INSERT INTO items VALUES ({k}, {k})")
            writer.execute(f"DELETE FROM orders WHERE k = {k - 2}")
            time.sleep(0.01)
        follower.until(lambda: p.rows("k") == [(148,), (149,)])
    assert p.messages() == {}


def test_a_follower_outlives_columns_that_come_and_go(p, app):
    attach(p, app, 1, top={"follow": {"poll_every": "100ms"}})
    with p.following() as follower:
        for _ in range(100):
            app.sql("ALTER TABLE items ADD x int")
            app.sql("ALTER TABLE items DROP x")
        app.sql("INSERT INTO items VALUES (2, 2)")
        follower.until(lambda: len(p.rows("k")) == 2)


def database_in(app, encoding):
    other = copy.copy(app)
    other.name = "encoded_" + secrets.token_hex(4)
    other.location = other.url = app.url.replace(app.name, other.name)
    app.sql(
        f"CREATE DATABASE {other.name} ENCODING {encoding} LOCALE_PROVIDER libc LOCALE 'C' TEMPLATE template0"
    )
    return other


def test_a_byte_that_is_no_character_costs_only_its_row(p, app):
    windows = database_in(app, "WIN1252")
    windows.sql('CREATE TABLE items (k int PRIMARY KEY, "é" text)')
    p.contract(key(), col("é"))
    p.pipeline(windows.settings(changes="log"))
    for k in 1, 3:
        windows.sql(rf"INSERT INTO items VALUES ({k}, '€é'), ({k + 1}, E'\xc3\x81')")
        assert p.run().counts == {"loaded": 1, "quarantined": 1}
    assert p.rows('"é"') == [("€é",)] * 2
    p.elek("detach", "t", "--why", "done")


@pytest.mark.parametrize("how", [{}, {"cursor": "v"}, {"changes": "log"}])
def test_a_column_that_the_user_may_not_read_stays_in_the_source(p, app, how):
    app.sql("CREATE TABLE items (k int PRIMARY KEY, secret text DEFAULT 'marzipan', v int, note text)")
    app.sql("REVOKE SELECT ON items FROM elek; GRANT SELECT (k, v) ON items TO elek")
    p.contract(key(), col("v", "integer"), col("note"))
    p.pipeline(app.settings(**how), **POSITIVE)
    hint = p.run(exit=2).json["error"]["hint"]
    assert 'GRANT SELECT ("note")' in hint
    app.sql(hint.removeprefix("run: "))
    for k in 1, 3:
        app.sql(f"INSERT INTO items (k, v, note) VALUES ({k}, {k}, 'a'), ({k + 1}, -1, 'b')")
        p.run()
    assert p.rows("k, v, note") == [(1, 1, "a"), (3, 3, "a")]
    assert "marzipan" not in repr(p.db.contents())


@pytest.mark.parametrize("limit", ["transaction_timeout", "statement_timeout"])
def test_the_server_s_limits_on_time_do_not_end_a_snapshot(p, app, limit):
    app.sql(f"ALTER DATABASE {app.name} SET {limit} = '300ms'")
    p.contract(key())
    p.pipeline(app.settings(query="SELECT 1 AS k FROM pg_sleep(0.6)"))
    assert p.run().counts == {"loaded": 1}


def test_rows_that_shared_a_key_while_its_index_was_gone(p, app):
    create = "CREATE TABLE items (k int, v int, note text); ALTER TABLE items REPLICA IDENTITY FULL"
    attach(p, app, 1, create=f"{create}; CREATE UNIQUE INDEX one ON items (k)")
    app.sql("DROP INDEX one; INSERT INTO items VALUES (1, 2)")
    app.sql("DELETE FROM items WHERE v = 2; CREATE UNIQUE INDEX one ON items (k)")
    p.run()
    assert_equal(p, app)


def test_children_that_came_and_went_around_an_alter_are_no_orphans(p, app):
    copy_orders_and_lines(p, app)
    app.sql("INSERT INTO orders SELECT generate_series(1, 30); INSERT INTO items SELECT k, k FROM orders")
    app.sql("ALTER TABLE items ADD x int")
    app.sql("DELETE FROM orders WHERE k > 1")
    p.run()
    assert p.rows("k") == [(1,)] and p.messages() == {}


def test_a_character_that_the_server_cannot_convert_stops_the_log_only_while_it_is_there(p, app):
    japanese = database_in(app, "EUC_JP")
    attach(p, japanese, 1)
    japanese.sql(r"INSERT INTO items VALUES (2, 2, convert_from('\xf5a1', 'EUC_JP'))")
    p.run(exit=2)
    japanese.sql("UPDATE items SET note = 'mended'")
    p.run()
    assert_equal(p, japanese)
    p.elek("detach", "t", "--why", "done")
