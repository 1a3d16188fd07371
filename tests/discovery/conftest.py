import pytest
from support.site import Site


@pytest.fixture
def site(cli, server):
    return Site(cli, server)


@pytest.fixture
def no_browser(monkeypatch):
    monkeypatch.setenv("E2E_BROWSER_PATH", "no-such-browser")
