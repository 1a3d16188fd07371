"""Copy the files of several shards into one run directory."""

import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePosixPath

from e2e_verification.documents.values import Json, dump_json
from e2e_verification.evidence.files import LOG, WITHHELD, encode, replace_file
from e2e_verification.evidence.journal.events import JOURNAL
from e2e_verification.evidence.reader import StoredRun
from e2e_verification.evidence.redaction.redactor import Redactor
from e2e_verification.evidence.seal import list_files


class AlreadyRedacted(Redactor):
    """Masks nothing, for records from audited evidence. A second pass, without the documents, would mask their text."""

    def scrub(self, text: str) -> str:
        return text

    def excerpt(self, text: str, limit: int) -> str:
        return text

    def is_secret_field(self, name: str, value: Json) -> bool:
        return False


class ShardFiles:
    """Copies the files of shards into one run directory, under names that do not collide."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._taken: set[str] = set()  # In lower case, as some file systems see names.
        self._withheld: list[str] = []

    def add(self, shard: StoredRun, label: str, withheld: Iterable[str]) -> None:
        """Copy all but the steps' results and rows. Where a file must be renamed, the shard's records are told."""
        for name in (JOURNAL, LOG):
            content = (shard.path / name).read_bytes() if (shard.path / name).is_file() else b""
            with (self._path / name).open("ab") as file:
                file.write(content[: content.rfind(b"\n") + 1])
        places = {name: self._place(name, label) for name in list_files(shard.path) if _lies_below_a_step(name)}
        for name, place in places.items():
            (self._path / place).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(shard.path / name, self._path / place)
        absent = {name: self._place(name, label) for name in withheld}
        if absent:
            self._withheld += absent.values()
            replace_file(self._path / WITHHELD, encode(dump_json([*self._withheld], indent=2) + "\n"))
        _follow(shard, places | absent)

    def _place(self, name: str, label: str) -> str:
        path = PurePosixPath(name)
        if path.parts[2] == "attempts":
            path = path.parent.with_name(f"{label}-{path.parent.name}") / path.name
        while str(path).lower() in self._taken:
            path = path.with_name(f"{label}-{path.name}")
        self._taken.add(str(path).lower())
        return str(path)


def _lies_below_a_step(name: str) -> bool:
    return name.startswith("steps/") and name.count("/") > 2


def _follow(shard: StoredRun, places: Mapping[str, str]) -> None:
    for step_id, step in shard.run.steps.items():
        for artifact in (*step.artifacts, *(each for row in shard.checks(step_id) for each in row.artifacts)):
            artifact.path = places.get(artifact.path, artifact.path)
        for finding in step.findings:
            finding.evidence = [places.get(name, name) for name in finding.evidence]
