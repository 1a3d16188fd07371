"""Taking one value out of an observation, for later steps to use."""

from e2e_verification.documents.models.expectations import Capture
from e2e_verification.documents.values import Json, Lookup, render_text
from e2e_verification.expect.jsonpath import select
from e2e_verification.expect.observation import CannotJudge, Observation, field_names
from e2e_verification.expect.patterns import Pattern
from e2e_verification.expect.values import NOTHING


class NothingCaptured(Exception):
    """The source did not give exactly one usable value. The message holds none of what it gave."""


def capture(source: Capture, seen: Observation, lookup: Lookup) -> Json:
    """Return the one value that a capture names, or raise NothingCaptured."""
    try:
        where, values = candidates(source, seen, lookup)
    except CannotJudge as reason:
        raise NothingCaptured(str(reason)) from None
    if not values:
        raise NothingCaptured(f"{where} found nothing")
    if len(values) > 1:
        raise NothingCaptured(f"{where} found {len(values)} values, and a capture takes one; narrow it")
    # An empty id would turn `/orders/${id}` into the whole collection.
    empty = values[0] is None or (isinstance(values[0], str) and not values[0].strip())
    if empty and not source.may_be_empty:
        raise NothingCaptured(f"{where} found {'null' if values[0] is None else 'empty text'}")
    return values[0]


def names_of(name: str, source: Capture) -> tuple[str, ...]:
    """Return a capture's name, and the names in the path, header, pattern or selector that it reads."""
    places = (value for value in vars(source).values() if isinstance(value, str))
    return name, *(each for place in places for each in field_names(place))


def candidates(source: Capture, seen: Observation, lookup: Lookup) -> tuple[str, list[Json]]:
    """Return where a capture looks, in words, and every value that is there."""
    if source.json_ is not None:
        try:
            document = seen.json
        except ValueError as error:
            raise NothingCaptured(f"{source.json_} found nothing, as the answer is not JSON ({error})") from None
        return source.json_, select(source.json_, document, lookup).values
    if source.xpath is not None:
        from e2e_verification.expect.xml.document import XmlDocument

        found = XmlDocument(seen).select(source.xpath, lookup)
        return source.xpath, found if isinstance(found, list) else [] if found is NOTHING else [found]
    if source.header is not None:
        where, value = f"header {source.header}", seen.headers.get(render_text(source.header, lookup).lower())
        if value is None or source.regex is None:
            return where, [] if value is None else [value]
        return f"/{source.regex}/ in {where}", _extract(source.regex, value, lookup)
    if source.url is not None:
        return f"/{source.url}/ in the page's address", _extract(source.url, seen.page.url if seen.page else "", lookup)
    if source.regex is not None:
        return f"/{source.regex}/", _extract(source.regex, seen.text, lookup)
    element = seen.page.elements.get(source.selector or "") if seen.page else None
    return f"selector {source.selector}", [element.value or element.text or ""] * element.count if element else []


def _extract(pattern: str, text: str, lookup: Lookup) -> list[Json]:
    # A page often repeats one value, such as the token in each of its forms; that is still one value.
    return list(dict.fromkeys(Pattern.written(pattern, lookup).extract(text)))
