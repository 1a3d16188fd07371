"""Text that shows that a role got the real thing, and that is safe to commit: no personal data, no secret."""

import re
from collections.abc import Iterable, Iterator
from urllib.parse import unquote

from bs4 import BeautifulSoup

from e2e_verification.checks.acting import shows
from e2e_verification.discovery.filling import items_in, json_of
from e2e_verification.discovery.surfaces import Cell, Sample
from e2e_verification.documents.values import Json
from e2e_verification.evidence.redaction import Redactor

_CANDIDATES = 60
_MOST_PEOPLE = 5000
# Only values under these names are taken, since nothing tells a person's name from any other text.
_HARMLESS_KEY = re.compile(r"(?:^|_)(?:title|item|product|sku|label|category|plan)$", re.IGNORECASE)
_PERSONAL_KEY = re.compile(r"name|login|owner|author|user|customer|mail|phone|address|street|city|birth|iban", re.I)
_SECRET_WORD = re.compile(r"pass(?:word|phrase)|secret|token|api.?key", re.IGNORECASE)
_GREETING = re.compile(r"\b(?:welcome|hello|hi|dear|signed in|logged in|good \w+)\b", re.IGNORECASE)
_WORDS = re.compile(r'"\w{4,40}"|[^\W\d_][^\W\d]*(?:[ \'&/-]{1,3}[^\W\d]+)*')
_PAGING = {"previous", "count", "total", "limit", "offset", "per_page", "page_size"}
_CAPTIONS = "thead th, th[scope=col], dt, legend, caption, form label"
_ON_EVERY_PAGE = (
    "nav, aside, footer, body > header, [role=navigation], [role=banner], template, .visually-hidden, .sr-only"
)


class Proofs:
    def __init__(self, redactor: Redactor, accounts: Iterable[str]) -> None:
        self._redactor = redactor
        self._people = {account.casefold() for account in accounts}

    def learn(self, cell: Cell) -> None:
        """Remember who is named in the data, so that a title or heading that names them is not taken."""
        for key, value in _leaves(json_of(cell)) if len(self._people) < _MOST_PEOPLE else ():
            if isinstance(value, str) and _PERSONAL_KEY.search(key) and 3 <= len(value) <= 60:
                self._people.add(value.casefold())

    def suggest(self, sample: Sample, *, of_an_object: bool) -> str | None:
        allowed = [sample.cells[role].text for role in sample.roles("through")]
        others = [cell.text for cell in sample.cells.values() if cell.outcome != "through"]
        if not allowed or not others:
            return None
        candidates = _candidates(sample.cells[sample.roles("through")[0]], of_an_object=of_an_object)
        for text in list(dict.fromkeys(filter(self._is_harmless, candidates)))[:_CANDIDATES]:
            echoed = text.strip('"').casefold() in unquote(sample.address).casefold()
            if not echoed and all(shows(text, [each]) for each in allowed) and not shows(text, others):
                return text
        return None

    def _is_harmless(self, text: str) -> bool:
        """Words only: what holds a digit is a count, a date or a key, and would not last."""
        if not (6 <= len(text) <= 60 and _WORDS.fullmatch(text)) or _SECRET_WORD.search(text) or _GREETING.search(text):
            return False
        words = text.casefold().split()
        phrases = {" ".join(words[start:end]) for end in range(len(words) + 1) for start in range(end)}
        phrases.update(re.findall(r"\w+", text.casefold()) if not text.startswith('"') else ())
        return not phrases & self._people and self._redactor.scrub(text) == text


def _candidates(cell: Cell, *, of_an_object: bool) -> Iterator[str]:
    if "html" in cell.media_type:
        soup = BeautifulSoup(cell.text, "html.parser")
        for frame in soup.select(_ON_EVERY_PAGE):
            frame.extract()
        # The heading of one object's page may be a person's name; the captions of its fields are not.
        for selector in (_CAPTIONS,) if of_an_object else (_CAPTIONS, "h1"):
            texts = [text.rstrip(":") for tag in soup.select(selector, limit=200) for text in tag.stripped_strings]
            yield from sorted(texts, key=len, reverse=True)
        return
    answer = json_of(cell)
    leaves = list(_leaves(answer))
    if of_an_object and items_in(answer) is None:  # What a list holds today is gone tomorrow.
        yield from (value for key, value in leaves if isinstance(value, str) and _HARMLESS_KEY.search(key))
    names = {key for key, _ in leaves if re.fullmatch(r"[a-z]+(?:_[a-z]+|[A-Z][a-z]+)*", key)} - _PAGING
    yield from (f'"{name}"' for name in sorted(names, key=lambda name: (-len(name), name)))


def _leaves(value: Json, key: str = "", depth: int = 4) -> Iterator[tuple[str, Json]]:
    if isinstance(value, dict):
        for name, inner in list(value.items())[:100] if depth else ():
            yield from _leaves(inner, name, depth - 1)
    elif isinstance(value, list):
        for inner in value[:100] if depth else ():
            yield from _leaves(inner, key, depth - 1)
    else:
        yield key, value
