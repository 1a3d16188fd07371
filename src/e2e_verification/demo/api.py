"""The JSON API. openapi.yaml describes it."""

import hashlib
from decimal import Decimal
from functools import cache
from importlib.resources import files
from typing import Annotated, TypeVar

import yaml
from flask import Blueprint, abort, json, jsonify, request, url_for
from flask.typing import ResponseReturnValue
from pydantic import BaseModel, ConfigDict, Field, field_validator
from pydantic_core import PydanticCustomError

from e2e_verification.demo import auth, webhooks
from e2e_verification.demo.auth import require, user
from e2e_verification.demo.faults import SeededFault
from e2e_verification.demo.state import broken, shop
from e2e_verification.demo.stock import PRICES_IN_CENTS
from e2e_verification.demo.store import Customer, Order, Status

routes = Blueprint("api", __name__)

Quantity = Annotated[int, Field(ge=1, le=99)]
Text = Annotated[str, Field(max_length=200)]


class _Body(BaseModel):
    """A request body that refuses unknown fields and loose types."""

    model_config = ConfigDict(extra="forbid", strict=True)


class LoginBody(_Body):
    """The body of a login request."""

    username: str
    password: str


class NewOrder(_Body):
    """The body of a request that creates an order."""

    item: str = "Tea towel"
    quantity: Quantity = 1
    note: Text = ""
    address: Text = ""
    share_with: str | None = None

    @field_validator("item")
    @classmethod
    def _is_sold(cls, item: str) -> str:
        if item not in PRICES_IN_CENTS:
            raise PydanticCustomError("not_sold", "The shop does not sell this")
        return item

    @field_validator("share_with")
    @classmethod
    def _has_an_account(cls, login: str | None) -> str | None:
        if login is not None and login not in shop().accounts:
            raise PydanticCustomError("no_account", "There is no such account")
        return login


class OrderChange(_Body):
    """The body of a request that changes an order."""

    quantity: Quantity | None = None
    note: Text | None = None
    status: Status | None = None


class Search(_Body):
    """The body of a search request."""

    q: Text


class SettingsChange(_Body):
    """The body of a request that changes the settings."""

    banner: Text | None = None
    webhook_url: Annotated[str, Field(pattern=r"^(https?://\S+)?$")] | None = None


class Listing(BaseModel):
    """The query of a paged list."""

    q: Text = ""
    page: int = Field(default=1, ge=1)
    per_page: int = Field(default=10, ge=1, le=100)


B = TypeVar("B", bound=_Body)


def _body(model: type[B]) -> B:
    return model.model_validate_json(request.get_data())


@routes.get("/health")
def health() -> ResponseReturnValue:
    """Answer the health check."""
    return {"status": "ok"}


@routes.get("/openapi.json")
def openapi() -> ResponseReturnValue:
    """Serve the OpenAPI description."""
    return jsonify(_description())


@cache
def _description() -> object:
    return yaml.safe_load(files(__package__).joinpath("openapi.yaml").read_bytes())


@routes.post("/login")
def login() -> ResponseReturnValue:
    """Exchange a user name and password for a token."""
    given = _body(LoginBody)
    token = auth.sign_in(given.username, given.password) or abort(401, "Wrong user name or password.")
    return {"data": {"accessToken": token}}


@routes.get("/me")
def me() -> ResponseReturnValue:
    """Say who is logged in."""
    return {"login": user().login, "role": user().role}


@routes.get("/orders")
def list_orders() -> ResponseReturnValue:
    """List one page of the orders that the user may see."""
    listing = Listing.model_validate(request.args.to_dict())
    orders = auth.visible_orders(listing.q)
    end = listing.page * listing.per_page
    headers = {}
    if end < len(orders):
        following = url_for(
            ".list_orders", q=listing.q, page=listing.page + 1, per_page=listing.per_page, _external=True
        )
        headers["Link"] = f'<{following}>; rel="next"'
    return {"items": orders[end - listing.per_page : end], "count": len(orders)}, headers


@routes.post("/search")
def search() -> ResponseReturnValue:
    """Search the orders that the user may see."""
    user()
    orders = auth.visible_orders(_body(Search).q)
    return {"items": orders, "count": len(orders)}


@routes.post("/orders")
def create_order() -> ResponseReturnValue:
    """Create an order for the user."""
    owner, new = user().login, _body(NewOrder)
    order = shop().store.add_order(owner, new.item, new.quantity, new.note, address=new.address)
    if new.share_with:
        shop().store.share(order.id, new.share_with)
    if broken(SeededFault.WRITE_NOT_STORED):
        shop().store.delete_order(order.id)
    return jsonify(order), 201, {"Location": url_for(".get_order", order_id=order.id)}


@routes.get("/orders/<int:order_id>")
def get_order(order_id: int) -> ResponseReturnValue:
    """Return one order, also to a customer with whom it is shared."""
    shared = {each.id: each for each in shop().store.shared_orders(user().login) if each.owner != user().login}
    if order_id in shared and not user().is_staff:
        return _without_address(shared[order_id])
    return jsonify(auth.visible_order(order_id))


