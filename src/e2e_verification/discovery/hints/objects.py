"""Compares the addresses of each object: a role that is refused `/pages/6/edit/`, but gets `/pages/6/history/`."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from e2e_verification.discovery.crawl.crawler import Crawler
from e2e_verification.discovery.crawl.surfaces import Offer, Place, Spot, Surface, SurfaceKind, varied
from e2e_verification.discovery.hints.hint import Hint, Severity, in_a_sentence
from e2e_verification.discovery.leaks.addresses import with_values
from e2e_verification.discovery.leaks.open_addresses import compare
from e2e_verification.discovery.templates import PARAMETER, shape_of, values_at
from e2e_verification.drivers.acting_addresses import is_action

_OBJECTS_OF_A_KIND = 6
_PUBLIC_SHARE = 4  # An object is public if a stranger gets more than one of its addresses for so many refusals.


@dataclass
class KnownObject(Offer):
    """An object, known by how its addresses begin, with those that were tried."""

    start: str
    spots: list[Spot] = field(default_factory=list)

    @property
    def lacking(self) -> set[str]:
        """The roles whose lists lack it, or that are refused one of its addresses."""
        refused = {role for _, each in self.spots if each.roles("through") for role in each.kept_out}
        return (self.passed_over - self.shown_to) | refused


@dataclass
class Family:
    """The routes that begin alike, as far as their first parameters, and the objects that they are about."""

    surfaces: list[Surface] = field(default_factory=list)
    objects: dict[str, KnownObject] = field(default_factory=dict)

    def reached_by(self, role: str, beside: KnownObject) -> set[str]:
        """Return the routes at which a role gets some other object."""
        others = (each for each in self.objects.values() if each is not beside)
        return {surface.id for each in others for surface, sample in each.spots if role in sample.roles("through")}


def families_of(crawler: Crawler) -> list[Family]:
    """Group the crawl's surfaces and samples by the objects that they are about."""
    families: defaultdict[Place, Family] = defaultdict(Family)
    for surface in crawler.catalogue:
        length = _length_of_start(surface.template) if surface.kind is not SurfaceKind.QUERY else 0
        if not length:
            continue
        family = families[surface.kind, shape_of("/".join(surface.template.split("/")[:length]))]
        family.surfaces.append(surface)
        for sample in surface.samples.values():
            start = "/".join(sample.address.partition("?")[0].split("/")[:length])
            known = family.objects.setdefault(start, KnownObject(start))
            known.absorb(sample)
            known.spots += [(surface, sample)] if sample.cells else []
    return list(families.values())


def _length_of_start(template: str) -> int:
    """Return how many segments name the object: those up to the end of the first run of parameters."""
    whole = [bool(PARAMETER.fullmatch(each)) for each in template.partition("?")[0].split("/")]
    if "#" in template or True not in whole:
        return 0
    start = whole.index(True)
    return next((at for at in range(start, len(whole)) if not whole[at]), len(whole))


async def try_addresses_of_objects(crawler: Crawler) -> None:
    """Try every route of a few objects of each kind, and first of those that some role's list lacks."""
    members = {role.name for role in crawler.target.profile.roles if role.account}
    wanted: dict[Place, Collection[str]] = {}
    for family in families_of(crawler):
        real = (each for each in family.objects.values() if each.shown_to or _was_reached(each))
        # An object that one member has and another lacks tells most.
        ranked = sorted(real, key=lambda each: (not each.lacking & members, len(each.lacking & members)))
        if len(family.surfaces) < 2 or not (ranked and ranked[0].lacking & members):
            continue
        drawn_by_server = (each for each in family.surfaces if not each.is_scripted)
        for surface in drawn_by_server:
            for known in varied(ranked, _OBJECTS_OF_A_KIND):
                address = with_values(surface, values_at(surface.template, known.start))
                is_new = not any(each is surface for each, _ in known.spots)
                if address and is_new and not is_action(address) and crawler.url_scope.may_be_written(address):
                    wanted[surface.kind, address] = crawler.target.roles
    await crawler.visit(wanted)


def _was_reached(known: KnownObject) -> bool:
    return any(sample.roles("through") for _, sample in known.spots)


def uneven_objects(families: list[Family], anonymous: Collection[str]) -> Iterator[Hint]:
    """Yield a hint for each kind of object that a role is kept from on the whole, and still gets at some addresses."""
    for family in families:
        first: dict[str, Spot] = {}  # By route. One fault shows in every object alike.
        roles: dict[str, None] = {}
        refusals: list[str] = []
        for known in sorted(family.objects.values(), key=lambda each: len(each.lacking)):
            by_role = compare(known.spots)
            if any(len(by_role[role].given) > len(by_role[role].refused) / _PUBLIC_SHARE for role in anonymous):
                continue
            for role, access in by_role.items():
                # What it is refused of every object is a limit of the role, and says nothing about this one.
                reached = family.reached_by(role, known)
                refused = [address for address, (surface, _) in access.refused.items() if surface.id in reached]
                if access.given and len(access.given) <= len(refused):
                    roles[role] = None
                    refusals += [] if refusals else [min(refused, key=len)]
                    first = {spot[0].id: spot for spot in access.given.values()} | first
        if first:
            closed = f"other addresses of the same object are closed, like {refusals[0]}"
            reason = f"open to {in_a_sentence([*roles])}, though {closed}"
            yield Hint(Severity.UNEVEN_OBJECT, reason, sorted(first.values(), key=lambda spot: spot[1].address))
