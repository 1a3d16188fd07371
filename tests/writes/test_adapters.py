"""The adapter API, through `--adapter`."""

import textwrap

import pytest
from support.cli import ROOT
from support.writes import APPROVE, CHANGE, FIND, NOTIFY, at, create, lost, without

from e2e_verification.demo.server import serve

LOAD = ("--adapter", "adapter.py")
CREATE = f"await step.check(role='clerk', **{create()!r})"


@pytest.fixture
def adapt(project):
    def write(*lines, **step):
        body = textwrap.indent("\n".join(lines), "    ")
        register = "def register_harnesses(registry):\n    registry.register('mine', harness)\n"
        project.cli.write("adapter.py", f"import asyncio, sys\nasync def harness(step):\n{body}\n{register}")
        project.describe(step={"harness": "mine", **step})

    return write


def test_an_adapters_write_is_journaled_cleaned_up_and_may_cover_another(project, order_app, adapt):
    adapt(
        f"made = {CREATE}",
        f"await step.check(role='clerk', **{CHANGE!r})",
        "step.record('note', made.json['note'] == step.marker, expected='the marker', observed=made.text)",
        "step.attach('../../../order.json', made.json)",
    )
    result = project.run(*LOAD)
    assert (result.run["status"], order_app.commits) == ("PASS", {"create": 1, "change": 1, "delete": 1})
    assert [row["id"] for row in result.rows] == ["create", "change", "note", "create/cleanup"]
    assert [path.is_relative_to(project.run_dir) for path in project.cli.folder.rglob("order.json")] == [True]


@pytest.mark.slow
def test_after_a_kill_cleanup_works_without_the_adapters_code_running_again(project, order_app, adapt):
    adapt(CREATE, "import os; os._exit(9)")
    assert project.cli.finish(project.start(*LOAD)).exit_code == 9
    assert "--adapter" in project.clean(*APPROVE).stderr
    assert (project.follow(project.clean(*LOAD)).exit_code, order_app.commits) == (0, {"create": 1, "delete": 1})
    resumed = project.resume(*LOAD)
    assert (resumed.exit_code, order_app.commits["create"]) == (3, 1)
    adapt(CREATE)
    assert project.follow(resumed, "--rerun writes").run["status"] == "PASS"


@pytest.mark.parametrize(("code", "error"), [("{}['x']", "KeyError: 'x'"), ("sys.exit(0)", "SystemExit: 0")])
def test_an_exception_fails_the_step_for_good_and_cleanup_runs(project, order_app, adapt, code, error):
    adapt(CREATE, code)
    result = project.run(*LOAD)
    assert (result.exit_code, result.run["steps"]["writes"]["metadata"]["error"], order_app.leftovers) == (2, error, [])
    assert (project.resume(*LOAD).exit_code, order_app.commits["create"]) == (2, 1)


@pytest.mark.parametrize(
    "code",
    ["pass", f"await step.check(role='clerk', **{without(create(), 'cleanup')!r})"],
    ids=["by its own means", "without cleanup"],
)
def test_no_pass_on_a_mutating_step_without_verified_cleanup(project, adapt, code):
    adapt(code, "step.record('fine', True, expected='', observed='')")
    assert (project.run(*LOAD).exit_code, project.mutations) == (3, [])


def test_a_cleanup_that_fails_overrules_the_adapter(project, order_app, adapt):
    order_app.around = at("delete", lambda _: 204)
    adapt(CREATE, "step.record('fine', True, expected='', observed='')")
    assert project.run(*LOAD).exit_code == 2


def test_an_adapter_that_checks_nothing_is_blocked(project, adapt):
    adapt("pass", risk="read-only")
    assert project.run(*LOAD).exit_code == 3


def test_a_class_that_the_step_lacks_is_not_sent(project, order_app, adapt):
    adapt(CREATE, f"await step.check(role='clerk', **{NOTIFY!r})")
    assert (project.run(*LOAD).status("notify"), order_app.commits["notify"]) == ("BLOCKED", 0)


def test_a_write_in_doubt_is_asked_about_and_the_other_fixtures_go(project, order_app, adapt):
    order_app.around = at("notify", lost)
    adapt(CREATE, f"await step.check(role='clerk', **{NOTIFY!r})", also={"external-send": "send"})
    result = project.run(*LOAD, "--approve", "send")
    assert (result.exit_code, order_app.leftovers) == (3, [])
    assert project.follow(project.follow(result, "notify=not-done"), "--rerun").run["status"] == "PASS"


def test_checks_side_by_side_each_get_their_own_answer(project, adapt):
    adapt(
        "me, _ = await asyncio.gather(step.check('me', role='clerk', path='/me'), step.check('x', path='${env:NO}'))",
        "step.record('own', me.json == {'login': 'clerk'} and _.status is None, expected='', observed='')",
        risk="read-only",
    )
    assert project.run(*LOAD).status("own") == "PASS"


def test_an_adapters_secret_is_stored_nowhere(project, adapt):
    step = create() | {"path": "/orders?key=sample-adapter-key", "headers": {"x-a": "sample-adapter-key"}}
    adapt("step.secret('sample-adapter-key')", f"await step.check(role='clerk', **{step!r})")
    project.crash("verdict", flags=LOAD)
    assert not any("sample-adapter-key" in path.read_text() for path in project.run_dir.rglob("*") if path.is_file())
    assert project.clean(*LOAD, *APPROVE).exit_code == 0


def test_a_cleanup_that_holds_a_secret_is_refused_before_the_write(project, adapt):
    step = create(find=FIND | {"headers": {"x-a": "sample-adapter-key"}})
    adapt("step.secret('sample-adapter-key')", f"await step.check(role='clerk', **{step!r})")
    assert (project.run(*LOAD).exit_code, project.mutations) == (2, [])


@pytest.mark.parametrize(
    ("code", "message"),
    [
        (None, "no such file"),
        ("x = 1", "must define register_harnesses(registry)"),
        ("def register_harnesses(r): r.register('access', lambda step: None)", "'access' is taken"),
        ("def register_harnesses(r): r.register('mine', lambda: None)", "takes one argument"),
        ("def (", "SyntaxError"),
    ],
)
def test_a_wrong_adapter_is_invalid_input(project, server, code, message):
    project.describe(create())
    if code:
        project.cli.write("adapter.py", code)
    result = project.run(*LOAD)
    assert (result.exit_code, message in result.stderr, server.requests) == (2, True, [])


@pytest.mark.parametrize(("faults", "status"), [([], "PASS"), (["delete-keeps-row"], "FAIL")])
def test_the_worked_example(cli, faults, status):
    example = ROOT / "profiles" / "adapter"
    flags = ["--workflow", example / "workflow.yaml", "--adapter", example / "adapter.py", "--approve", "fixture-write"]
    with serve(faults=faults) as shop:
        result = cli("run", *flags, "--run-dir", "run", env=shop.environment)
    assert result.run["status"] == status
    assert (result.status("each-order-once"), len(result.run["residue"])) == ("PASS", 3 if faults else 0)


def test_a_secret_in_an_adapters_own_comparison_is_masked(project, adapt):
    texts = """expected='$.password equals "swordfish-1"', observed='header x-api-key is one of ["a", "swordfish-2"]'"""
    adapt(CREATE, f"step.record('own', False, {texts})")

    result = project.run(*LOAD)

    assert result.row("own")["expected"] == '$.password equals "[REDACTED]"'
    assert "swordfish" not in result.everything
