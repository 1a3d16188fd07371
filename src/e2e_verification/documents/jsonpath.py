"""JSONPath as documents write it. Most paths are plain, and those need no JSONPath library."""

import re
from functools import lru_cache

from e2e_verification.documents.values import PLACEHOLDER

_SEGMENT = re.compile(
    r"""\.([A-Za-z_][A-Za-z0-9_]*)
      | \[(0|-?[1-9][0-9]{0,14})\]
      | \['([^'\\\x00-\x1f]*)'\]
      | \["([^"\\\x00-\x1f]*)"\]""",
    re.VERBOSE,
)


@lru_cache(maxsize=4096)
def plain_segments(path: str) -> tuple[str | int, ...] | None:
    """Return the names and indexes of a path such as `$.a['b c'][0]`; None for any other path, valid or not."""
    if not path.startswith("$"):
        return None
    segments: list[str | int] = []
    position = 1
    while position < len(path):
        found = _SEGMENT.match(path, position)
        if found is None:
            return None
        name, index, single_quoted, double_quoted = found.groups()
        segments.append(int(index) if index else name or single_quoted or double_quoted or "")
        position = found.end()
    return tuple(segments)


@lru_cache(maxsize=4096)
def path_fault(path: str) -> str | None:
    """Return what is wrong with a JSONPath, if anything. A `${name}` may stand for a name, an index or a literal."""
    spellings = dict.fromkeys(PLACEHOLDER.sub(stand_in, path) for stand_in in ("0", "a"))
    if any(plain_segments(spelling.replace("[*]", "[0]")) is not None for spelling in spellings):
        return None
    if "${" in path:
        spellings[PLACEHOLDER.sub("0", re.sub(r"(?<=\.)\$\{[^{}]*\}", "a", path))] = None
    faults = [_syntax_fault(spelling) for spelling in spellings]
    return faults[-1] if all(faults) else None


def _syntax_fault(path: str) -> str | None:
    import jsonpath_rfc9535

    try:
        jsonpath_rfc9535.compile(path)
    except RecursionError:
        return "it is nested too deeply"
    except jsonpath_rfc9535.JSONPathError as error:
        return str(error)
    except (ArithmeticError, ValueError):
        return "a number in it is out of range"
    return None
