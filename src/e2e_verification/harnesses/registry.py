"""The built-in harnesses by name. Each is imported when a workflow first uses it."""

from importlib import import_module

from e2e_verification.engine.harness import Harness, Setting, Work

NAMES = (
    "config-validate",
    "api-probes",
    "browser-probes",
    "access",
    "scenarios",
    "ui-audit",
    "skill-lint",
    "agent-eval",
    "file-issue",
)


def _deferred(name: str) -> Harness:
    def harness(setting: Setting) -> Work:
        work: Work = import_module(f"e2e_verification.harnesses.{name.replace('-', '_')}").harness(setting)
        return work

    return harness


def built_in_harnesses() -> dict[str, Harness]:
    return {name: _deferred(name) for name in NAMES}
