"""Compares the copies of an object that the roles were given, to find the fields that are null only for some."""

from collections.abc import Iterator, Mapping, Sequence

from e2e_verification.discovery.graphql.selections import ERROR_FIELDS, FieldPath
from e2e_verification.documents.values import Json

_DEEPEST = 6


def null_for_some(objects_by_role: Sequence[Sequence[Mapping[str, Json]]]) -> set[FieldPath]:
    """Return the fields that are null for one role and not for another, in the same object."""
    copies: dict[str, list[Json]] = {}
    for objects in objects_by_role:
        for each in objects if len(objects) == 1 or all("id" in each for each in objects) else ():
            copies.setdefault(str(each.get("id")), []).append(dict(each))
    return {path for same in copies.values() for path in _nulls_in(same)}


def _nulls_in(values: Sequence[Json], path: FieldPath = ()) -> Iterator[FieldPath]:
    objects = [each for each in values if isinstance(each, dict)]
    if None in values and any(each is not None for each in values):
        yield path
    if objects[1:] and len(path) < _DEEPEST and _are_one(objects):
        for name in objects[0]:
            yield from _nulls_in([each.get(name) for each in objects], (*path, name))


def _are_one(objects: Sequence[Mapping[str, Json]]) -> bool:
    """Say whether these are copies of one object. Without an id, a text that differs tells them apart."""
    names = ["id"] if "id" in objects[0] else objects[0].keys() - ERROR_FIELDS
    kinds = (str, int) if "id" in objects[0] else (str,)
    return all(len({value for each in objects if isinstance(value := each.get(name), kinds)}) < 2 for name in names)
