"""What an adapter's harness is handed: checks that go through the guard and the journal, and a way to record."""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from e2e_verification.checks.results import downgrade, plain_row
from e2e_verification.checks.scenario.mutation import InDoubt, Mutation
from e2e_verification.checks.scenario_journal import ScenarioJournal
from e2e_verification.checks.tasks import Expander, Task
from e2e_verification.documents.errors import Source
from e2e_verification.documents.models.checks import Check
from e2e_verification.documents.risk import Risk
from e2e_verification.documents.values import Json, dump_json, parse_json
from e2e_verification.evidence.records import CheckRecord
from e2e_verification.evidence.verdicts import Status
from e2e_verification.loading.documents import validate_part


def _masked(value: Json, mask: Callable[[str], str]) -> Json:
    if isinstance(value, dict):
        return {key: _masked(item, mask) for key, item in value.items()}
    if isinstance(value, list):
        return [_masked(item, mask) for item in value]
    return mask(value) if isinstance(value, str) else value


@dataclass(frozen=True)
class Answer:
    verdict: Status
    reason: str = ""
    status: int | None = None
    text: str = field(default="", repr=False)
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    captures: Mapping[str, Json] = field(default_factory=dict, repr=False)  # All of the step's so far.

    @property
    def passed(self) -> bool:
        return self.verdict.stands

    @property
    def json(self) -> Json:
        return parse_json(self.text)


class Step:
    def __init__(
        self, diary: ScenarioJournal, args: Mapping[str, Json], source: Source, risks: frozenset[Risk]
    ) -> None:
        self.args = args
        self._diary = diary
        self._story = diary.story
        self._source = source
        self._risks = risks
        self._turn = asyncio.Lock()  # Checks share the step's captures, and the journal keeps their order.

    @property
    def marker(self) -> str:
        return self._story.marker

    @property
    def roles(self) -> list[str]:
        return list(self._story.target.roles)

    async def check(self, id: str, **keys: Json) -> Answer:
        """Run one check, written with a profile's keys. A write is journaled, and its `cleanup` runs after the step."""
        async with self._turn:
            return await self._check(id, parse_json(dump_json({"id": id, **keys})))  # Floats become exact.

    async def _check(self, id: str, written: Json) -> Answer:
        task, story = self._task(written), self._story
        self._claim(id, task.role_name)
        story.last_seen = None
        if beyond := task.risks - self._risks:
            reason = f"it is {min(beyond)}, a class that this step does not have; nothing was sent"
            row = story.keep(plain_row(task, Status.BLOCKED, reason))
        elif task.risk.mutates:
            row = await self._write(task, written)
        else:
            row = await story.read(task)
        if (seen := story.last_seen) is None:
            return Answer(row.status, row.reason, captures=dict(story.captures))
        return Answer(row.status, row.reason, seen.status, seen.text, seen.headers, dict(story.captures))

    def record(self, id: str, holds: bool, *, expected: str, observed: str, role: str = "") -> None:
        """A comparison that the adapter made itself."""
        self._claim(id, role)
        status = Status.PASS if holds is True else Status.FAIL
        row = CheckRecord(id=id, role=role, status=status, functional_status=status, source=str(self._source))
        row.expected, row.observed = expected, observed
        row.reason = "" if status.stands else f"expected {expected}, observed {observed}"
        self._story.keep(row)

    def attach(self, name: str, content: Json) -> str:
        """Keep a text or a JSON value, redacted, among the step's artifacts. Gives its path in the run directory."""
        context, kind = self._story.context, "log" if isinstance(content, str) else "json"
        artifact = context.directory.write_artifact(context.step_id, name, content, kind=kind)
        self._story.report.artifacts.append(artifact)
        return artifact.path

    def secret(self, value: str) -> None:
        """Mask this value in all evidence."""
        self._story.target.redactor.add_secret(value)

    def _claim(self, id: str, role: str) -> None:
        if (id, role) in self._story.rows or id in self._story.context.ledger.state.load(self._state_key):
            raise ValueError(f"the id '{id}' is used twice; one verdict would replace the other")

    def _task(self, written: Json) -> Task:
        check, target = validate_part(Check, written, self._source, "check"), self._story.target
        if check.role and check.role not in target.roles:
            raise ValueError(f"the profile has no role '{check.role}'")
        tasks = [task for listed in Expander(target).of_check(check) for task in listed]
        if len(tasks) != 1:
            raise ValueError("`roles`, `for_each`, `access` and `forgeries` are not for adapters: write a loop")
        return tasks[0]

    async def _write(self, task: Task, written: Json) -> CheckRecord:
        stored, cover = self._story.context.ledger.state.load(self._state_key), task
        while cover.cleanup and cover.cleanup.covered_by:
            if cover.cleanup.covered_by not in stored:
                raise ValueError(f"covered_by: no earlier write is named '{cover.cleanup.covered_by}'")
            cover = self._task(stored[cover.cleanup.covered_by])
        self._store(task, written)
        with suppress(InDoubt):
            row = await Mutation(self._diary, task, "" if cover is task else cover.key).send()
            self._diary.verdict(task)
            return row
        # No later process can go on from here, so the fixtures need not wait for the operator.
        row = self._story.rows[task.id, task.role_name]
        downgrade(row, Status.BLOCKED, "nobody can tell whether this was carried out")
        return row

    def _store(self, task: Task, written: Json) -> None:
        """A later process cleans up from this, without running the adapter's code again."""
        stored = _masked(written, self._story.target.redactor.scrub_values)
        assert isinstance(stored, dict) and isinstance(written, dict)
        if stored.get("cleanup") != written.get("cleanup"):
            raise ValueError(f"the cleanup of '{task.id}' holds a secret, which is never stored; write ${{env:NAME}}")
        state = self._story.context.ledger.state
        state.save(self._state_key, {**state.load(self._state_key), task.id: stored})

    @property
    def _state_key(self) -> str:
        return f"{self._story.marker}:adapter"

    def _writes(self) -> list[Task]:
        return [self._task(written) for written in self._story.context.ledger.state.load(self._state_key).values()]
