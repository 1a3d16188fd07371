"""`find`: the items of a listing that are ours, whatever the server made of the filter."""

import re
from collections.abc import AsyncIterator
from urllib.parse import urljoin

import httpx

from e2e_verification.checks.acting import Acting, Performed
from e2e_verification.checks.perform import live
from e2e_verification.documents.checks import Find
from e2e_verification.documents.substitution import Lookup, literal, render
from e2e_verification.documents.values import Json
from e2e_verification.expect.jsonpath import select
from e2e_verification.expect.matching import same
from e2e_verification.target.errors import Blocked

_MOST_PAGES = 1000
_ALL_OF = re.compile(r"(?:\[\*\]|\.\*)$")


async def pages_of(find: Find, acting: Acting) -> AsyncIterator[tuple[list[Json], bool]]:
    """Each page's items, and whether its session was shown to be alive. Raises Blocked rather than give a part."""
    page = find
    visited: set[str] = set()
    while len(visited) < _MOST_PAGES:
        performed = await live(page, acting, lambda _: True)
        document = _document(performed)
        yield _items(find, document, acting.scope), not performed.review
        following = _next_url(find, performed, document, acting.scope)
        if following is None:
            return
        if following in visited:
            break
        visited.add(following)
        page = find.model_copy(update={"path": literal(following), "query": {}})
    raise Blocked("`find` does not come to a last page")


def is_match(find: Find, item: Json, lookup: Lookup) -> bool:
    return all(
        any(same(value, render(wanted, lookup)) for value in select(path, item, lookup).values)
        for path, wanted in find.match.items()
    )


def _document(performed: Performed) -> Json:
    if not performed.holds:
        miss = next((each.observed for each in performed.comparisons if not each.holds), "")
        raise Blocked(f"`find` did not get its list: {performed.blocked or miss}")
    try:
        return performed.seen.json
    except ValueError:
        raise Blocked("`find` did not get JSON") from None


def _items(find: Find, document: Json, lookup: Lookup) -> list[Json]:
    """A mistyped path would find nothing, and nothing found may lead to a second write: so it is an error."""
    selection = select(find.items, document, lookup)
    first = selection.values[0] if selection.singular and selection.values else None
    items = first if isinstance(first, list) else selection.values
    if (
        not selection.values
        and not select(_ALL_OF.sub("", find.items), document, lookup).values
        and "?" not in find.items
    ):
        raise Blocked(f"`find`: the answer has nothing at items: {find.items}")
    for path in find.match:
        may_be_empty = "*" in path or "?" in path
        if items and not may_be_empty and not any(select(path, item, lookup).values for item in items):
            raise Blocked(f"`find`: no item has {path}")
    return items


def _next_url(find: Find, performed: Performed, document: Json, lookup: Lookup) -> str | None:
    if find.next:
        link = next(iter(select(find.next, document, lookup).values), None)
    else:
        links = httpx.Response(200, headers={"link": performed.seen.headers.get("link", "")}).links
        link = links.get("next", {}).get("url")
    if link and not isinstance(link, str):
        raise Blocked(f"`find`: next: {find.next} must give the URL of the next page")
    return urljoin(performed.url, link) if link and isinstance(link, str) else None
