"""Finds the objects that a recording has made, and the ids that the target gave them."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import pairwise
from urllib.parse import parse_qs, unquote, urlsplit

from e2e_verification.documents.values import Json, as_text, json_or, leaves_of
from e2e_verification.drivers.browser.visit import DATA_KINDS, Exchange
from e2e_verification.drivers.urls import ID_SEGMENT
from e2e_verification.evidence.journal.events import Effect
from e2e_verification.expect.pages import sent_by
from e2e_verification.recording.recorded import RecordedStep, Recording

_ID_NAME = re.compile(r"_?id|uuid|pk|key", re.IGNORECASE)
_DELETES = re.compile(r"delete|remove|destroy", re.IGNORECASE)
_SEPARATORS = re.compile(r"[/?&=#]")
_UNMISTAKABLE = 8  # An id of this length is no other object's too.
_SHORTEST_MARKED = 3
_MARKED_TYPES = ("text", "email")

JsonKeys = tuple[str | int, ...]


@dataclass(eq=False)
class MadeObject:
    """What one write of a recording has made."""

    step: RecordedStep
    write: Exchange
    texts: list[str]  # What was typed into it, at first and later.
    kind: str  # As far as its address says that, such as `order`.
    name: str  # Its kind, with a number from the second of that kind on.
    id: str = ""
    parents: set[str] = field(default_factory=set)  # What stands before its id in an address.
    changes: list[tuple[RecordedStep, Exchange]] = field(default_factory=list)  # The later writes to it.

    @property
    def capture(self) -> str:
        return f"{self.name}_id"

    @property
    def deletion(self) -> tuple[RecordedStep, Exchange] | None:
        return next((each for each in reversed(self.changes) if self._is_deleted_by(each[1])), None)

    @property
    def id_pattern(self) -> str:
        """Matches its id in an address."""
        before = "|".join(f"(?<=\\b{re.escape(parent)}[/=])" for parent in sorted(self.parents)) or "(?!)"
        return rf"(?:{r'(?<![^/=])' if len(self.id) >= _UNMISTAKABLE else before}){re.escape(self.id)}(?![\w-])"

    def has_write(self, write: Exchange) -> bool:
        """Return whether a write has made or changed it."""
        return write is self.write or any(write is each for _, each in self.changes)

    def is_named_in(self, url: str) -> bool:
        """Return whether an address holds its id."""
        return bool(self.id and re.search(self.id_pattern, url))

    def is_meant_by(self, request: Exchange) -> bool:
        """Return whether a request names it: in its address, or in its body if it goes to objects of its kind."""
        is_of_its_kind = self.kind in re.sub(r"\W", "_", request.subject.lower()) or len(self.id) >= _UNMISTAKABLE
        ids = (leaf for leaf in leaves_of(body_of(request)) if not leaf.name or re.search("(?i)(id|key)s?$", leaf.name))
        in_body = bool(self.id) and is_of_its_kind and any(as_text(leaf.value) == self.id for leaf in ids)
        return in_body or self.is_named_in(request.url)

    def is_one_of_several_in(self, request: Exchange) -> bool:
        """Return whether a request lists its id beside those of other objects, as a bulk action does."""
        address = urlsplit(request.url)
        lists: list[Json] = [*unquote(address.path).split("/"), *map(",".join, parse_qs(address.query).values())]
        if not self.is_named_in(address.path):  # Else a list in the body is one of its fields.
            lists += _columns(body_of(request))
        ids = ({*re.findall(r"[\w-]+", as_text(each))} for each in lists)
        return any(self.id in each and any(map(ID_SEGMENT.fullmatch, each - {self.id})) for each in ids)

    def _is_deleted_by(self, write: Exchange) -> bool:
        """Return whether a write deletes it, and not something that lies under its address, such as a tag."""
        segments = unquote(urlsplit(write.url).path).split("/")
        below = segments[segments.index(self.id) + 1 :] if self.id and self.id in segments else []
        return _deletes(write) and all(map(_DELETES.fullmatch, filter(None, below)))


def _columns(value: Json) -> list[Json]:
    """Return, for each place in a JSON value, what the items of the lists on its way have there."""
    columns: dict[JsonKeys, list[Json]] = {}

    def collect(inner: Json, place: JsonKeys) -> None:
        if isinstance(inner, dict):
            for key, each in inner.items():
                collect(each, (*place, key))
        elif isinstance(inner, list):
            for each in inner:
                collect(each, place)
        elif not (isinstance(inner, str) and " " in inner):  # A text may hold any numbers.
            columns.setdefault(place, []).append(inner)

    collect(value, ())
    return list(columns.values())


def body_of(request: Exchange) -> Json:
    """Return the JSON or the form's fields that a request carried."""
    with suppress(ValueError):
        return sent_by(request.as_observed) if request.sent else None
    return None


