"""What a page or an HTML answer shows to a person, in a form in which two of them can be compared."""

import re
from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import unquote, urlsplit

from e2e_verification.documents.parse.markup import parse_markup
from e2e_verification.drivers.urls import hash_route

NEXT_TO_NOTHING, _A_SHORT_MESSAGE = 40, 200  # In characters.
_FRAME = "nav, header, footer, aside, [role=navigation], [role=banner], [role=contentinfo]"
_NO_CONTENT = ["form", "h1", "h2", "a", "button"]
_WORD = re.compile(r"\w+")


@dataclass(frozen=True)
class Pane:
    """The page's own part, without the menus around it."""

    text: str  # Without headings, controls and messages.
    pieces: Sequence[str]  # All of its text, element by element.
    has_rows: bool  # In a table that does not lay out a form.
    has_data: bool = False  # In a table or a field.
    has_picture: bool = False  # Or a frame, of some size.
    is_bare: bool = False  # Not even a heading or a control.
    headings: str = ""  # Only of HTML that no browser drew, where nothing else tells content from a message.

    @property
    def is_a_message(self) -> bool:
        """Whether it holds no data, and no more text than a refusal or an error has."""
        return not self.has_data and len(self.text) < _A_SHORT_MESSAGE

    @property
    def content(self) -> set[str]:
        """Those of its pieces that are no heading, control or message."""
        return {piece for piece in self.pieces if " ".join(piece.split()) in self.text and _WORD.search(piece)}

    @property
    def is_empty(self) -> bool:
        return not self.has_data and len(self.text + self.headings) < NEXT_TO_NOTHING


@dataclass
class View:
    """What a role was shown at an address."""

    url: str  # As it was asked for.
    status: int
    ended_at: str  # Where the role was sent on to, if anywhere.
    read: Callable[[], tuple[Sequence[str], Pane]]  # Gives all text and the pane. Parsing is slow, and seldom needed.
    one_line: bool = False
    seconds: float = 0  # How long a page was watched until it was judged.
    answered: Set[str] = frozenset()  # A page's requests for data that succeeded.
    refused: Set[str] = frozenset()  # Those that were refused.
    unanswered: Set[str] = frozenset()  # Those that were still open.

    @cached_property
    def _content(self) -> tuple[Sequence[str], Pane]:
        return self.read()

    @property
    def pane(self) -> Pane:
        return self._content[1]

    def lines(self, *others: "View", of_pane: bool = False) -> set[str]:
        """Return its lines without what differs between equal pages: numbers, and words of the views' addresses."""
        echoed = {word for view in (self, *others) for word in _words(split_last_segment(view.url)[1])}
        kept = (
            " ".join(word for word in _words(line) if word not in echoed and not any(map(str.isdigit, word)))
            for line in (self.pane.pieces if of_pane else self._content[0])
        )
        return set(filter(None, kept))

    def is_like(self, other: "View") -> bool:
        """Return whether it ends in the same way as the other, and shows nothing that the other does not."""
        if (self.status, self.ended_at.partition("?")[0]) != (other.status, other.ended_at.partition("?")[0]):
            return False
        own, others = self.lines(other), other.lines(self)
        return (own <= others if own else not others) and self._count_figures() <= other._count_figures()

    def _count_figures(self) -> int:
        """Return how many pieces of the pane are numbers alone, as the cells of a table may be."""
        echoed = set(_words(split_last_segment(self.url)[1]))
        pieces = (set(_words(piece)) - echoed for piece in self.pane.pieces)
        return sum(bool(words) and all(any(map(str.isdigit, word)) for word in words) for words in pieces)


def read_markup(markup: str) -> tuple[Sequence[str], Pane]:
    """Return the text that HTML shows before any script has run, and its pane."""
    document = parse_markup(markup)
    for unseen in document.select("head, title, script, style, template, noscript"):
        unseen.extract()
    everything = [*document.stripped_strings]
    for frame in document.select(_FRAME):
        frame.extract()
    pane = document.select_one("main, [role=main]") or document
    has_rows = any(cell.get_text(strip=True) for cell in pane.select("td:not(form td, :has(form, input))"))
    text = " ".join(each.strip() for each in pane.find_all(string=True) if not each.find_parent(_NO_CONTENT))
    headings = " ".join(each.get_text(strip=True) for each in pane.select(":is(h1, h2):not(form *)"))
    pieces = [*pane.stripped_strings]
    return everything, Pane(" ".join(text.split()), pieces, has_rows, has_data=has_rows, headings=headings)


def split_last_segment(url: str) -> tuple[str, str, str]:
    """Return what stands before the last segment of a URL's path or hash route, that segment, and the rest."""
    parts = urlsplit(url)
    start = url.index("#") + 1 if hash_route(parts.fragment) else len(f"{parts.scheme}://{parts.netloc}")
    path = re.split("[?#]", url[start:], maxsplit=1)[0].rstrip("/")
    before = start + path.rfind("/") + 1
    return url[:before], url[before : start + len(path)], url[max(before, start + len(path)) :]


def _words(text: str) -> list[str]:
    return _WORD.findall(unquote(text).casefold().replace("_", " "))
