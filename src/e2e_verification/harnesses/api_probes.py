"""`api-probes`: the profile's `api_probes`."""

from e2e_verification.checks.suite import api_probe_jobs
from e2e_verification.documents.loading import validate_part
from e2e_verification.engine.harness import Setting, Work
from e2e_verification.harnesses.selection import SelectionArgs, select, target_of


def harness(setting: Setting) -> Work:
    args = validate_part(SelectionArgs, setting.step.args, setting.step.source, "args")
    target = target_of(setting, args)
    return select(api_probe_jobs(target), setting, target, args)
