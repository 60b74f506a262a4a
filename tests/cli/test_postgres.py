"""What is particular to PostgreSQL: types, rights, secrets, several writers, and failures."""

import itertools
import json
import random
import resource
import signal
import subprocess
from contextlib import contextmanager
from urllib.parse import urlsplit

import postgres
import psycopg
import pytest
from project import Project, col, key, lines, thorough
from servers import Cutter, eventually
from stores import Postgres

pytestmark = pytest.mark.stores("postgres")


@pytest.fixture(autouse=True)
def contract(p):
    p.contract(key(), col("v", "integer"))


def numbered(start, end):
    return lines("k,v", *(f"{k},{k % 50 or 'bad'}" for k in range(start, end)))


def state(p):
    return (
        p.sql("SELECT count(*), sum(k), sum(v) FROM t"),
        p.sql("SELECT batch, line FROM elek_quarantine ORDER BY batch, line"),
        p.sql("SELECT batch, state, received, loaded, duplicate FROM elek_batches ORDER BY batch"),
    )


@contextmanager
def waiting_in(p, table, *words):
    """A run that waits, in its transaction, to write to a table."""
    with p.db.connect() as blocker:
        blocker.execute(f"BEGIN; LOCK TABLE {table} IN SHARE MODE")
        with p.start("run", *words) as process:
            try:
                eventually(
                    lambda: bool(
                        p.sql(f"SELECT 1 FROM pg_locks WHERE relation = '{table}'::regclass AND NOT granted")
                    )
                )
                yield process
            finally:
                blocker.close()
                process.wait()


def test_types_are_native_and_the_ledger_has_its_own_schema(p):
    p.contract(key(), col("d", "decimal(12,3)"), col("at", "timestamp"), col("o", "object"))
    p.load(lines("k,d,at,o", '1,-12345.678,2026-07-01T09:30:00+02:00,"{""a"": 1}"'))
    assert p.sql("SELECT d::text, at, o -> 'a', pg_typeof(at)::text, pg_typeof(o)::text FROM t") == [
        ("-12345.678", "2026-07-01 07:30:00", "1", "timestamp with time zone", "jsonb")
    ]
    assert p.column("SELECT tablename FROM pg_tables WHERE schemaname = 'public'") == ["t"]


def test_a_value_that_it_cannot_hold_is_one_quarantined_row(p):
    p.contract(key("k", "string"), col("u", unique=True), col("o", "object"))
    noise = random.Random(1).randbytes(5000).hex()
    rows = [{"k": noise[:2670], "u": noise}, {"k": noise}, {"k": "a\0"}, {"k": "b", "o": {"\0": 1}}]
    result = p.load(lines(*map(json.dumps, rows), '{"k": "c", "o": {"n": 1e999999}}'), "a.jsonl")
    assert result.counts == {"loaded": 1, "quarantined": 4}
    assert "the store's index holds" in p.messages()[2]


def test_a_row_is_quarantined_only_if_the_server_would_refuse_it(p):
    chance = random.Random(1)
    kinds = [
        chance.choice(["string", "string", "integer", "date", "boolean", "decimal(20,3)"])
        for _ in range(1000)
    ]
    p.contract(key(), *(col(f"c{place}", kind) for place, kind in enumerate(kinds)))
    cells = {"integer": "1", "date": "2026-07-01", "boolean": "true", "decimal(20,3)": "10000.5"}
    full = [cells.get(kind) or chance.randbytes(chance.randint(5, 16)).hex() for kind in kinds]
    rows = {k: [k, *full[:k], *[""] * (1000 - k)] for k in range(550, 850)}
    header = ",".join(["k", *(f"c{place}" for place in range(1000))])
    result = p.load(lines(header, *(",".join(map(str, row)) for row in rows.values())))
    assert result.reasons == {(None, "store"): 300 - result.table["loaded"]}
    first_refused = rows[550 + result.table["loaded"]]
    with pytest.raises(psycopg.errors.ProgramLimitExceeded):
        p.sql(f"INSERT INTO t VALUES ({'?, ' * 1001}1, 1)", *(cell or None for cell in first_refused))


