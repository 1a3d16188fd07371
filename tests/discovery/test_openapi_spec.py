"""What is read from an OpenAPI description."""

import json

import pytest

from e2e_verification.discovery.openapi.logins import login_in
from e2e_verification.discovery.openapi.spec import parse_spec, read_spec


def described(paths, **more):
    return json.dumps({"openapi": "3.1.0", "servers": [{"url": "https://shop.test/api"}], "paths": paths, **more})


def test_an_operation_behind_a_reference_keeps_its_name_and_a_lost_one_is_left_out():
    paths = {"/cart": {"get": {"$ref": "#/x-cart"}}, "/lost": {"get": {"$ref": "#/x-none"}}}
    spec = parse_spec(described(paths, **{"x-cart": {"operationId": "deleteCart"}}), "spec")

    assert ([each.operation_id for each in spec.operations], spec.lost_paths) == (["deleteCart"], ["/lost"])


def test_references_lead_from_file_to_file_but_not_from_a_fetched_description(cli):
    order = {"get": {"parameters": [{"$ref": "#/x-id"}]}, "x-id": {"$ref": "../shared.yaml#/id"}}
    cli.write("paths/order.yaml", order)
    cli.write("shared.yaml", {"id": {"name": "id", "in": "path", "schema": {"type": ["integer", "null"]}}})
    file = cli.write("spec.json", described({"/orders/{id}": {"$ref": "paths/order.yaml"}}))

    [operation] = read_spec(file).operations

    assert [(each.name, each.numeric) for each in operation.parameters] == [("id", True)]
    assert parse_spec(file.read_text(), "spec.json").lost_paths == ["/orders/{id}"]


@pytest.mark.parametrize(
    ("url", "base", "path"),
    [("/api/v2", "/api", "/v2/a"), ("/", "", "/a"), ("/", "/api", None), ("https://files.test/api", "/api", None)],
)
def test_an_operation_with_a_server_of_its_own(url, base, path):
    [operation] = parse_spec(described({"/a": {"get": {"servers": [{"url": url}]}}}), "spec").operations

    assert (operation.under(base) if operation.is_under(base) else None) == path


def test_a_key_in_a_cookie_is_a_login():
    schemes = {"securitySchemes": {"key": {"type": "apiKey", "in": "cookie", "name": "door"}}}

    login = login_in(parse_spec(described({}, components=schemes), "spec"), "/api")

    assert login == {"type": "headers", "send": {"Cookie": "door=${api_key}"}}
