"""The text of a GraphQL request that a page or another tool has sent. It needs no parser."""

import re

REQUEST_KEYS = frozenset({"query", "variables", "operationName", "extensions"})
_STRING_OR_GAP = re.compile(r'("""(?:\\"""|.)*?"""|"(?:\\.|[^"\\\n])*")|(?:\s|#[^\n]*)+', re.DOTALL)


def on_one_line(query: str) -> str:
    """Return a query on one line, without its comments, each of which would hide the rest of that line."""
    return _STRING_OR_GAP.sub(lambda found: found[1] or " ", query).strip()
