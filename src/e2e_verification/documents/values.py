"""JSON values with exact decimals, as documents and responses hold them."""

from decimal import Decimal
from typing import TypeAlias, cast

import simplejson

Json: TypeAlias = "bool | int | Decimal | str | list[Json] | dict[str, Json] | None"


def parse_json(text: str) -> Json:
    """Parse JSON, keeping every digit. Raises ValueError for anything else."""
    try:
        return cast(Json, simplejson.loads(text, use_decimal=True, object_pairs_hook=_unambiguous))
    except RecursionError:
        raise ValueError("JSON is nested too deeply") from None
    except ArithmeticError:
        raise ValueError("a number in the JSON is out of range") from None


def _unambiguous(pairs: list[tuple[str, Json]]) -> dict[str, Json]:
    """Clients differ on which of two values counts, and a check must not pass on the one that it happened to get."""
    mapping = dict(pairs)
    if len(mapping) < len(pairs) and (keys := [key for key, value in pairs if mapping[key] != value]):
        raise ValueError(f"the key {dump_json(keys[0])} stands twice, with different values")
    return mapping


def dump_json(value: Json, *, indent: int | None = None) -> str:
    return simplejson.dumps(value, ensure_ascii=False, indent=indent, use_decimal=True)


def as_text(value: Json) -> str:
    """A value as it reads inside a longer text."""
    return value if isinstance(value, str) else dump_json(value)
