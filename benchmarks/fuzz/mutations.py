"""Changes that a fuzzer of bytes would seldom find: another type inside JSON, and one piece repeated many times."""

import json
import random
import re
from collections.abc import Iterator

REPEATS = 5000  # Past Python's limits on recursion and on the digits of a number.
_TO_REPEAT = re.compile(rb"\x01([^\x01\x02]{1,8})\x02")
_ODD_TEXTS = ["", " ", "\0", "\ud800", "²", "٣", "İ", "${", "${x}", "{{a}}", "%", "http://[", "//a:b/", "1e999"]
_ODD_VALUES = [None, True, 0, -1, 1.5, 1e308, 10**30, [], {}, [None], [[]], [{}], {"": None}, *_ODD_TEXTS]
_PIECES = [*"([{<\"'\\-9 \n.*&$%", "not ", "a.", "[0]", "{a", '{"a":', "<a>", "(a|", "1+", "${", "!", "a/", "e9"]


def expanded(data: bytes) -> bytes:
    """Return the input with each piece between the bytes 1 and 2 repeated."""
    return _TO_REPEAT.sub(lambda found: found[1] * REPEATS, data, count=2)


def unexpanded(data: bytes) -> bytes:
    return _TO_REPEAT.sub(rb"\1", data)


def with_a_piece(data: bytes, chance: random.Random) -> bytes:
    at = chance.randint(0, len(data))
    piece = chance.choice([chance.choice(_PIECES).encode(), data[at : at + chance.randint(1, 6)]])
    repeated = b"\x01" + piece + b"\x02"
    odd = chance.choice(_ODD_TEXTS).encode(errors="backslashreplace")
    return data[:at] + (repeated if chance.random() < 0.15 else odd) + data[at:]


def with_another_value(data: bytes, chance: random.Random) -> bytes | None:
    """Return JSON in which one value is replaced or missing, or None if the input is no JSON."""
    try:
        document = json.loads(data)
        places = list(_places(document))
    except (ValueError, RecursionError):
        return None
    if not places:
        return None
    (holder, key), (other, other_key) = chance.choice(places), chance.choice(places)
    value, way = holder[key], chance.random()
    if way < 0.1:
        del holder[key]
    elif way < 0.25:
        holder[key] = json.loads(json.dumps(other[other_key]))
    elif way < 0.5 and isinstance(value, str):
        at = chance.randint(0, len(value))
        holder[key] = value[:at] + chance.choice([*_ODD_TEXTS, *_PIECES]) + value[at + chance.randint(0, 2) :]
    else:
        holder[key] = chance.choice(_ODD_VALUES)
    return json.dumps(document).encode()


def _places(value: object) -> Iterator[tuple[dict | list, str | int]]:
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from _places(value[key])
