"""The built-in harnesses by name."""

from functools import partial
from pkgutil import resolve_name

from e2e_verification.engine.harness import Harness, HarnessContext, StepPlan

# Each is imported when a workflow first uses it.
_HARNESSES = {
    "config-validate": "profile_checks:config_validate",
    "api-probes": "profile_checks:api_probes",
    "browser-probes": "profile_checks:browser_probes",
    "access": "profile_checks:access",
    "scenarios": "profile_checks:scenarios",
    "leak-scan": "leak_scan:harness",
    "ui-audit": "ui_audit:harness",
    "skill-lint": "skill_lint:harness",
    "agent-eval": "agent_eval:harness",
    "file-issue": "file_issue:harness",
}


def built_in_harnesses() -> dict[str, Harness]:
    """Return the built-in harnesses by name."""
    return {name: partial(_plan_step, function) for name, function in _HARNESSES.items()}


def _plan_step(function: str, context: HarnessContext) -> StepPlan:
    harness: Harness = resolve_name(f"e2e_verification.harnesses.{function}")
    return harness(context)
