"""What docs/architecture.md says about adding to the program is true, and a forgotten part fails closed."""

import json
import re
import shutil
from dataclasses import MISSING, fields
from pkgutil import resolve_name

import pytest
from support.cli import ROOT

from e2e_verification.checks.action import Executor
from e2e_verification.documents.models.action_kinds import ActionKind
from e2e_verification.documents.models.actions import ACTION_KINDS
from e2e_verification.documents.models.logins import LOGIN_TYPES
from e2e_verification.documents.models.matchers import Matcher
from e2e_verification.drivers.auth.http_session import HttpSession
from e2e_verification.expect.matchers import matching

PAGE = (ROOT / "docs/architecture.md").read_text("utf-8")
PACKAGE = ROOT / "src/e2e_verification"


@pytest.fixture(scope="module")
def source_with_the_pages_action(tmp_path_factory):
    """A copy of the package, changed in the three places that the page names."""
    package = shutil.copytree(PACKAGE, tmp_path_factory.mktemp("source") / PACKAGE.name)
    keys, executor = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
    kinds, actions = package / "documents/models/action_kinds.py", package / "documents/models/actions.py"
    kinds.write_text(kinds.read_text("utf-8") + keys, "utf-8")
    imports = (package / "checks/actions/read.py").read_text("utf-8").partition("\nclass ")[0]
    (package / "checks/actions/touch.py").write_text(imports + executor, "utf-8")
    registration = "from e2e_verification.documents.models.action_kinds import TouchKeys\nclass Action(TouchKeys, "
    actions.write_text(actions.read_text("utf-8").replace("class Action(", registration), "utf-8")
    return package.parent


@pytest.fixture
def run_trial(cli, source_with_the_pages_action):
    """Run the page's profile, cut off before the given text, with the page's workflow."""
    profile, workflow = re.findall(r"```yaml\n(# .*?)```", PAGE, re.DOTALL)
    env = {"PYTHONPATH": str(source_with_the_pages_action), "PWD": str(cli.folder)}

    def run(*args, cut_at="nothing"):
        cli.write("profile.yaml", profile.partition(cut_at)[0])
        cli.write("workflow.yaml", workflow)
        return cli.finish(cli.start("run", "--workflow", "workflow.yaml", "--run-dir", "run", *args, env=env))

    return run


def test_the_pages_action_is_journaled_and_cleaned_up_though_it_never_calls_the_guard(cli, run_trial):
    result = run_trial("--approve", "files", "--command", "rm=rm")

    events = [json.loads(line) for line in (result.run_dir / "journal.jsonl").read_bytes().splitlines()]
    assert (result.run["status"], (cli.folder / "made.txt").exists()) == ("PASS", False)
    assert [each["risk"] for each in events if each["kind"] == "intent"] == ["write"]
    assert {"persisted", "clean"} <= {each["kind"] for each in events}


def test_the_pages_action_needs_an_approval(cli, run_trial):
    result = run_trial("--command", "rm=true")

    assert (result.exit_code, (cli.folder / "made.txt").exists()) == (3, False)


def test_the_pages_action_needs_a_cleanup(cli, run_trial):
    result = run_trial("--approve", "files", cut_at="cleanup:")

    assert (result.row("trial/make")["reason_code"], (cli.folder / "made.txt").exists()) == ("no-cleanup", False)


def test_every_file_that_the_page_names_exists():
    named = set(re.findall(r"`((?:\w+/)+[a-z_]+\.py)`", PAGE)) - {"checks/actions/touch.py"}

    assert len(named) > 30
    assert [name for name in named if not (PACKAGE / name).is_file()] == []


def test_a_kind_of_action_cannot_leave_out_its_risk():
    required = {each.name for each in fields(ActionKind) if each.default is MISSING}

    assert {"risk", "survives_restart"} <= required


@pytest.mark.parametrize("kind", ACTION_KINDS, ids=lambda kind: kind.picked_by)
def test_each_kind_of_action_names_its_executor(kind):
    assert issubclass(resolve_name(kind.executor), Executor)


@pytest.mark.parametrize("name", LOGIN_TYPES)
def test_each_type_of_login_names_its_session(name):
    assert issubclass(resolve_name(LOGIN_TYPES[name].session), HttpSession)


def test_each_matcher_is_registered():
    assert Matcher.model_fields.keys() - {"paths"} == matching._BUILDERS.keys()


def test_a_matcher_that_is_not_registered_never_holds(monkeypatch):
    monkeypatch.delitem(matching._BUILDERS, "gt")

    with pytest.raises(NotImplementedError, match="`gt` is not registered"):
        matching.match(Matcher.model_validate({"gt": 1}), 2, str)
