import itertools
import os
from collections import Counter

import broker
import mysql
import postgres
import pytest

pytest.register_assert_rewrite("project", "history")

from lakes import Folder, Iceberg  # noqa: E402
from project import Project  # noqa: E402
from servers import Service  # noqa: E402
from sources import DuckdbSource, MysqlSource, PostgresSource, SqliteSource  # noqa: E402
from stores import Duckdb, Postgres, Sqlite  # noqa: E402
from topics import Topic  # noqa: E402

SERVERS = {"brokers", "own_broker", "registry", "s3", "browser", "catalog"}


def pytest_addoption(parser):
    parser.addoption("--histories", type=int, default=10, help="how many seeded histories each store gets")
    parser.addoption("--every-store", action="store_true", help="run the any_store tests on all three")
    parser.addoption("--debezium", action="store_true", help="also run the tests that start Debezium")
    parser.addoption("--libreoffice", action="store_true", help="also run the tests that need LibreOffice")
    parser.addoption("--thorough", action="store_true", help="also run the further cases of slow tests")
    parser.addoption("--quick", action="store_true", help="only SQLite, and no test that needs a server")


def pytest_collection_modifyitems(config, items):
    def is_quick(item):
        chosen = item.callspec.params if hasattr(item, "callspec") else {}
        needs_server = SERVERS & set(item.fixturenames) or item.get_closest_marker("own_server")
        needs_server = needs_server or chosen.get("lake") == "iceberg"
        kinds = {chosen.get(name) for name in ("store_kind", "app", "new_kind")}
        return kinds <= {None, "sqlite"} and not needs_server

    def is_wanted(item):
        if item.get_closest_marker("thorough") and not config.getoption("thorough"):
            return False
        for program in "debezium", "libreoffice":
            if item.get_closest_marker(program):
                return config.getoption(program)
        return is_quick(item) or not config.getoption("quick")

    config.hook.pytest_deselected(items=[item for item in items if not is_wanted(item)])
    items[:] = filter(is_wanted, items)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    """Each test ends with the audit of `elek verify`, of each store that it has loaded."""
    Project.to_audit.clear()
    yield
    for project in [] if item.get_closest_marker("spoils_its_store") else list(Project.to_audit):
        project.audit()


def pytest_terminal_summary(terminalreporter):
    notes = [note for report in terminalreporter.stats.get("passed", []) for note in report.user_properties]
    if faults := Counter(value for name, value in notes if name == "fault"):
        terminalreporter.line(
            "Faults that struck: " + ", ".join(f"{n} {kind}" for kind, n in sorted(faults.items()))
        )


def pytest_generate_tests(metafunc):
    """A test that has a project runs on every store, unless it is marked with `stores` or `any_store`."""
    if "store_kind" in metafunc.fixturenames:
        chosen = metafunc.definition.get_closest_marker("stores")
        one_will_do = metafunc.definition.get_closest_marker("any_store")
        every = ["sqlite", "postgres", "duckdb"]
        usual = every[:1] if one_will_do and not metafunc.config.getoption("every_store") else every
        metafunc.parametrize("store_kind", chosen.args if chosen else usual)
    if "soak_seed" in metafunc.fixturenames:
        # The sixth needs a server.
        count = 5 if metafunc.config.getoption("quick") else metafunc.config.getoption("histories")
        metafunc.parametrize("soak_seed", range(count))


@pytest.fixture(scope="session")
def postgres_url():
    if url := os.environ.get("ELEK_TEST_POSTGRES"):
        yield url
    else:
        with postgres.for_tests() as server:
            yield server.url


@pytest.fixture(scope="session")
def brokers():
    if address := os.environ.get("ELEK_TEST_KAFKA"):
        yield address
    else:
        with broker.Broker() as server:
            yield server.address


@pytest.fixture(scope="session")
def postgres_server():
    """For sources. A new slot waits for all open transactions of its server, so each worker has its own."""
    with postgres.for_tests(wal_level="logical") as server:
        yield server


@pytest.fixture(scope="session")
def mysql_server():
    with mysql.Server() as server:
        yield server


@pytest.fixture(scope="session")
def catalog():
    with broker.IcebergCatalog() as server:
        yield server


@pytest.fixture
def lake(request, p):
    return Folder(p) if request.param == "folder" else Iceberg(request.getfixturevalue("catalog"))


@pytest.fixture
def app(request, tmp_path):
    """A database to read from: SQLite, unless the test is parametrized with another."""
    kind = getattr(request, "param", "sqlite")
    if kind in ("sqlite", "duckdb"):
        source = {"sqlite": SqliteSource, "duckdb": DuckdbSource}[kind](tmp_path)
    else:
        server = request.getfixturevalue(f"{kind}_server")
        source = {"postgres": PostgresSource, "mysql": MysqlSource}[kind](server)
    yield source
    source.drop()


@pytest.fixture
def topic(brokers):
    made = Topic(brokers)
    yield made
    made.delete()


def project_in(folder, store_kind, request):
    if store_kind == "postgres":
        store = Postgres(request.getfixturevalue("postgres_url"))
        request.addfinalizer(store.drop)
    else:
        store = {"sqlite": Sqlite, "duckdb": Duckdb}[store_kind](folder)
    return Project(folder, store)


@pytest.fixture
def p(tmp_path, store_kind, request):
    return project_in(tmp_path, store_kind, request)


@pytest.fixture
def other(tmp_path_factory, store_kind, request):
    """A second project, with a store of its own."""
    return project_in(tmp_path_factory.mktemp("other"), store_kind, request)


@pytest.fixture
def new_store(tmp_path, request):
    """Makes an empty store of some kind, to move to."""
    count = itertools.count(1)

    def make(kind):
        if kind == "postgres":
            store = Postgres(request.getfixturevalue("postgres_url"))
            request.addfinalizer(store.drop)
            return store
        store = {"sqlite": Sqlite, "duckdb": Duckdb}[kind](tmp_path)
        store.location = f"new{next(count)}-{store.location}"
        store.path = tmp_path / store.location
        return store

    return make


@pytest.fixture
def validator():
    with Service() as service:
        yield service
        service.shutdown()