@pytest.mark.parametrize(
    ("statement", "said"),
    [
        ("REVOKE USAGE ON SCHEMA _elek FROM elek", "may not read the ledger"),
        ("CREATE SCHEMA elek", "now comes before public"),
    ],
)
@pytest.mark.spoils_its_store
def test_a_ledger_out_of_sight_does_not_pass_for_a_new_store(p, statement, said):
    p.load(numbered(1, 9))
    p.sql(statement)
    assert said in p.status(exit=2).stderr


@pytest.mark.parametrize(
    ("statement", "said"),
    [
        ("ALTER TABLE t ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY", "row-level security"),
        ('ALTER TABLE t RENAME v TO "V"', "letter case"),
    ],
)
def test_a_table_that_cannot_be_adopted(p, statement, said):
    p.sql(f"CREATE TABLE t (k bigint PRIMARY KEY, v bigint); {statement}")
    p.pipeline(adopt=True)
    assert said in p.run(exit=2).stderr


def test_the_name_of_a_system_column_is_refused(p):
    p.contract(key(), col("xmin"))
    assert "keeps the column name xmin" in p.load("k\n1\n", exit=2).stderr


def test_a_name_that_it_would_cut_short_is_refused(p):
    p.contract(key(), col("é" * 32))
    assert "63 bytes" in p.load("k\n1\n", exit=2).stderr


