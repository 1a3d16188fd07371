"""`browser-probes`: the roles' `home_path`, `menus` and `routes`, and the profile's `browser_probes`."""

from collections.abc import Iterator

from e2e_verification.checks.job import Job
from e2e_verification.checks.pages.roles import checks_of
from e2e_verification.checks.suite import probe_jobs
from e2e_verification.documents.loading import validate_part
from e2e_verification.engine.harness import Setting, Work
from e2e_verification.harnesses.selection import SelectionArgs, select, target_of
from e2e_verification.target.target import Target


def harness(setting: Setting) -> Work:
    args = validate_part(SelectionArgs, setting.step.args, setting.step.source, "args")
    target = target_of(setting, args)
    return select(browser_jobs(target), setting, target, args)


def browser_jobs(target: Target) -> Iterator[Job]:
    of_roles = [check for role in target.profile.roles for check in checks_of(role)]
    return probe_jobs(target, [*of_roles, *target.profile.browser_probes])
