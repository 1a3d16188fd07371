from contextlib import ExitStack

import httpx
import pytest

from e2e_verification.demo.accounts import ACCOUNTS
from e2e_verification.demo.server import serve

PASSWORDS = {account.login: account.password for account in ACCOUNTS}


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def open_shop(stack, monkeypatch):
    monkeypatch.delenv("E2E_ADMIN_ID", raising=False)
    return lambda *faults, **options: stack.enter_context(serve(faults=faults, **options))


@pytest.fixture
def client_for(stack):
    """An HTTP client for a shop, signed in by token when a login is given."""

    def connect(shop, login=None):
        # The shop speaks plain HTTP, and loading certificates would take most of these tests' time.
        client = stack.enter_context(httpx.Client(base_url=shop.url, trust_env=False, verify=False))
        if login:
            answer = client.post("/api/login", json={"username": login, "password": PASSWORDS[login]})
            client.headers["Authorization"] = f"Bearer {answer.json()['data']['accessToken']}"
        return client

    return connect
