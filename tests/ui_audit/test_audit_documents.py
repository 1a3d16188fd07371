import json
import re

import pytest
import yaml
from jsonschema import Draft202012Validator
from support.cli import ROOT

AUDIT = """\
name: depot
read_only: true
viewports:
  - {name: laptop, width: 1366, height: 768}
  - {name: phone, width: 390, height: 844}
artifacts: [viewport, full_page]
roles:
  guest: {first_route: /crates}
state_contract:
  data: {action: passthrough}
  error: {fixture_pattern: "fixtures/{page}.json", proof: {role: alert}}
cases:
  - {page: crates, role: guest, route: /crates, title: Crates, states: [data, error]}
"""
FIXTURE = '{"state": "error",\n"intercepts": [{"url": "**/crates", "action": "fulfill", "body": {}}]}'
PROFILE = {"version": 1, "name": "depot", "defaults": {"web_base": "http://127.0.0.1:9"}, "roles": [{"name": "guest"}]}


@pytest.fixture
def plan(cli):
    def plan(audit=AUDIT, fixture=FIXTURE, **args):
        cli.write("project/package.json", "{}")
        cli.write("project/audit.yaml", audit)
        cli.write("project/fixtures/crates.json", fixture)
        cli.write("project/profile.yaml", PROFILE)
        step = {"id": "ui", "harness": "ui-audit", "args": {"audit": "audit.yaml", **args}}
        cli.write("project/workflow.yaml", {"version": 1, "name": "ui", "profile": "profile.yaml", "steps": [step]})
        return cli("plan", "--workflow", "project/workflow.yaml", "--json")

    return plan


def ids(result):
    return [check["id"] for check in result.json["steps"][0]["checks"]]


def test_each_case_is_planned_in_each_state_at_each_viewport(plan):
    assert ids(plan()) == [
        f"UI-CRATES-{state}-GUEST-{viewport}" for state in ("DATA", "ERROR") for viewport in ("LAPTOP", "PHONE")
    ]
    assert ids(plan(only=["*-ERROR-*-PHONE"])) == ["UI-CRATES-ERROR-GUEST-PHONE"]


def test_labels_that_differ_only_in_case_or_script_get_ids_of_their_own(plan):
    more = "".join(
        f"  - {{page: {page}, role: guest, route: /, title: T, states: [data]}}\n"
        for page in ("Crates", "재고", "주문")
    )
    found = ids(plan(AUDIT + more))
    assert len(set(found)) == 10
    assert all(re.fullmatch(r"[A-Z0-9._-]+", each) for each in found)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("read_only: true", "read_only: false", "audit.yaml:2: read_only: must be true"),
        ("width: 390", "width: 319", "audit.yaml:5: viewports[1].width: must be at least 320"),
        ("name: phone", "name: laptop", "audit.yaml:5: viewports[1].name: another viewport"),
        ("full_page]", "full-page]", "did you mean 'full_page'?"),
        ("viewport, full_page]", "viewport]", "audit.yaml:6: artifacts: must be exactly"),
        ("guest", "gest", "audit.yaml:8: roles.gest: the profile has no role 'gest'; did you mean 'guest'?"),
        ("role: guest", "role: boss", "audit.yaml:13: cases[0].role: 'boss' is not among"),
        ("[data, error]", "[data, empty]", "cases[0].states[1]: `state_contract` has no entry for empty"),
        ("[data, error]", "[data, data]", "cases[0].states[1]: is listed twice"),
        ("{action: passthrough}", "{}", "audit.yaml:10: state_contract.data: needs `action: passthrough`"),
        ("  data:", "  dta:", "did you mean 'data'?"),
        ("{page}.json", "{page}.jsn", "audit.yaml:11: state_contract.error.fixture_pattern: no file 'fixtures/crates"),
        ("{role: alert}", "{name: Oops}", "audit.yaml:11: state_contract.error.proof: `name` narrows a `role`"),
        ("cases:", "safety: {allowed_external_hosts: ['https://cdn.test']}\ncases:", "must be a bare host name"),
        ("cases:", "cases:\n  - {page: crates, role: guest, route: /, title: T, states: [data]}", "another case has"),
        (" route: /crates", " route: '/crates/${crate}'", "audit.yaml:13: cases[0]: unknown name ${crate}"),
        ("title: Crates", "title: ' '", "audit.yaml:13: cases[0].title: must not be blank"),
        ("{role: alert}", "{text: ' '}", "state_contract.error.proof.text: must not be blank"),
        ("title:", "titel:", "did you mean 'title'?"),
    ],
)
def test_a_fault_of_the_audit_is_located(plan, old, new, message):
    result = plan(AUDIT.replace(old, new))
    assert result.exit_code == 2
    assert message in result.output


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"error"', '"empty"', "crates.json:1: state: must be error"),
        (', "body": {}', "", "crates.json:2: intercepts[0]: `fulfill` needs a `body`"),
        ('"body"', '"method": "POST", "body"', "crates.json:2: intercepts[0].method: must be 'GET'"),
        ('"fulfill"', '"fulfil"', "did you mean 'fulfill'?"),
    ],
)
def test_a_fault_of_a_fixture_is_located(plan, old, new, message):
    result = plan(fixture=FIXTURE.replace(old, new))
    assert result.exit_code == 2
    assert message in result.output


