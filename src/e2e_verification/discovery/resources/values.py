"""Chooses what a drafted write sends: canaries in free text, and something harmless wherever a value is required."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from e2e_verification.discovery.graphql.acting_fields import acts
from e2e_verification.discovery.openapi.spec import Node
from e2e_verification.discovery.resources.inputs import (
    InputField,
    InputPath,
    InputType,
    NestedField,
    leaf_fields,
    words_of,
)
from e2e_verification.discovery.resources.kinds import ID, ObjectKind
from e2e_verification.documents.values import Json, as_text, leaves_of, literal, map_texts

_MOST_CANARIES = 3
_OF_PROSE = "title name subject label description summary body text content note comment message remark caption"
# These take one of a few words, so a value that the crawl saw is nobody's data.
_OF_CHOICES = """status state type kind mode level priority visibility currency country language locale timezone unit
    format color colour icon layout method"""
_OF_OTHER_DATA = """at by on date time created updated modified url uri link href email mail phone path ref parent owner
    user author collection item table model entity target version hash password token secret key"""
_PROSE, _OF_FEW = _OF_PROSE.split(), frozenset(_OF_CHOICES.split())
_NO_FREE_TEXT = _OF_FEW.union(_OF_OTHER_DATA.split())
_NOT_PROSE = re.compile(r"[\d\W]+|[\da-f-]{16,}|\d{4}-\d\d-\d\d.*|\S+@\S+|\w+://.*|/\S*", re.IGNORECASE)
_ONE_WORD = re.compile(r"[A-Za-z#][\w/-]{0,23}")
_SHOWS = frozenset({"enabled", "published", "public", "visible", "active", "listed"})
_HIDES = frozenset({"private", "hidden", "draft"})
_BY_FORMAT: dict[str, Json] = {
    "date": "2099-01-01",
    "date-time": "2099-01-01T00:00:00Z",
    "time": "12:00:00",
    "email": "${marker}@example.invalid",
    "uri": "https://example.invalid/${marker}",
    "url": "https://example.invalid/${marker}",
}
_TRIED_NUMBER = 43


def canary(name: str) -> str:
    """Return the canary for a field of this name."""
    return f"${{canary.{re.sub(r'[^A-Za-z0-9_]', '_', name)}}}"


def values_by_name(objects: Iterable[Node]) -> dict[str, list[Json]]:
    """Return the plain values that objects have under each name, the most frequent first."""
    counts = Counter((leaf.name, leaf.value) for leaf in leaves_of([*objects]) if isinstance(leaf.value, str | int))
    values: dict[str, list[Json]] = {}
    for (name, value), _ in counts.most_common():
        values.setdefault(name, []).append(value)
    return values


@dataclass
class BodyWriter:
    """Writes the bodies of one kind's `create` and `update`."""

    kind: ObjectKind
    anywhere: Mapping[str, list[Json]]  # The values of all kinds' fields, by name.
    reference: Callable[[InputField], str]  # What stands for the id of another object; empty if nothing does.
    may_be_written: Callable[[str], bool]
    doubts: dict[str, None] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._seen = values_by_name(self.kind.observed.objects)
        self._created: dict[str, Json] = {}

    def is_free_text(self, field: InputField) -> bool:
        """Say whether a field is likely to take any text."""
        seen, last = self._seen.get(field.name, []), (words_of(field.name) or [""])[-1]
        if field.type is not InputType.TEXT or field.format or field.is_a_list or last in _NO_FREE_TEXT:
            return False
        is_a_code = last == "code" and not _OF_FEW.isdisjoint(words_of(field.name))
        return not is_a_code and not (seen and all(_NOT_PROSE.fullmatch(as_text(each)) for each in seen))

    def texts(self, avoid: Callable[[NestedField], bool]) -> list[NestedField]:
        """Return the fields of `create` that get a canary, the most telling first."""
        kind, by_name = self.kind, dict[str, NestedField]()
        most_lists = 1 + all(each.is_a_list for each in kind.creation)  # A write for many objects is given one.
        for each in leaf_fields(kind.creation):
            name = each.field.name
            is_shown = name != kind.key and (not kind.shown or name in kind.shown)
            if is_shown and self.is_free_text(each.field) and each.lists <= most_lists and not avoid(each):
                by_name.setdefault(name, each)
        ranked = sorted(by_name.values(), key=lambda each: (not _is_reached(each), self._prose_rank(each.field)))
        likely = [each for each in ranked if self._prose_rank(each.field) <= len(_PROSE) and _is_reached(each)]
        # A column that may not be null often has no default, whatever the input says.
        needed = [each for each in ranked if each.field.required or each.field.name in kind.never_null]
        chosen = likely[:_MOST_CANARIES] or ranked[:1]
        holders = {each.path[:-1] for each in chosen}
        return chosen + [each for each in needed if each not in chosen and each.path[:-1] in holders]

    def _prose_rank(self, field: InputField) -> int:
        last = (words_of(field.name) or [""])[-1]
        has_spaces = any(" " in as_text(each) for each in self._seen.get(field.name, ()))
        return _PROSE.index(last) if last in _PROSE else len(_PROSE) + (not has_spaces)

    def creation(self, texts: Sequence[NestedField], *, hidden: bool) -> Node:
        """Return the body of `create`. With `hidden`, it turns off each flag that would publish the object."""
        given: dict[InputPath, Json] = {each.path: canary(each.field.name) for each in texts}
        for each in leaf_fields(self.kind.creation) if hidden else ():
            is_a_switch = not (_SHOWS | _HIDES).isdisjoint(words_of(each.field.name))
            if each.field.type is InputType.FLAG and is_a_switch and _is_reached(each) and not each.lists:
                given[each.path] = _unpublished(each.field)
        # Its readers are guessed from the most private object, and a new one is often public unless it says so.
        is_closed = any(cell.outcome != "through" for cells in self.kind.observed.reads for cell in cells.values())
        for each in leaf_fields(self.kind.creation) if is_closed else ():
            if _is_reached(each) and not each.lists and (value := _private(each.field)):
                given[each.path] = value
        body = self._filled(self.kind.creation, given, ())
        self._created = {leaf.name: leaf.value for leaf in leaves_of(body)}
        return body

    def change(self, texts: Sequence[NestedField]) -> Node | None:
        """Return the body of `update`, which gives one of these texts a new canary. None if it takes none of them."""
        kind, fields = self.kind, leaf_fields(self.kind.change)
        changed = next((each for text in texts for each in fields if each.field.name == text.field.name), None)
        if changed is None:
            return None
        kept = (each for each in fields if kind.is_replaced and each.field.name in self._created)
        given = {each.path: self._created[each.field.name] for each in kept if not each.field.is_a_list}
        given |= {kind.id_in_change: ID} if kind.id_in_change else {}
        return self._filled(kind.change, given | {changed.path: canary(f"new_{changed.field.name}")}, ())

    def other_value(self, field: InputField) -> Json:
        """Return a value that a new object is unlikely to have in this field; None if there is none to be sure of."""
        usual = [self._created.get(field.name), *field.suggested[:1], *self._seen.get(field.name, ())]
        usual = [each for each in usual if each is not None]
        if field.is_a_list:
            return None
        if field.type is InputType.FLAG:
            return not usual[0] if usual else True
        if field.type is InputType.CHOICE:
            return _as_written(next((each for each in _harmless(field.choices)[::-1] if each not in usual[:1]), None))
        if field.type is InputType.NUMBER:
            return _TRIED_NUMBER
        return "${marker}-tried" if self.is_free_text(field) else None

    def _filled(self, fields: Sequence[InputField], given: Mapping[InputPath, Json], way: InputPath) -> Node:
        body: Node = {}
        for each in fields:
            path = (*way, each.name)
            is_wanted = any(other[: len(path)] == path for other in given)
            if not (is_wanted or each.required):
                continue
            if each.is_a_list and not is_wanted:
                body[literal(each.name)] = []
                continue
            if path in given:
                value = given[path]
            elif each.type is InputType.OBJECT:
                value = self._filled(each.inner, given, path)
            else:
                value = self._created[each.name] if each.name in self._created else self._required(each)
            body[literal(each.name)] = [value] if each.is_a_list else value
        return body

    def _required(self, field: InputField) -> Json:
        words = words_of(field.name)
        suggested = [each for each in field.suggested if self.may_be_written(as_text(each))]
        seen = [*self._seen.get(field.name, ()), *self.anywhere.get(field.name, ())]
        if field.type is InputType.FLAG:
            return _unpublished(field)
        if field.type is InputType.CHOICE:
            usual = (each for each in (*suggested, *seen, *_harmless(field.choices)) if each in field.choices)
            return _as_written(next(usual, field.choices[0] if field.choices else None))
        if reference := self.reference(field):
            return reference
        if field.type is InputType.NUMBER:
            return _as_written(next(iter(suggested), 1))
        if form := next((each for each in (field.format, *words[-1:]) if each in _BY_FORMAT), ""):
            return _BY_FORMAT[form]
        if field.type is InputType.TEXT and not _OF_FEW.isdisjoint(words):
            suggested += [each for each in seen if _ONE_WORD.fullmatch(str(each)) and self.may_be_written(str(each))]
        if self.is_free_text(field) and (not self.kind.shown or field.name in self.kind.shown):
            return "${marker}"  # It may have to be unique.
        # The example of any other text, or of an id, may name something that only the description's author had.
        if not (suggested and field.type is not InputType.ID and (field.format or not _OF_FEW.isdisjoint(words))):
            self.doubts[f"nothing says what `{field.name}` takes here; give it a value"] = None
        return _as_written(suggested[0]) if suggested else "?"


def _is_reached(nested: NestedField) -> bool:
    """Say whether a field lies only in objects that are sent anyway."""
    return all(each.required for each in nested.way[:-1])


def _unpublished(field: InputField) -> bool:
    return not _HIDES.isdisjoint(words_of(field.name))


def _private(field: InputField) -> Json:
    """Return the value by which a field makes an object private, if it has one."""
    if field.type is InputType.FLAG:
        return words_of(field.name) in (["private"], ["is", "private"])
    return next((each for each in field.choices if as_text(each).lower() == "private"), None)


def _harmless(choices: Collection[Json]) -> list[Json]:
    return [each for each in choices if not acts(f"{as_text(each).lower()}_")]


def _as_written(value: Json) -> Json:
    return map_texts(value, literal)
