"""One case of `agent-eval`: prepare a workspace, run the agent, score what it left, and ask the judge."""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from e2e_verification.agents.installing import SKILL_FOLDERS, skill_files
from e2e_verification.agents.judge import files_to_judge, opinion_in, question
from e2e_verification.checks.context import StepContext
from e2e_verification.checks.controls import downgrade
from e2e_verification.checks.dispatch import check_ready
from e2e_verification.checks.job import Job, JobResult
from e2e_verification.checks.reads import run_read
from e2e_verification.checks.results import TaskResult, plain_row
from e2e_verification.checks.scenario.mutating import MutatingRunner
from e2e_verification.checks.scenario.mutation import Mutation, WriteInDoubt
from e2e_verification.checks.scenario_state import ScenarioState
from e2e_verification.checks.tasks import PlannedCheck, Task
from e2e_verification.documents.models.agent_eval import Criterion, Judge
from e2e_verification.documents.values import Json, render_text
from e2e_verification.drivers.errors import CHECK_ERRORS, Blocked, reason_of
from e2e_verification.drivers.programs.workspace import Workspace, fresh_workspace
from e2e_verification.drivers.target import Target
from e2e_verification.evidence.files import safe_name
from e2e_verification.evidence.records import Artifact, CheckRecord
from e2e_verification.evidence.verdicts import Reason, ReasonCode, Status, failed_expectation
from e2e_verification.expect.observation import Comparison

_LOG_CHARACTERS = 1_000_000


@dataclass(frozen=True)
class Judging:
    """The model that scores an agent's work, and the request that asks it."""

    judge: Judge
    target: Target
    task: Task  # Its check is made once there are files to send.


@dataclass(kw_only=True)
class Evaluation(Job):
    """One case of an agent evaluation: the agent, its prompt and skills, and the rubric."""

    target: Target
    agent: Task  # Has the case's id, and its row becomes the case's.
    preflight: Task
    rubric: Sequence[Task]
    prompt: str
    skills: Sequence[Path]
    pass_score: int
    keep: Path | None = None
    result: Path | None = None  # An earlier workspace, scored in place of a new one.
    judging: Judging | None = None

    @property
    def subject(self) -> str:
        if self.result:
            return f"SCORE {self.result}"
        skills = ", ".join(skill.name for skill in self.skills) or "no skill"
        return f"{self.agent.subject} with {skills}"

    @property
    def all_tasks(self) -> list[Task]:
        return [self.agent, *self.rubric, *([self.judging.task] if self.judging else [])]

    def planned(self) -> list[PlannedCheck]:
        agent, *others = (check for task in self.all_tasks for check in task.planned())
        return [replace(agent, subject=self.subject), *others]

    async def run(self, context: StepContext, job_result: JobResult) -> None:
        await _EvaluationRunner(self, ScenarioState(context, self.target, job_result)).run()


