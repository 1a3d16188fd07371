from functools import cache

import pytest
from support.desk import Desk
from support.writes import Project
from typer.main import get_command

_built_once = cache(get_command)


@pytest.fixture
def desk(server):
    desk = Desk(server)
    yield desk
    assert desk.foreign_touched == 0


@pytest.fixture
def project(cli, desk, monkeypatch):
    monkeypatch.setattr("typer.testing._get_command", _built_once)  # Else a third of the time of each call.
    return Project(cli, desk, monkeypatch)