def carries(request: Exchange, text: str) -> bool:
    """Return whether a field of a request's body holds a typed text, as it is or as an editor's markup."""
    values = (leaf.value for leaf in leaves_of(body_of(request)) if isinstance(leaf.value, str))
    return any(re.sub("<[^>]*>", "", each).split() == text.split() or each == text for each in values)


def slug_of(text: str) -> str:
    """Return a text as an address would spell it."""
    return "-".join(re.findall(r"[^\W_]+", text.casefold()))


def places_of(text: str, value: Json, keys: JsonKeys = ()) -> Iterator[JsonKeys]:
    """Yield the keys that lead to each place at which a JSON value has this text."""
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from places_of(text, inner, (*keys, key))
    elif value == text.strip() or value == text:
        yield keys


def value_at(value: Json, place: JsonKeys) -> Json:
    """Return what a JSON value has at a place."""
    for key in place:
        value = value[key]  # type: ignore[index]
    return value


def id_beside(document: Json, place: JsonKeys) -> tuple[JsonKeys, str] | None:
    """Return the place and the value of the id that belongs to the outermost object around a place."""
    for depth in range(len(place)):  # An inner one is a part, such as a translation.
        holder = value_at(document, place[:depth])
        if isinstance(holder, dict) and (name := _own_id(holder)):
            return (*place[:depth], name), as_text(holder[name])
    return None


def _own_id(holder: Json) -> str:
    fields = holder.items() if isinstance(holder, dict) else ()
    return next((name for name, value in fields if _ID_NAME.fullmatch(name) and isinstance(value, int | str)), "")


def made_objects(
    recording: Recording, typed: Sequence[RecordedStep], may_be_written: Callable[[str], bool]
) -> list[MadeObject]:
    """Return the objects that the recording's writes have made, given the steps whose texts may be replaced."""
    made: list[MadeObject] = []
    for index, step in enumerate(recording.steps):
        so_far = [each for each in typed if recording.steps.index(each) <= index]
        for write in (each for each in step.writes if each.ticket and each.ticket.effect is not Effect.REFUSED):
            texts = _texts_in(write, so_far, recording)
            if known := next((each for each in reversed(made) if _is_about(write, step, each)), None):
                known.changes.append((step, write))
                known.texts += [each for each in texts if each not in known.texts]
            elif (
                texts
                and not any(texts[0] in each.texts for each in made)
                and write.method == "POST"
                and (new := _made_by(write, _kind_of(write, may_be_written), texts, index, recording))
            ):
                number = 1 + sum(each.kind == new.kind for each in made)
                new.name += f"_{number}" if number > 1 else ""
                made.append(new)
    return made


def _deletes(write: Exchange) -> bool:
    """Return whether a write says that it deletes: by its method, its address, or a field that names an action."""
    words = (as_text(leaf.value) for leaf in leaves_of(body_of(write)))
    return bool(_DELETES.search(write.subject)) or any(map(_DELETES.fullmatch, words))


def _is_about(write: Exchange, step: RecordedStep, made: MadeObject) -> bool:
    # A word that was in the address of the creation too is the name of a collection.
    words = {slug_of(each) for each in _segments(write.url)} - {slug_of(each) for each in _segments(made.write.url)}
    if slug_of(made.texts[0]) in words & {slug_of(each) for each in _segments(made.step.after.url)}:
        return True
    if made.id:
        return made.is_meant_by(write) and not made.is_one_of_several_in(write)
    return any(text in step.selectors[0] for text in made.texts) if step.selectors else False


