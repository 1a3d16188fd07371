"""Matches the parts of an HTTP exchange: statuses as documents write them, paths and content types."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from urllib.parse import unquote

from e2e_verification.documents.values import Lookup, Unresolved, as_text, render
from e2e_verification.expect.observation import Comparison

_WILDCARDS = {"/**/": "/(?:.*/)?", "**": ".*", "*": "[^/]*"}


def _no_names(name: str) -> None:
    raise Unresolved(f"${{{name}}} has no value here")


def status_matches(statuses: Iterable[int | str], status: int | None, lookup: Lookup = _no_names) -> bool:
    """Return whether a status is one of those that a document wrote."""
    return compare_status(statuses, status, lookup).holds


def compare_status(statuses: Iterable[int | str], status: int | None, lookup: Lookup) -> Comparison:
    """Compare a status with those that a document wrote."""
    wanted = spelled_statuses(statuses, lookup)
    expected = f"status {' or '.join(wanted)}"
    if status is None:
        return Comparison(False, expected, "no status")
    holds = str(status) in wanted or f"{status // 100}xx" in map(str.lower, wanted)
    return Comparison(holds, expected, f"status {status}")


def spelled_statuses(statuses: Iterable[int | str], lookup: Lookup = _no_names) -> list[str]:
    """Return statuses as texts such as `200` and `4xx`, with their substitutions made."""
    spelled: list[str] = []
    for written in statuses:
        value = written if isinstance(written, int) else render(written, lookup)
        spelled += map(as_text, value) if isinstance(value, list) else [str(value)]
    return spelled


def content_type_of(headers: Mapping[str, str], default: str = "") -> str:
    """Return the whole Content-Type header in lower case, since its case means nothing."""
    return headers.get("content-type", default).lower()


def ends_at(path: str, wanted: str) -> bool:
    """Return whether a page's address is `wanted`, or goes on from it with `/`, `?` or `#`."""
    # Browsers percent-encode what documents write plainly.
    path, wanted = unquote(path) or "/", unquote(wanted) or "/"
    return path.startswith(wanted) and path[len(wanted) : len(wanted) + 1] in ("", "/", "?", "#")


def path_matches(glob: str, path: str) -> bool:
    """Return whether the whole path fits. `*` stays within a segment, `**` crosses `/`, and all else is literal."""
    return _compiled(glob).fullmatch(path) is not None


@lru_cache(maxsize=1024)
def _compiled(glob: str) -> re.Pattern[str]:
    parts = re.split(r"(/\*\*/|\*\*|\*)", glob)
    return re.compile("".join(_WILDCARDS.get(part) or re.escape(part) for part in parts), re.DOTALL)
