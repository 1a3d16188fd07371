"""The writer of a run directory. Whatever passes through it is redacted."""

import itertools
import re
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Self, cast

import simplejson
from pydantic import BaseModel

from e2e_verification.documents.errors import InvalidInput
from e2e_verification.documents.values import Json, dump_json
from e2e_verification.evidence.files import (
    CHECKS,
    LOCK_HOLDER,
    LOG,
    RESULT,
    RUN,
    SEAL,
    DirectoryLock,
    NoRun,
    encode,
    is_disk_full,
    replace_file,
    safe_name,
    step_folder,
)
from e2e_verification.evidence.reader import read_rows
from e2e_verification.evidence.records import Artifact, CheckRecord, RunRecord, StepResult, now
from e2e_verification.evidence.redaction.redactor import Redactor
from e2e_verification.evidence.redaction.serialize import serialize
from e2e_verification.evidence.seal import OWN_NAMES, write_seal
from e2e_verification.evidence.wire_log import WireLog

_LONGEST_LOG_ENTRY = 16_000
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_EXTENSION = re.compile(r"(?:\.[A-Za-z0-9]{1,8})?$")


def check_run_place(path: Path) -> None:
    """Raise InvalidInput if a new run in this folder would change a file of the user's."""
    # A run that is there, or a process that has the lock, is named when the directory is locked.
    taken = [name for name in OWN_NAMES if name != LOCK_HOLDER and _holds_something(path / name)]
    if taken and not (path / RUN).exists():
        raise InvalidInput(f"{path} holds {taken[0]}, which a run would change. Choose another --run-dir.")


def _holds_something(path: Path) -> bool:
    return path.is_symlink() or (any(path.iterdir()) if path.is_dir() else path.exists() and path.stat().st_size > 0)