def test_a_dropped_schema_is_made_good(p):
    p.load(numbered(1, 9))
    p.sql("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    assert p.run().counts == {"loaded": 8}
    assert p.column("SELECT loaded FROM elek_batches") == [8]


def test_a_trigger_cannot_drop_rows_unseen(p):
    p.load(numbered(1, 2))
    p.sql("CREATE FUNCTION f() RETURNS trigger AS 'BEGIN RETURN NULL; END' LANGUAGE plpgsql")
    p.sql("CREATE TRIGGER f BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION f()")
    assert "kept only 0 of 3" in p.load(numbered(2, 5), "b.csv", exit=2).stderr


def test_a_query_cannot_write_through_a_function(p):
    p.load(numbered(1, 9))
    p.sql("CREATE FUNCTION wipe() RETURNS bigint AS 'DELETE FROM t RETURNING k' LANGUAGE sql")
    p.pipeline(checks=[{"name": "c", "sql": "SELECT wipe()"}])
    assert "may only read" in p.run(exit=1).json["checks"][0]["message"]
    assert len(p.rows("k")) == 8


def test_the_usual_variables_are_read(p):
    url = urlsplit(p.store)
    p.env |= {
        "PGHOST": url.hostname,
        "PGPORT": str(url.port),
        "PGUSER": url.username,
        "PGPASSWORD": url.password,
        "PGDATABASE": url.path[1:],
    }
    assert p.load(numbered(1, 9), "a.csv", "--store", "postgresql://").counts == {"loaded": 8}


@pytest.mark.parametrize("wrong", ["hunter2", "hunter2%zz", "a@hunter2", "hunter2/hunter2", "1/hunter2?"])
def test_a_wrong_password_is_not_repeated(p, wrong):
    p.pipeline()
    result = p.run("--store", p.store.replace(urlsplit(p.store).password, wrong), exit=2)
    assert "hunter2" not in result.stdout + result.stderr


@pytest.mark.parametrize("start", ["postgresql:/", "postgresql//", "Postgres:", ""])
def test_a_mistyped_url_is_not_taken_for_a_file(p, start):
    p.pipeline()
    result = p.run("--store", p.store.replace("postgresql://", start), exit=2)
    assert urlsplit(p.store).password not in result.stdout + result.stderr


def test_the_password_reaches_neither_the_ledger_nor_advice(p):
    result = p.load("k,v\n1", "a.csv", "--store", p.store, exit=1)
    assert urlsplit(p.store).password not in result.stdout + result.stderr + p.db.contents()


class TestPublication:
    @pytest.fixture(autouse=True)
    def published(self, p, contract):
        self.define(p, {"a": "k"})
        p.load(numbered(1, 4))

    def define(self, p, derived):
        p.pipeline(models={"m": {"from": "t", "steps": [{"derive": derived}, {"select": [*derived]}]}})

    def test_keeps_grants_and_views(self, p):
        p.sql("GRANT SELECT ON m TO reader; CREATE VIEW mine AS SELECT sum(a) FROM m")
        self.define(p, {"b": "'new'", "a": "k * 2"})
        p.run()
        assert p.sql("SELECT *, has_table_privilege('reader', 'm', 'SELECT') FROM mine") == [(12, True)]
        self.define(p, {"b": "k"})
        assert "view mine" in p.run(exit=1).json["checks"][0]["message"]
        assert p.column("SELECT * FROM mine") == [12]

    def test_puts_columns_in_their_new_order(self, p):
        self.define(p, {"b": "'new'", "a": "k / 2"})
        p.run()
        assert p.sql("SELECT * FROM m ORDER BY a")[0] == ("new", 0.5)

    def test_is_never_seen_half_done(self, p):
        p.write("in/b.csv", numbered(4, 6))
        with waiting_in(p, "_elek._elek_build_steps") as process:
            assert p.column("SELECT count(*) FROM m") == [3]
        assert process.returncode == 0 and p.column("SELECT count(*) FROM m") == [5]


class TestSeveralWriters:
    def test_repeat_nothing_in_any_order_of_tables(self, p):
        table = {"contract": "t.odcs.yaml", "source": {"files": "in/*"}, "on_error": "quarantine"}
        for order in "tu", "ut":
            p.write(
                f"{order}.yaml",
                {"store": p.store, "tables": dict.fromkeys(order, table), "models": {"m": {"from": "t"}}},
            )
        for part in range(20):
            p.write(f"in/{part}.csv", numbered(part * 40, part * 40 + 50))
        for process in [p.start("run", "-f", f"{order}.yaml") for order in ["tu", "ut"] * 3]:
            with process:
                assert process.wait() == 0, process.stderr.read()
        status = p.elek("status", "-f", "tu.yaml")
        assert (
            status.counts_of("t")
            == status.counts_of("u")
            == {"loaded": 793, "duplicate": 187, "quarantined": 20}
        )
        assert p.column("SELECT count(*) FROM m") == [793]

    def test_wait_only_for_their_own_table(self, p):
        p.load(numbered(1, 4))
        p.write("in/b.csv", numbered(4, 6))
        with waiting_in(p, "t") as process:
            p.pipeline(into="u", top={"lock_timeout": "200ms"})
            assert p.run().counts == {"loaded": 5}
            p.pipeline(top={"lock_timeout": "200ms"})
            assert "another process" in p.run(exit=3).stderr
            assert p.status().counts == {"loaded": 3}
        assert process.returncode == 0 and len(p.rows("k")) == 5

    def test_can_be_interrupted_while_they_wait(self, p):
        p.load(numbered(1, 4))
        p.write("in/b.csv", numbered(4, 6))
        with waiting_in(p, "t") as process:
            process.send_signal(signal.SIGINT)
            assert process.wait(20) == 130
        assert p.run().counts == {"loaded": 2}


@pytest.mark.release_only
@pytest.mark.parametrize(
    ("marker", "delivers", "stride"),
    [(b"COMMIT", True, 1), (b"COMMIT", False, 1), (b"\0\4\0\0\0\x08", False, 3), *thorough((b"", True, 7))],
    ids=["after a commit", "before a commit", "within a copy", "anywhere"],
)
def test_a_lost_connection_loses_and_doubles_nothing(p, marker, delivers, stride):
    p.pipeline(models={"m": {"from": "t"}})
    p.write("in/a.csv", numbered(0, 12_000 if stride == 3 else 60))
    p.load(numbered(40, 90), "b.csv")
    expected, port = state(p), urlsplit(p.store).port
    for count in itertools.count(1, stride):
        p.db.clear()
        with Cutter(port, marker, count, delivers) as cutter:
            p.run("--store", p.store.replace(f":{port}/", f":{cutter.server_address[1]}/"), exit=(0, 3))
            cutter.shutdown()
        p.run()
        assert state(p) == expected, f"after a cut at {count}"
        assert p.sql("SELECT count(*), sum(k), sum(v) FROM m") == expected[0]
        if cutter.count > 0:
            break
    assert count > 3


@pytest.mark.release_only
class TestAServerOfItsOwn:
    @pytest.fixture
    def server(self):
        with postgres.for_tests() as server:
            yield server

    @pytest.fixture
    def p(self, tmp_path, server, store_kind):
        return Project(tmp_path, Postgres(server.url))

    def test_that_crashes(self, p, server):
        p.load(numbered(1, 4))
        p.write("in/b.csv", numbered(4, 6))
        with waiting_in(p, "_elek._elek_subjects") as process:
            server.crash()
            assert process.wait() == 3
        assert "when the server is up" in p.run(exit=3).stderr
        server.start()
        assert p.run().counts == {"loaded": 2}
        assert p.status().counts == {"loaded": 5}

    def test_whose_disk_takes_no_more(self, p, server):
        server.crash()
        server.start(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (17 << 20, 17 << 20)))
        assert p.load(numbered(0, 400_000), exit=3).counts == {}
        server.crash()
        server.start()
        assert p.run().counts == {"loaded": 392_000, "quarantined": 8000}

    def test_with_tls(self, p, server):
        for name in "server", "stranger":
            files = f"-keyout data/{name}.key -out data/{name}.crt"
            flags = f"-x509 -newkey rsa:2048 -nodes -subj /CN=127.0.0.1 {files}"
            subprocess.run(
                [server.programs / "openssl", "req", *flags.split()],
                check=True,
                capture_output=True,
                **server.account,
            )
        server.crash()
        server.settings["ssl"] = "on"
        server.start()
        verified = f"{p.store}?sslmode=verify-full&sslrootcert={server.folder}/data/"
        assert (
            "certificate"
            in p.load(numbered(1, 4), "a.csv", "--store", verified + "stranger.crt", exit=2).stderr
        )
        assert p.run("--store", verified + "server.crt").counts == {"loaded": 3}


