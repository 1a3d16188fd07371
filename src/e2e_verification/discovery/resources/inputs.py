"""The fields that a write takes, whether OpenAPI or GraphQL describes them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from e2e_verification.documents.values import Json

InputPath = tuple[str, ...]
MOST_NESTED = 3

_MOST_FIELDS = 1000  # Inputs that name each other have millions.
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_PLURAL = re.compile(r"(?:(?<=ss)|(?<=[cs]h)|(?<=x)|(?<=[^aeo]us))es$|(?<![sui])s$")


class InputType(Enum):
    """What kind of value a field takes."""

    TEXT = auto()
    NUMBER = auto()
    FLAG = auto()
    CHOICE = auto()
    OBJECT = auto()
    ID = auto()
    FILE = auto()
    OTHER = auto()


@dataclass(frozen=True)
class InputField:
    """One field or argument of a write."""

    name: str
    type: InputType
    required: bool = False
    is_a_list: bool = False
    inner: tuple["InputField", ...] = ()
    suggested: tuple[Json, ...] = ()  # Its default and its examples.
    choices: tuple[Json, ...] = ()
    format: str = ""  # Such as `date-time`, or `pattern` for a text that not just any will fit.


class NestedField(NamedTuple):
    """A field, with the objects that it lies in."""

    way: tuple[InputField, ...]

    @property
    def field(self) -> InputField:
        return self.way[-1]

    @property
    def path(self) -> InputPath:
        return tuple(each.name for each in self.way)

    @property
    def is_required(self) -> bool:
        """Whether every request must have it: it is required, and so is each object that it lies in."""
        return all(each.required for each in self.way)

    @property
    def lists(self) -> int:
        """How many lists of objects it lies in."""
        return sum(each.is_a_list for each in self.way[:-1])


def leaf_fields(fields: Iterable[InputField]) -> list[NestedField]:
    """Return the fields that hold no others, the outermost first."""
    nested = [NestedField((each,)) for each in fields]
    for outer in nested:
        nested += (NestedField((*outer.way, each)) for each in outer.field.inner)
        if len(nested) >= _MOST_FIELDS:
            break
    return [each for each in nested if not each.field.inner]


def words_of(name: str) -> list[str]:
    """Return the words of a name in lower case, each in the singular: `tax`, `category` for `taxCategories`."""
    return [_PLURAL.sub("", re.sub("(?<=..)ies$", "y", word.lower())) or "s" for word in _WORD.findall(name[:200])]
