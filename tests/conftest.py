import asyncio
import gc
import os
import time

import pytest
from support.cli import isolated
from support.order_app import OrderApp
from support.server import Server
from support.token_app import TokenApp
from support.writes import Project

from e2e_verification.documents.models.base import SHARED_EMPTY
from e2e_verification.documents.models.page_steps import Viewport
from e2e_verification.drivers.clock import Clock

_BROWSER_PATH = os.environ.get("E2E_BROWSER_PATH", "")


def pytest_addoption(parser):
    parser.addoption("--update-golden", action="store_true", help="Rewrite the files in tests/golden/expected.")


def pytest_collection_finish():
    """Collect garbage as seldom as the command line does, and never among the tests themselves."""
    gc.freeze()
    gc.set_threshold(50_000, 20, 20)


def pytest_runtest_setup(item):
    """Hide the browser from a test that is not marked as needing one, so that `make test-fast` never does."""
    needs_browser = item.get_closest_marker("browser") or item.get_closest_marker("apps")
    os.environ["E2E_BROWSER_PATH"] = _BROWSER_PATH if needs_browser else "no-browser-without-the-marker"


@pytest.fixture
def skip_ahead(monkeypatch):
    """A function that moves the clock of a run in this process, so that a long timeout passes at a chosen moment."""
    skipped = []
    monkeypatch.setattr(asyncio.BaseEventLoop, "time", lambda _: time.monotonic() + sum(skipped))
    now = Clock.now
    monkeypatch.setattr(Clock, "now", lambda clock: now(clock) + sum(skipped))
    return skipped.append


@pytest.fixture(autouse=True)
def no_wait_for_the_drive(monkeypatch):
    """No test cuts the power. Those about syncing watch the calls, and a run in its own process syncs as ever."""
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)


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


@pytest.fixture(scope="module")
def small_window():
    """Drawing and picturing a window of the usual size is a large part of what a page costs."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("e2e_verification.drivers.browser.tab_pool.USUAL_VIEWPORT", Viewport(width=480, height=320))
        yield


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
def app(cli, server):
    return TokenApp(cli, server)


@pytest.fixture
def order_app(server):
    order_app = OrderApp(server)
    yield order_app
    assert order_app.foreign_touched == 0


@pytest.fixture
def project(cli, order_app, monkeypatch):
    return Project(cli, order_app, monkeypatch)