def _without_address(order: Order) -> dict[str, object]:
    # Whoever follows another's order is not told where they live.
    return order.model_dump(exclude={"address"})


@routes.get("/shared-orders")
def list_shared_orders() -> ResponseReturnValue:
    """List the orders that others share with the user."""
    orders = shop().store.shared_orders(user().login, ended_too=broken(SeededFault.LEAK_AFTER_REVOKE))
    return {"items": orders if broken(SeededFault.LEAK_EXTRA_FIELD) else [*map(_without_address, orders)]}


@routes.delete("/orders/<int:order_id>/shares/<login>")
def end_share(order_id: int, login: str) -> ResponseReturnValue:
    """Stop sharing an order with a customer."""
    shop().store.end_share(auth.visible_order(order_id).id, login)
    return "", 204


@routes.get("/activity")
def activity() -> ResponseReturnValue:
    """List what has happened lately to the orders that the user may see."""
    return {"items": shop().store.activity(owner=auth.only_owner(unless=SeededFault.LEAK_ACTIVITY))}


@routes.patch("/orders/<int:order_id>")
def change_order(order_id: int) -> ResponseReturnValue:
    """Change an order. Only staff may change its status."""
    order, change = auth.visible_order(order_id), _body(OrderChange)
    require(allowed=change.status is None or user().is_staff or broken(SeededFault.EXTRA_FIELD_STORED))
    changed = order.model_copy(update=change.model_dump(exclude_none=True))
    shop().store.save_order(changed)
    return jsonify(changed)


@routes.delete("/orders/<int:order_id>")
def delete_order(order_id: int) -> ResponseReturnValue:
    """Delete an order, as the admin."""
    require(allowed=user().is_admin)
    order = auth.visible_order(order_id)
    if not broken(SeededFault.DELETE_KEEPS_ROW):
        shop().store.delete_order(order.id)
    return "", 204


@routes.post("/orders/<int:order_id>/notify")
def notify(order_id: int) -> ResponseReturnValue:
    """Announce an order to the outbox and the webhook, as staff."""
    require(allowed=user().is_staff)
    event = json.dumps({"type": "order.notified", "data": auth.visible_order(order_id)})
    url = shop().store.settings().webhook_url
    for _ in range(2 if broken(SeededFault.WEBHOOK_TWICE) else 1):
        if not url:
            shop().store.add_to_outbox(event)
        elif not webhooks.deliver(url, event):
            abort(502, "The webhook's receiver did not accept the event.")
    return {"sent_to": "webhook" if url else "outbox"}, 202


@routes.get("/outbox")
def outbox() -> ResponseReturnValue:
    """List the announced events, for the admin."""
    require(allowed=user().is_admin)
    return {"items": [json.loads(event, parse_float=Decimal) for event in shop().store.outbox()]}


@routes.get("/orders/<int:order_id>/attachments")
def list_attachments(order_id: int) -> ResponseReturnValue:
    """List an order's attachments."""
    return {"items": shop().store.attachments(auth.visible_order(order_id).id)}


@routes.post("/orders/<int:order_id>/attachments")
def attach(order_id: int) -> ResponseReturnValue:
    """Attach an uploaded file to an order."""
    order = auth.visible_order(order_id)
    upload = request.files.get("file") or abort(422, "Send the attachment as the multipart field 'file'.")
    content = upload.read()
    digest = hashlib.sha256(content).hexdigest()
    return jsonify(shop().store.add_attachment(order.id, upload.filename or "", len(content), digest)), 201


@routes.get("/customers")
def list_customers() -> ResponseReturnValue:
    """List the customers, for staff."""
    require(allowed=user().is_staff)
    return {"items": [_as_seen(customer) for customer in shop().store.customers()]}


@routes.get("/customers/<int:customer_id>")
def get_customer(customer_id: int) -> ResponseReturnValue:
    """Return one customer, to staff or to that customer."""
    viewer = user()
    visible = {each.id: each for each in shop().store.customers() if viewer.is_staff or each.login == viewer.login}
    return _as_seen(visible.get(customer_id) or abort(404, "There is no such customer."))


def _as_seen(customer: Customer) -> dict[str, object]:
    # Bank details are for the admin and for their owner.
    return customer.model_dump(exclude=None if user().is_admin or customer.login == user().login else {"iban"})


@routes.get("/admin/users")
def list_users() -> ResponseReturnValue:
    """List the accounts."""
    return {"items": [{"login": each.login, "name": each.name, "role": each.role} for each in auth.listed_accounts()]}


@routes.route("/settings", methods=["GET", "PATCH"])
def settings() -> ResponseReturnValue:
    """Read or change the settings, as the admin."""
    require(allowed=user().is_admin)
    if request.method == "PATCH":
        shop().store.change_settings(_body(SettingsChange).model_dump())
    return jsonify(shop().store.settings())
