import pytest
from support.cli import isolated
from support.depot import Depot
from support.server import Server

from e2e_verification.documents.base import SHARED_EMPTY


@pytest.fixture(autouse=True)
def nothing_changes_a_documents_defaults():
    yield
    assert not any(SHARED_EMPTY.values())


@pytest.fixture
def cli(tmp_path):
    with isolated(tmp_path) as command_line:
        yield command_line


@pytest.fixture(scope="module")
def module_cli(tmp_path_factory):
    """For a run that several tests read, since starting a browser is most of their cost."""
    with isolated(tmp_path_factory.mktemp("module")) as command_line:
        yield command_line


@pytest.fixture
def server():
    with Server() as running:
        yield running


@pytest.fixture
def other_server():
    """A second origin."""
    with Server() as running:
        yield running


@pytest.fixture
def depot(cli, server):
    return Depot(cli, server)
