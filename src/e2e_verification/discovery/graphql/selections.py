"""What a query selects of a type: the least that shows access, or all that could differ between roles."""

from collections.abc import Iterable, Iterator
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
from e2e_verification.drivers.acting_addresses import is_action

FieldPath = tuple[str, ...]  # Names of fields, and `... on Type` where a union is narrowed.

_MOST_ENVELOPES = 3


@dataclass(frozen=True)
class Content:
    """The objects that a field gives, and where they lie in its answer, such as under `edges` and `node`."""

    path: FieldPath
    type: GraphQLNamedType
    is_a_list: bool

    @property
    def fields(self) -> dict[str, GraphQLField]:
        return _plain_fields(self.type)

    @property
    def leaves(self) -> list[str]:
        return [name for name, field in self.fields.items() if is_leaf_type(get_named_type(field.type))]

    @property
    def least(self) -> FieldPath:
        """The shortest selection that shows access: one that is null only if the object is withheld."""
        if is_leaf_type(self.type):
            return self.path
        sure = (name for name in self.leaves if is_non_null_type(self.fields[name].type))
        return (*self.path, "id" if "id" in self.leaves else next(sure, "__typename"))

    def most(self) -> Iterator[FieldPath]:
        """Yield every field that needs no argument, with the leaves of an object in it and the ids of a list."""
        for name, field in self.fields.items():
            inner = content_of(field.type)
            leaves = [] if inner.is_a_list else [(*inner.path, leaf) for leaf in inner.leaves]
            yield from ((*self.path, name, *rest) for rest in leaves or [inner.least])

    def objects_in(self, value: Json) -> list[dict[str, Json]]:
        """Return the objects in a field's value."""
        return [each for each in _values_at(value, in_answer(self.path)) if isinstance(each, dict)]


def acts(name: str) -> bool:
    """Say whether a field's name says that it changes something, by the rule for addresses."""
    return is_action(f"/{name}")


def content_of(given: GraphQLOutputType, envelopes: int = _MOST_ENVELOPES) -> Content:
    """Return what a field of this type gives."""
    named = get_named_type(given)
    own = Content((), named, is_list_type(get_nullable_type(given)))
    if isinstance(named, GraphQLUnionType) and named.types:  # Its other members are usually errors.
        member = next((each for each in named.types if "id" in each.fields), None)
        return replace(own, path=(f"... on {member.name}",), type=member) if member else own
    if "id" in own.fields or not envelopes:
        return own
    for name, field in own.fields.items():
        inner = content_of(field.type, envelopes - 1)
        is_listed = name == "node" if own.is_a_list else is_list_type(get_nullable_type(field.type))
        if is_listed and inner.fields and (name == "items" or "id" in inner.fields):
            return Content((name, *inner.path), inner.type, is_a_list=True)
    return own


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
    return {
        name: field
        for name, field in fields.items()
        if not any(map(is_required_argument, field.args.values())) and not acts(name)
    }


def _values_at(value: Json, path: FieldPath) -> Iterator[Json]:
    if isinstance(value, list):
        for item in value:
            yield from _values_at(item, path)
    elif not path:
        yield value
    elif isinstance(value, dict):
        yield from _values_at(value.get(path[0]), path[1:])
