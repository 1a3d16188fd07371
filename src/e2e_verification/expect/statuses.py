"""HTTP statuses as documents write them: 200, "2xx" or "${code}"."""

from collections.abc import Iterable

from e2e_verification.documents.substitution import Lookup, Unresolved, render
from e2e_verification.documents.values import as_text
from e2e_verification.expect.observation import Comparison


def _no_names(name: str) -> None:
    raise Unresolved(f"${{{name}}} has no value here")


def status_matches(statuses: Iterable[int | str], status: int | None, lookup: Lookup = _no_names) -> bool:
    return compare_status(statuses, status, lookup).holds


def compare_status(statuses: Iterable[int | str], status: int | None, lookup: Lookup) -> Comparison:
    wanted = spelled_statuses(statuses, lookup)
    expected = f"status {' or '.join(wanted)}"
    if status is None:
        return Comparison(False, expected, "no status")
    holds = str(status) in wanted or f"{status // 100}xx" in map(str.lower, wanted)
    return Comparison(holds, expected, f"status {status}")


def spelled_statuses(statuses: Iterable[int | str], lookup: Lookup = _no_names) -> list[str]:
    spelled: list[str] = []
    for written in statuses:
        value = written if isinstance(written, int) else render(written, lookup)
        spelled += map(as_text, value) if isinstance(value, list) else [str(value)]
    return spelled
