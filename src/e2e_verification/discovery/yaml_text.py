"""Values as YAML on one line, for files in which comments and layout matter."""

import json
import re

from e2e_verification.documents.values import Json, dump_json
from e2e_verification.reports.wording import one_line

_PLAIN = re.compile(r"[A-Za-z_/$][\w./-]*", re.ASCII)
_TYPED = frozenset({"true", "false", "null", "yes", "no", "on", "off", "y", "n"})  # To us, or to other readers.


def flow(value: Json) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{flow(key)}: {flow(inner)}" for key, inner in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(flow, value))}]"
    if not isinstance(value, str):
        return dump_json(value)
    if _PLAIN.fullmatch(value) and value.lower() not in _TYPED:
        return value
    if '"' in value and "'" not in value and value.isprintable():
        return f"'{value}'"
    return json.dumps(value, ensure_ascii=not value.isprintable())


def comment(text: str) -> str:
    return f"# {one_line(text)}"
