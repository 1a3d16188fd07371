"""Who can sign in to the sample shop, and the variables that tell its profile so. None of this is a real secret."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum


class ShopRole(StrEnum):
    """The roles of the demo shop."""

    ADMIN = "admin"
    CLERK = "clerk"
    CUSTOMER = "customer"


@dataclass(frozen=True, slots=True)
class ShopAccount:
    """One account of the demo shop."""

    login: str
    role: ShopRole
    name: str
    password: str = field(repr=False)

    @property
    def is_admin(self) -> bool:
        return self.role is ShopRole.ADMIN

    @property
    def is_staff(self) -> bool:
        return self.role is not ShopRole.CUSTOMER


ADMIN = ShopAccount("admin", ShopRole.ADMIN, "Sample Administrator", "sample-admin-pass-1")
CLERK = ShopAccount("clerk", ShopRole.CLERK, "Sample Clerk", "sample-clerk-pass-2")
ALICE = ShopAccount("alice", ShopRole.CUSTOMER, "Alice Sample", "sample-alice-pass-3")
BOB = ShopAccount("bob", ShopRole.CUSTOMER, "Bob Sample", "sample-bob-pass-4")
CAROL = ShopAccount("carol", ShopRole.CUSTOMER, "Carol Sample", "sample-carol-pass-5")
ACCOUNTS = (ADMIN, CLERK, ALICE, BOB, CAROL)

WEBHOOK_SECRET = "whsec_c2FtcGxlLXNob3Atd2ViaG9vay1rZXkh"  # base64 of "sample-shop-webhook-key!"


def accounts_for(environ: Mapping[str, str]) -> tuple[ShopAccount, ...]:
    """Return the shop's accounts. The admin takes E2E_ADMIN_ID and E2E_ADMIN_PASSWORD when both are set."""
    login, password = environ.get("E2E_ADMIN_ID"), environ.get("E2E_ADMIN_PASSWORD")
    if not (login and password):
        return ACCOUNTS
    others = ACCOUNTS[1:]
    if login in {account.login for account in others}:
        raise ValueError(f"E2E_ADMIN_ID is {login!r}, another account of the sample shop; choose a different name")
    return (replace(ADMIN, login=login, password=password), *others)


def environment_for(accounts: Sequence[ShopAccount]) -> dict[str, str]:
    """Return the variables that profiles/shop reads."""
    admin, *others = accounts
    return {
        "E2E_ADMIN_ID": admin.login,
        "E2E_ADMIN_PASSWORD": admin.password,
        **{f"E2E_{account.login.upper()}_PASSWORD": account.password for account in others},
        "E2E_WEBHOOK_SECRET": WEBHOOK_SECRET,
    }


ENVIRONMENT: Mapping[str, str] = environment_for(ACCOUNTS)
