"""Reads the list that a `find` names, page by page, and tells whether that was all of it."""

import re
from collections.abc import Iterator, Set
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, urljoin, urlsplit

from e2e_verification.checks.action import ActionContext, ActionResult
from e2e_verification.checks.controls import unproven
from e2e_verification.checks.dispatch import execute_with_live_session
from e2e_verification.documents.models.checks import Find
from e2e_verification.documents.values import Json, Lookup, as_text, leaves_of, literal
from e2e_verification.drivers.errors import Blocked
from e2e_verification.drivers.http.links import next_link
from e2e_verification.evidence.verdicts import Reason, ReasonCode, Verdict
from e2e_verification.expect.jsonpath import select
from e2e_verification.expect.observation import Observation

_MORE = re.compile(r"next|more|continu|truncat|^after$|cursor", re.IGNORECASE)
_BACKWARDS = re.compile(r"(?!.*next).*(prev|before|start|first|current)", re.IGNORECASE)
_PAGING_LINK = re.compile(r"rel=\W*(prev|first|last)", re.IGNORECASE)
_PAGES = re.compile(r"pages$|last.?page$|page.?count$", re.IGNORECASE)
_TOTAL = re.compile(r"total|count|found$|hits$", re.IGNORECASE)
_LIMIT = re.compile(r"limit|per.?page|size$|^\$?top$|^take$|^first$|^max", re.IGNORECASE)
_LAST = re.compile(r"(is.?)?last(.?page)?|done", re.IGNORECASE)
_RANGE = re.compile(r"\d-\d+/(\d+)")
_USUAL_PAGE_SIZES = frozenset({10, 15, 20, 25, 30, 50, 100, 200, 250, 500, 1000})
_MOST_PAGES = 1000
_ALL_OF = re.compile(r"(?:\[\*\]|\.\*)$")


@dataclass
class ListedItems:
    """The items that a `find` was shown."""

    items: list[Json] = field(default_factory=list)
    gap: Verdict | None = None  # Why there may be more than these.


async def read_listing(find: Find, context: ActionContext) -> ListedItems:
    """Return the items of every page. Raises Blocked rather than give a part of what it can reach."""
    page, listing = find, ListedItems()
    visited: set[str] = set()
    while len(visited) < _MOST_PAGES:
        result = await execute_with_live_session(page, context, lambda _: True)
        document = _document(result)
        items = _items(find, document, context.scope)
        listing.items += items
        listing.gap = listing.gap or result.doubt
        following = _next_url(find, result, document, context.scope)
        if following is None:
            asked = [(leaf.name, leaf.value) for leaf in leaves_of(find.fields_sent)]
            asked += parse_qsl(urlsplit(result.url).query)
            if sign := sign_of_more(result.seen, asked, items, pages=len(visited) + 1, total=len(listing.items)):
                remedy = "give it `next: JSONPATH`, or a `query` that narrows the list to the marker"
                listing.gap = unproven("`find` does not read the whole list ({sign})", remedy, sign=sign)
            return listing
        if following in visited:
            break
        visited.add(following)
        page = find.model_copy(update={"path": literal(following), "query": {}})
    raise Blocked(Reason(ReasonCode.BAD_ANSWER, "`find` does not come to a last page"))


def sign_of_more(seen: Observation, asked: list[tuple[str, Json]], items: list[Json], *, pages: int, total: int) -> str:
    """Return what in the last answer points to a further page. No API says that in the same way as the next."""
    own = {id(item) for item in items}
    around = list(_fields_around(seen.json, own))
    around += [(name, value) for name, value in seen.headers.items() if name.startswith(("x-", "pagination"))]
    around += [("total", each) for each in _RANGE.findall(seen.headers.get("content-range", ""))]
    says_it_ends = pages > 1 or bool(_PAGING_LINK.search(seen.headers.get("link", "")))
    for name, value in around:
        number = _number(value)
        if "ratelimit" in name.replace("-", "").lower() or _BACKWARDS.match(name):
            continue
        if _LAST.fullmatch(name) and isinstance(value, bool):
            more = not value
        elif number is not None and (_PAGES.search(name) or _TOTAL.search(name)):
            more = number > (pages if _PAGES.search(name) else total)
        elif _MORE.search(name):
            more = value not in (None, "", False, "false")
        else:
            continue
        if more:
            return f"its answer has `{name}`"
        says_it_ends |= name.lower() != "count"  # That may be the count of this page alone.
    limits = {_number(value) for name, value in (*around, *asked) if _LIMIT.search(name)}
    is_full = bool(items) and len(items) in limits | _USUAL_PAGE_SIZES
    return f"it has {len(items)} items, as a full page would" if is_full and not says_it_ends else ""


def _fields_around(value: Json, items: Set[int]) -> Iterator[tuple[str, Json]]:
    """Yield the fields of an answer that belong to no item and to no list, and its links by their relation."""
    if isinstance(value, dict) and id(value) not in items:
        for name, inner in value.items():
            if not isinstance(inner, list):
                yield name, inner
                yield from _fields_around(inner, items)
            elif name.lower().strip("_s") == "link":
                yield from ((as_text(leaf.value), True) for leaf in leaves_of(inner) if leaf.name.startswith("rel"))


def _number(value: Json) -> int | None:
    text = as_text(value) if isinstance(value, int | str) and not isinstance(value, bool) else ""
    return int(text) if text.isdecimal() and len(text) < 19 else None


def _document(result: ActionResult) -> Json:
    if not result.holds:
        miss = next((each.observed for each in result.comparisons if not each.holds), "")
        cause = result.blocked or Reason(ReasonCode.BAD_ANSWER, miss)
        raise Blocked(cause.within("`find` did not get its list: {cause}"))
    try:
        return result.seen.json
    except ValueError:
        raise Blocked(Reason(ReasonCode.BAD_ANSWER, "`find` did not get JSON")) from None


def _items(find: Find, document: Json, lookup: Lookup) -> list[Json]:
    # A mistyped path would find nothing, and nothing found may lead to a second write: so it is an error.
    selection = select(find.items, document, lookup)
    first = selection.values[0] if selection.singular and selection.values else None
    items = first if isinstance(first, list) else selection.values
    if (
        not selection.values
        and not select(_ALL_OF.sub("", find.items), document, lookup).values
        and "?" not in find.items
    ):
        raise Blocked(Reason(ReasonCode.BAD_ANSWER, f"`find`: the answer has nothing at items: {find.items}"))
    for path in find.match:
        may_be_empty = "*" in path or "?" in path
        if items and not may_be_empty and not any(select(path, item, lookup).values for item in items):
            raise Blocked(Reason(ReasonCode.BAD_ANSWER, f"`find`: no item has {path}"))
    return items


def _next_url(find: Find, result: ActionResult, document: Json, lookup: Lookup) -> str | None:
    link = next(iter(select(find.next, document, lookup).values), None) if find.next else next_link(result.seen.headers)
    if not link:
        return None
    if isinstance(link, str):
        with suppress(ValueError):
            return urljoin(result.url, link)
    source = f"next: {find.next}" if find.next else "the header Link"
    raise Blocked(Reason(ReasonCode.BAD_ANSWER, f"`find`: {source} must give the URL of the next page"))
