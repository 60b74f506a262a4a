import os
from collections import Counter

import broker
import postgres
import pytest

pytest.register_assert_rewrite("project", "history")

from project import Project  # noqa: E402
from servers import Service  # noqa: E402
from stores import Duckdb, Postgres, Sqlite  # noqa: E402
from topics import Topic  # noqa: E402


def pytest_addoption(parser):
    parser.addoption("--histories", type=int, default=8, help="how many troubled histories each store gets")


def pytest_terminal_summary(terminalreporter):
    notes = [note for report in terminalreporter.stats.get("passed", []) for note in report.user_properties]
    if faults := Counter(value for name, value in notes if name == "fault"):
        terminalreporter.line(
            "Faults that struck: " + ", ".join(f"{n} {kind}" for kind, n in sorted(faults.items()))
        )


def pytest_generate_tests(metafunc):
    """A test that has a project runs on every store, unless it is marked with `stores`."""
    if "store_kind" in metafunc.fixturenames:
        chosen = metafunc.definition.get_closest_marker("stores")
        metafunc.parametrize("store_kind", chosen.args if chosen else ["sqlite", "postgres", "duckdb"])
    if "soak_seed" in metafunc.fixturenames:
        metafunc.parametrize("soak_seed", range(metafunc.config.getoption("histories")))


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
def validator():
    with Service() as service:
        yield service
        service.shutdown()
