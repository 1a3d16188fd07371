"""A variable that shapes requests is part of the target, for `resume`, `cleanup` and `merge`."""

import hashlib
import json

import pytest

TENANT = {"headers": {"X-Tenant": "${env:TENANT}"}}
WITH_DEFAULT = {"headers": {"X-Tenant": "${env:TENANT:-south}"}}
PROBES = "api_probes: [{id: a, role: boss, path: /a}, {id: b, role: boss, path: /b}]"
WRITE = """
    scenarios:
      - id: s
        role: boss
        steps:
          - id: add
            method: POST
            path: /notes
            body: {text: "${marker}"}
            cleanup:
              remove: {method: DELETE, path: "/notes/${marker}"}
              verify: {path: "/notes/${marker}", expect: {status: 404}, until: {timeout_seconds: 0.05}}
"""


@pytest.fixture
def tenants(app):
    """Two steps, of which the first passes for the tenant `north` alone, and the second for `south`."""
    app.server.on("GET /api/a", lambda request: 200 if request.headers.get("x-tenant") == "north" else 404)
    app.server.on("GET /api/b", lambda request: 200 if request.headers.get("x-tenant") == "south" else 404)
    app.workflow(*({"id": name, "harness": "api-probes", "args": {"only": [name]}} for name in "ab"))
    app.env["TENANT"] = "north"
    return app


@pytest.mark.parametrize(("defaults", "later"), [(TENANT, "south"), (WITH_DEFAULT, None)])
def test_resume_on_another_tenant_runs_afresh_and_names_the_variable(tenants, defaults, later):
    tenants.profile(PROBES, defaults=defaults)
    first = tenants.run()
    assert first.steps == {"a": "PASS", "b": "FAIL"}
    assert "north" not in first.everything
    tenants.env["TENANT"] = later
    resumed = tenants.resume()

    assert resumed.steps == {"a": "FAIL", "b": "PASS"}
    assert "another value in TENANT" in resumed.stdout
    assert "another value" not in tenants.resume().stdout


@pytest.mark.parametrize(("first", "later"), [("north", None), (None, "north"), ("north", "west")])
def test_after_a_write_another_tenant_gets_no_request(app, first, later):
    notes = []
    app.server.on("POST /api/notes", lambda request: notes.append(request.json) or 201)
    app.server.on("GET /api/notes/.*", lambda _: notes[0] if notes else 404)
    app.server.on("DELETE /api/notes/.*", 500)
    app.profile(WRITE, defaults=WITH_DEFAULT)
    app.workflow({"id": "s", "harness": "scenarios", "risk": "write", "approval": "ok"})
    app.env["TENANT"] = first
    app.run("--approve", "ok")
    app.server.requests.clear()

    def go_on(command, tenant):
        return app.cli(command, "--run-dir", "run", "--approve", "ok", env=app.env | {"TENANT": tenant})

    for refused in (go_on("cleanup", later), go_on("resume", later)):
        assert (refused.exit_code, app.server.requests) == (2, [])
        assert "TENANT" in refused.stderr
    app.server.on("DELETE /api/notes/.*", lambda _: notes.clear() or 204)
    assert (go_on("cleanup", first or "south").exit_code, notes) == (0, [])


def test_a_variable_is_compared_from_when_it_is_set_and_is_not_forgotten_while_unset(tenants):
    tenants.profile(PROBES, defaults=TENANT)
    said = []
    for value in (None, "north", None, "south"):
        tenants.env["TENANT"] = value
        said.append("another value" in (tenants.resume() if said else tenants.run()).stdout)

    assert said == [False, False, False, True]


def test_a_run_without_digests_goes_on(tenants):
    tenants.profile(PROBES, defaults=TENANT)
    first = tenants.run()
    stored = {key: value for key, value in first.run.items() if key != "variable_digests"}
    (first.run_dir / "run.json").write_text(json.dumps(stored))
    tenants.env["TENANT"] = "south"

    assert tenants.resume().steps == {"a": "PASS", "b": "PASS"}


def test_only_what_shapes_requests_and_is_no_credential_is_digested(app, monkeypatch):
    names = ["BASE", "GATE", "THROUGH_A_VAR", "SHOP_API_KEY", "WANTED", "SHOP", "TITLE", "PUBLIC_TOKEN"]
    app.env |= dict.fromkeys(names, "value-1234") | {"BASE": app.server.url, "SHAPED": "Bearer a1b2c3d4e5"}
    headers = {"X-Gate-Key": "${env:GATE}", "X-Api-Key": "${key}", "A": "${env:SHOP_API_KEY}", "B": "${env:SHAPED}"}
    result = app.api(
        """
        vars: {key: "${env:THROUGH_A_VAR}", shop: "${env:SHOP}"}
        redact: {public: [PUBLIC_TOKEN]}
        api_probes:
          - {id: a, role: boss, path: "/${shop}", query: {title: "${env:TITLE}", t: "${env:PUBLIC_TOKEN}"},
             expect: {text: "${env:WANTED}"}}
        """,
        defaults={"api_base": "${env:BASE}/api", "headers": headers},
    )
    assert sorted(result.run["variable_digests"]) == ["PUBLIC_TOKEN", "SHOP", "TITLE"]

    monkeypatch.delattr(hashlib, "scrypt")
    assert app.api(PROBES, defaults={"api_base": "${env:BASE}/api"}).run["variable_digests"] == {}


def test_two_runs_have_different_digests_of_one_value(tenants):
    first, second = (tenants.api(PROBES, defaults=TENANT).run["variable_digests"]["TENANT"] for _ in range(2))

    assert first["digest"] != second["digest"]


@pytest.mark.parametrize(
    ("second", "problem"),
    [
        (("north", "41"), None),
        (("north", ""), None),
        (("south", "41"), "has another value of TENANT than"),
        (("north", "42"), "has another --run-id than"),
    ],
)
def test_shards_must_agree_on_their_variables_and_on_a_run_id(tenants, second, problem):
    tenants.server.on("GET /api/[ab]", 200)
    tenants.profile(PROBES, defaults=TENANT)
    for number, (tenant, batch) in enumerate([("north", "41"), second], 1):
        words = ["--workflow", "workflow.yaml", "--shard", f"{number}/2", "--run-dir", number, "--run-id", batch]
        tenants.cli("run", *words, env=tenants.env | {"TENANT": tenant})
    merged = tenants.cli("merge", "1", "2", "--run-dir", "merged")

    assert (merged.exit_code, merged.run["batch_id"]) == (3 if problem else 0, "41")
    assert not problem or problem in merged.stdout


def test_a_variable_counts_in_an_included_file_and_in_the_chosen_environment_only(app):
    app.env |= dict.fromkeys(["INCLUDED", "CHOSEN", "OTHER"], "north")
    app.cli.write("more.yaml", "api_probes: [{id: a, role: boss, path: '/${env:INCLUDED}'}]")
    environments = {name: {"defaults": {"headers": {"X-Tenant": f"${{env:{name}}}"}}} for name in ("CHOSEN", "OTHER")}
    result = app.api("include: [more.yaml]", "--env", "CHOSEN", environments=environments)

    assert sorted(result.run["variable_digests"]) == ["CHOSEN", "INCLUDED"]
