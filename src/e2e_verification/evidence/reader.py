"""Read a run directory of contract 1.0, 1.1 or 2.0 into today's records."""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from e2e_verification.documents.errors import InvalidInput
from e2e_verification.evidence.files import CHECKS, RUN, SEAL, WITHHELD, NoRun, step_folder
from e2e_verification.evidence.journal.events import Event, read_events
from e2e_verification.evidence.journal.replay import History
from e2e_verification.evidence.records import CONTRACT_VERSION, CheckRecord, RunRecord, UnexpectedPass
from e2e_verification.evidence.seal import hash_file, is_plain_file
from e2e_verification.evidence.verdicts import ReasonCode, Status, worst

READABLE_CONTRACTS = ("1.0", "1.1", CONTRACT_VERSION)
_SEVERITIES = {"critical": "P0", "high": "P1", "medium": "P2", "low": "P3", "info": "P3"}
# Runs that were stored without reason codes say these things in words only. The words are part of that format.
_CODES_OF_STORED_REASONS = {
    "its checks belong to other shards": ReasonCode.OTHER_SHARD,
    "it runs only when a step that it needs fails": ReasonCode.NO_FAILURE,
}
_STORED_UNEXPECTED_PASS = re.compile(r"the known failure of .*? \((.*)\) passes now; remove the entry", re.DOTALL)
_parse = json.JSONDecoder(parse_float=Decimal).decode


@dataclass
class StoredRun:
    """A run directory, read into today's records."""

    path: Path
    run: RunRecord
    withheld: Collection[str] = ()  # The artifacts that a bundle leaves out.
    _checks: dict[str, list[CheckRecord]] = field(default_factory=dict, repr=False)

    @property
    def finished(self) -> bool:
        return bool(self.run.finished_at)

    def checks(self, step_id: str) -> list[CheckRecord]:
        """Return the rows of a step's latest attempt; if it was cut off, those that its scenarios had saved."""
        if step_id not in self._checks:
            folder = self.path / step_folder(step_id)
            cut_off = not self.finished and not (folder / CHECKS).exists()
            files = sorted(folder.glob("scenarios/*.jsonl")) if cut_off else [folder / CHECKS]
            self._checks[step_id] = [row for file in files for row in read_rows(file)]
        return self._checks[step_id]

    @cached_property
    def events(self) -> list[Event]:
        return list(read_events(self.path))

    @cached_property
    def seal_digest(self) -> str:
        return hash_file(self.path / SEAL) if (self.path / SEAL).is_file() else ""

    def locate(self, recorded: str) -> str | None:
        """Return the run-relative path of a recorded artifact; None unless it is a file inside the run directory."""
        root = self.path.resolve()
        parts = recorded.replace("\\", "/").split("/")
        if ".." in parts or "\0" in recorded:
            return None
        candidates = [root / "/".join(parts)]
        if not candidates[0].is_relative_to(root) or parts[0] != "steps":
            # Some writers put the run directory's own path in front, and it may have been moved since.
            own = {root.name, self.run.run_id}
            candidates += [root.joinpath(*parts[at + 1 :]) for at, part in enumerate(parts) if part in own]
        for candidate in candidates:
            try:
                real = candidate.resolve()
                if real.is_relative_to(root) and real.is_file():
                    return real.relative_to(root).as_posix()
            except (OSError, RuntimeError, ValueError):  # Too long a name, or a loop of links.
                continue
        return None


def read_run(path: Path) -> StoredRun:
    """Read a run directory of any contract that was ever released."""
    file = path / RUN
    if not file.is_file():
        raise NoRun(path)
    with _reading(str(file)):
        run = RunRecord.model_validate(_current_run(_parse(file.read_text(encoding="utf-8-sig")), path))
    _add_reason_codes(run)
    if not run.finished_at and run.contract_version == CONTRACT_VERSION:
        # The process was killed, so only the journal knows what it left behind.
        run.residue = list(History.read(path).residue())
        run.status = worst([run.status, Status.BLOCKED])
    return StoredRun(path, run, frozenset(listed_as_withheld(path)))


