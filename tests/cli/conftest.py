import pytest

pytest.register_assert_rewrite("project")

from project import Project  # noqa: E402
from servers import Service  # noqa: E402


@pytest.fixture
def p(tmp_path):
    return Project(tmp_path)


@pytest.fixture
def other(tmp_path_factory):
    """A second project, with a store of its own."""
    return Project(tmp_path_factory.mktemp("other"))


@pytest.fixture
def validator():
    with Service() as service:
        yield service
        service.shutdown()
