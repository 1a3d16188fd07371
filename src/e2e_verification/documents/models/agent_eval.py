"""The `args` of `agent-eval`: what a coding agent is asked, and how its result is scored."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import Field

from e2e_verification.documents.errors import suggest
from e2e_verification.documents.models.action_kinds import COMMAND, READ
from e2e_verification.documents.models.base import Fault, Located, Value
from e2e_verification.documents.models.checks import Check
from e2e_verification.documents.models.fields import Amount, Positive, Text, Texts, Variable
from e2e_verification.documents.values import names_in

Score = Annotated[int, Field(strict=True, ge=0, le=100)]


def _unknown_names(value: object, known: set[str], *keys: str | int) -> Iterator[Fault]:
    for name in sorted(set(names_in(value)) - known):
        if not name.startswith(("env:", "today")):
            yield Fault(f"${{{name}}} has no value here{suggest(name, known)}; write $${{ for a literal ${{", *keys)


class Criterion(Check):
    """A `read` or `command` check in the workspace, and what it is worth."""

    internal = Check.internal

    points: Positive = 1
    """Earned if the check holds."""

    def faults(self) -> Iterator[Fault]:
        yield from super().faults()
        if self.kind not in (READ, COMMAND):
            yield Fault("a rubric looks at the result: give it `read` or `command`")
        for key in sorted(self.written() & {"role", "roles", "cleanup", "for_each", "continue", "until"}):
            yield Fault(
                "does not apply to a rubric, whose checks each run once in a workspace that is then removed", key
            )


class EvalCase(Located):
    """One task for the agent, and how its result is scored."""

    id: Text
    """The name in reports."""
    skills: list[str] = []
    """The folders of the only skills that the agent gets. With none, the case is a baseline."""
    prompt: Text
    """What the agent is asked."""
    inputs: dict[str, Value] = {}
    """By name: files that the workspace starts with."""
    for_each: list[dict[str, Value]] = []
    """Run once for each mapping, with its keys as ${names}."""
    pass_score: Score = 100
    """The least share of the points that passes, in percent."""
    rubric: list[Criterion] = Field(min_length=1)
    """The checks that score the result."""

    def faults(self) -> Iterator[Fault]:
        if "for_each" in self.model_fields_set and not self.for_each:
            yield Fault("is empty, so nothing would run", "for_each")
        bound = set.intersection(*map(set, self.for_each)) if self.for_each else set()
        yield from _unknown_names(self.skills, bound, "skills")
        known = {*bound, "workspace", "marker"}
        yield from _unknown_names(self.prompt, bound, "prompt")
        yield from _unknown_names(self.inputs, known, "inputs")
        seen: set[str] = set()
        for index, criterion in enumerate(self.rubric):
            yield from _unknown_names(criterion, known, "rubric", index)
            known |= set(criterion.capture)
            if criterion.id in (*seen, "judge", "preflight"):
                yield Fault("this id is taken; choose another", "rubric", index, "id")
            seen |= {criterion.id} - {""}


class Judge(Located):
    """A model that reads the result's files. It can ask for a REVIEW, and decides nothing."""

    url: Text
    """An OpenAI-compatible base URL, which usually ends in /v1."""
    model: Text
    """The model's name there."""
    key_env: Variable | None = None
    """The environment variable that holds the key."""
    files: Texts = Field(min_length=1)
    """Globs, under the workspace, of the files that it is sent."""
    criteria: str = ""
    """What to look for, beyond doing what the prompt asked."""
    min_score: Score = 70
    """A lower score is a REVIEW."""
    timeout_seconds: Amount = 120
    """How long to wait for its answer."""

    def faults(self) -> Iterator[Fault]:
        for key in ("url", "model"):
            yield from _unknown_names(getattr(self, key), set(), key)


class AgentEval(Located):
    """The `args` of `agent-eval`."""

    command: Text = "agent"
    """The name that `--command NAME=PROGRAM` gives the agent's program."""
    command_args: list[Value] = []
    """Its arguments. Unless one holds ${prompt}, the prompt goes to its input."""
    preflight_args: list[Value] = ["--version"]
    """The arguments of a first run, which must exit with 0."""
    env: dict[str, Value] = {}
    """Its environment variables; it gets no others but PATH."""
    timeout_seconds: Amount = 300
    """When the agent is ended."""
    keep: Text | None = None
    """A folder that gets an unredacted copy of each workspace, as the agent left it."""
    workspace: Text | None = None
    """Score this result again and run no agent: a folder that `keep` filled, or one case's workspace."""
    judge: Judge | None = None
    """A model's opinion of each result. It needs the class external-send."""
    cases: list[EvalCase] = Field(min_length=1)
    """What the agent is asked, each time in a fresh workspace."""

    def faults(self) -> Iterator[Fault]:
        if self.keep and self.workspace:
            yield Fault("does not go with `workspace`, which makes no new result", "keep")
        entries = [entry for case in self.cases for entry in case.for_each or [{}]]
        known = {*set.intersection(*map(set, entries)), "workspace", "marker"}
        yield from _unknown_names(self.command_args, {*known, "prompt"}, "command_args")
        for key in ("env", "preflight_args"):
            yield from _unknown_names(getattr(self, key), known, key)
        for key in ("keep", "workspace"):
            yield from _unknown_names(getattr(self, key), set(), key)
