"""`skill-lint`: one check for each skill under `paths`."""

from collections import Counter
from dataclasses import dataclass

from pydantic import Field

from e2e_verification.agents.installing import SKILL_FILE
from e2e_verification.agents.skill_lint import DEFAULT_MIN_SCORE, Linted, lint
from e2e_verification.checks.context import StepContext
from e2e_verification.checks.job import Job, JobResult
from e2e_verification.documents.errors import DocumentError, InvalidInput, Source
from e2e_verification.documents.models.base import Model
from e2e_verification.documents.models.fields import Texts
from e2e_verification.engine.harness import HarnessContext, StepPlan
from e2e_verification.evidence.verdicts import Reason, ReasonCode
from e2e_verification.loading.documents import validate_part


class SkillLintArgs(Model):
    """The `args` of `skill-lint`."""

    paths: Texts = Field(min_length=1)
    """Folders that each hold a skill, or several skills."""
    min_score: int = Field(default=DEFAULT_MIN_SCORE, strict=True, ge=0, le=100)
    """The lowest score that passes."""


@dataclass(kw_only=True)
class _Linting(Job):
    """Records the verdict on one skill."""

    skill: Linted

    async def run(self, context: StepContext, job_result: JobResult) -> None:
        skill = self.skill
        objections = "\n".join(skill.objections)
        row = self.row(skill.status, Reason(ReasonCode.EXPECTATION_FAILED, objections) if objections else None)
        row.subject, row.notes = f"LINT {skill.name}", [str(each) for each in skill.deductions]
        row.expected, row.observed = f"no error, and each score at least {skill.min_score}", skill.summary
        row.measurements = {"score": min(skill.scores.values()), **skill.scores}
        job_result.rows.append(row)


def harness(context: HarnessContext) -> StepPlan:
    """Lint the skills, and plan a job for each."""
    source = context.step.source
    args = validate_part(SkillLintArgs, context.step.args, source, "args")
    try:
        skills = lint(map(source.locate, args.paths), args.min_score)
    except InvalidInput as error:
        raise DocumentError([source.problem(str(error), "args", "paths")]) from None
    # By name where that is enough, so that `diff` can compare two versions that lie in different folders.
    named = Counter(skill.name for skill in skills)
    return StepPlan(
        [
            _Linting(
                id=skill.name if named[skill.name] == 1 else skill.folder.as_posix(),
                source=Source(str(skill.folder / SKILL_FILE)),
                skill=skill,
            )
            for skill in skills
        ]
    )
