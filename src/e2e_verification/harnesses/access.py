"""`access`: the rows of the access matrix."""

from typing import Literal

from e2e_verification.checks.suite import access_jobs
from e2e_verification.documents.checks import AccessRow
from e2e_verification.documents.loading import validate_part
from e2e_verification.engine.harness import Setting, Work
from e2e_verification.harnesses.selection import SelectionArgs, select, target_of

RowKind = Literal["path", "route", "control"]


class AccessArgs(SelectionArgs):
    kinds: list[RowKind] = []


def harness(setting: Setting) -> Work:
    args = validate_part(AccessArgs, setting.step.args, setting.step.source, "args")
    target = target_of(setting, args)
    rows = [row for row in target.profile.access if not args.kinds or _kind_of(row) in args.kinds]
    return select(access_jobs(target, rows), setting, target, args)


def _kind_of(row: AccessRow) -> RowKind:
    return "path" if row.path is not None else "control" if row.control else "route"
