import subprocess
import sys

import pytest

from e2e_verification.discovery.templates import Templates, folded

PATHS = {
    "/orders": {"get": {}, "post": {}},
    "/orders/search": {"get": {}},
    "/orders/{id}": {"$ref": "#/x-items/order"},
    "/me": {"get": {}},
    "/other": {"$ref": "other.yaml#/other"},
}
ITEMS = {
    "x-items": {
        "order": {"get": {}, "delete": {}, "parameters": [{"$ref": "#/x-items/loop"}]},
        "loop": {"$ref": "#/x-items/loop"},
    }
}
WORKFLOW = {"version": 1, "name": "w", "profile": "profile.yaml", "steps": [{"id": "a", "harness": "access"}]}


def plan(site, *args):
    site.profile["access"] = [
        {"path": "/orders/search?q=a", "allow": ["boss"]},
        {"path": "/orders/", "allow": ["boss"]},
    ]
    site.cli.write("profile.yaml", site.profile)
    site.cli.write("workflow.yaml", WORKFLOW)
    return site.cli("plan", "--workflow", "workflow.yaml", *args)


@pytest.mark.parametrize(
    "head",
    [
        {"swagger": "2.0", "basePath": "/api"},
        {"openapi": "3.0.3", "servers": [{"url": "https://{host}/api/", "variables": {"host": {"default": "a.test"}}}]},
        {"openapi": "3.1.0"},
    ],
)
def test_plan_and_the_report_list_the_operations_that_no_check_touches(site, head):
    site.cli.write("spec.yaml", head | ITEMS | {"paths": PATHS})
    site.profile["openapi"] = "spec.yaml"

    untouched = plan(site, "--json").json["uncoveredOperations"]

    assert untouched == [
        "POST /orders",
        "GET /orders/{id}",
        "DELETE /orders/{id}",
        "any of /other, whose $ref is not followed",
    ]
    assert site.server.requests == []
    site.cli("run", "--workflow", "workflow.yaml", "--run-dir", "run")
    assert "DELETE /orders/{id}" in (site.cli.folder / "run/report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("gone.yaml", None, "gone.yaml"),
        ("https://a.test/spec.json", None, "must be a file"),
        ("spec.json", '{"openapi": "3.0.0",\n"paths": {', "spec.json:"),
        ("spec.json", "<!doctype html>", "is a web page"),
        ("spec.json", "[]", "is no OpenAPI 3 or Swagger 2 document"),
        ("spec.json", '{"openapi": "3.0.0", "paths": []}', "has no `paths`"),
    ],
)
def test_a_missing_or_broken_document_is_a_located_error(site, name, content, message):
    if content:
        site.cli.write(name, content)
    site.profile["openapi"] = name

    result = plan(site)

    assert result.exit_code == 2
    assert "profile.yaml:" in result.stderr and ": openapi: " in result.stderr and message in result.stderr


def test_a_profile_without_openapi_loads_none_of_this(site):
    plan(site)
    command = [sys.executable, "-X", "importtime", "-m", "e2e_verification", "plan", "--workflow", "workflow.yaml"]

    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr

    assert "e2e_verification.app.plan" in imported and "e2e_verification.discovery" not in imported


@pytest.mark.parametrize(
    ("address", "template"),
    [
        ("/pulls/7.diff", "/pulls/{index}.{type}"),
        ("/pulls/7", "/pulls/{index}"),
        ("/pulls/pinned/", "/pulls/pinned"),
        ("/pulls/7/files", "/pulls/{index}/files"),
        ("/pulls/a/b", "/pulls/{base}/{head}"),
        ("/pulls/", None),
    ],
)
def test_the_most_specific_template_takes_an_address(address, template):
    known = ["/pulls/{base}/{head}", "/pulls/{index}", "/pulls/{index}.{type}", "/pulls/pinned", "/pulls/{index}/files"]

    assert Templates(known).of(address) == template


@pytest.mark.parametrize(
    ("address", "template"),
    [
        ("/v2/orders/7/receipt.pdf", "/v2/orders/{id}/receipt.pdf"),
        ("/bills/INV-204.pdf", "/bills/{id}.pdf"),
        ("/#/users/3f2b8c1e-0d4a-4b7e-9c55-1a2b3c4d5e6f", "/#/users/{id}"),
        ("/oauth2/feedback/i18n", "/oauth2/feedback/i18n"),
        ("/index.php?page=order&id=7", "/index.php?id={id}&page=order"),
    ],
)
def test_ids_fold_and_words_do_not(address, template):
    assert folded(address) == template
