"""Compares the addresses of one object: a role that is refused most of them, and gets some."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from urllib.parse import unquote

from e2e_verification.discovery.crawl.crawler import Spot
from e2e_verification.discovery.crawl.parameters import items_in, json_of
from e2e_verification.discovery.crawl.surfaces import Cell


@dataclass
class ObjectAccess:
    """What one role gets of the addresses at which another role gets one object."""

    refused: dict[str, Spot] = field(default_factory=dict)  # By address.
    given: dict[str, Spot] = field(default_factory=dict)


def start_of_object(address: str, ids: Iterable[str]) -> str:
    """Return an address as far as the first of these ids, if it has one: `/pages/7` for `/pages/7/history/`."""
    segments, ids = address.partition("?")[0].split("/"), set(ids)
    at = next((at for at, each in enumerate(segments) if unquote(each) in ids or each.partition(".")[0] in ids), None)
    return "" if at is None else "/".join([*segments[:at], segments[at].partition(".")[0]])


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
