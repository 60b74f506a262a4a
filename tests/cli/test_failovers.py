"""`changes: log`, on a PostgreSQL that restarts, fails over or is put back to a copy of its disk."""

import copy
import shutil
import signal
import subprocess

import postgres
import pytest
from broker import free_ports
from project import col, key
from servers import eventually
from sources import PostgresSource
from test_database_log import ANY_DELETED, assert_equal, attach

pytestmark = [pytest.mark.stores("sqlite"), pytest.mark.own_server]
OTHER_WORK = "CREATE TABLE other_{} AS SELECT generate_series(1, {})"


@pytest.fixture
def server():
    with postgres.for_tests(wal_level="logical", max_prepared_transactions="2") as server:
        yield server


@pytest.fixture
def source(p, server):
    source = PostgresSource(server)
    attach(p, source, 1, **ANY_DELETED)
    return source


def stop(server):
    server.process.send_signal(signal.SIGINT)
    server.process.wait()


def copy_disk(server):
    stop(server)
    subprocess.run(["cp", "-a", "data", "copy"], check=True, **server.account)
    server.start()


def put_in_place(server, folder):
    stop(server)
    shutil.rmtree(server.folder / "data")
    folder.rename(server.folder / "data")
    server.start()


def run_until_the_slot_has_moved(p, source):
    source.sql("UPDATE items SET v = v + 1 WHERE k = 1")
    p.run()


@pytest.mark.parametrize("lost", ["INSERT INTO items VALUES (2, 2)", "SELECT 1"])
@pytest.mark.parametrize("later", ["UPDATE items SET v = 7; INSERT INTO items VALUES (3, 3)", "SELECT 1"])
def test_a_restored_disk_is_a_gap_unless_the_table_is_untouched(p, server, source, lost, later):
    run_until_the_slot_has_moved(p, source)
    copy_disk(server)
    source.sql(f"{lost}; {OTHER_WORK.format(1, 5000)}")
    p.run()
    put_in_place(server, server.folder / "copy")
    source.sql(later)
    source.sql(f"{OTHER_WORK.format(1, 20000)}")
    source.sql("INSERT INTO items VALUES (4, 4)")
    if lost != later:
        hold = p.run(exit=1).hold
        assert hold["cause"] == "gap" and "restore" in hold["message"]
        p.elek("release", hold["batch"], "--why", "the source was restored")
    assert "snapshot" not in p.run().stderr or lost != later
    assert_equal(p, source)


def test_a_snapshot_of_what_a_restore_has_lost_is_taken_again(p, server, source):
    copy_disk(server)
    source.sql(f"INSERT INTO items VALUES (2, 2); ALTER TABLE items ADD x int; {OTHER_WORK.format(1, 5000)}")
    p.run()
    put_in_place(server, server.folder / "copy")
    source.sql(f"ALTER TABLE items ADD x int; {OTHER_WORK.format(1, 20000)}")
    assert "started anew" in p.run().stderr
    assert_equal(p, source)


def test_a_crash_that_puts_the_slot_back_is_no_gap(p, server, source):
    run_until_the_slot_has_moved(p, source)
    for k in 2, 3:
        source.sql(f"INSERT INTO items VALUES ({k}, 0)")
        assert p.run().counts == {"loaded": 1}
        server.crash()
        server.start()
    assert p.run().counts == {}
    assert_equal(p, source)


