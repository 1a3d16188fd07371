"""The pages. Those that change or load data do it through the API, from static/shop.js."""

from flask import Blueprint, current_app, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from e2e_verification.demo import auth
from e2e_verification.demo.accounts import ShopAccount
from e2e_verification.demo.auth import require, user
from e2e_verification.demo.faults import SeededFault
from e2e_verification.demo.state import broken, shop
from e2e_verification.demo.stock import PRICES_IN_CENTS
from e2e_verification.demo.store import money

routes = Blueprint("pages", __name__)


def page_context() -> dict[str, object]:
    """Return the values that every page template uses."""
    viewer = auth.visitor()
    return {
        "viewer": viewer,
        "menu": _menu(viewer) if viewer else {},
        "csrf_token": auth.csrf_token(),
        "faults": sorted(
            fault for fault in shop().faults if fault.needs_browser
        ),  # Its styles and scripts enact these.
    }


def _menu(viewer: ShopAccount) -> dict[str, str]:
    entries = (
        ("Dashboard", "/", True),
        ("Orders", "/orders", True),
        ("Customers", "/customers", viewer.is_staff),
        ("Users", "/admin/users", viewer.is_admin),
        ("Settings", "/settings", viewer.is_staff if broken(SeededFault.MENU_WRONG_ROLE) else viewer.is_admin),
        ("Account", "/account", True),
    )
    return {label: path for label, path, shown in entries if shown}


@routes.get("/favicon.ico")
def favicon() -> ResponseReturnValue:
    """Serve the icon."""
    return current_app.send_static_file("favicon.svg")


@routes.route("/login", methods=["GET", "POST"])
def login() -> ResponseReturnValue:
    """Show the login form, or log in with it."""
    if request.method != "POST":
        return render_template("login.html", viewer=None)
    name = request.form.get("username", "")
    token = auth.sign_in(name, request.form.get("password", ""))
    if token is None:
        return render_template("login.html", viewer=None, username=name, refused=True), 401
    response = redirect(url_for(".dashboard"), 303)
    response.set_cookie(auth.SESSION_COOKIE, token, httponly=True, samesite="Lax")
    return response


@routes.post("/logout")
def logout() -> ResponseReturnValue:
    """Log out and return to the login form."""
    auth.sign_out()
    response = redirect(url_for(".login"), 303)
    response.delete_cookie(auth.SESSION_COOKIE)
    return response


@routes.get("/")
def dashboard() -> ResponseReturnValue:
    """Show the dashboard."""
    return render_template("dashboard.html", orders=auth.visible_orders(), banner=shop().store.settings().banner)


@routes.get("/account")
def account() -> ResponseReturnValue:
    """Show the user's own details."""
    own = next((customer for customer in shop().store.customers() if customer.login == user().login), None)
    return render_template("account.html", customer=own)


@routes.get("/orders")
def orders() -> ResponseReturnValue:
    """Show the list of orders."""
    user()
    return render_template("orders.html")


@routes.get("/orders/new")
def new_order() -> ResponseReturnValue:
    """Show the form for a new order."""
    user()
    return render_template("new_order.html", prices={item: money(cents) for item, cents in PRICES_IN_CENTS.items()})


@routes.get("/orders/<int:order_id>")
def order(order_id: int) -> ResponseReturnValue:
    """Show one order."""
    return render_template("order.html", order=auth.visible_order(order_id))


@routes.get("/orders/<int:order_id>/receipt")
def receipt(order_id: int) -> ResponseReturnValue:
    """Show an order's receipt."""
    return render_template("receipt.html", order=auth.visible_order(order_id, leak=SeededFault.LEAK_SECOND_ADDRESS))


@routes.get("/search")
def search() -> ResponseReturnValue:
    """Show the orders whose item or note holds a text."""
    user()
    text = request.args.get("q", "")
    found = auth.visible_orders(text, leak=SeededFault.LEAK_SEARCH) if text else []
    return render_template("search.html", text=text, orders=found)


@routes.get("/customers")
def customers() -> ResponseReturnValue:
    """Show the customers, to staff."""
    page = render_template("customers.html", customers=shop().store.customers())
    if broken(SeededFault.LEAKY_REDIRECT) and not user().is_staff:
        return page, 302, {"Location": url_for(".login")}
    require(allowed=user().is_staff)
    return page


@routes.get("/admin/users")
def users() -> ResponseReturnValue:
    """Show the accounts, to the admin."""
    return render_template("users.html", accounts=auth.listed_accounts())


@routes.get("/settings")
def settings() -> ResponseReturnValue:
    """Show the settings, to the admin."""
    require(allowed=user().is_admin or broken(SeededFault.RENDER_THEN_REDIRECT))
    return render_template("settings.html", settings=shop().store.settings())
