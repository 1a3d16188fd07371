"""The GraphQL endpoint. schema.graphql describes it, and graphql-core loads with its first request."""

from collections.abc import Callable
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING, Any

from flask import Blueprint, abort, request
from flask.typing import ResponseReturnValue
from pydantic import BaseModel, ValidationError
from werkzeug.exceptions import HTTPException

from e2e_verification.demo import auth
from e2e_verification.demo.api import NewOrder
from e2e_verification.demo.auth import require, user
from e2e_verification.demo.faults import SeededFault
from e2e_verification.demo.state import broken, shop
from e2e_verification.demo.stock import PRICES_IN_CENTS
from e2e_verification.demo.store import Customer, Order

if TYPE_CHECKING:
    from graphql import GraphQLError, GraphQLSchema

routes = Blueprint("graphql", __name__)

_CODES = {401: "UNAUTHENTICATED", 403: "FORBIDDEN", 404: "NOT_FOUND", 500: "INTERNAL_SERVER_ERROR"}


class GraphqlBody(BaseModel):
    """The body of a GraphQL request."""

    query: str
    variables: dict[str, Any] | None = None
    operationName: str | None = None


@routes.post("/graphql")
def answer() -> ResponseReturnValue:
    """Run a query or a mutation. As is usual, the status is 200 for a refusal too."""
    from graphql import graphql_sync

    body = GraphqlBody.model_validate_json(request.get_data())
    result = graphql_sync(_schema(), body.query, variable_values=body.variables, operation_name=body.operationName)
    return {"data": result.data} | ({"errors": list(map(_explained, result.errors))} if result.errors else {})


def _explained(error: "GraphQLError") -> dict[str, object]:
    cause, message, code = error.original_error, error.message, "GRAPHQL_VALIDATION_FAILED"
    if isinstance(cause, HTTPException):
        message, code = cause.description or "", _CODES[cause.code or 500]
    elif isinstance(cause, ValidationError):
        message, code = cause.errors()[0]["msg"], "BAD_USER_INPUT"
    return {**error.formatted, "message": message, "extensions": {"code": code}}


def _order(number: str, *, of_anyone: bool = False) -> Order | None:
    orders = shop().store.orders(owner=None if user().is_staff or of_anyone else user().login)
    return next((each for each in orders if str(each.id) == number), None)


def _customers() -> list[Customer]:
    require(allowed=user().is_staff)
    if broken(SeededFault.GRAPHQL_ERROR_FOR_CLERK) and not user().is_admin:
        abort(500, "The customers could not be loaded.")
    return shop().store.customers()


def _cost(order: Order) -> int:
    require(allowed=user().is_staff if broken(SeededFault.GRAPHQL_ADMIN_FIELD) else user().is_admin)
    return PRICES_IN_CENTS[order.item] // 2


def _login(username: str, password: str) -> dict[str, str]:
    return {"token": auth.sign_in(username, password) or abort(401, "Wrong user name or password.")}


def _create_order(given: dict[str, Any]) -> Order:
    owner, new = user().login, NewOrder(**given)
    return shop().store.add_order(owner, new.item, new.quantity, new.note)


def _ship_order(number: str) -> Order:
    require(allowed=user().is_staff or broken(SeededFault.GRAPHQL_MUTATION_OPEN))
    shipped = (_order(number) or abort(404, "There is no such order.")).model_copy(update={"status": "shipped"})
    shop().store.save_order(shipped)
    return shipped


def _delete_order(number: str) -> bool:
    order = _order(number)
    if order and (user().is_admin or broken(SeededFault.GRAPHQL_FORBIDDEN_BUT_APPLIED)):
        shop().store.delete_order(order.id)
    require(allowed=user().is_admin)
    return order is not None


# Each is given the object that has the field, and the field's arguments.
_RESOLVERS: dict[str, Callable[[Any, dict[str, Any]], object]] = {
    "Query.me": lambda *_: user(),
    "Query.orders": lambda _, given: auth.visible_orders(given["containing"]),
    "Query.order": lambda _, given: _order(given["id"], of_anyone=broken(SeededFault.GRAPHQL_FOREIGN_ORDER)),
    "Query.customers": lambda *_: _customers(),
    "Query.users": lambda *_: auth.listed_accounts(),
    "Order.cost": lambda order, _: _cost(order),
    "Customer.iban": lambda customer, _: customer.iban if user().is_admin else None,
    "Mutation.login": lambda _, given: _login(**given),
    "Mutation.createOrder": lambda _, given: _create_order(given),
    "Mutation.shipOrder": lambda _, given: _ship_order(given["id"]),
    "Mutation.deleteOrder": lambda _, given: _delete_order(given["id"]),
}


@cache
def _schema() -> "GraphQLSchema":
    from graphql import assert_object_type, build_schema

    schema = build_schema(files(__package__).joinpath("schema.graphql").read_text("utf-8"))
    for name, resolver in _RESOLVERS.items():
        owner, field = name.split(".")
        assert_object_type(schema.type_map[owner]).fields[field].resolve = _as_resolver(resolver)
    return schema


def _as_resolver(resolver: Callable[[Any, dict[str, Any]], object]) -> Callable[..., object]:
    return lambda parent, _info, **given: resolver(parent, given)
