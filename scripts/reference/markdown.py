"""The pieces of Markdown that the reference pages share."""

import re
from collections.abc import Iterable, Sequence

_CODE_SPAN = re.compile(r"(`[^`]+`)")
# What help texts and descriptions write without backticks: a substitution, a flag, a variable or a key.
_BARE_CODE = re.compile(r"\$\{[^}]+\}|(?<![\w-])--?[a-z][a-z-]+|(?<![\w/])[A-Za-z0-9]+(?:_[A-Za-z0-9]+)+\b")


class Undescribed(Exception):
    """Something that a user can write has no description."""


def described(name: str, description: str | None) -> str:
    """Return a description as one line of Markdown, in which no sign has a meaning by accident."""
    if not (description and description.strip()):
        raise Undescribed(name)
    parts = _CODE_SPAN.split(" ".join(description.split()))
    parts[::2] = [_BARE_CODE.sub(r"`\g<0>`", re.sub(r"[<*]", r"\\\g<0>", part)) for part in parts[::2]]
    return "".join(parts)


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Return a table. A bar in a cell stays text."""
    first, *others = ("| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in (header, *rows))
    return "\n".join([first, "|---" * len(header) + "|", *others])


def link(heading: str, text: str = "") -> str:
    """Return a link to a heading of the same page."""
    anchor = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
    return f"[{text or heading}](#{anchor})"


def listed(words: Iterable[str], last_joint: str) -> str:
    """Return words as in "a, b or c"."""
    *first, last = words
    return f"{', '.join(first)} {last_joint} {last}" if first else last
