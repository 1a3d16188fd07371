"""What the operator said on the command line."""

import os
import re
import sys
from collections import UserDict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

from e2e_verification.checks.context import Pause
from e2e_verification.documents.errors import InvalidInput, Source, suggest
from e2e_verification.documents.parse.text_files import read_env_file
from e2e_verification.drivers.endpoints import DEFAULT_HOST_ALIAS, Addressing, TargetMode
from e2e_verification.drivers.target import RuntimeSettings, Target
from e2e_verification.engine.decisions import Shard
from e2e_verification.engine.harness import Targets
from e2e_verification.evidence.records import Invocation
from e2e_verification.evidence.redaction.redactor import Redactor
from e2e_verification.evidence.wire_log import WireLog, WireReader

if TYPE_CHECKING:
    from e2e_verification.agents.packet import ResolvedPlan


class _AnyCase(UserDict[str, str]):
    """Variables as Windows has them: the case of a name does not count, and Python lists each in upper case."""

    def __setitem__(self, name: str, value: str) -> None:
        self.data[name.upper()] = value

    def __getitem__(self, name: str) -> str:
        return self.data[name.upper()]

    def __contains__(self, name: object) -> bool:
        return str(name).upper() in self.data


@dataclass
class Options:
    """The command line's options. A run stores `invocation` for `resume`; the rest holds for one process."""

    invocation: Invocation
    run_dir: Path | None = None
    batch_id: str = ""
    approve: list[str] = field(default_factory=list)
    approved_by: str = ""
    commands: list[str] = field(default_factory=list)
    resolve: list[str] = field(default_factory=list)
    rerun: list[str] = field(default_factory=list)
    reports: list[str] = field(default_factory=list)
    concurrency: int | None = None
    timeout_seconds: float | None = None
    headed: bool = False
    trace: bool = False
    last_failed: bool = False
    pause: Pause | None = None
    reader: WireReader | None = None
    model_plan: str = ""
    provider: str = ""
    variables: dict[str, str] = field(default_factory=dict)  # Laid over the environment.

    def environ(self) -> Mapping[str, str]:
        """Return the variables of the env files and of the environment, which wins."""
        from_files: dict[str, str] = {}
        for name in self.invocation.env_files:
            from_files |= read_env_file(Path(name))
        merged = {**from_files, **{name: value for name, value in os.environ.items() if value}, **self.variables}
        return _AnyCase(merged) if sys.platform == "win32" else merged

    def targets(self, redactor: Redactor, today: date | None = None) -> Targets:
        """Return an empty set of targets with this process's settings."""
        environ, given = self.environ(), self.invocation
        mode = given.target_mode or environ.get("E2E_TARGET_MODE") or TargetMode.AUTO
        check_names("--target-mode", [mode], TargetMode)
        alias = given.host_alias or environ.get("E2E_HOST_ALIAS") or DEFAULT_HOST_ALIAS
        addressing = Addressing(TargetMode(mode), alias, given.api_base or None, given.web_base or None)
        commands = dict(map(_binding, self.commands))
        concurrency = 1 if self.pause else self.concurrency  # Nothing else runs while a person looks.
        wire_log = WireLog(redactor, self.reader)
        settings = RuntimeSettings(
            environ, redactor, today or date.today(), commands, concurrency, self.timeout_seconds, wire_log
        )
        return Targets(settings, addressing, given.environment or None)

    def profile_target(self, redactor: Redactor) -> Target:
        """Return the target of `--config`, or one without a profile if there is none."""
        targets, config = self.targets(redactor), self.invocation.config_file
        return targets.get(config, Source(), targets.addressing) if config else targets.without_profile()

    def resolved_models(self) -> "ResolvedPlan":
        """Return the model plan with the chosen provider's models."""
        from e2e_verification.agents.packet import ResolvedPlan

        if not self.model_plan:
            raise InvalidInput("--provider names a provider of a model plan; give the plan with --model-plan FILE")
        return ResolvedPlan(Path(self.model_plan), self.provider or None, self.environ())

    @property
    def shard(self) -> Shard | None:
        if not self.invocation.shard:
            return None
        written = re.fullmatch(r"(\d{1,6})/(\d{1,6})", self.invocation.shard)
        if not written or not 1 <= int(written[1]) <= int(written[2]):
            raise InvalidInput(f"--shard {self.invocation.shard}: write I/N with I from 1 to N, such as 2/4")
        return Shard(int(written[1]), int(written[2]))


def check_names(flag: str, given: Iterable[str], choices: Iterable[str]) -> None:
    """Raise InvalidInput if a flag was given a name that is not among the choices."""
    known = list(map(str, choices))
    for name in given:
        if name not in known:
            listed = f"choose from {', '.join(known)}" if known else "the workflow has none"
            raise InvalidInput(f"{flag} {name}: there is no such name; {listed}{suggest(name, known)}")


def _binding(written: str) -> tuple[str, str]:
    name, _, program = written.partition("=")
    if not name or not program.strip():
        raise InvalidInput("--command takes NAME=PROGRAM, such as --command worker=./bin/worker")
    return name, program
