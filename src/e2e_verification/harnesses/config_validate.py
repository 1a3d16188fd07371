"""`config-validate`: the profile is valid. One that is not stops the run before it starts."""

from dataclasses import dataclass

from e2e_verification.checks.context import StepContext
from e2e_verification.checks.job import Job, Report
from e2e_verification.documents.loading import LoadedProfile, validate_part
from e2e_verification.engine.harness import Setting, Work
from e2e_verification.evidence.status import Status
from e2e_verification.harnesses.selection import TargetArgs, target_of


@dataclass(kw_only=True)
class _Validated(Job):
    loaded: LoadedProfile

    async def run(self, context: StepContext, report: Report) -> None:
        row = self.row(Status.PASS)
        row.subject, row.expected = self.loaded.path.name, "a valid profile"
        row.notes = [str(warning) for warning in self.loaded.warnings]
        report.rows.append(row)
        report.metadata["profile_name"] = self.loaded.profile.name


def harness(setting: Setting) -> Work:
    target = target_of(setting, validate_part(TargetArgs, setting.step.args, setting.step.source, "args"))
    return Work([_Validated(id="profile", source=target.profile.source, loaded=target.loaded)], target)
