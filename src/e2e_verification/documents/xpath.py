"""XPath 1.0 as documents write it: a name matches in any namespace, and a `${name}` is only ever data."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import NamedTuple

from e2e_verification.documents.errors import suggest
from e2e_verification.documents.values import PLACEHOLDER, literal

_VALUE = PLACEHOLDER.pattern.replace("(", "(?:")
_NAME = r"[^\W\d][\w.-]*"
_TOKEN = re.compile(
    rf"""(?P<value>'(?:{_VALUE}|[^'])*+'|"(?:{_VALUE}|[^"])*+"|{_VALUE})
       | (?:(?P<prefix>{_NAME}):)?(?P<name>{_NAME}|\*)(?=\s*(?P<before>\(|::)?)
       | [0-9.]+ | :: | // | [!<>]= | \S""",
    re.VERBOSE,
)
_FUNCTIONS = (
    "boolean ceiling comment concat contains count false floor id lang last local-name name namespace-uri node "
    "normalize-space not number position processing-instruction round starts-with string string-length substring "
    "substring-after substring-before sum text translate true"
)


class XPathQuery(NamedTuple):
    """An expression for an XPath engine. The variables `$v0`, `$v1` and so on stand for its substitutions."""

    expression: str
    values: list[str]  # As they are written, with their quotes.


def query_of(path: str, namespaces_of: Callable[[str], list[str]]) -> XPathQuery:
    """Return the query for a path, or raise ValueError. A prefix counts only if the document declares it."""
    values: list[str] = []
    return XPathQuery(" ".join(_rewritten(path, namespaces_of, values)), values)


def _rewritten(path: str, namespaces_of: Callable[[str], list[str]], values: list[str]) -> Iterator[str]:
    previous, brackets, after_operand = "", 0, False
    for token in _TOKEN.finditer(path):
        text, name = token[0], token["name"]
        if text == "$":
            raise ValueError("a path starts with / or //, and a value is written ${name}")
        if name and after_operand:  # By XPath's own rule it is an operator here, such as `and` or `*`.
            name = None
        elif name and token["before"] == "(" and text not in _FUNCTIONS.split():
            raise ValueError(f"XPath 1.0 has no function {text}{suggest(text, _FUNCTIONS.split())}")
        elif name and not token["before"]:
            if not brackets and previous not in ("/", "//", "@", "::"):
                raise ValueError(f"start it with / or //, as in //{text}")
            text = _name_test(name, namespaces_of(token["prefix"]) if token["prefix"] else [], values)
        elif token["value"] and "${" in text:
            text = _variable(text, values)
        brackets += {"[": 1, "]": -1}.get(text, 0)
        after_operand = bool(name or token["value"]) or text[0] in ")].0123456789"
        yield text
        previous = token[0]


def _name_test(name: str, namespaces: list[str], values: list[str]) -> str:
    test = "*" if name == "*" else f"*[local-name()='{name}']"
    within = " or ".join(f"namespace-uri()={_variable(literal(repr(each)), values)}" for each in namespaces)
    return f"{test}[{within}]" if within else test


def _variable(written: str, values: list[str]) -> str:
    values.append(written)
    return f"$v{len(values) - 1}"


@lru_cache(maxsize=1024)
def xpath_fault(path: str) -> str | None:
    """Return what is wrong with an XPath, if anything."""
    from lxml import etree

    try:
        query = query_of(path, lambda _: [])
        etree.XPath(query.expression)(etree.Element("a"), **{f"v{index}": "0" for index in range(len(query.values))})
    except (ValueError, etree.XPathError) as error:
        return f"not an XPath such as //order/@id: {error}"
    return None
