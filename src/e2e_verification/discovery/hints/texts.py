"""Learns which texts are private from who is refused an object, and finds them in the refused roles' other answers."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field

from e2e_verification.discovery.crawl.links import texts_in
from e2e_verification.discovery.crawl.parameters import first_leaves, json_of
from e2e_verification.discovery.crawl.surfaces import Cell, Sample, Spot
from e2e_verification.discovery.hints.hint import Hint, Severity, in_a_sentence
from e2e_verification.discovery.hints.objects import Family, KnownObject
from e2e_verification.documents.parse.markup import unescape
from e2e_verification.documents.values import Json, literal

# A few words. What has a digit in it is a date, a count or a key, and changes with each seeding.
_PHRASE = re.compile(r"(?=.{8,80}$)[^\W\d_]+(?:[ ,.'’&:-]{1,3}[^\W\d_]+)+[.!?]?")
_FIELD_VALUE = re.compile(r"""<input\b[^<>]*\bvalue="([^"<>]{8,200})\"""")
_MOST_HINTS = 10


@dataclass
class _Learned:
    """A text of one object."""

    text: str
    known: KnownObject
    seen_at: Sample
    kept_from: set[str] = field(default_factory=set)


def private_texts_shown(
    families: list[Family], spots: Sequence[Spot], anonymous: Collection[str], may_be_written: Callable[[str], bool]
) -> Iterator[Hint]:
    """Yield a hint for each object whose text is shown elsewhere to a role that is refused the object."""
    phrases = _Phrases()
    readers: defaultdict[str, list[tuple[str, Spot]]] = defaultdict(list)
    for spot in spots:
        for role in spot[1].roles("through"):
            for text in phrases.of(spot[1].cells[role]):
                readers[text].append((role, spot))
    hints: dict[str, Hint] = {}
    shown_to_anyone: set[str] = set()
    for family in families:
        for known in family.objects.values():
            learned = [each for each in _learn(family, known, phrases) if may_be_written(each.text)]
            beside = {id(it) for other in family.objects.values() if other is not known for _, it in other.spots}
            learned = [each for each in learned if not _is_a_label(readers[each.text], beside)]
            found = [(each, _hits(each, readers[each.text], anonymous)) for each in learned if each.text not in hints]
            # Of an object's texts, the one that is shown in most places is most likely its name.
            best, hits = max(found, key=lambda pair: (len(pair[1]), pair[0].text), default=(None, []))
            if best and hits:
                hints[best.text] = _hint(best, hits, readers[best.text])
                shown_to_anyone |= {best.text for role, _ in hits if role in anonymous}
    yield from (hints[text] for text in sorted(hints, key=lambda text: text not in shown_to_anyone)[:_MOST_HINTS])


class _Phrases:
    """The phrases in answers, each answer read once."""

    def __init__(self) -> None:
        self._known: dict[str, frozenset[str]] = {}

    def of(self, cell: Cell) -> frozenset[str]:
        if cell.text not in self._known:
            self._known[cell.text] = frozenset(filter(_is_a_phrase, _texts_of(cell)))
        return self._known[cell.text]


def _is_a_phrase(text: str) -> bool:
    return " " in text and _PHRASE.fullmatch(text) is not None


def _texts_of(cell: Cell) -> Iterator[str]:
    if "html" in cell.media_type:
        yield from texts_in(cell.text)
        yield from (unescape(each).strip() for each in _FIELD_VALUE.findall(cell.text))
    elif "json" in cell.media_type:
        yield from (value.strip() for _, value in first_leaves(json_of(cell), depth=6) if isinstance(value, str))
    else:
        yield from (line.strip() for line in cell.text[:10_000].splitlines())


def _learn(family: Family, known: KnownObject, phrases: _Phrases) -> list[_Learned]:
    """Return what all who get an object see of it, and no other object of its kind has at the same route."""
    learned: dict[str, _Learned] = {}
    gets_some = {role for _, sample in known.spots for role in sample.roles("through")}
    for surface, sample in known.spots:
        through = sample.roles("through")
        kept_from = {role for role in sample.kept_out if surface.id in family.reached_by(role, known)}
        if not (through and kept_from):
            continue
        others = (each for it in family.objects.values() if it is not known for one, each in it.spots if one is surface)
        common = {text for each in others for role in each.roles("through") for text in phrases.of(each.cells[role])}
        for text in frozenset.intersection(*(phrases.of(sample.cells[role]) for role in through)) - common:
            learned.setdefault(text, _Learned(text, known, sample)).kept_from |= kept_from
    # Who may read an object, though not change it, may see its texts.
    counts = Counter(role for _, each in known.spots for role in each.roles("through"))
    counts.subtract(role for _, each in known.spots if each.roles("through") for role in each.kept_out)
    for each in learned.values():
        each.kept_from -= {role for role in gets_some if counts[role] > 0}
    return list(learned.values())


def _is_a_label(readers: list[tuple[str, Spot]], of_other_objects: set[int]) -> bool:
    """Say whether a text also stands at an address of another object of its kind, which is open to all."""
    return any(id(sample) in of_other_objects and not sample.kept_out for _, (_, sample) in readers)


def _hits(learned: _Learned, readers: list[tuple[str, Spot]], anonymous: Collection[str]) -> list[tuple[str, Spot]]:
    if any(role in anonymous and role not in learned.kept_from for role, _ in readers):  # It is public.
        return []
    # Its own addresses have been compared already.
    own = {id(sample) for _, sample in learned.known.spots}
    return [(role, spot) for role, spot in readers if role in learned.kept_from and id(spot[1]) not in own]


def _hint(learned: _Learned, hits: list[tuple[str, Spot]], readers: list[tuple[str, Spot]]) -> Hint:
    sample = learned.seen_at
    roles, allow = list(dict.fromkeys(role for role, _ in hits)), sample.roles("through")
    allow += [role for role in dict.fromkeys(role for role, _ in readers) if role not in (*allow, *learned.kept_from)]
    name = "-".join(re.findall(r"[^\W_]+", learned.known.start))
    entry: dict[str, Json] = {"id": name, "text": literal(learned.text), "allow": [*allow], "draft": True}
    reason = f"a text of {sample.address} is shown to {in_a_sentence(roles)}, for whom that address is closed"
    return Hint(Severity.PRIVATE_TEXT, reason, [*{spot[0].id: spot for _, spot in hits}.values()], entry)
