"""Gathers the hints of a crawl, ranks them, and drafts the `private` entries that follow from them."""

from collections.abc import Callable, Iterable, Iterator

from e2e_verification.discovery.crawl.crawler import Crawler
from e2e_verification.discovery.crawl.surfaces import Spot
from e2e_verification.discovery.hints.anomalies import AnomalyDetector
from e2e_verification.discovery.hints.hint import Hint, Severity
from e2e_verification.discovery.hints.objects import families_of, uneven_objects
from e2e_verification.discovery.hints.secrets import stored_secrets
from e2e_verification.discovery.hints.texts import private_texts_shown
from e2e_verification.discovery.templates import folded, object_of


def hints_of(crawler: Crawler, may_be_written: Callable[[str], bool]) -> list[Hint]:
    """Return the hints, the gravest first. `may_be_written` says whether a text may stand in a committed file."""
    surfaces, families = list(crawler.catalogue), families_of(crawler)
    spots = [(surface, sample) for surface in surfaces for sample in surface.tried]
    anonymous = [role.name for role in crawler.target.profile.roles if role.account is None]
    first = [*stored_secrets(spots), *uneven_objects(families, anonymous)]
    named = {surface.id for hint in first if hint.severity is Severity.UNEVEN_OBJECT for surface, _ in hint.spots}
    anomalies = _grouped(
        AnomalyDetector(surfaces, anonymous),
        (spot for spot in spots if spot[0].id not in named),
        crawler.catalogue.names,
    )
    texts = private_texts_shown(families, spots, anonymous, may_be_written)
    return sorted([*first, *anomalies, *texts], key=lambda hint: hint.severity)


def _grouped(detector: AnomalyDetector, spots: Iterable[Spot], names: set[str]) -> Iterator[Hint]:
    """Yield one hint for all addresses of an object that are odd in the same way."""
    groups: dict[tuple[Severity, str, str], dict[str, Spot]] = {}
    seen: set[tuple[Severity, str]] = set()
    for surface, sample in spots:
        for severity, reason in detector.of(surface, sample):
            shape = f"{surface.kind} {folded(sample.address, names)}"
            if (severity, shape) not in seen:  # One fault shows in every object alike.
                seen.add((severity, shape))
                group = groups.setdefault((severity, reason, object_of(surface.template, sample.address)), {})
                group[shape] = surface, sample
    return (Hint(severity, reason, [*group.values()]) for (severity, reason, _), group in groups.items())