def listed_as_withheld(path: Path) -> list[str]:
    """Return the files that an unpacked bundle says it lacks."""
    if not is_plain_file(path / WITHHELD):
        return []
    try:
        return [str(name) for name in json.loads((path / WITHHELD).read_bytes())]
    except (ValueError, TypeError):
        raise InvalidInput(f"{WITHHELD}: not a list of files") from None


def _add_reason_codes(run: RunRecord) -> None:
    """Give a run that was stored without reason codes the data that `merge` decides by."""
    for metadata in (step.metadata for step in run.steps.values()):
        metadata.reason_code = metadata.reason_code or _CODES_OF_STORED_REASONS.get(metadata.reason, "")
    if "unexpected_passes" not in run.model_fields_set:
        matches = filter(None, map(_STORED_UNEXPECTED_PASS.search, run.warnings))
        run.unexpected_passes = [UnexpectedPass(known=found[1], warning=found.string) for found in matches]


def read_rows(file: Path) -> list[CheckRecord]:
    """Return the rows in a file, if there is one."""
    if not file.exists():
        return []
    with _reading(str(file)), file.open(encoding="utf-8-sig", newline="\n") as lines:
        return [_row(line, file, number) for number, line in enumerate(lines, start=1) if line.strip()]


def _row(line: str, file: Path, number: int) -> CheckRecord:
    try:
        return CheckRecord.model_validate(_current_statuses(_parse(line)))
    except _DAMAGE as error:
        raise _damaged(f"{file}:{number}", error) from None


_DAMAGE = (OSError, ValueError, RecursionError)


@contextmanager
def _reading(place: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise _damaged(place, error) from None


def _damaged(place: str, error: Exception) -> InvalidInput:
    cause = str(error)
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        cause = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
    return InvalidInput(f"{place}: cannot be read as evidence ({cause}). Restore it from a copy, or run again.")


def _object(value: object) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ValueError(f"expected an object, found {type(value).__name__}")
    return value


def _current_run(value: object, path: Path) -> dict[str, Any]:
    run = _without_nulls(value)
    version = str(run.get("contract_version", "1.0"))
    if version not in READABLE_CONTRACTS:
        raise InvalidInput(
            f"{path / RUN}: contract version {version!r} is unknown; this release reads "
            f"{', '.join(READABLE_CONTRACTS)}. Upgrade e2e-verify."
        )
    steps = {name: _current_step(name, step, version) for name, step in _object(run.get("steps", {})).items()}
    return {"run_id": path.resolve().name, "workflow": ""} | run | {"contract_version": version, "steps": steps}


def _current_step(name: str, value: object, version: str) -> dict[str, Any]:
    step = {"step_id": name, "harness": "", "contract_version": version} | _without_nulls(value)
    if isinstance(findings := step.get("findings"), list):
        step["findings"] = [_current_finding(finding) for finding in findings]
    return _current_statuses(step)


def _current_finding(value: object) -> dict[str, Any]:
    finding = _without_nulls(value)
    severity = str(finding.get("severity", "info"))
    known = severity if re.fullmatch("P[0-3]", severity) else _SEVERITIES.get(severity.lower(), "P3")
    return finding | {"severity": known}


def _current_statuses(value: object) -> dict[str, Any]:
    record = _object(value)
    if "functional_status" not in record:
        status = record.get("status")
        record["functional_status"] = record.get("functionalStatus", "PASS" if status == "REVIEW" else status)
        record.setdefault("usability_status", record.get("usabilityStatus", "REVIEW" if status == "REVIEW" else "SKIP"))
    if record.get("usability_status") == "NOT_RUN":
        record["usability_status"] = "SKIP"
    return record


def _without_nulls(value: object) -> dict[str, Any]:
    return {key: item for key, item in _object(value).items() if item is not None}
