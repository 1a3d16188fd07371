"""Path templates such as `/orders/{order_id}`: matching an address to one, and making one from an address."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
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
    url_scope = [at for at, segment in enumerate(template.partition("?")[0].split("/")) if PARAMETER.search(segment)]
    return "/".join(address.partition("?")[0].split("/")[: url_scope[-1] + 1]) if url_scope else ""


def values_at(template: str, address: str) -> dict[str, str]:
    """Return the values that an address gives to a template's parameters, as far as the two begin alike."""
    values: dict[str, str] = {}
    for wanted, segment in zip(template.split("/"), address.partition("?")[0].split("/"), strict=False):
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


class Templates:
    """Finds the template that an address belongs to. Of several, the one with the earliest fixed segments wins."""

    def __init__(self, templates: Iterable[str] = ()) -> None:
        self._fixed: dict[str, str] = {}
        self._by_length: defaultdict[int, dict[str, list[list[str]]]] = defaultdict(dict)
        for template in templates:
            self.add(template)

    def add(self, template: str) -> None:
        """Add a template to those that are matched."""
        if PARAMETER.search(template):
            pieces = [segment.split("{}") for segment in shape_of(template).split("/")]
            self._by_length[len(pieces)].setdefault(template, pieces)
        else:
            self._fixed.setdefault(shape_of(template), template)

    def of(self, address: str) -> str | None:
        """Return the template that an address fits, or None."""
        path = address.partition("?")[0].rstrip("/")
        if path in self._fixed:
            return self._fixed[path]
        segments = path.split("/")
        known = self._by_length[len(segments)]
        fitting = [template for template, pieces in known.items() if all(map(_fits, pieces, segments))]
        return min(fitting, key=lambda each: [(len(p) > 1, -len("".join(p))) for p in known[each]], default=None)


def _fits(pieces: list[str], segment: str) -> bool:
    # `pieces` is the fixed text around a segment's parameters.
    if len(pieces) == 1:
        return pieces[0] == segment
    first, *middle, last = pieces
    at = len(first) + 1
    for piece in middle:
        found = segment.find(piece, at)
        if found < 0:
            return False
        at = found + len(piece) + 1
    return segment.startswith(first) and segment.endswith(last) and at <= len(segment) - len(last)
