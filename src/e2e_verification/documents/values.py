"""JSON values with exact decimals, as documents and responses hold them."""

from decimal import Decimal
from typing import TypeAlias, cast

import simplejson

Json: TypeAlias = "bool | int | Decimal | str | list[Json] | dict[str, Json] | None"


def parse_json(text: str) -> Json:
    """Parse JSON, keeping every digit. Raises ValueError for anything else."""
    try:
        return cast(Json, simplejson.loads(text, use_decimal=True))
    except RecursionError:
        raise ValueError("JSON is nested too deeply") from None


def dump_json(value: Json, *, indent: int | None = None) -> str:
    return simplejson.dumps(value, ensure_ascii=False, indent=indent, use_decimal=True)


def as_text(value: Json) -> str:
    """A value as it reads inside a longer text."""
    return value if isinstance(value, str) else dump_json(value)
