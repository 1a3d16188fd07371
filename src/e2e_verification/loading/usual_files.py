"""The profile and the workflow that a command takes when none is named."""

from pathlib import Path
from typing import Literal

from e2e_verification.documents.errors import InvalidInput

DocumentKind = Literal["profile", "workflow"]

_FLAGS = {"profile": "--config", "workflow": "--workflow"}
_FOLDERS = ("e2e", ".")
_SUFFIXES = (".yaml", ".yml", ".json")


def _candidates(kind: DocumentKind) -> list[Path]:
    paths = (Path(folder, kind + suffix) for folder in _FOLDERS for suffix in _SUFFIXES)
    return [path for path in paths if path.is_file()]


def usual_file(kind: DocumentKind) -> str:
    """Return the document in `e2e/` or in the working directory, if there is one. Of several, none is guessed at."""
    found = _candidates(kind)
    if len(found) > 1:
        raise InvalidInput(f"both {found[0]} and {found[1]} could be the {kind}; name one with {_FLAGS[kind]} FILE")
    return str(found[0]) if found else ""


def required_file(kind: DocumentKind) -> str:
    """Return that document, or raise InvalidInput."""
    if found := usual_file(kind):
        return found
    raise InvalidInput(
        f"there is no {kind}.yaml in e2e/ or in this folder; name one with {_FLAGS[kind]} FILE, "
        "or write a first one with `e2e-verify init URL`"
    )


def naming(kind: DocumentKind, path: str | Path) -> list[str]:
    """Return the words with which a printed command names a document: none, if the command finds it by itself."""
    is_usual = [each.resolve() for each in _candidates(kind)] == [Path(path).resolve()]
    return [] if is_usual else [_FLAGS[kind], str(path)]
