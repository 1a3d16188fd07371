import os

import pytest
from support.cli import LOCAL_MODE, Cli
from support.depot import Depot
from support.server import Server

_KEPT = ("E2E_BROWSER_PATH", "E2E_APPS_CACHE")


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """The command line, in an empty folder, with loopback targets allowed and none of the developer's settings."""
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or (name.startswith("E2E_") and name not in _KEPT):
            monkeypatch.delenv(name)
    monkeypatch.setenv("E2E_TARGET_MODE", LOCAL_MODE)
    monkeypatch.chdir(tmp_path)
    return Cli(tmp_path)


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
