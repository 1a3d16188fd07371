"""Compares the addresses of one object: a role that is refused most of them, and gets some."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from urllib.parse import unquote

from e2e_verification.checks.private.answers import SearchedAnswer
from e2e_verification.checks.private.watch import PrivateWatch
from e2e_verification.discovery.crawl.crawler import Crawler
from e2e_verification.discovery.crawl.parameters import items_in, json_of
from e2e_verification.discovery.crawl.surfaces import Cell, Sample, Spot
from e2e_verification.discovery.leaks.objects import SoughtObject
from e2e_verification.evidence.verdicts import Reason, ReasonCode, Status, Verdict

_IF_MEANT = "if that is meant, list it under `except`"
_OPEN = f"this role is refused {{refused}}, but gets this address of the same object; {_IF_MEANT}"
_NAMED_BY_TEXT = f"this role gets the address that the object's text names, and none for a made-up name; {_IF_MEANT}"


@dataclass
class ObjectAccess:
    """What one role gets of the addresses at which another role gets one object."""

    refused: dict[str, Spot] = field(default_factory=dict)  # By address.
    given: dict[str, Spot] = field(default_factory=dict)


async def report_open_addresses(sought: SoughtObject, crawler: Crawler, watch: PrivateWatch) -> None:
    """Make a REVIEW row for each address of an object that a role gets without a hit, though it is kept from it."""
    text, scope = sought.texts[0], crawler.url_scope
    outsiders = {role for role in crawler.target.roles if not sought.may_see_something(role)}
    seen = [place[1] for url in sought.places(watch) if (place := scope.of(url))] if text.text else []
    # An object may be named by its text. An answer at its address is then no hit, since it may be an echo.
    by_text = {unquote(each) for it in seen for each in it.partition("?")[0].split("/") if sought.is_in(unquote(each))}
    ids = [*sought.own_ids, *by_text]
    for start in sorted({start_of_object(address, ids) for address in seen} - {""}):
        spots = [spot for spot in crawler.spots() if start_of_object(spot[1].address, ids) == start]
        # A page that says "not found" is a success too, until it is compared with a made-up address.
        pages = (it for it in spots if "?" not in it[1].address and outsiders.intersection(it[1].roles("through")))
        await crawler.judge_again([spot for spot in pages if _is_html(spot[1])])
        for role, access in compare(spots).items():
            answers = [SearchedAnswer("GET", scope.url(it.kind, one.address)) for it, one in access.given.values()]
            # Where a text was shown, there is a row already, and that says nothing about the other addresses.
            silent = [answer for answer in answers if role in outsiders and not watch.has_row(role, answer)]
            if silent and len(silent) <= len(access.refused):
                reason = Reason(ReasonCode.OPEN_ADDRESS, _OPEN, refused=min(access.refused, key=len))
            elif (
                silent and sought.is_in(unquote(start)) and not await _opens_for_any_name(crawler, access, start, role)
            ):
                reason = Reason(ReasonCode.OPEN_ADDRESS, _NAMED_BY_TEXT)
            else:
                continue
            for answer in silent:
                watch.report(text, role, answer, Verdict(Status.REVIEW, reason))


async def _opens_for_any_name(crawler: Crawler, access: ObjectAccess, start: str, role: str) -> bool:
    """Say whether a role also gets an object's address with a made-up name, as it does that of a search."""
    surface, sample = next(iter(access.given.values()))
    place = surface.kind, start.rpartition("/")[0] + "/no-such-name" + sample.address.removeprefix(start)
    await crawler.visit({place: [role]})
    made_up = crawler.catalogue.surface_at(*place).samples.get(place[1])
    return made_up is not None and role in made_up.roles("through")


def _is_html(sample: Sample) -> bool:
    return any("html" in sample.cells[role].media_type for role in sample.roles("through"))


def start_of_object(address: str, ids: Iterable[str]) -> str:
    """Return an address as far as the first of these ids, if it has one: `/pages/7` for `/pages/7/history/`."""
    segments, ids = address.partition("?")[0].split("/"), set(ids)
    at = next((at for at, each in enumerate(segments) if unquote(each) in ids or each.partition(".")[0] in ids), None)
    if at is None:
        return ""
    return "/".join([*segments[:at], segments[at] if unquote(segments[at]) in ids else segments[at].partition(".")[0]])


def compare(spots: Iterable[Spot]) -> dict[str, ObjectAccess]:
    """Return, by role, how the addresses of one object answer it. Those that no other role gets say nothing."""
    by_role: defaultdict[str, ObjectAccess] = defaultdict(ObjectAccess)
    for surface, sample in (spot for spot in spots if "?" not in spot[1].address):
        through, place = sample.roles("through"), sample.address
        for role in sample.kept_out if through else ():
            by_role[role].refused[place] = surface, sample
        for role in through:
            if shows_something(sample.cells[role]):
                by_role[role].given.setdefault(place, (surface, sample))
    return by_role


def shows_something(cell: Cell) -> bool:
    """Say whether a success has content. An empty list is how many an API keeps a role out."""
    document = json_of(cell)
    return bool(cell.text.strip()) if document is None else bool(document) and items_in(document) != []