def _texts_in(write: Exchange, typed: Sequence[RecordedStep], recording: Recording) -> list[str]:
    texts: list[str] = []
    for step in typed:
        is_free = step.input_type in _MARKED_TYPES and len(step.text) >= _SHORTEST_MARKED
        if is_free and re.search(r"[^\W\d]", step.text) and carries(write, step.text) and step.text not in texts:
            # A further word that the application has used before, such as a status, is one of its own.
            earlier = recording.steps[: recording.steps.index(step)]
            answers = (json_or(each.body) for before in earlier for each in before.exchanges if not each.ticket)
            if not (texts and any(next(places_of(step.text, each), None) is not None for each in answers)):
                texts.append(step.text)
    return texts


def _made_by(write: Exchange, kind: str, texts: list[str], index: int, recording: Recording) -> MadeObject | None:
    """Return what a write has made; None if it has changed something that was there before."""
    before, later = recording.steps[:index], recording.steps[index:]
    segments = _segments(write.url)
    made = MadeObject(later[0], write, texts, kind, kind)
    made.id = next(_ids_of(write, texts[0], before, later), "")
    sent = {as_text(leaf.value) for leaf in leaves_of(body_of(write)) if _ID_NAME.fullmatch(leaf.name)}
    # An id that the request itself holds is not new, unless the page has made it up.
    was_received = any(made.id in each.body for step in before for each in step.exchanges)
    if made.id in (*segments, *sent) and (was_received or len(made.id) < _UNMISTAKABLE) and made.id:
        return None
    if ID_SEGMENT.fullmatch(segments[-1]) or (not made.id and any(map(ID_SEGMENT.fullmatch, segments[-2:]))):
        return None
    shown = [step.after.url for step in later if step.after.shows(texts[0])]
    shown += [each.url for step in later for each in step.exchanges if texts[0] in each.body]
    made.parents = {each for each in segments[-2:] if not ID_SEGMENT.fullmatch(each)}
    for parts in map(_segments, (write.location, *shown)):
        made.parents |= {parent for parent, part in pairwise(parts) if part == made.id}
    return made


def _ids_of(write: Exchange, text: str, before: Sequence[RecordedStep], later: Sequence[RecordedStep]) -> Iterator[str]:
    """Yield what may be the id of a new object, the surest first."""
    answer = json_or(write.body)
    yield from (found[1] for place in places_of(text, answer) if (found := id_beside(answer, place)))
    yield from (as_text(leaf.value) for leaf in leaves_of(answer) if leaf.name == _own_id(dict(leaf.holder)) != "")
    yield from filter(ID_SEGMENT.fullmatch, reversed(_segments(write.location)))
    for read in (each for step in later for each in step.exchanges if each.kind in DATA_KINDS and not each.ticket):
        answer = json_or(read.body)
        yield from (found[1] for place in places_of(text, answer) if (found := id_beside(answer, place)))
    old = {each.after.url for each in before}
    for url in (step.after.url for step in later if step.after.shows(text) and step.after.url not in old):
        yield from filter(ID_SEGMENT.fullmatch, reversed(_segments(url.partition("?")[0])))


def _kind_of(write: Exchange, may_be_written: Callable[[str], bool]) -> str:
    if write.operations:
        name = re.sub("^[a-z]+_?(?=[A-Z_])", "", write.operations[0])  # Without its verb.
    else:
        plain = [each for each in urlsplit(write.url).path.split("/") if each and not ID_SEGMENT.fullmatch(each)]
        plain = [each for each in plain if may_be_written(unquote(each))]  # No mask would fit it as a name.
        name = next((each for each in reversed(plain) if each not in ("new", "add", "create")), "")
    return re.sub(r"\W|^\d", "_", name.lower(), flags=re.ASCII).strip("_").removesuffix("s") or "object"


def _segments(url: str) -> list[str]:
    parts = urlsplit(url)
    return [unquote(each) for each in _SEPARATORS.split(f"{parts.path}#{parts.fragment}?{parts.query}") if each] or [""]
