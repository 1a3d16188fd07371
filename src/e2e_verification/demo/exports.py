"""Downloads: the orders as CSV, JSON or a ZIP of both, and the customers as CSV."""

import csv
import io
import zipfile
from collections.abc import Mapping, Sequence

from flask import Blueprint, json, render_template, send_file
from flask.typing import ResponseReturnValue

from e2e_verification.demo import auth
from e2e_verification.demo.faults import SeededFault
from e2e_verification.demo.state import broken, shop

routes = Blueprint("exports", __name__)

ORDER_COLUMNS = ("id", "owner", "item", "quantity", "price", "total", "status", "note")
CUSTOMER_COLUMNS = ("id", "name", "email", "phone", "iban")
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


@routes.get("/orders.csv")
def orders_csv() -> ResponseReturnValue:
    """Export the orders as CSV."""
    content = _csv(_order_columns(), _order_rows())
    if broken(SeededFault.EXPORT_LOGIN_PAGE):
        return render_template("login.html", viewer=None)
    return _download("orders.csv", "text/csv", content)


@routes.get("/orders.json")
def orders_json() -> ResponseReturnValue:
    """Export the orders as JSON."""
    return _download("orders.json", "application/json", json.dumps(_order_rows()).encode())


@routes.get("/orders.zip")
def orders_zip() -> ResponseReturnValue:
    """Export the orders as a ZIP archive."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("orders.csv", _csv(_order_columns(), _order_rows()))
        archive.writestr("orders.json", json.dumps(_order_rows(leak=SeededFault.LEAK_EXPORT)))
    return _download("orders.zip", "application/zip", content.getvalue())


@routes.get("/customers.csv")
def customers_csv() -> ResponseReturnValue:
    """Export the customers as CSV, for the admin."""
    auth.require(allowed=auth.user().is_admin)
    rows = [customer.model_dump() for customer in shop().store.customers()]
    return _download("customers.csv", "text/csv", _csv(CUSTOMER_COLUMNS, rows))


def _order_columns() -> list[str]:
    return [name for name in ORDER_COLUMNS if not (name == "total" and broken(SeededFault.EXPORT_MISSING_COLUMN))]


def _order_rows(*, leak: SeededFault | None = None) -> list[dict[str, object]]:
    orders = auth.visible_orders(leak=leak)
    if broken(SeededFault.EXPORT_FOREIGN_ROWS):
        orders = shop().store.orders()
    return [{name: getattr(order, name) for name in _order_columns()} for order in orders]


def _csv(columns: Sequence[str], rows: Sequence[Mapping[str, object]]) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(columns)
    writer.writerows([_inert(row[name]) for name in columns] for row in rows)
    return text.getvalue().encode()


def _inert(cell: object) -> object:
    # A leading apostrophe makes a spreadsheet show the text in place of running it.
    if isinstance(cell, str) and cell.startswith(FORMULA_STARTS) and not broken(SeededFault.EXPORT_LIVE_FORMULA):
        return f"'{cell}"
    return cell


def _download(name: str, media_type: str, content: bytes) -> ResponseReturnValue:
    return send_file(io.BytesIO(content), media_type, as_attachment=True, download_name=name)
