"""Regular expressions, run with a time limit because the target chooses the text."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING
from unicodedata import normalize

from e2e_verification.documents.values import Lookup, render_text
from e2e_verification.expect.observation import CannotJudge
from e2e_verification.expect.reading import is_markup, readings

if TYPE_CHECKING:
    import regex

TIME_LIMIT_SECONDS = 2.0


class Pattern:
    """A regular expression that runs with a time limit."""

    def __init__(self, expression: str) -> None:
        self._expression = expression
        self._compiled = _compile(expression)

    @classmethod
    def written(cls, text: str, lookup: Lookup) -> "Pattern":
        """Return a document's pattern, in which a substituted value stands for itself."""
        return cls(render_text(text, lookup, re.escape))

    def found_in(self, text: str) -> bool:
        """Return whether it matches anywhere in the text."""
        try:
            return self._compiled.search(text, timeout=TIME_LIMIT_SECONDS) is not None
        except TimeoutError:
            raise _too_slow() from None

    def reads_in(self, text: str) -> bool:
        """Return whether it matches anywhere in what a person would read in the text."""
        composed = Pattern(normalize("NFC", self._expression))
        others = readings(text, as_markup=is_markup(self._expression))
        return self.found_in(text) or any(composed.found_in(each) for each in others)

    def whole_matches(self, text: str) -> Iterator[str]:
        """Yield each match that is not empty."""
        try:
            yield from (found[0] for found in self._compiled.finditer(text, timeout=TIME_LIMIT_SECONDS) if found[0])
        except TimeoutError:
            raise _too_slow() from None

    def extract(self, text: str) -> Iterator[str | None]:
        """Yield the first group of each match, or all of it if the pattern has none."""
        try:
            for found in self._compiled.finditer(text, timeout=TIME_LIMIT_SECONDS):
                yield found[1 if self._compiled.groups else 0]
        except TimeoutError:
            raise _too_slow() from None


def _too_slow() -> CannotJudge:
    return CannotJudge(f"the regular expression ran for more than {TIME_LIMIT_SECONDS:g} s; make it more specific")


@lru_cache(maxsize=512)
def _compile(expression: str) -> "regex.Pattern[str]":
    import regex

    try:
        return regex.compile(expression)
    except regex.error as error:
        raise CannotJudge(f"the regular expression is not valid ({error})") from None