class RunDirectory:
    """Use `create` or `open`. Either takes the directory's lock, which leaving the `with` block releases."""

    def __init__(self, path: Path, redactor: Redactor) -> None:
        self.path = path.absolute()
        self.redactor = redactor
        self._artifact_names: dict[Path, set[str]] = {}
        self._stored_steps: dict[str, tuple[StepResult, simplejson.RawJSON]] = {}
        self._stored_revision = redactor.revision
        try:
            path.mkdir(parents=True, exist_ok=True)
            self._lock = DirectoryLock(path)
        except OSError as error:
            if is_disk_full(error):
                raise
            raise InvalidInput(f"{path}: cannot write there ({error.strerror}). Choose another --run-dir.") from None

    @classmethod
    def create(cls, path: Path, redactor: Redactor) -> Self:
        """Lock a directory for a new run."""
        directory = cls(path, redactor)
        if (path / RUN).exists():
            directory.close()
            raise InvalidInput(f"{path} already holds a run. Go on with `resume`, or choose another --run-dir.")
        return directory

    @classmethod
    def open(cls, path: Path, redactor: Redactor) -> Self:
        """Lock the directory of a stored run."""
        if not (path / RUN).is_file():
            raise NoRun(path)
        return cls(path, redactor)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Release the lock."""
        self._lock.release()

    def write_run(self, run: RunRecord) -> None:
        """Write run.json."""
        self._write_record(self.path / RUN, run)

    def write_progress(self, run: RunRecord) -> None:
        """Write run.json between steps. A step's result is not redacted each time, so it must not change in place."""
        if self._stored_revision != self.redactor.revision:
            self._stored_steps, self._stored_revision = {}, self.redactor.revision
        for name, result in run.steps.items():
            if name not in self._stored_steps or self._stored_steps[name][0] is not result:
                text = dump_json(serialize(result, self.redactor), indent=2).replace("\n", "\n    ")
                self._stored_steps[name] = result, simplejson.RawJSON(text)
        steps = {name: cast(Json, self._stored_steps[name][1]) for name in run.steps}
        stored = serialize(run.model_copy(update={"steps": {}}), self.redactor) | {"steps": steps}
        replace_file(self.path / RUN, encode(dump_json(stored, indent=2) + "\n"))

    def write_step(self, result: StepResult, checks: Sequence[CheckRecord]) -> None:
        """Write a step's result and rows, and keep those of the attempt before."""
        self.retire_step(result.step_id)
        folder = self._step(result.step_id)
        self._write_rows(folder / CHECKS, checks)
        self._write_record(folder / RESULT, result)

    def retire_step(self, step_id: str) -> None:
        """Move the step's result and rows, if it has any, to `attempts/N/`."""
        folder = self._step(step_id)
        files = [folder / name for name in (RESULT, CHECKS) if (folder / name).exists()]
        if files:
            attempts = (folder / "attempts" / str(number) for number in itertools.count(1))
            attempt = next(path for path in attempts if not path.exists())
            attempt.mkdir(parents=True)
            for file in files:
                file.replace(attempt / file.name)

    def write_scenario(self, step_id: str, key: str, rows: Sequence[CheckRecord]) -> None:
        """Write a mutating scenario's rows so far, for a process that may have to take over."""
        self._write_rows(self._scenario(step_id, key), rows)

    def read_scenario(self, step_id: str, key: str) -> list[CheckRecord]:
        """Return the rows that `write_scenario` stored."""
        return read_rows(self._scenario(step_id, key))

    def new_artifact(self, step_id: str, name: str) -> tuple[Path, str]:
        """Reserve a file name, and return its absolute and its run-relative path."""
        subfolder, _, file = self.redactor.scrub_values(name).rpartition("/")
        folder = self._step(step_id) / "artifacts"
        if subfolder:
            folder /= safe_name(subfolder)
        if folder not in self._artifact_names:
            folder.mkdir(parents=True, exist_ok=True)
            self._artifact_names[folder] = {path.name.lower() for path in folder.iterdir()}
        taken = self._artifact_names[folder]
        stem = _EXTENSION.sub("", file, count=1)
        stems = itertools.chain([safe_name(stem)], (safe_name(f"{stem} {number}") for number in itertools.count(2)))
        names = (candidate + file[len(stem) :] for candidate in stems)
        path = next(folder / free for free in names if free.lower() not in taken and not (folder / free).exists())
        taken.add(path.name.lower())
        return path, path.relative_to(self.path).as_posix()

    def write_artifact(self, step_id: str, name: str, content: Json, *, kind: str, description: str = "") -> Artifact:
        """Store a text as it is and any other value as JSON, both redacted."""
        path, relative = self.new_artifact(step_id, name)
        scrubbed = self.redactor.scrub_json(content)
        text = scrubbed if isinstance(scrubbed, str) else dump_json(scrubbed, indent=2) + "\n"
        replace_file(path, encode(text), sync=False)
        return Artifact(kind=kind, path=relative, description=description)

    def log(self, text: str) -> None:
        """Add an entry to run.log."""
        self._add_to_log([self.redactor.excerpt(text, _LONGEST_LOG_ENTRY)])

    def logging(self, wire_log: WireLog) -> AbstractContextManager[None]:
        """Add the lines of the wire log to run.log while the block lasts."""
        return wire_log.stored_by(self._add_to_log)

    def _add_to_log(self, redacted: Sequence[str]) -> None:
        entries, stamp = (_CONTROL.sub(lambda match: ascii(match[0])[1:-1], each) for each in redacted), now()
        with (self.path / LOG).open("ab") as file:
            # Further lines are indented, so that a target's text cannot pass for an entry.
            file.writelines(encode(f"{stamp} " + each.rstrip("\n").replace("\n", "\n    ") + "\n") for each in entries)

    def unseal(self) -> None:
        """Remove the seal, before the evidence changes."""
        (self.path / SEAL).unlink(missing_ok=True)

    def seal(self) -> str:
        """Seal the evidence and return the seal's digest. Any later write, to the log too, breaks the seal."""
        return write_seal(self.path)

    def _step(self, step_id: str) -> Path:
        return self.path / step_folder(step_id)

    def _scenario(self, step_id: str, key: str) -> Path:
        # Always with a hash, since two keys may differ in case alone.
        return self._step(step_id) / "scenarios" / f"{safe_name(key + ' ')}.jsonl"

    def _write_record(self, path: Path, record: BaseModel) -> None:
        replace_file(path, encode(dump_json(serialize(record, self.redactor), indent=2) + "\n"))

    def _write_rows(self, path: Path, rows: Sequence[CheckRecord]) -> None:
        dump = simplejson.JSONEncoder(ensure_ascii=False).encode
        replace_file(path, (encode(dump(serialize(row, self.redactor)) + "\n") for row in rows))
