import pytest
from support.order_app import OrderApp
from support.writes import Project


@pytest.fixture
def order_app(server):
    order_app = OrderApp(server)
    yield order_app
    assert order_app.foreign_touched == 0


@pytest.fixture
def project(cli, order_app, monkeypatch):
    return Project(cli, order_app, monkeypatch)
