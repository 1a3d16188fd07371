"""Who is asking, and what they may reach. The API and the pages accept a bearer token or the session cookie."""

import secrets

from flask import abort, g, request

from e2e_verification.demo.accounts import ShopAccount
from e2e_verification.demo.faults import SeededFault
from e2e_verification.demo.state import broken, shop
from e2e_verification.demo.store import Order

SESSION_COOKIE = "shop_session"
CSRF_COOKIE = "csrftoken"
SAFE_METHODS = ("GET", "HEAD", "OPTIONS")


def sign_in(login: str, password: str) -> str | None:
    """Start a session and return its token, or None when the credentials are wrong."""
    account = shop().accounts.get(login)
    if account is None or not _same(account.password, password):
        return None
    token = secrets.token_urlsafe(24)
    shop().sessions[token] = account
    return token


def sign_out() -> None:
    """End the current session."""
    shop().sessions.pop(_session_token(), None)


def visitor() -> ShopAccount | None:
    """Return the logged-in account, or None."""
    return shop().sessions.get(_session_token())


def user() -> ShopAccount:
    """Return the logged-in account, or answer 401."""
    return visitor() or abort(401, "Sign in first.")


def require(*, allowed: bool) -> None:
    """Answer 403 unless the action is allowed."""
    if not allowed:
        abort(403, "Your account may not do this.")


def csrf_token() -> str:
    """Return the visitor's CSRF token. A new one is sent as a cookie along with the response."""
    return request.cookies.get(CSRF_COOKIE) or str(g.setdefault("new_csrf_token", secrets.token_urlsafe(24)))


def check_csrf() -> None:
    """Refuse a write that a browser could be tricked into, unless it repeats the CSRF cookie in a header or field."""
    if request.method in SAFE_METHODS or request.authorization or request.endpoint in (None, "api.login"):
        return
    if request.endpoint != "pages.login" and visitor() is None:
        return  # There is no session to abuse, and 401 is the more useful answer.
    if not _same(csrf_token(), request.headers.get("X-CSRFToken") or request.form.get("csrf_token", "")):
        abort(403, "The form has expired. Reload the page and try again.")


def listed_accounts() -> list[ShopAccount]:
    """Return all accounts to the admin, and answer 403 to others."""
    require(allowed=user().is_staff if broken(SeededFault.ADMIN_ROUTE_OPEN) else user().is_admin)
    return list(shop().accounts.values())


def only_owner(*, unless: SeededFault | None = None) -> str | None:
    """Return whose orders the user is limited to. Staff have no limit, and with the fault `unless` nobody has."""
    return None if user().is_staff or (unless and broken(unless)) else user().login


def visible_orders(containing: str = "", *, leak: SeededFault | None = None) -> list[Order]:
    """Return the orders that the user may see: all for staff, their own for customers."""
    return shop().store.orders(
        owner=only_owner(unless=leak),
        containing="" if broken(SeededFault.SEARCH_IGNORES_FILTER) else containing,
    )


def visible_order(order_id: int, *, leak: SeededFault | None = None) -> Order:
    """Return an order that the user may see.

    Another customer's is answered like a missing one, to give nothing away.
    """
    sees_all = only_owner(unless=leak) is None or (broken(SeededFault.FOREIGN_ORDER) and request.method in SAFE_METHODS)
    order = shop().store.order(order_id)
    if order is None or not (sees_all or order.owner == user().login):
        abort(404, "There is no such order.")
    return order


def _session_token() -> str:
    if request.authorization:
        return request.authorization.token or ""
    return request.cookies.get(SESSION_COOKIE, "")


def _same(expected: str, given: str) -> bool:
    return secrets.compare_digest(expected.encode(), given.encode())
