"""What one running shop holds, and how a view gets at it."""

from dataclasses import dataclass, field
from typing import NamedTuple

from flask import current_app

from e2e_verification.demo.accounts import ShopAccount
from e2e_verification.demo.faults import SeededFault
from e2e_verification.demo.store import Store

REQUESTS_KEPT = 10_000


class Received(NamedTuple):
    """One request that the shop received."""

    method: str
    path: str
    user: str | None


@dataclass(frozen=True, slots=True)
class Shop:
    """The state of one demo shop: its data, accounts, sessions and seeded faults."""

    store: Store
    accounts: dict[str, ShopAccount]
    faults: frozenset[SeededFault]
    sessions: dict[str, ShopAccount] = field(default_factory=dict)
    requests: list[Received] = field(default_factory=list)

    def record(self, received: Received) -> None:
        """Keep a received request, dropping the oldest past the limit."""
        self.requests.append(received)
        del self.requests[:-REQUESTS_KEPT]


def shop() -> Shop:
    """Return the shop of the current request."""
    current: Shop = current_app.extensions["shop"]
    return current


def broken(fault: SeededFault) -> bool:
    """Say whether the shop runs with this seeded fault."""
    return fault in shop().faults
