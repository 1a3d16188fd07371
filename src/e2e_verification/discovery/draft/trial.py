"""Loads drafted entries before they are written, since one invalid entry would stop every run."""

from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from e2e_verification.discovery.draft.yaml_file import ListEntry
from e2e_verification.documents.errors import DocumentError, Problem
from e2e_verification.evidence.files import encode


def problems_of_entries(head: str, entries: Sequence[ListEntry], load: Callable[[Path], object]) -> dict[int, Problem]:
    """Return the first problem of each entry that would not load, by its index.

    `head` is the file's text as far as the key of their list. Raises DocumentError for a problem that is no entry's.
    """
    problems: dict[int, Problem] = {}
    with TemporaryDirectory(prefix="e2e-verify-") as folder:
        trial = Path(folder).resolve() / "draft.yaml"
        # Leaving one out may make another invalid, such as the child of a resource.
        while left := [index for index in range(len(entries)) if index not in problems]:
            lines = [(index, f"  {line}") for index in left for line in entries[index].lines()]
            trial.write_bytes(encode("\n".join([head, *(line for _, line in lines)])))
            entry_at = dict(enumerate((index for index, _ in lines), head.count("\n") + 2))
            try:
                load(trial)
            except DocumentError as error:
                own = [each for each in error.problems if each.source.file == str(trial)]
                if not (found := {entry_at[it.source.line]: it for it in reversed(own) if it.source.line in entry_at}):
                    raise
                problems |= found
            else:
                break
    return problems
