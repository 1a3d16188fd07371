"""Reads a list of routes, as people write one and as frameworks print one."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice, product
from pathlib import Path

from e2e_verification.documents.errors import DocumentError, Problem, Source, fatal_error
from e2e_verification.documents.parse.text_files import read_text

MOST_ROUTES, _LONGEST_ROUTE, _MOST_VARIANTS = 10_000, 1000, 20
_METHODS = frozenset({"GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE"})
_DIGITS = r"\d+"
_BY_CONVERTER = {"int": _DIGITS, "long": _DIGITS, "uuid": r"[0-9a-fA-F-]{32,36}"}
_NAMED = re.compile(
    r"<(?:(?P<converter>\w+)(?:\([^()]*\))?:)?(?P<angled>\w+)>"
    r"|\{(?P<braced>[A-Za-z_][\w.-]*)(?::(?P<type>[^{}/]*(?:\{[\d,]+\}[^{}/]*)*))?\??\}"
    r"|(?<=[/.-]):(?P<coloned>[A-Za-z_]\w*)\??"
)
_GROUP_START = re.compile(r"\((?:\?P?<(?P<name>\w+)>|(?P<plain>\?:))?")
_CLASS = re.compile(r"(?:\\[dwS]|\[(?:\\.|[^\]\\])+\]|\.(?=[*+]))(?:[*+]\??|\{[\d,]+\})?")
_WORD = re.compile(r"[\w-]+")
_NO_PATH = "is no path; write one from the root of the site, such as /pages/{id}/, or start the line with #"


@dataclass(frozen=True, slots=True)
class RouteParameter:
    """What one parameter of a route takes."""

    pattern: str = ""  # A regular expression; empty if it takes anything.
    choices: tuple[str, ...] = ()  # Words that it is known to take.

    @property
    def is_numeric(self) -> bool:
        return self.pattern in (_DIGITS, "[0-9]+")


@dataclass(frozen=True, slots=True)
class ListedRoute:
    """A path from the root of the site, with `{name}` for each parameter. It may have a query."""

    template: str
    parameters: dict[str, RouteParameter] = field(default_factory=dict)


def read_routes(path: Path) -> list[ListedRoute]:
    """Return the routes of a file that take a GET, or raise DocumentError with each line that is none."""
    routes: list[ListedRoute] = []
    problems = []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        try:
            routes += routes_in(line)
        except ValueError as error:
            problems.append(Problem(Source(str(path), number), "", str(error)))
        if len(routes) > MOST_ROUTES:
            raise fatal_error(str(path), number, f"lists more than the limit of {MOST_ROUTES:,} routes")
    if problems:
        raise DocumentError(problems[:20])
    return routes


def routes_in(line: str) -> list[ListedRoute]:
    """Return what one line stands for. Further columns, such as a view's name, are passed over."""
    if len(line) > _LONGEST_ROUTE:
        raise ValueError(f"is longer than the limit of {_LONGEST_ROUTE:,} characters; put one path on each line")
    words = [word.strip("\"'") for word in re.sub(r"(^|\s)#.*", "", line).split()]
    # In lower case, a later column is a view's name.
    columns = [re.split("[,|]", word if at else word.upper()) for at, word in enumerate(words)]
    methods = {each for column in columns for each in column} & _METHODS
    others = [
        word for word, column in zip(words, columns, strict=True) if not _METHODS.issuperset(filter(None, column))
    ]
    if not others or (methods and "GET" not in methods):
        return []
    written = next((word for word in others if word.startswith(("/", "^", "http://", "https://"))), None)
    written = written or (others[0] if len(others) == 1 or "/" in others[0] else None)
    if written is None:
        raise ValueError(_NO_PATH)
    parameters: dict[str, RouteParameter] = {}
    pieces = list(_pieces(re.sub(r"^https?://[^/]*|\(\.:format\)$", "", written), parameters))
    variants = ("".join(each).lstrip("/") for each in islice(product(*pieces), _MOST_VARIANTS))
    return [ListedRoute(f"/{each}", parameters) for each in dict.fromkeys(variants)]


def _pieces(written: str, parameters: dict[str, RouteParameter]) -> Iterator[list[str]]:
    """Yield the alternatives for each piece of a route, and note its parameters."""

    def parameter(name: str | None, pattern: str = "", choices: tuple[str, ...] = ()) -> list[str]:
        name = name if name and name not in parameters else f"{name or 'part'}{len(parameters) + 1}"
        parameters[name] = RouteParameter(pattern, choices)
        return [f"{{{name}}}"]

    at = 0
    while at < len(written):
        if found := _GROUP_START.match(written, at):
            at = _end_of_group(written, at)
            inner, is_optional = written[found.end() : at - 1], written[at : at + 1] in ("?", "*")
            at += written[at : at + 1] in ("?", "*", "+")
            choices = tuple(each for each in inner.split("|") if _WORD.fullmatch(each))
            if len(choices) == len(inner.split("|")):
                yield [*choices, *([""] if is_optional else [])]
            elif found["plain"] and not choices:
                parts = ["".join(each) for each in islice(product(*_pieces(inner, parameters)), _MOST_VARIANTS)]
                yield [*parts, *([""] if is_optional else [])]
            else:
                yield parameter(found["name"], _checked(inner), () if "(" in inner else choices)
        elif found := _NAMED.match(written, at):
            at, kind = found.end(), found["converter"] or found["type"] or ""
            pattern = _BY_CONVERTER.get(kind) or ("" if kind.isalnum() else _checked(kind))
            yield parameter(found["angled"] or found["braced"] or found["coloned"], pattern)
        elif found := _CLASS.match(written, at):
            at = found.end()
            yield parameter(None, _checked(found[0]))
        else:
            piece = written[at : at + 2] if written[at] == "\\" else written[at]
            at += len(piece)
            is_optional_slash = piece == "?" and not re.match(r"[\w\[\]-]+=", written[at:])
            if piece in "{}<>)":
                raise ValueError(f"has a '{piece}' that belongs to no parameter; write one as {{name}}")
            yield [""] if piece in ("^", "$", r"\Z", r"\A", "*") or is_optional_slash else [piece[-1]]


def _end_of_group(written: str, start: int) -> int:
    depth = 0
    for found in re.finditer(r"\\.|\[(?:\\.|[^\]\\])*\]|[()]", written[start:]):
        depth += {"(": 1, ")": -1}.get(found[0], 0)
        if depth == 0:
            return start + found.end()
    raise ValueError("has a '(' that is never closed")


def _checked(pattern: str) -> str:
    try:
        re.compile(pattern)
    except (re.error, RecursionError, OverflowError) as error:
        raise ValueError(f"has a pattern that is no regular expression: {error}") from None
    return pattern
