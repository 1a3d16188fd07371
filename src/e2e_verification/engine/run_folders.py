"""Where a new run goes."""

import secrets
import time
from pathlib import Path

from e2e_verification.engine.plan import Plan
from e2e_verification.evidence.files import safe_name


def folder_of_runs(plan: Plan) -> Path:
    """Return the folder that holds the run directories."""
    profiles = (loaded.profile.defaults.evidence_dir for loaded in plan.targets.profiles.values())
    return Path(plan.targets.settings.environ.get("E2E_EVIDENCE_DIR") or next(profiles, "evidence/runs"))


def new_run_dir(plan: Plan) -> Path:
    """Return a name for the directory of a run that was given none."""
    return new_folder(folder_of_runs(plan), plan.loaded.workflow.name)


def new_folder(parent: Path, name: str) -> Path:
    """Return a name that no other folder has, and that sorts by time."""
    stamp = time.strftime("%Y%m%d-%H%M%S", time.gmtime())
    return parent / f"{stamp}-{safe_name(name)}-{secrets.token_hex(2)}"
