"""What a query selects of a type: the least that shows access, or all that could differ between roles."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace

from graphql import (
    GraphQLField,
    GraphQLInterfaceType,
    GraphQLNamedType,
    GraphQLObjectType,
    GraphQLOutputType,
    GraphQLUnionType,
    get_named_type,
    get_nullable_type,
    is_leaf_type,
    is_list_type,
    is_non_null_type,
    is_required_argument,
)

from e2e_verification.documents.values import Json

FieldPath = tuple[str, ...]  # Names of fields, and `... on Type` where a union is narrowed.

TypeField = tuple[str, str]  # A type's name, and that of one of its fields.

ENVELOPE_FIELDS = ("items", "nodes", "edges", "node", "data", "results", "content", "records")
ERROR_HOLDERS = frozenset({"error", "errors", "userErrors", "errorCode"})
ERROR_FIELDS = ERROR_HOLDERS | {"code", "message", "reason"}
_ERROR_TYPE = re.compile(r"(?:Error|Failure|Exception|Problem|Denied|Forbidden|Unauth[a-z]+|Not[A-Z][a-z]+)$")
_ENVELOPE_TYPE = re.compile(r"(?:Connection|List|Page|Collection)$")
_MOST_ENVELOPES = 3


@dataclass(frozen=True)
class Content:
    """The objects that a field gives, and where they lie in its answer, such as under `edges` and `node`."""

    path: FieldPath
    type: GraphQLNamedType
    is_a_list: bool
    other_members: tuple[FieldPath, ...] = ()  # Of a union. A role may get only those.

    @property
    def fields(self) -> dict[str, GraphQLField]:
        return _plain_fields(self.type)

    @property
    def leaves(self) -> list[str]:
        return [name for name, field in self.fields.items() if is_leaf_type(get_named_type(field.type))]

    def least(self, not_for_all: Collection[TypeField] = ()) -> list[FieldPath]:
        """Return the shortest selection that shows access: one that is null only if the object is withheld."""
        if is_leaf_type(self.type):
            return [self.path]
        fields = self.fields
        leaves = [name for name in self.leaves if (self.type.name, name) not in not_for_all]
        sure = (name for name in leaves if is_non_null_type(fields[name].type))
        own = (*self.path, "id" if "id" in leaves else next(sure, "__typename"))
        return [own, *((*each, "__typename") for each in self.other_members)]

    def most(self, *, into_lists: bool = False) -> Iterator[FieldPath]:
        """Yield every field that needs no argument, with the leaves of an object in it and the ids of a list."""
        for name, field in self.fields.items():
            inner = content_of(field.type)
            leaves = [] if inner.is_a_list and not into_lists else [(*inner.path, leaf) for leaf in inner.leaves]
            yield from ((*self.path, name, *rest) for rest in leaves or inner.least())

    def objects_in(self, value: Json) -> list[dict[str, Json]]:
        """Return the objects in a field's value."""
        return [each for each in _values_at(value, in_answer(self.path)) if isinstance(each, dict)]


def names_an_error(type_name: str) -> bool:
    """Say whether a type's name is that of an error, which a union gives in place of its data."""
    return bool(_ERROR_TYPE.search(type_name))


def content_of(given: GraphQLOutputType, envelopes: int = _MOST_ENVELOPES) -> Content:
    """Return what a field of this type gives."""
    named = get_named_type(given)
    own = Content((), named, is_list_type(get_nullable_type(given)))
    if isinstance(named, GraphQLUnionType):
        members = sorted((each for each in named.types if not _is_an_error(each)), key=lambda it: "id" not in it.fields)
        paths = [(f"... on {each.name}",) for each in members]
        return replace(own, path=paths[0], type=members[0], other_members=tuple(paths[1:])) if members else own
    if envelopes and (name := _enveloped(own)):
        inner = content_of(own.fields[name].type, envelopes - 1)
        others = tuple((name, *each) for each in inner.other_members)
        return Content((name, *inner.path), inner.type, is_a_list=True, other_members=others)
    return own


def _is_an_error(member: GraphQLObjectType) -> bool:
    names = (each.name for each in (member, *member.interfaces))
    return any(map(names_an_error, names)) or member.fields.keys() <= ERROR_FIELDS


def _enveloped(content: Content) -> str:
    """Return the field with the objects, if this type only wraps them. An object that has a list is no envelope."""
    fields = content.fields
    if "id" in fields:
        return ""
    if content.is_a_list:
        return "node" if "node" in fields else ""
    is_one = len(fields) == 1 or _ENVELOPE_TYPE.search(content.type.name)
    lists = (
        name
        for name, field in fields.items()
        if is_list_type(get_nullable_type(field.type)) and not is_leaf_type(get_named_type(field.type))
    )
    fitting = (name for name in lists if name in ENVELOPE_FIELDS or (is_one and name not in ERROR_FIELDS))
    return min(fitting, key=lambda name: name not in ENVELOPE_FIELDS, default="")


def selection_text(paths: Iterable[FieldPath]) -> str:
    """Write paths as one selection: `{items {id name}}`."""
    below: dict[str, list[FieldPath]] = {}
    for path in filter(None, paths):
        below.setdefault(path[0], []).append(path[1:])
    fields = (f"{name} {selection_text(rest)}".rstrip() for name, rest in below.items())
    return "{" + " ".join(fields) + "}" if below else ""


def in_answer(path: FieldPath) -> FieldPath:
    """Return the keys under which a path's value stands in an answer."""
    return tuple(name for name in path if not name.startswith("..."))


def _plain_fields(named: GraphQLNamedType) -> dict[str, GraphQLField]:
    fields = named.fields if isinstance(named, GraphQLObjectType | GraphQLInterfaceType) else {}
    return {name: field for name, field in fields.items() if not any(map(is_required_argument, field.args.values()))}


def _values_at(value: Json, path: FieldPath) -> Iterator[Json]:
    if isinstance(value, list):
        for item in value:
            yield from _values_at(item, path)
    elif not path:
        yield value
    elif isinstance(value, dict):
        yield from _values_at(value.get(path[0]), path[1:])
