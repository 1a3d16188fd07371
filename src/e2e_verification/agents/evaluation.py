"""One case of `agent-eval`: prepare a workspace, run the agent, score what it left, and ask the judge."""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from e2e_verification.agents.installing import SKILL_FOLDERS, skill_files
from e2e_verification.agents.judge import files_to_judge, opinion_in, question
from e2e_verification.checks.context import StepContext
from e2e_verification.checks.dispatch import performer
from e2e_verification.checks.job import Job, JobResult, PlannedCheck
from e2e_verification.checks.results import CHECK_ERRORS, downgrade, plain_row
from e2e_verification.checks.scenario.mutating import MutatingRunner
from e2e_verification.checks.scenario.mutation import InDoubt, Mutation
from e2e_verification.checks.scenario_journal import ScenarioJournal
from e2e_verification.checks.scenario_state import ScenarioState
from e2e_verification.checks.tasks import Task
from e2e_verification.documents.models.agent_eval import Criterion, Judge
from e2e_verification.documents.values import Json, render_text
from e2e_verification.drivers.errors import Blocked
from e2e_verification.drivers.programs.workspace import Workspace, fresh_workspace
from e2e_verification.drivers.target import Target
from e2e_verification.evidence.files import safe_name
from e2e_verification.evidence.records import Artifact, CheckRecord
from e2e_verification.evidence.verdicts import Status

_LOG_CHARACTERS = 1_000_000


@dataclass(frozen=True)
class Judging:
    judge: Judge
    target: Target
    task: Task  # Its check is made once there are files to send.


@dataclass(kw_only=True)
class Evaluation(Job):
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
    def tasks(self) -> list[Task]:
        return [self.agent, *self.rubric, *([self.judging.task] if self.judging else [])]

    def planned(self) -> list[PlannedCheck]:
        agent, *others = (check for task in self.tasks for check in task.planned())
        return [replace(agent, subject=self.subject), *others]

    async def run(self, context: StepContext, report: JobResult) -> None:
        story = ScenarioState(context, self.target, report)
        try:
            await _EvaluationRunner(self, ScenarioJournal(story, self.key)).run()
        finally:
            report.rows = list(story.rows.values())
            await story.resources.close()


