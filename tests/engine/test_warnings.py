"""What `validate` warns of in documents that can run, but most likely do not say what was meant."""

import pytest

MAIL = "scenarios: [{id: mail, role: boss, steps: [{id: send, method: POST, path: /mail, risk: external-send}]}]"


def warnings(app, flag="--config", file="profile.yaml", **env):
    result = app.cli("validate", flag, file, "--json", env=app.env | env)
    assert result.exit_code == 0, result.output
    return result.json["warnings"]


def probe(keys):
    return f"api_probes: [{{id: p, role: boss, path: /a, {keys}}}]"


@pytest.mark.parametrize(("args", "count"), [({}, 1), ({"api_base": "http://127.0.0.1:9"}, 0)])
def test_a_write_that_two_steps_send_to_one_target(app, args, count):
    app.profile(MAIL)
    step = {"harness": "scenarios", "risk": "external-send", "approval": "mail"}
    app.workflow({"id": "first", **step}, {"id": "second", "args": args, **step})

    found = warnings(app, "--workflow", "workflow.yaml")

    assert sum("the step 'first' runs 'mail' too, so its writes are sent twice" in each for each in found) == count


@pytest.mark.parametrize(("text", "count"), [("“ok”", 1), ("‘ok’", 1), ("„ok“", 1), ('"“ok”"', 0), ("it’s ok", 0)])
def test_curly_quotes_in_place_of_straight_ones(app, text, count):
    app.profile(probe(f"expect: {{text: {{not: {{contains: {text}}}}}}}"))

    assert ["curly quotes" in each for each in warnings(app)] == [True] * count


@pytest.mark.parametrize(("method", "meant"), [("GTE", "GET"), ("psot", "POST"), ("PROPPATCH", ""), ("PURGE", "")])
def test_a_mistyped_method(app, method, meant):
    app.profile(probe(f"method: {method}, cleanup: {{none: sample}}"), risks=[{"method": method, "risk": "write"}])

    assert [each.endswith(f"did you mean '{meant}'?") for each in warnings(app)] == [True, True] * bool(meant)


def test_a_check_without_a_base(app):
    app.profile(probe("expect: {status: 200}"), defaults={"api_base": None})
    app.workflow({"id": "api", "harness": "api-probes"})

    for found in (warnings(app), warnings(app, "--workflow", "workflow.yaml")):
        assert ["there is no api base URL; set defaults.api_base" in each for each in found] == [True]
    assert warnings(app, E2E_API_BASE=app.server.url) == []


@pytest.mark.parametrize(
    ("one", "other", "what"),
    [
        ({"account": {"id": "ann"}}, {"account": {"id_env": "WHO"}}, "account"),
        ({"account": {"password_env": "KEY"}}, {"account": {"password_env": "COPY"}}, "account"),
        ({"account": {"storage_state_env": "STATE"}}, {"account": {"storage_state_env": "STATE"}}, "saved state"),
        ({"headers": {"X-Door": "${env:KEY}"}}, {"headers": {"x-door": "${env:COPY}"}}, "secret headers"),
        ({"account": {"id": "ann", "password_env": "KEY"}}, {"account": {"id": "bo", "password_env": "KEY"}}, ""),
        ({"account": {"id": "ann"}}, {"account": {"id": "ann"}, "api_base": "http://127.0.0.1:9"}, ""),
        ({"headers": {"Accept-Language": "de"}}, {"headers": {"Accept-Language": "de"}}, ""),
    ],
)
def test_two_roles_with_the_same_credentials(app, one, other, what):
    app.profile(roles=[{"name": "one", **one}, {"name": "other", **other}])

    found = warnings(app, WHO="Ann", KEY="copper-0815-pan", COPY="copper-0815-pan", STATE="state.json")

    assert [f"other has the same {what} as one" in each for each in found] == [True] * bool(what)


@pytest.mark.parametrize(
    ("flag", "file", "said"),
    [
        ("--workflow", "profile.yaml", "is a profile, not a workflow"),
        ("--config", "workflow.yaml", "is a workflow, not"),
    ],
)
def test_a_document_of_the_other_kind_gets_one_sentence(app, flag, file, said):
    app.profile(MAIL)
    app.workflow({"id": "api", "harness": "api-probes"})

    result = app.cli("validate", flag, file)

    assert (result.exit_code, result.stderr.count(file)) == (2, 1)
    assert f"{file}: {said}" in result.stderr


def test_a_step_that_goes_on_in_the_open_page_is_named_as_a_page(app):
    app.profile("scenarios: [{id: s, role: boss, steps: [{id: a, route: /}, {id: b, do: [{click: a}]}]}]")
    app.workflow({"id": "s", "harness": "scenarios"})

    assert "s/b: PAGE (continued) as boss" in app.cli("plan", "--workflow", "workflow.yaml").stdout
