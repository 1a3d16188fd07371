"""From what was observed to access rows, each read a second time just as a run will read it."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from e2e_verification.discovery.crawl.crawler import Crawler
from e2e_verification.discovery.crawl.surfaces import Cell, Sample, Surface, SurfaceKind
from e2e_verification.discovery.draft.anomalies import Anomaly, AnomalyDetector, Severity
from e2e_verification.discovery.draft.proofs import Proofs
from e2e_verification.documents.models.checks import AccessRow
from e2e_verification.documents.values import Json

UNSTEADY = "a second read gave another result"
_SHUT_OUT = Cell("unknown", detail="its browser login fails")


@dataclass(frozen=True)
class Draft:
    """One drafted access row."""

    id: str
    action: dict[str, Json]  # `path` or `route`, and the keys that go with it.
    cells: dict[str, Cell]  # Of every role.
    proof: str | None
    anomalies: list[Anomaly]

    @property
    def allow(self) -> list[str]:
        return [role for role, cell in self.cells.items() if cell.outcome == "through"]

    @property
    def skip(self) -> list[str]:
        return [role for role, cell in self.cells.items() if cell.outcome not in ("through", "refused")]

    @property
    def row(self) -> dict[str, Json]:
        keys: dict[str, Json] = {"id": self.id, **self.action, "allow": [*self.allow]}
        keys |= {"skip": [*self.skip]} if self.skip else {}
        keys |= {"proof": self.proof} if self.proof else {}
        return keys | {"draft": True}

    @property
    def remarks(self) -> list[str]:
        undecided = [f"{role} is skipped: {self.cells[role].detail}" for role in self.skip]
        return [*(f"SUSPICIOUS: {each.reason}" for each in self.anomalies), *undecided]


@dataclass
class Drafted:
    """The drafted rows, and the addresses left out, by reason."""

    drafts: list[Draft] = field(default_factory=list)
    left_out: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # Ids, by the reason.


async def draft(crawler: Crawler, wanted: Iterable[Surface], proofs: Proofs) -> Drafted:
    """Draft one access row for each wanted surface that the crawl could decide."""
    surfaces, result = list(crawler.catalogue), Drafted()
    anomalies = AnomalyDetector(surfaces, [role.name for role in crawler.target.profile.roles if role.account is None])
    for sample in (sample for surface in surfaces for sample in surface.tried):
        proofs.learn(sample)
    drafts, scrub = [], crawler.target.redactor.scrub_values
    for surface in wanted:
        decided = [sample for sample in surface.tried if _is_decided(sample, surface)]
        # An answer that came later may have shown a part of an address to be a secret.
        if samples := [sample for sample in decided if crawler.url_scope.may_be_written(sample.address)]:
            sample = min(samples, key=lambda each: _dullness(each, anomalies.of(surface, each)))
            cells = {role: sample.cells.get(role, _SHUT_OUT) for role in crawler.target.roles}
            proof = proofs.suggest(sample, of_an_object=not surface.is_fixed)
            odd = [replace(each, reason=scrub(each.reason)) for each in anomalies.of(surface, sample)]
            drafts.append(Draft(surface.id, crawler.action(surface, sample), cells, proof, odd))
        elif not decided:
            result.left_out[_why_undecided(surface)].append(surface.id)
    result.drafts, unsteady = await _read_again(drafts, crawler)
    steady, unsteady = await _read_again([replace(each, proof=None) for each in unsteady], crawler)
    result.drafts = sorted(result.drafts + steady, key=lambda each: (_gravity(each.anomalies), each.id))
    if unsteady:
        result.left_out[UNSTEADY] = [each.id for each in unsteady]
    return result


async def _read_again(drafts: list[Draft], crawler: Crawler) -> tuple[list[Draft], list[Draft]]:
    # Those that hold, and those that do not.
    grid = await crawler.prober.grid(
        "confirming", [AccessRow.model_validate(each.row) for each in drafts], keep_text=False
    )
    holds = [
        all(cell.outcome == each.cells[role].outcome for role, cell in cells.items())
        for each, cells in zip(drafts, grid, strict=True)
    ]
    pairs = list(zip(drafts, holds, strict=True))
    return [each for each, held in pairs if held], [each for each, held in pairs if not held]


def _is_decided(sample: Sample, surface: Surface) -> bool:
    # Where nobody gets through, only a plain no from all tells a closed door from a wrong address.
    plain_no = all(cell.outcome == "refused" and cell.status in (401, 403) for cell in sample.cells.values())
    return bool(sample.roles("through")) or (plain_no and surface.kind is SurfaceKind.API and surface.is_fixed)


def _dullness(sample: Sample, anomalies: list[Anomaly]) -> tuple[int, int, bool, int]:
    # The best sample shows a likely fault, or else tells the most: someone's private object beats a public one.
    through, refused = len(sample.roles("through")), len(sample.roles("refused"))
    return min(_gravity(anomalies), Severity.ANONYMOUS), -through - refused, not refused, -min(through, refused)


def _gravity(anomalies: list[Anomaly]) -> int:
    return anomalies[0].severity if anomalies else len(Severity) + 1


def _why_undecided(surface: Surface) -> str:
    if not surface.tried:
        return "a bound was reached first" if surface.samples else "no value for its parameters; give them in `vars`"
    cells = [cell for sample in surface.tried for cell in sample.cells.values()]
    telling = max(cells, key=lambda cell: (cell.outcome != "refused", cell.status))
    if telling.status // 100 == 3:
        return "it only redirects"
    return f"nobody got through ({telling.detail})"
