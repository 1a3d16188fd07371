"""state.json: the captures that a later process needs. Unmasked, private to the user, and no evidence."""

import os
from pathlib import Path

from e2e_verification.documents.errors import InvalidInput
from e2e_verification.documents.values import Json, dump_json, parse_json
from e2e_verification.evidence.files import sync_to_drive
from e2e_verification.evidence.journal.events import JournalUnwritable, sync_directory
from e2e_verification.evidence.redaction.redactor import Redactor

STATE = "state.json"
_MASKED = "#masked"  # After a key, those of its values that a later process must mask too.


class CaptureStore:
    """Keeps captures in state.json by marker, so that those of one attempt never serve another."""

    def __init__(self, run_path: Path, redactor: Redactor) -> None:
        self._path, self._redactor = run_path / STATE, redactor
        try:
            stored = parse_json(self._path.read_text("utf-8")) if self._path.exists() else {}
        except (ValueError, OSError) as error:
            raise InvalidInput(f"{self._path} cannot be read ({error}); restore or delete it") from None
        self._values = stored if isinstance(stored, dict) else {}
        for key in self._values:
            redactor.add_captured(self.load(key), (), secret=key.endswith(_MASKED))

    def load(self, marker: str) -> dict[str, Json]:
        """Return the values under a key."""
        values = self._values.get(marker)
        return dict(values) if isinstance(values, dict) else {}

    def save(self, marker: str, values: dict[str, Json]) -> None:
        """Put the values under a key on disk."""
        if values == self.load(marker):
            return
        updated = {**self._values, marker: dict(values)}
        if masked := self._redactor.known_secrets(values):
            updated[marker + _MASKED] = {"values": [*masked]}
        partial = self._path.with_suffix(".tmp")
        try:
            with open(partial, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                file.write(dump_json(updated).encode(errors="backslashreplace"))
                file.flush()
                sync_to_drive(file.fileno())
            partial.replace(self._path)
            sync_directory(self._path.parent)
        except OSError as error:
            raise JournalUnwritable(f"{self._path} cannot be written ({error.strerror})") from None
        self._values = updated

    def forget(self, marker: str) -> None:
        """Leave an attempt's values out of later saves, so that the file does not grow with the run."""
        self._values = {key: values for key, values in self._values.items() if not key.startswith(marker)}

    def delete(self) -> None:
        """Remove the file."""
        self._values = {}
        self._path.unlink(missing_ok=True)
        self._path.with_suffix(".tmp").unlink(missing_ok=True)
