"""Comparing the paths of URLs."""

import re
from functools import lru_cache
from urllib.parse import unquote

_WILDCARDS = {"/**/": "/(?:.*/)?", "**": ".*", "*": "[^/]*"}


def ends_at(path: str, wanted: str) -> bool:
    """Whether a page's address is `wanted`, or goes on from it with `/`, `?` or `#`."""
    # Browsers percent-encode what documents write plainly.
    path, wanted = unquote(path) or "/", unquote(wanted) or "/"
    return path.startswith(wanted) and path[len(wanted) : len(wanted) + 1] in ("", "/", "?", "#")


def path_matches(glob: str, path: str) -> bool:
    """Whether the whole path fits. `*` stays within a segment, `**` crosses `/`, and all else is literal."""
    return _compiled(glob).fullmatch(path) is not None


@lru_cache(maxsize=1024)
def _compiled(glob: str) -> re.Pattern[str]:
    parts = re.split(r"(/\*\*/|\*\*|\*)", glob)
    return re.compile("".join(_WILDCARDS.get(part) or re.escape(part) for part in parts), re.DOTALL)
