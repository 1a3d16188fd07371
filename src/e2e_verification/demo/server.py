"""Run the sample shop in a background thread."""

import logging
import os
import socket
import threading
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from flask import Flask
from waitress import wasyncore
from waitress.server import create_server

from e2e_verification.demo.accounts import accounts_for, environment_for
from e2e_verification.demo.app import create_app
from e2e_verification.demo.faults import SeededFault
from e2e_verification.demo.state import Received, Shop
from e2e_verification.demo.store import Store

THREADS = 16

# Without a handler, waitress prints a warning whenever requests queue up.
logging.getLogger("waitress").addHandler(logging.NullHandler())


@dataclass(frozen=True, slots=True)
class RunningShop:
    """A demo shop that is listening, with what a test needs to use and observe it."""

    url: str
    requests: list[Received]
    """The latest requests that the shop received, oldest first. The list is live and may be cleared."""
    environment: dict[str, str]
    """Every variable that points profiles/shop at this shop: its credentials and its two bases."""


@contextmanager
def serve(
    *, host: str = "127.0.0.1", port: int = 0, faults: Collection[str] = (), webhook_url: str | None = None
) -> Iterator[RunningShop]:
    """Serve a freshly stocked shop, on a free port by default. Its data is deleted afterwards."""
    defects = frozenset(SeededFault(name) for name in faults)
    accounts = accounts_for(os.environ)
    with (
        socket.create_server((host, port)) as listener,
        TemporaryDirectory(prefix="sample-shop-") as folder,
        closing(Store(Path(folder, "shop.sqlite3"))) as store,
    ):
        store.change_settings({"webhook_url": webhook_url or ""})
        shop = Shop(store, {account.login: account for account in accounts}, defects)
        url = f"http://{'127.0.0.1' if host == '0.0.0.0' else host}:{listener.getsockname()[1]}"
        bases = {"E2E_WEB_BASE": url, "E2E_API_BASE": f"{url}/api"}
        with _in_background(create_app(shop), listener):
            yield RunningShop(url, shop.requests, environment_for(accounts) | bases)


@contextmanager
def _in_background(app: Flask, listener: socket.socket) -> Iterator[None]:
    channels: dict[int, Any] = {}
    # With one socket this is a TcpWSGIServer, which the declared return type does not say.
    server: Any = create_server(
        app, map=channels, sockets=[listener], threads=THREADS, connection_limit=500, asyncore_use_poll=True
    )
    thread = threading.Thread(target=server.run, name="sample-shop", daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.task_dispatcher.shutdown()
        # The loop ends when it has no channel left, and only its own thread may close them.
        server.trigger.pull_trigger(lambda: wasyncore.close_all(channels))
        thread.join()
