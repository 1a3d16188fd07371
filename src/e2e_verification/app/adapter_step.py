"""What an adapter's harness is handed: checks that go through the guard and the journal, and a way to record."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass, field

from e2e_verification.checks.controls import downgrade
from e2e_verification.checks.reads import run_read
from e2e_verification.checks.results import TaskResult, plain_row
from e2e_verification.checks.scenario.mutation import Mutation, WriteInDoubt
from e2e_verification.checks.scenario_journal import ScenarioJournal
from e2e_verification.checks.tasks import Expander, Task
from e2e_verification.documents.errors import DocumentError, Source
from e2e_verification.documents.models.checks import Check
from e2e_verification.documents.risk import Risk
from e2e_verification.documents.values import Json, dump_json, map_texts, parse_json
from e2e_verification.evidence.records import CheckRecord
from e2e_verification.evidence.verdicts import Reason, ReasonCode, Status, Verdict, failed_expectation
from e2e_verification.expect.observation import Comparison
from e2e_verification.loading.documents import validate_part
from e2e_verification.loading.graphql import bind_graphql
from e2e_verification.loading.traversal import Diagnostics


@dataclass(frozen=True)
class Answer:
    """What `Step.check` returns: the verdict, and the answer that it is about."""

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


class AdapterStep:
    """What an adapter's harness is called with, as `Step`: checks that pass the guard, and ways to record."""

    def __init__(
        self, journal: ScenarioJournal, args: Mapping[str, Json], source: Source, risks: frozenset[Risk]
    ) -> None:
        self.args = args
        self._journal = journal
        self._state = journal.state
        self._source = source
        self._risks = risks
        self._turn = asyncio.Lock()  # Checks share the step's captures, and the journal keeps their order.

    @property
    def marker(self) -> str:
        return self._state.marker

    @property
    def roles(self) -> list[str]:
        return list(self._state.target.roles)

    async def check(self, id: str, **keys: Json) -> Answer:
        """Run one check, written with a profile's keys. A write is journaled, and its `cleanup` runs after the step."""
        async with self._turn:
            return await self._check(id, parse_json(dump_json({"id": id, **keys})))  # Floats become exact.

    async def _check(self, id: str, written: Json) -> Answer:
        task, state = self._task(written), self._state
        self._claim(id, task.role_name)
        if beyond := task.risks - self._risks:
            wording = "it is {risk}, a class that this step does not have; nothing was sent"
            row, seen = (
                state.keep(
                    plain_row(task, Status.BLOCKED, Reason(ReasonCode.GUARD_STOPPED, wording, risk=min(beyond)))
                ),
                None,
            )
        else:
            row, seen = await (self._write(task, written) if task.risk.mutates else run_read(state, task))
        if seen is None:
            return Answer(row.status, row.reason, captures=dict(state.captures))
        return Answer(row.status, row.reason, seen.status, seen.text, seen.headers, dict(state.captures))

    def record(self, id: str, holds: bool, *, expected: str, observed: str, role: str = "") -> None:
        """Record a comparison that the adapter made itself."""
        self._claim(id, role)
        expected, observed = map(self._state.target.redactor.mask_described, (str(expected), str(observed)))
        miss = failed_expectation(Comparison(False, expected, observed))
        row = CheckRecord.of(id, *(Verdict(Status.PASS) if holds is True else Verdict(Status.FAIL, miss)), role=role)
        row.source, row.expected, row.observed = str(self._source), expected, observed
        self._state.keep(row)

    def attach(self, name: str, content: Json) -> str:
        """Keep a text or a JSON value, redacted, among the step's artifacts. Gives its path in the run directory."""
        context, kind = self._state.step, "log" if isinstance(content, str) else "json"
        artifact = context.directory.write_artifact(context.step_id, name, content, kind=kind)
        self._state.job_result.artifacts = [*self._state.job_result.artifacts, artifact]
        return artifact.path

    def secret(self, value: str) -> None:
        """Mask this value in all evidence."""
        self._state.target.redactor.add_secret(value)

    def _claim(self, id: str, role: str) -> None:
        if (id, role) in self._state.rows or id in self._state.step.journal.captures.load(self._state_key):
            raise ValueError(f"the id '{id}' is used twice; one verdict would replace the other")

    def _task(self, written: Json) -> Task:
        check, target = validate_part(Check, written, self._source, "check"), self._state.target
        if check.role and check.role not in target.roles:
            raise ValueError(f"the profile has no role '{check.role}'")
        problems = Diagnostics()
        bind_graphql(target.profile, [check, *check.further_actions.values()], problems)
        if problems.errors:
            raise DocumentError(problems.errors)
        tasks = [task for listed in Expander(target).of_check(check) for task in listed]
        if len(tasks) != 1:
            raise ValueError("`roles`, `for_each`, `access` and `forgeries` are not for adapters: write a loop")
        return tasks[0]

    async def _write(self, task: Task, written: Json) -> TaskResult:
        stored, cover = self._state.step.journal.captures.load(self._state_key), task
        while cover.cleanup and cover.cleanup.covered_by:
            if cover.cleanup.covered_by not in stored:
                raise ValueError(f"covered_by: no earlier write is named '{cover.cleanup.covered_by}'")
            cover = self._task(stored[cover.cleanup.covered_by])
        self._store(task, written)
        mutation = Mutation(self._journal, task, "" if cover is task else cover.key)
        try:
            result = await mutation.send()
            self._journal.save_verdict(task)
            return result
        except WriteInDoubt as doubt:
            # No later process can go on from here, so cleanup need not wait for the operator.
            row = self._state.rows[task.id, task.role_name]
            downgrade(
                row, Status.BLOCKED, Reason(ReasonCode.WRITE_IN_DOUBT, "nobody can tell whether this was carried out")
            )
            return TaskResult(row, doubt.seen)

    def _store(self, task: Task, written: Json) -> None:
        """Store a write as it was given, so that a later process can clean up without the adapter's code."""
        stored = map_texts(written, self._state.target.redactor.scrub_values)
        assert isinstance(stored, dict) and isinstance(written, dict)
        if stored.get("cleanup") != written.get("cleanup"):
            raise ValueError(f"the cleanup of '{task.id}' holds a secret, which is never stored; write ${{env:NAME}}")
        state = self._state.step.journal.captures
        state.save(self._state_key, {**state.load(self._state_key), task.id: stored})

    @property
    def _state_key(self) -> str:
        return f"{self._state.marker}:adapter"

    def _writes(self) -> list[Task]:
        return [self._task(written) for written in self._state.step.journal.captures.load(self._state_key).values()]
