"""The control that an object is ours: the field that got the marker shows a value that this scenario wrote there."""

import re
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from enum import Enum, auto
from urllib.parse import unquote

from e2e_verification.documents.parse.markup import parse_markup
from e2e_verification.documents.values import Json, Leaf, as_text, leaves_of
from e2e_verification.expect.observation import Observation
from e2e_verification.expect.reading import readings, reads_in
from e2e_verification.expect.values import same


class Ownership(Enum):
    """Whose object an answer shows."""

    OURS = auto()
    SOMEONE_ELSES = auto()
    MENTIONS_MARKER = auto()  # It shows no marked field, but the marker. So does a record that quotes ours.
    UNKNOWN = auto()


@dataclass(frozen=True)
class Marks:
    """How one write's object is told from others."""

    marker: str
    values: Mapping[str, Sequence[Json]]  # By the field that got the marker: all that the scenario wrote there.
    ids: Mapping[str, Json]  # By the field that each came from: the ids by which it would be removed.
    inner_fields: Set[str]  # Those that were written into a part of the object, which may have an id of its own.

    def owner_of(self, seen: Observation) -> Ownership:
        """Tell whose object an answer shows at the ids."""
        shown = self._marked_fields(seen)
        at_id = [leaf for leaf in shown if self._has_our_id(leaf)]
        if candidates := at_id or [leaf for leaf in shown if not self._has_another_id(leaf)]:
            return Ownership.OURS if any(map(self._was_written, candidates)) else Ownership.SOMEONE_ELSES
        if self.ids and any(map(self._was_written, shown)):  # Ours is there, under another id.
            return Ownership.SOMEONE_ELSES
        return Ownership.MENTIONS_MARKER if reads_in(self.marker, _without_menus(seen.text)) else Ownership.UNKNOWN

    def as_stored(self, seen: Observation) -> list[Json]:
        """Return what the target has made of the marked values, in an answer right after the write."""
        return [leaf.value for leaf in self._marked_fields(seen) if self.marker in as_text(leaf.value).lower()]

    def _marked_fields(self, seen: Observation) -> list[Leaf]:
        try:
            fields = leaves_of(seen.json)
        except ValueError:
            fields = _form_fields(seen.text)
        return [leaf for leaf in fields if leaf.name and leaf.name in self.values]

    def _was_written(self, leaf: Leaf) -> bool:
        # An editor may wrap a text in a paragraph, or change its case.
        read_as = {each.strip().casefold() for each in readings(leaf.value)} if isinstance(leaf.value, str) else ()
        return any(
            same(leaf.value, each) or as_text(each).strip().casefold() in read_as for each in self.values[leaf.name]
        )

    def _has_our_id(self, leaf: Leaf) -> bool:
        return any(self._id_matches(leaf))

    def _has_another_id(self, leaf: Leaf) -> bool:
        return leaf.name not in self.inner_fields and not all(self._id_matches(leaf))

    def _id_matches(self, leaf: Leaf) -> Iterator[bool]:
        for name, captured in self.ids.items():
            if name in leaf.holder:
                yield _names_it(as_text(captured), as_text(leaf.holder[name]), leaf.holder)


def _names_it(captured: str, own_id: str, holder: Mapping[str, Json]) -> bool:
    """Return whether a capture names an object. It may be a whole address, with the id or a slug at its end."""
    if "/" not in captured:
        return captured == own_id
    slug = unquote(captured.partition("?")[0].rstrip("/").rpartition("/")[2])
    has_id = re.search(rf"(?<![^\W_]){re.escape(own_id)}(?![^\W_])", re.sub(r"^\w+://[^/]*", "", captured))
    return bool(has_id) or (not slug.isdecimal() and slug in holder.values())


def _without_menus(text: str) -> str:
    """Return a page without what stands beside every object, such as a list of recent changes."""
    if not re.search("<nav|<aside|role=", text, re.IGNORECASE):
        return text
    document = parse_markup(text)
    for menu in document.select("nav, aside, [role=navigation], [role=complementary]"):
        menu.extract()
    return str(document)


def _form_fields(markup: str) -> Iterator[Leaf]:
    if re.search("<(input|textarea)", markup, re.IGNORECASE):
        for field in parse_markup(markup).select("input[name], textarea[name]"):
            if value := str(field.get("value") or field.get_text().strip()):  # An empty one is for a new object.
                yield Leaf(str(field["name"]), value, {})