def start_standby(p, server, source):
    """It has the slot too."""
    standby = copy.copy(server)
    (standby.port,) = free_ports(1)
    standby.folder = server.folder / "standby"
    subprocess.run(["mkdir", "standby"], check=True, **server.account)
    backup = ["-d", server.admin_url, "-D", "standby/data", "-RC", "-S", "standby", "-c", "fast", "-N"]
    subprocess.run([server.programs / "pg_basebackup", *backup], check=True, **server.account)
    standby.account = server.account | {"cwd": standby.folder}
    standby.settings = server.settings | {"port": str(standby.port), "hot_standby_feedback": "on"}
    standby.url = server.url.replace(f":{server.port}/", f":{standby.port}/")
    standby.start()

    run_until_the_slot_has_moved(p, source)

    def has_the_slot():
        source.as_admin("SELECT pg_log_standby_snapshot()")
        p.run()
        synced = "SELECT count(*) FROM pg_replication_slots WHERE synced AND NOT temporary"
        return ask(standby, "SELECT pg_sync_replication_slots()", synced) == "1"

    eventually(has_the_slot, 30)
    return standby


def ask(server, *statements):
    url = server.admin_url.rsplit(":", 1)[0] + f":{server.port}/elek"
    words = [word for statement in statements for word in ("-c", statement)]
    return subprocess.check_output([server.programs / "psql", "-XqAt", url, *words], text=True).strip()


@pytest.mark.parametrize("was_behind", [True, False])
def test_a_failover_is_a_gap_only_if_the_standby_was_behind(p, server, source, was_behind):
    standby = start_standby(p, server, source)
    if was_behind:
        stop(standby)
    source.sql(f"{OTHER_WORK.format(1, 5000)}; INSERT INTO items VALUES (2, 2)")
    p.run()
    stop(server)
    if not was_behind:
        stop(standby)
    put_in_place(server, standby.folder / "data")
    ask(server, "SELECT pg_promote()")
    source.sql(f"INSERT INTO items VALUES (3, 3); {OTHER_WORK.format(2, 20000)}")
    source.sql("INSERT INTO items VALUES (4, 4)")
    if was_behind:
        p.elek("release", p.run(exit=1).hold["batch"], "--why", "failover")
        p.run()
    else:
        assert p.run().counts == {"loaded": 2}
    assert_equal(p, source)


def test_a_follower_does_not_read_on_in_a_restored_log(p, server, source):
    run_until_the_slot_has_moved(p, source)
    copy_disk(server)
    with p.following() as follower:
        source.sql(f"{OTHER_WORK.format(1, 5000)}; INSERT INTO items VALUES (2, 2)")
        follower.until(lambda: len(p.rows("k")) == 2)
        follower.process.send_signal(signal.SIGSTOP)
        server.crash()
        put_in_place(server, server.folder / "copy")
        source.sql(f"INSERT INTO items VALUES (3, 3); {OTHER_WORK.format(1, 20000)}")
        follower.process.send_signal(signal.SIGCONT)
        follower.logs("restore")


@pytest.mark.thorough
def test_a_forgotten_prepared_transaction_is_named(p, server):
    source = PostgresSource(server)
    source.sql("BEGIN; CREATE TABLE other (k int); PREPARE TRANSACTION 'left over'")
    source.items((1, 1))
    p.contract(key())
    p.pipeline(source.settings(changes="log"))
    said = p.run(exit=3).stderr
    assert "left over" in said and "ROLLBACK PREPARED" in said
    source.sql("ROLLBACK PREPARED 'left over'")
    assert p.run().counts == {"loaded": 1}


@pytest.mark.parametrize("is_restored", [True, False])
def test_a_cursor_reads_all_again_only_if_a_new_server_lacks_its_last_row(p, server, is_restored):
    source = PostgresSource(server)
    source.items((1, 1))
    p.contract(key(), col("v", "integer"), col("rev", "integer"))
    p.pipeline(source.settings(cursor="k"))
    copy_disk(server)
    source.add((2, 0), (3, 0))
    p.run()
    if is_restored:
        put_in_place(server, server.folder / "copy")
    else:
        stop(server)
        server.start()
    for k in range(2 if is_restored else 4, 40):
        source.add((k, k))
    assert ("restored" in p.run().stderr) == is_restored
    assert p.rows("k, v") == source.sql("SELECT k, v FROM items ORDER BY k")
