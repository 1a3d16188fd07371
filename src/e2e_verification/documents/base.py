"""What every document model shares."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, TypeAlias

from pydantic import BaseModel, ConfigDict

from e2e_verification.documents.errors import Source
from e2e_verification.documents.substitution import names_in

if TYPE_CHECKING:
    from e2e_verification.documents.values import Json

    Value: TypeAlias = Json
else:
    Value = Any  # The parser yields nothing but JSON values, so there is nothing to validate again.


class Model(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    def names(self) -> set[str]:
        """Every `${name}` that this part of a document refers to."""
        return set(_names(self))


class Located(Model):
    """A part of a document that evidence and errors point at."""

    source: Source = Source()


def _names(value: object) -> Iterator[str]:
    if isinstance(value, BaseModel):
        for field in value.model_fields_set:
            yield from _names(getattr(value, field))
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from _names(key)
            yield from _names(item)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _names(item)
    elif isinstance(value, str):
        yield from names_in(value)