class _EvaluationRunner(MutatingRunner):
    """Runs one evaluation case. Programs and the judge go through `Mutation`, so `resume` repeats neither."""

    def __init__(self, case: Evaluation, state: ScenarioState) -> None:
        super().__init__(case, state)
        self._case = case
        self._workspace = Workspace(Path())  # It dies with its process, so no later one can continue.

    def known_tasks(self) -> Sequence[Task]:
        return [self._case.agent, *([self._case.judging.task] if self._case.judging else [])]

    async def _run_task(self, task: Task) -> TaskResult:
        """Run a task in the workspace, and keep its row out of the step's: a lost point is no failure."""
        task = self._placed(task)
        try:
            result = await (Mutation(self.journal, task).send() if task.risk.mutates else run_read(self.state, task))
        finally:
            self.state.rows.pop((task.id, ""), None)
        self.journal.save_rows()
        result.row.reason = result.row.reason.replace(f"{self._workspace.path}/", "")
        return result

    async def go_forward(self) -> None:
        case = self._case
        self._workspace = await self.state.resources.get(Workspace, fresh_workspace)
        row = plain_row(case.agent, Status.PASS)
        row.subject = case.subject
        try:
            await self._produce(row)
            await self._score(row)
        except CHECK_ERRORS as error:
            downgrade(row, Status.BLOCKED, reason_of(error))
        self.state.keep(row)
        self.journal.save_verdict(case.agent)
        if case.judging and "score" in row.measurements:
            await self._ask(case.judging)

    async def _produce(self, row: CheckRecord) -> None:
        case = self._case
        for task in case.rubric:  # What could not be scored is not worth an agent's time.
            await check_ready(task.check, self.state.action_context(self._placed(task)))
        if case.result:
            _copy(case.result, self._workspace.path)
            return
        if case.keep and case.keep.exists():
            raise Blocked(f"{case.keep} holds an earlier result; remove it, or choose another `keep`")
        row.notes = [*row.notes, f"preflight: {await self._preflight()}"]
        for skill in case.skills:
            for agent in SKILL_FOLDERS:
                for name, content in skill_files(skill, agent).items():
                    self._workspace.write(name.as_posix(), content)
        ran, seen = await self._run_task(case.agent)
        row.elapsed_ms = ran.elapsed_ms
        if seen and seen.program:
            log = f"stdout\n------\n{seen.text}\nstderr\n------\n{seen.program.stderr}"
            row.artifacts = [
                *row.artifacts,
                self._attach("agent.log", self.state.target.redactor.excerpt(log, _LOG_CHARACTERS)),
            ]
        if ran.status is Status.BLOCKED:
            raise Blocked(ran.cause)
        if ran.status is Status.FAIL:
            downgrade(row, Status.FAIL, ran.cause.within("the agent did not finish well: {cause}"))
        if case.keep:
            _copy(self._workspace.path, case.keep)

    async def _preflight(self) -> str:
        ran, seen = await self._run_task(self._case.preflight)
        if not ran.status.stands:
            raise Blocked(
                ran.cause.within(
                    "the agent program failed its preflight: {cause}{notes}", notes="; ".join(["", *ran.notes])
                )
            )
        return seen.text.strip().partition("\n")[0] if seen else ""

    async def _score(self, row: CheckRecord) -> None:
        earned, possible = 0, 0
        entries: list[Json] = []
        for task in self._case.rubric:
            assert isinstance(task.check, Criterion)
            ran = await self._criterion(task)
            points, name = task.check.points, task.id.rpartition("/")[2]
            won, why = (points, "") if ran.status.stands else (0, ran.reason)
            earned, possible = earned + won, possible + points
            entries.append({"id": name, "points": points, "earned": won, "reason": why, "source": ran.source})
            row.notes = row.notes if won else [*row.notes, f"-{points} {name}: {why}"]
        score = earned * 100 // possible
        row.artifacts = [*row.artifacts, self._attach("rubric.json", {"score": score, "rubric": entries})]
        row.measurements = {"score": score, "points": earned, "possible": possible}
        row.expected = f"a score of at least {self._case.pass_score}"
        row.observed = f"{score} ({earned} of {possible} points)"
        if score < self._case.pass_score:
            downgrade(row, Status.FAIL, failed_expectation(Comparison(False, row.expected, row.observed)))

    async def _criterion(self, task: Task) -> CheckRecord:
        # What the agent did wrong costs points. Only what keeps us from looking blocks the case.
        check = task.check
        if missing := sorted(self._earlier_captures(task) & task.names() - self.state.captures.keys()):
            return plain_row(
                task, Status.FAIL, Reason(ReasonCode.MISSING_VALUE, f"an earlier check did not capture {missing[0]}")
            )
        scope = self.state.action_context(self._placed(task)).scope
        for name in (render_text(each, scope) for each in (check.read, *check.expect.files) if each):
            if not self._workspace.holds(name):
                return plain_row(
                    task, Status.FAIL, Reason(ReasonCode.BAD_ANSWER, f"'{name}' leads out of the workspace")
                )
        if check.read:  # A relative name would also be looked for beside the workflow, and earn points there.
            task = replace(
                task,
                check=check.model_copy(update={"read": "${workspace}/" + check.read.removeprefix("${workspace}/")}),
            )
        ran = (await self._run_task(task)).row
        if ran.status is Status.BLOCKED:
            raise Blocked(ran.cause.within("{id} could not be checked: {cause}", id=task.id))
        return ran

    def _earlier_captures(self, task: Task) -> set[str]:
        rubric = self._case.rubric
        return {name for earlier in rubric[: rubric.index(task)] for name in earlier.check.capture}

    def _placed(self, task: Task) -> Task:
        return replace(task, bindings={**task.bindings, "workspace": str(self._workspace.path)})

    async def _ask(self, judging: Judging) -> None:
        state, task = self.state, judging.task
        state.target, answer = judging.target, None
        try:
            files = files_to_judge(judging.judge, self._workspace, state.target.redactor)
            prompt = state.target.redactor.scrub(
                render_text(self._case.prompt, state.action_context(self._case.agent).scope)
            )
        except CHECK_ERRORS as error:
            sent = plain_row(task, Status.BLOCKED, reason_of(error))
        else:
            with suppress(WriteInDoubt):  # The cleanup that follows asks the operator about it.
                _, answer = await Mutation(
                    self.journal, replace(task, check=question(judging.judge, prompt, files))
                ).send()
            sent = state.rows[task.id, ""]
        row = state.keep(plain_row(task, Status.BLOCKED, sent.cause.within("the judge gave no answer: {cause}")))
        row.functional_status, row.usability_status = Status.SKIP, Status.BLOCKED
        row.excerpt, row.elapsed_ms = sent.excerpt, sent.elapsed_ms
        if sent.status.stands and answer:
            self._weigh(judging.judge, answer.text, list(files), row)
        self.journal.save_verdict(task)

    def _weigh(self, judge: Judge, answer: str, files: list[str], row: CheckRecord) -> None:
        try:
            opinion = opinion_in(answer)
        except ValueError as flaw:
            row.set_reason(Reason(ReasonCode.BAD_ANSWER, "the judge's answer is unusable: {flaw}", flaw=str(flaw)))
            row.artifacts = [
                *row.artifacts,
                self._attach("llm-answer.log", self.state.target.redactor.excerpt(answer, _LOG_CHARACTERS)),
            ]
            return
        model = render_text(judge.model, self.state.target.variables.scope())
        record: Json = {"model": model, "score": opinion.score, "reason": opinion.reason, "files": [*files]}
        row.artifacts = [*row.artifacts, self._attach("llm-score.json", record)]
        row.measurements = {"score": opinion.score}
        row.expected, row.observed = (
            f"a model's score of at least {judge.min_score}",
            f"{opinion.score}: {opinion.reason}",
        )
        row.status = row.usability_status = Status.PASS if opinion.score >= judge.min_score else Status.REVIEW
        too_low = Reason(ReasonCode.USABILITY, "the judge gives {score}", score=row.observed)
        row.set_reason(None if row.status is Status.PASS else too_low)

    def _attach(self, name: str, content: Json) -> Artifact:
        context, kind = self.state.step, "log" if isinstance(content, str) else "json"
        artifact = context.directory.write_artifact(
            context.step_id, f"{safe_name(self._case.id)}/{name}", content, kind=kind
        )
        artifact.case_id = self._case.id
        return artifact


def _copy(source: Path, destination: Path) -> None:
    # Links stay links, so nothing from outside comes in; pipes and sockets are left behind.

    def special(folder: str, names: list[str]) -> list[str]:
        paths = (Path(folder, name) for name in names)
        return [path.name for path in paths if not (path.is_symlink() or path.is_file() or path.is_dir())]

    try:
        shutil.copytree(source, destination, symlinks=True, ignore=special, dirs_exist_ok=True)
    except OSError as error:
        raise Blocked(f"{source} could not be copied to {destination}: {error}") from None
