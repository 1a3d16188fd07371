"""Sends a text's first half to every search that is known, and to those that may exist."""

from collections.abc import Collection, Iterable, Mapping

from e2e_verification.discovery.crawl.crawler import Crawler
from e2e_verification.discovery.crawl.surfaces import Place, Sample, Surface
from e2e_verification.discovery.leaks.addresses import QueryParameters, with_query

_USUAL_NAMES = ("q", "search", "query")


async def search_everywhere(crawler: Crawler, roles_by_term: Mapping[str, Collection[str]]) -> None:
    """Search for each term as its roles. Each address was found harmless before the term was put in."""
    if not roles_by_term:
        return
    known = QueryParameters(crawler).for_searches.values()
    wanted: dict[Place, Collection[str]] = {
        (kind, with_query(address, [(name, term)])): roles
        for (kind, address), name in known
        for term, roles in roles_by_term.items()
    }
    described = {(kind, address.partition("?")[0]) for (kind, address), _ in known}
    guessed = {
        (surface.kind, with_query(sample.address, ((name, term) for name in _USUAL_NAMES))): (sample, term)
        for surface, sample in crawler.spots()
        if _may_take_a_search(surface, sample) and (surface.kind, sample.address) not in described
        for term in roles_by_term
    }
    wanted |= {place: _let_in(sample, roles_by_term[term]) for place, (sample, term) in guessed.items()}
    singly: dict[Place, Collection[str]] = {}
    for surface, tried in await crawler.visit(wanted):
        plain, term = guessed.get((surface.kind, tried.address), (None, ""))
        # Some servers turn down a parameter that they do not know.
        if plain and (roles := [it for it in plain.roles("through") if it in tried.roles("unknown", "error")]):
            singly |= {(surface.kind, with_query(plain.address, [(name, term)])): roles for name in _USUAL_NAMES}
    await crawler.visit(singly)


def _may_take_a_search(surface: Surface, sample: Sample) -> bool:
    """Say whether to guess at a search parameter: at an address without ids, of which nothing says which it takes."""
    return surface.is_fixed and "?" not in sample.address and not any(it.place == "query" for it in surface.parameters)


def _let_in(sample: Sample, roles: Iterable[str]) -> list[str]:
    """Return those of the roles that get an address, or are told that it needs more."""
    cells = sample.cells
    return [it for it in roles if it in cells and (cells[it].outcome == "through" or cells[it].status in (400, 422))]