@pytest.mark.own_server
def test_a_publication_of_all_tables_is_no_obstacle(tmp_path):
    with postgres.for_tests(wal_level="logical") as server:
        p = Project(tmp_path / "published", Postgres(server.url))
        with psycopg.connect(server.admin_url, dbname=p.db.name, autocommit=True) as admin:
            admin.execute("CREATE PUBLICATION everything FOR ALL TABLES")
        p.contract(key(), col("v", "integer"))
        p.pipeline(replace="file", models={"m": {"from": "t", "steps": [{"summarize": {"n": "count()"}}]}})
        p.load(numbered(0, 60))
        p.load(numbered(1, 60))
        p.elek("replay")
        assert p.column("SELECT n FROM m") == [58]
        p.audit()


def test_a_query_ends_with_its_client(p):
    def sleepers():
        return p.sql(
            "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = current_database()"
        )

    p.pipeline(checks=[{"name": "slow", "sql": "SELECT pg_sleep(25)"}])
    with p.start("run") as process:
        eventually(lambda: bool(sleepers()))
        process.kill()
    eventually(lambda: not sleepers(), 15)


def test_lineage_names_the_schema(p, validator):
    p.sql("CREATE SCHEMA elek")
    p.pipeline(top={"lineage": validator.url})
    p.load(numbered(1, 2))
    assert validator.requests[-1][1]["outputs"][0]["name"] == f"{p.db.name}.elek.t"
