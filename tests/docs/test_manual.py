"""The manual's YAML is valid, its commands parse, and its links lead somewhere."""

import re
import shlex
import textwrap
from contextlib import suppress

import pytest
import typer
from support.cli import ROOT

from e2e_verification.cli.commands import build_app
from e2e_verification.documents.models.agents import ModelPlan
from e2e_verification.documents.models.checks import Check, Cleanup
from e2e_verification.documents.models.expectations import Expect
from e2e_verification.documents.models.matchers import Matcher
from e2e_verification.documents.models.profile import Profile
from e2e_verification.documents.models.ui_audit import Fixture, UiAudit
from e2e_verification.documents.models.workflow import Step, Workflow
from e2e_verification.documents.parse.tree import parse_text
from e2e_verification.documents.validation import validate

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("profiles/*/README.md")])
COMMANDS = typer.main.get_command(build_app()).commands
HEAD = "version: 1\nname: example\n"
# What a fragment may be a part of: the model, and the lines that make it whole.
WHOLES = [
    *((model, "") for model in (Profile, Workflow, UiAudit, Fixture, ModelPlan, Step, Check, Cleanup, Expect, Matcher)),
    (Profile, HEAD),
    (Workflow, HEAD),
    (Check, "path: /x\n"),
    (Check, "route: /x\n"),
    (Check, "command: x\n"),
]
LISTS = [(Profile, f"{HEAD}api_probes:\n"), (Profile, f"{HEAD}access:\n"), (Workflow, f"{HEAD}steps:\n")]


def blocks(language):
    found = (
        (page, block)
        for page in PAGES
        for block in re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
    )
    return [pytest.param(textwrap.dedent(block), id=str(page.relative_to(ROOT))) for page, block in found]


def problems(model, text):
    parsed = parse_text(text, "example.yaml")
    # A page names files that its reader would have.
    found = parsed.problems + validate(model, parsed.source).problems
    return [str(problem) for problem in found if "no file '" not in problem.message]


@pytest.mark.parametrize("block", blocks("yaml"))
def test_each_yaml_example_is_a_valid_part_of_a_document(block):
    if re.search(r"^\s*(?:- )?(?:uses: [^[]|runs-on:)", block, re.MULTILINE):
        assert parse_text(block, "github.yaml").problems == []
        return
    if "touch:" in block:  # The action that the architecture page adds; tests/source runs it.
        block = block.replace("touch:", "read:")
    if block.startswith("judge:"):  # Part of a step's args; tests/agents puts it into its step.
        block = "id: x\nharness: x\nargs:\n" + textwrap.indent(block, "  ")
    attempts = [problems(model, head + block) for model, head in (LISTS if block.startswith("- ") else WHOLES)]

    assert min(attempts, key=len) == []


@pytest.mark.parametrize("block", blocks("(?:sh|shell|bash|console)"))
def test_each_command_parses(block):
    for line in re.findall(r"^(?:\$ )?(?:\S*/)?e2e-verify (.*)", block.replace("\\\n", " "), re.MULTILINE):
        name, *words = shlex.split(re.split(r" [|>&]", line)[0], comments=True)
        assert name in COMMANDS
        command = COMMANDS[name]
        with suppress(AttributeError):
            command, words = command.commands[words[0]], words[1:]
        assert command.make_context(name, words).args == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_each_link_leads_to_a_file(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)

    assert [link for link in links if not (page.parent / link).exists()] == []
