"""Look for secrets in stored files. A finding names the place and the kind, never the secret."""

import io
import json
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO

from e2e_verification.evidence.redaction.names import SecretNames
from e2e_verification.evidence.redaction.parts import with_parts
from e2e_verification.evidence.redaction.patterns import find_credentials
from e2e_verification.evidence.redaction.redactor import CUT
from e2e_verification.evidence.redaction.serialize import OWN_FIELDS, WRITTEN_FIELDS
from e2e_verification.evidence.redaction.values import SHORTEST, SecretValues

_CHUNK = 4_000_000
_OVERLAP = 100_000


class SecretScan:
    """Searches stored files for secrets, and names the kind of each that it finds."""

    def __init__(self, secrets: Mapping[str, str]) -> None:
        """Take the values to look for, by the names of their variables."""
        self._values: dict[str, SecretValues] = {}
        for name, value in secrets.items():
            if len(value) >= SHORTEST:
                self._values[name] = SecretValues()
                for part in with_parts(value):
                    self._values[name].add(part)
        # The documents are not at hand, so whatever they may have written passes.
        self._names = SecretNames(written=lambda _: True)

    @property
    def variables(self) -> list[str]:
        return list(self._values)

    def records(self, path: Path) -> Iterator[str]:
        """Search a file of our own records, whose keys and vocabulary are no secret even if a password is alike."""
        text = path.read_text(encoding="utf-8", errors="replace")
        for document in text.split("\n") if path.suffix == ".jsonl" else [text]:
            try:
                yield from self._record(json.loads(document), "")
            except (ValueError, RecursionError):
                yield from self._text(document)

    def file(self, path: Path) -> Iterator[str]:
        """Search any other file."""
        yield from self._stream(path.open("rb"), by_name=True)

    def rendered(self, path: Path) -> Iterator[str]:
        """Search a report, by value and shape only, since markup stands between its names and values."""
        if path.suffix != ".xlsx":
            yield from self._stream(path.open("rb"), by_name=False)
            return
        try:
            with zipfile.ZipFile(path) as workbook:
                for part in workbook.infolist():
                    yield from self._stream(workbook.open(part), by_name=False)
        except Exception:  # Each compression method raises errors of its own.
            yield "something that cannot be searched; render it again"

    def _stream(self, content: IO[bytes], *, by_name: bool) -> Iterator[str]:
        with io.TextIOWrapper(content, encoding="utf-8", errors="replace") as file:
            before = ""
            while chunk := file.read(_CHUNK) + file.readline(_CHUNK):
                yield from self._text(before + chunk, by_name=by_name)
                before = chunk[-_OVERLAP:]

    def _record(self, value: object, name: str) -> Iterator[str]:
        if isinstance(value, dict):
            for key, item in value.items():
                if isinstance(item, str) and self._names.hides(key, item):
                    yield "a value under a secret's name"
                yield from self._record(item, key)
        elif isinstance(value, list):
            for item in value:
                yield from self._record(item, name)
        elif isinstance(value, str) and name in OWN_FIELDS:
            yield from ("a credential" for _ in find_credentials(value))
        elif isinstance(value, str):
            # The journal holds a request as the document wrote it.
            yield from self._text(value, by_name=name not in WRITTEN_FIELDS and name != "subject")

    def _text(self, text: str, *, by_name: bool = True) -> Iterator[str]:
        for name, values in self._values.items():
            if values.find(text):
                yield f"the value of {name}"
        if any(find_credentials(text, in_prose=not by_name)):
            yield "a credential"
        elif by_name and any(not _is_cut(text, start, end) for start, end, _ in self._names.find(text)):
            yield "a value under a secret's name"


def _is_cut(text: str, start: int, end: int) -> bool:
    # Texts are cut after they are masked, so what runs into the mark is the stump of a mask or of a variable.
    return CUT in text[max(0, start - len(CUT)) : end + len(CUT)]