@pytest.mark.parametrize("pattern", ["../outside.json", "link.json"])
def test_a_fixture_must_lie_under_the_project_root(cli, plan, pattern):
    outside = cli.write("outside.json", FIXTURE)
    (cli.folder / "project").mkdir()
    (cli.folder / "project" / "link.json").symlink_to(outside)
    result = plan(AUDIT.replace("fixtures/{page}.json", pattern))
    assert result.exit_code == 2
    assert "leads out of the project root" in result.output


def test_the_plan_names_the_variables_of_the_audit_and_warns_of_a_state_without_proof(plan):
    result = plan(AUDIT.replace(" route: /crates", " route: '/${env:SITE}'").replace(", proof: {role: alert}", ""))
    assert result.json["unsetVariables"] == ["SITE"]
    assert "the state error has no `proof`" in result.output


def test_a_misspelt_proof_of_the_login_is_warned_of(plan):
    assert "has no effect" not in plan().output
    result = plan(AUDIT.replace("first_route", "authenticatedSelector"))
    assert "roles.guest.authenticatedSelector: has no effect; did you mean 'authenticated_selector'?" in result.output


def test_the_shipped_audits_and_fixtures_fit_their_schemas():
    for name, pattern in (("ui-audit", "*/ui-audit.yaml"), ("ui-audit-fixture", "*/fixtures/*-empty.json")):
        validator = Draft202012Validator(json.loads((ROOT / "schemas" / f"{name}-v1.schema.json").read_bytes()))
        documents = [yaml.safe_load(path.read_bytes()) for path in (ROOT / "profiles").glob(pattern)]
        assert len(documents) > 1
        assert all(validator.is_valid(each) and not validator.is_valid(each | {"typo": 1}) for each in documents)


def test_the_example_of_the_manual_is_valid(cli):
    page = (ROOT / "docs" / "ui-audit.md").read_text("utf-8")
    for name, text in re.findall(r"`([\w./-]+)`:\n\n```\w+\n(.*?)```", page, re.DOTALL):
        cli.write(name, text)
    cli.write("profile.yaml", PROFILE | {"roles": [{"name": "clerk"}]})
    assert len(ids(cli("plan", "--workflow", "workflow.yaml", "--json"))) == 4


def test_a_changed_fixture_counts_as_a_changed_profile(cli, plan):
    plan()
    cli("run", "--workflow", "project/workflow.yaml", "--run-dir", "run", "--target-mode", "external")
    plan(fixture=FIXTURE.replace('"body": {}', '"body": []'))

    assert "since the profile has changed" in cli("resume", "--run-dir", "run").stdout
