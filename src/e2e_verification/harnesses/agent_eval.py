"""`agent-eval`: have a coding agent work with some skills, and score what it leaves."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from e2e_verification.agents.evaluation import Evaluation, Judging
from e2e_verification.agents.installing import SKILL_FILE
from e2e_verification.agents.judge import question
from e2e_verification.checks.tasks import Expander, Task, variants
from e2e_verification.documents.errors import DocumentError
from e2e_verification.documents.models.agent_eval import AgentEval, EvalCase, Judge
from e2e_verification.documents.models.checks import Check, Cleanup
from e2e_verification.documents.risk import Risk
from e2e_verification.documents.values import Bindings, Unresolved, fill, names_in, render_text
from e2e_verification.drivers.errors import Blocked, reason_of
from e2e_verification.drivers.target import Target
from e2e_verification.drivers.variables import variables_in
from e2e_verification.engine.harness import HarnessContext, StepPlan
from e2e_verification.evidence.files import safe_name
from e2e_verification.evidence.verdicts import Reason
from e2e_verification.harnesses.selection import standalone_target
from e2e_verification.loading.documents import validate_part

_THROWN_AWAY = Cleanup.model_construct(none="the workspace is removed")
_PREFLIGHT_SECONDS = 60


def harness(context: HarnessContext) -> StepPlan:
    """Plan a job for each case of the step."""
    step = context.step
    args = validate_part(AgentEval, step.args, step.source, "args")
    used = _placeholders([args.command_args, args.preflight_args, args.env, args.cases])
    public = _placeholders([args.keep, args.workspace])
    target = standalone_target(
        context, "workspaces", {"redact": {"public": sorted(variables_in(public))}}, used | public
    )
    judge_target = _judge_target(context, args.judge) if args.judge else None
    try:
        jobs = list(_Cases(args, target, judge_target).jobs())
    except (Unresolved, Blocked) as error:
        return StepPlan([], target, blocked=reason_of(error))
    if repeated := [name for name, count in Counter(job.id for job in jobs).items() if count > 1]:
        raise DocumentError([args.source.problem(f"two cases have the id '{repeated[0]}'", "cases")])
    for risk in sorted({risk for job in jobs for risk in job.risks} - step.risks):
        what = "the judge" if risk is Risk.EXTERNAL_SEND and args.judge else "running a program"
        fix = f"`risk: {risk}` with an `approval`" if step.risk is Risk.READ_ONLY else f"`also: {{{risk}: NAME}}`"
        raise DocumentError([step.source.problem(f"{what} is of class {risk}; give the step {fix}", "risk")])
    return StepPlan(jobs, target, blocked=_objection(judge_target) if judge_target else None)


def _placeholders(parts: object) -> set[str]:
    return {f"${{{name}}}" for name in names_in(parts)}


def _judge_target(context: HarnessContext, judge: Judge) -> Target:
    headers = {"authorization": f"Bearer ${{env:{judge.key_env}}}"} if judge.key_env else {}
    defaults = {"api_base": judge.url, "headers": headers, "request_timeout_seconds": judge.timeout_seconds}
    public = sorted(variables_in([judge.model]))
    written = {"defaults": defaults, "redact": {"public": public}}
    return standalone_target(context, "judge", written, _placeholders([judge.url, judge.model, headers]))


def _objection(judge: Target) -> Reason | None:
    # Found out before an agent has spent minutes on a case.
    try:
        judge.addresses.base("api")
        for text in judge.loaded.literals:
            render_text(text, judge.variables.scope())
    except (Unresolved, Blocked) as error:
        return reason_of(error).within("the judge cannot be asked: {cause}")
    return None


@dataclass(frozen=True)
class _Cases:
    """Makes the jobs of an `agent-eval` step from its cases."""

    args: AgentEval
    target: Target
    judge_target: Target | None

    def jobs(self) -> Iterator[Evaluation]:
        named = [(case, *variant) for case in self.args.cases for variant in variants(case.id, case.for_each, {})]
        keep, results = self._folder(self.args.keep), self._folder(self.args.workspace)
        for case, name, bindings in named:
            job = self._job(case, name, bindings)
            job.keep = keep and keep / safe_name(name)
            if results:
                job.result = _result_in(results, name, alone=len(named) == 1)
                job.agent = replace(job.agent, risk=Risk.READ_ONLY, risks=frozenset())
            job.risks = frozenset().union(*(task.risks for task in job.all_tasks))
            yield job

    def _folder(self, written: str | None) -> Path | None:
        return self.args.source.locate(render_text(written, self.target.variables.scope())) if written else None

    def _job(self, case: EvalCase, name: str, bindings: Bindings) -> Evaluation:
        args, prompt = self.args, fill(case.prompt, bindings)
        bindings = {**bindings, "prompt": prompt}
        stdin = None if "prompt" in names_in(args.command_args) else "${prompt}"
        program = {"command": args.command, "env": args.env, "source": case.source}
        work = {
            "args": args.command_args,
            "stdin": stdin,
            "inputs": case.inputs,
            "timeout_seconds": args.timeout_seconds,
        }
        trial = {"args": args.preflight_args, "timeout_seconds": _PREFLIGHT_SECONDS}
        agent = self._task(name, Check.model_construct(None, **program, **work), bindings)
        preflight = self._task(f"{name}/preflight", Check.model_construct(None, **program, **trial), bindings)
        return Evaluation(
            id=name,
            source=case.source,
            alone=True,
            target=self.target,
            agent=agent,
            # It is not journaled, so that a run which it blocks can simply be resumed.
            preflight=replace(
                preflight, risk=Risk.READ_ONLY, check=preflight.check.model_copy(update={"risk": Risk.READ_ONLY})
            ),
            rubric=[
                self._task(f"{name}/{criterion.id or f'check-{number}'}", criterion, bindings)
                for number, criterion in enumerate(case.rubric, 1)
            ],
            prompt=prompt,
            skills=[] if args.workspace else _skill_folders(case, bindings),
            pass_score=case.pass_score,
            judging=self._judging(name),
        )

    def _task(self, name: str, check: Check, bindings: Bindings) -> Task:
        [[task]] = Expander(self.target, bindings=bindings).of_check(check.model_copy(update={"cleanup": _THROWN_AWAY}))
        return replace(task, id=name)

    def _judging(self, name: str) -> Judging | None:
        if not (self.args.judge and self.judge_target):
            return None
        check = question(self.args.judge, "", {})
        task = Task(f"{name}/judge", check, None, risk=Risk.EXTERNAL_SEND, risks=frozenset({Risk.EXTERNAL_SEND}))
        return Judging(self.args.judge, self.judge_target, task)


def _skill_folders(case: EvalCase, bindings: Bindings) -> list[Path]:
    # An entry that `for_each` leaves empty is no skill, which makes that variant the baseline.
    folders = {}
    for index, written in enumerate(case.skills):
        if name := fill(written, bindings):
            folder = case.source.locate(name).resolve()
            if not (folder / SKILL_FILE).is_file():
                message = f"no {SKILL_FILE} in '{name}', beside this document or in the working directory"
                raise DocumentError([case.source.problem(message, "skills", index)])
            if folder.name in folders:
                raise DocumentError([case.source.problem(f"another skill is named {folder.name}", "skills", index)])
            folders[folder.name] = folder
    return list(folders.values())


def _result_in(folder: Path, case: str, *, alone: bool) -> Path:
    own = folder / safe_name(case)
    if own.is_dir() or (alone and folder.is_dir()):
        return own if own.is_dir() else folder
    raise Blocked(f"there is no result to score for {case}: {folder if alone else own} is no folder")
