"""Path templates such as `/orders/{order_id}`: matching an address to one, and making one from an address."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from urllib.parse import parse_qsl, unquote

from e2e_verification.drivers.urls import ID_SEGMENT

PARAMETER = re.compile(r"(?<!\$)\{([^{}/]+)\}")
_SLUG = re.compile(r"\w+(?:-\w+){3,}")
_FILE_TYPE = re.compile(r"\.[A-Za-z]\w{1,4}$")


def parameters_of(template: str) -> list[str]:
    """Return the names of a template's parameters."""
    return PARAMETER.findall(template)


def filled(template: str, values: Mapping[str, str]) -> str:
    """Put values in place of a template's parameters."""
    return PARAMETER.sub(lambda found: values[found[1]], template)


def shape_of(template: str) -> str:
    """Return a template without its parameter names, so that two spellings compare equal."""
    return PARAMETER.sub("{}", template).rstrip("/")


def object_of(template: str, address: str) -> str:
    """Return an address as far as its last parameter: `/orders/7` for `/orders/7/receipt`. Empty if it has none."""
    places = [at for at, segment in enumerate(template.partition("?")[0].split("/")) if PARAMETER.search(segment)]
    return "/".join(address.partition("?")[0].split("/")[: places[-1] + 1]) if places else ""


@cache
def with_distinct_names(template: str) -> str:
    """Return a template in which no two parameters have one name, as they may in one that was made from an address."""
    numbers = Counter[str]()

    def numbered(found: re.Match[str]) -> str:
        numbers[found[1]] += 1
        return found[0] if numbers[found[1]] == 1 else f"{{{found[1]}_{numbers[found[1]]}}}"

    return PARAMETER.sub(numbered, template)


def values_at(template: str, address: str) -> dict[str, str]:
    """Return the values that an address gives to a template's parameters, as far as the two begin alike."""
    values: dict[str, str] = {}
    for wanted, segment in zip(
        with_distinct_names(template).partition("?")[0].split("/"), address.partition("?")[0].split("/"), strict=False
    ):
        if (found := PARAMETER.fullmatch(wanted)) and segment:
            values[found[1]] = segment
        elif wanted != segment:
            break
    return values


def folded(address: str, names: Collection[str] = ()) -> str:
    """Return the template behind an address. `names` are texts that are known to name an object."""
    place, _, query = address.partition("?")
    path = "/".join(_folded_segment(segment, names) for segment in place.split("/"))
    pairs = sorted(parse_qsl(query))
    return path + ("?" + "&".join(f"{name}={_folded_segment(value, names)}" for name, value in pairs) if pairs else "")


def _folded_segment(segment: str, names: Collection[str]) -> str:
    stem = _FILE_TYPE.sub("", segment)
    if len(stem) < 200 and ID_SEGMENT.fullmatch(stem):
        return "{id}" + segment[len(stem) :]
    if unquote(segment) in names or _SLUG.fullmatch(segment):
        return "{name}"
    return "{name}" + segment[len(stem) :] if unquote(stem) in names else segment


def noun_of(template: str) -> str:
    """Return what a path is about, in the singular: `order` for `/orders/search` and for `/shop/order/{id}`."""
    words = [word for word in template.partition("?")[0].lower().split("/") if word and "{" not in word]
    words = [word for word in words if word not in ("search", "list", "all")]
    return re.sub(r"(ies|y|(?<=s)es|(?<!s)s)$", "", words[-1]) if words else ""


@dataclass
class _Segments:
    """The templates that begin with the same segments."""

    fixed: dict[str, "_Segments"] = field(default_factory=dict)  # By the next segment.
    open: dict[str, "_Segments"] = field(default_factory=dict)  # Likewise, for those that have a parameter.
    template: str | None = None  # The one that ends here.


class Templates:
    """Finds the template that an address belongs to. Of several, the one with the earliest fixed segments wins."""

    def __init__(self, templates: Iterable[str] = ()) -> None:
        self._root = _Segments()
        for template in templates:
            self.add(template)

    def add(self, template: str) -> None:
        """Add a template to those that are matched."""
        node = self._root
        for segment in shape_of(template).split("/"):
            node = (node.open if "{}" in segment else node.fixed).setdefault(segment, _Segments())
        node.template = node.template or template

    def of(self, address: str) -> str | None:
        """Return the template that an address fits, or None."""
        nodes = [self._root]  # The likeliest first.
        for segment in address.partition("?")[0].rstrip("/").split("/"):
            nodes = [each for node in nodes for each in _following(node, segment)]
        return next((node.template for node in nodes if node.template), None)


def _following(node: _Segments, segment: str) -> Iterator[_Segments]:
    if segment in node.fixed:
        yield node.fixed[segment]
    fitting = (shape for shape in node.open if _fits(shape.split("{}"), segment))
    yield from (node.open[shape] for shape in sorted(fitting, key=lambda each: -len(each.replace("{}", ""))))


def _fits(pieces: list[str], segment: str) -> bool:
    # `pieces` is the fixed text around a segment's parameters.
    first, *middle, last = pieces
    at = len(first) + 1
    for piece in middle:
        found = segment.find(piece, at)
        if found < 0:
            return False
        at = found + len(piece) + 1
    return segment.startswith(first) and segment.endswith(last) and at <= len(segment) - len(last)