class _EvaluationRunner(MutatingRunner):
    """Programs and the judge go through `Writing`, so they are guarded, journaled and not repeated by `resume`."""

    def __init__(self, case: Evaluation, diary: ScenarioJournal) -> None:
        super().__init__(diary, case.row(Status.PASS))
        self._case = case
        self._workspace = Workspace(Path())

    def tasks(self) -> Sequence[Task]:
        return [self._case.agent, *([self._case.judging.task] if self._case.judging else [])]

    def can_go_on(self) -> bool:
        return False  # The workspace died with its process.

    async def forward(self) -> None:
        case = self._case
        self._workspace = await self.story.resources.get(Workspace, fresh_workspace)
        row = plain_row(case.agent, Status.PASS)
        row.subject = case.subject
        try:
            await self._produce(row)
            await self._score(row)
        except CHECK_ERRORS as trouble:
            downgrade(row, Status.BLOCKED, str(trouble))
        self.story.keep(row)
        self.diary.verdict(case.agent)
        if case.judging and "score" in row.measurements:
            await self._ask(case.judging)

    async def _produce(self, row: CheckRecord) -> None:
        case = self._case
        for task in case.rubric:  # What could not be scored is not worth an agent's time.
            await performer(task.check.kind).ready(task.check, self.story.acting(self._placed(task)))
        if case.result:
            _copy(case.result, self._workspace.path)
            return
        if case.keep and case.keep.exists():
            raise Blocked(f"{case.keep} holds an earlier result; remove it, or choose another `keep`")
        row.notes.append(f"preflight: {await self._preflight()}")
        for skill in case.skills:
            for agent in SKILL_FOLDERS:
                for name, content in skill_files(skill, agent).items():
                    self._workspace.write(name.as_posix(), content)
        ran = await self._run(case.agent)
        row.elapsed_ms = ran.elapsed_ms
        if (seen := self.story.last_seen) and seen.program:
            log = f"stdout\n------\n{seen.text}\nstderr\n------\n{seen.program.stderr}"
            row.artifacts.append(self._attach("agent.log", self.story.target.redactor.excerpt(log, _LOG_CHARACTERS)))
        if ran.status is Status.BLOCKED:
            raise Blocked(ran.reason)
        if ran.status is Status.FAIL:
            downgrade(row, Status.FAIL, f"the agent did not finish well: {ran.reason}")
        if case.keep:
            _copy(self._workspace.path, case.keep)

    async def _preflight(self) -> str:
        ran = await self._run(self._case.preflight)
        if not ran.status.stands:
            raise Blocked("; ".join([f"the agent program failed its preflight: {ran.reason}", *ran.notes]))
        return self.story.last_seen.text.strip().partition("\n")[0] if self.story.last_seen else ""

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
            row.notes += [] if won else [f"-{points} {name}: {why}"]
        score = earned * 100 // possible
        row.artifacts.append(self._attach("rubric.json", {"score": score, "rubric": entries}))
        row.measurements = {"score": score, "points": earned, "possible": possible}
        row.expected = f"a score of at least {self._case.pass_score}"
        row.observed = f"{score} ({earned} of {possible} points)"
        if score < self._case.pass_score:
            downgrade(row, Status.FAIL, f"expected {row.expected}, observed {row.observed}")

    async def _criterion(self, task: Task) -> CheckRecord:
        """What the agent did wrong costs points. Only what keeps us from looking blocks the case."""
        check = task.check
        if missing := sorted(self._earlier_captures(task) & check.names() - self.story.captures.keys()):
            return plain_row(task, Status.FAIL, f"an earlier check did not capture {missing[0]}")
        scope = self.story.acting(self._placed(task)).scope
        for name in (render_text(each, scope) for each in (check.read, *check.expect.files) if each):
            if not self._workspace.holds(name):
                return plain_row(task, Status.FAIL, f"'{name}' leads out of the workspace")
        if check.read:  # A relative name would also be looked for beside the workflow, and earn points there.
            task = replace(
                task,
                check=check.model_copy(update={"read": "${workspace}/" + check.read.removeprefix("${workspace}/")}),
            )
        ran = await self._run(task)
        if ran.status is Status.BLOCKED:
            raise Blocked(f"{task.id} could not be checked: {ran.reason}")
        return ran

    def _earlier_captures(self, task: Task) -> set[str]:
        rubric = self._case.rubric
        return {name for earlier in rubric[: rubric.index(task)] for name in earlier.check.capture}

    async def _run(self, task: Task) -> CheckRecord:
        """The row is ours to weigh: a lost point is no failure of the step."""
        self.story.last_seen, task = None, self._placed(task)
        try:
            ran = await (Mutation(self.diary, task).send() if task.risk.mutates else self.story.read(task))
        finally:
            self.story.rows.pop((task.id, ""), None)
        self.diary.save_rows()
        ran.reason = ran.reason.replace(f"{self._workspace.path}/", "")
        return ran

    def _placed(self, task: Task) -> Task:
        return replace(task, bindings={**task.bindings, "workspace": str(self._workspace.path)})

    async def _ask(self, judging: Judging) -> None:
        story, task = self.story, judging.task
        story.target, story.last_seen = judging.target, None
        try:
            files = files_to_judge(judging.judge, self._workspace, story.target.redactor)
            prompt = story.target.redactor.scrub(render_text(self._case.prompt, story.acting(self._case.agent).scope))
        except CHECK_ERRORS as trouble:
            sent = plain_row(task, Status.BLOCKED, str(trouble))
        else:
            with suppress(InDoubt):  # The cleanup that follows asks the operator about it.
                await Mutation(self.diary, replace(task, check=question(judging.judge, prompt, files))).send()
            sent = story.rows[task.id, ""]
        row = story.keep(plain_row(task, Status.BLOCKED, f"the judge gave no answer: {sent.reason}"))
        row.functional_status, row.usability_status = Status.SKIP, Status.BLOCKED
        row.excerpt, row.elapsed_ms = sent.excerpt, sent.elapsed_ms
        if sent.status.stands and story.last_seen:
            self._weigh(judging.judge, story.last_seen.text, list(files), row)
        self.diary.verdict(task)

    def _weigh(self, judge: Judge, answer: str, files: list[str], row: CheckRecord) -> None:
        try:
            opinion = opinion_in(answer)
        except ValueError as flaw:
            row.reason = f"the judge's answer is unusable: {flaw}"
            row.artifacts.append(
                self._attach("llm-answer.log", self.story.target.redactor.excerpt(answer, _LOG_CHARACTERS))
            )
            return
        model = render_text(judge.model, self.story.target.variables.scope())
        record: Json = {"model": model, "score": opinion.score, "reason": opinion.reason, "files": [*files]}
        row.artifacts.append(self._attach("llm-score.json", record))
        row.measurements = {"score": opinion.score}
        row.expected, row.observed = (
            f"a model's score of at least {judge.min_score}",
            f"{opinion.score}: {opinion.reason}",
        )
        row.status = row.usability_status = Status.PASS if opinion.score >= judge.min_score else Status.REVIEW
        row.reason = "" if row.status is Status.PASS else f"the judge gives {row.observed}"

    def _attach(self, name: str, content: Json) -> Artifact:
        context, kind = self.story.context, "log" if isinstance(content, str) else "json"
        artifact = context.directory.write_artifact(
            context.step_id, f"{safe_name(self._case.id)}/{name}", content, kind=kind
        )
        artifact.case_id = self._case.id
        return artifact


def _copy(source: Path, destination: Path) -> None:
    """Links stay links, so nothing from outside comes in; pipes and sockets are left behind."""

    def special(folder: str, names: list[str]) -> list[str]:
        paths = (Path(folder, name) for name in names)
        return [path.name for path in paths if not (path.is_symlink() or path.is_file() or path.is_dir())]

    try:
        shutil.copytree(source, destination, symlinks=True, ignore=special, dirs_exist_ok=True)
    except OSError as error:
        raise Blocked(f"{source} could not be copied to {destination}: {error}") from None
