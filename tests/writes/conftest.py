import pytest
from support.desk import Desk
from support.writes import Project


@pytest.fixture
def desk(server):
    desk = Desk(server)
    yield desk
    assert desk.foreign_touched == 0


@pytest.fixture
def project(cli, desk, monkeypatch):
    return Project(cli, desk, monkeypatch)
