"""Text that shows that a role got the real thing, and that is safe to commit: no personal data, no secret."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from urllib.parse import unquote

from e2e_verification.discovery.crawl.links import texts_in
from e2e_verification.discovery.crawl.parameters import first_leaves, items_in, json_of
from e2e_verification.discovery.crawl.surfaces import Cell, Sample
from e2e_verification.documents.parse.markup import parse_markup
from e2e_verification.evidence.redaction.redactor import Redactor
from e2e_verification.expect.text_search import contains_text

_CANDIDATES = 60
_MOST_NAMES = 5000
# Only values under these names are taken, since nothing tells a person's name from any other text.
_HARMLESS_KEY = re.compile(r"(?:^|_)(?:title|item|product|sku|label|category|plan)$", re.IGNORECASE)
_PERSONAL_KEY = re.compile(r"name|login|owner|author|user|customer|mail|phone|address|street|city|birth|iban", re.I)
_SECRET_WORD = re.compile(r"pass(?:word|phrase)|secret|token|api.?key", re.IGNORECASE)
_GREETING = re.compile(r"\b(?:welcome|hello|hi|dear|signed in|logged in|good \w+)\b", re.IGNORECASE)
_WORDS = re.compile(r'"\w{4,40}"|[^\W\d_][^\W\d]*(?:[ \'&/-]{1,3}[^\W\d]+)*')
_PAGING = {"previous", "count", "total", "limit", "offset", "per_page", "page_size"}
_HEADINGS = "h1, legend, caption"  # Lesser headings often name the entries of a list, people among them.
_ON_EVERY_PAGE = (
    "nav, aside, footer, body > header, [role=navigation], [role=banner], template, .visually-hidden, .sr-only"
)


class Proofs:
    """Suggests for each row a text that only the allowed roles receive."""

    def __init__(self, redactor: Redactor, accounts: Iterable[str]) -> None:
        self._redactor = redactor
        self._people = {account.casefold() for account in accounts}
        self._titles: set[str] = set()
        self._readers: defaultdict[str, set[str]] = defaultdict(set)  # The roles that got a text, on any page.

    def learn(self, sample: Sample) -> None:
        """Remember the people and the titles in the data, and who gets which text on the pages."""
        roles = sample.roles("through")
        for key, value in (leaf for role in roles for leaf in first_leaves(json_of(sample.cells[role]))):
            if isinstance(value, str) and 3 <= len(value) <= 60:
                if _PERSONAL_KEY.search(key) and len(self._people) < _MOST_NAMES:
                    self._people.add(value.casefold())
                elif _HARMLESS_KEY.search(key) and len(self._titles) < _MOST_NAMES:
                    self._titles.add(value)
        for role in roles:
            if "html" in sample.cells[role].media_type:
                for text in texts_in(sample.cells[role].text):
                    self._readers[text].add(role)

    def suggest(self, sample: Sample, *, of_an_object: bool) -> str | None:
        """Return a text that proves access to a sample, or None."""
        allowed = [sample.cells[role].text for role in sample.roles("through")]
        others = [cell.text for cell in sample.cells.values() if cell.outcome != "through"]
        if not allowed or not others:
            return None
        cell = sample.cells[sample.roles("through")[0]]
        if "html" in cell.media_type:
            texts = self._of_page(cell.text, of_an_object=of_an_object)
            candidates = [text for text in texts if self._readers[text] <= {*sample.roles("through")}]
        else:
            candidates = list(_of_data(cell, of_an_object=of_an_object))
        for text in list(dict.fromkeys(filter(self._is_harmless, candidates)))[:_CANDIDATES]:
            echoed = text.strip('"').casefold() in unquote(sample.address).casefold()
            if not echoed and all(contains_text(text, [each]) for each in allowed) and not contains_text(text, others):
                return text
        return None

    def _of_page(self, html: str, *, of_an_object: bool) -> list[str]:
        # Never the label of a field or column: it says nothing of whose data is there.
        soup = parse_markup(html)
        for frame in soup.select(_ON_EVERY_PAGE):
            frame.extract()
        if of_an_object:  # Its heading may be a person's name, or the same for every object.
            return [text for text in soup.stripped_strings if text in self._titles]
        return [tag.get_text(" ", strip=True) for tag in soup.select(_HEADINGS, limit=_CANDIDATES)]

    def _is_harmless(self, text: str) -> bool:
        # Words only: what holds a digit is a count, a date or a key, and would not last.
        if not (6 <= len(text) <= 60 and _WORDS.fullmatch(text)) or _SECRET_WORD.search(text) or _GREETING.search(text):
            return False
        return self.may_be_written(text)

    def may_be_written(self, text: str) -> bool:
        """Say whether a text is free of secrets, and of the names that the accounts and the data have."""
        words = text.casefold().split()
        phrases = {" ".join(words[start:end]) for end in range(len(words) + 1) for start in range(end)}
        phrases.update(re.findall(r"\w+", text.casefold()) if not text.startswith('"') else ())
        return not phrases & self._people and self._redactor.scrub(text) == text


def _of_data(cell: Cell, *, of_an_object: bool) -> Iterator[str]:
    answer = json_of(cell)
    leaves = list(first_leaves(answer))
    if of_an_object and items_in(answer) is None:  # What a list holds today is gone tomorrow.
        yield from (value for key, value in leaves if isinstance(value, str) and _HARMLESS_KEY.search(key))
    names = {key for key, _ in leaves if re.fullmatch(r"[a-z]+(?:_[a-z]+|[A-Z][a-z]+)*", key)} - _PAGING
    yield from (f'"{name}"' for name in sorted(names, key=lambda name: (-len(name), name)))
