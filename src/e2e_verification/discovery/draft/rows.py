"""From what was observed to access rows, each of which is then run, by the code of a run."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from e2e_verification.discovery.crawl.crawler import Crawler
from e2e_verification.discovery.crawl.surfaces import Cell, Sample, SharedAnswer, Surface, SurfaceKind
from e2e_verification.discovery.draft.proofs import Proofs
from e2e_verification.discovery.draft.refusals import denied_rule, mark_shared_refusals
from e2e_verification.discovery.hints.collect import hints_of
from e2e_verification.discovery.hints.hint import Hint, Severity
from e2e_verification.documents.models.checks import Denied
from e2e_verification.documents.values import Json, dump_json

UNSTEADY = "a second read gave another result"
_SHUT_OUT = Cell("unknown", detail="its browser login fails")


@dataclass(frozen=True)
class Draft:
    """One drafted access row."""

    id: str
    action: dict[str, Json]  # `path`, `route` or `graphql`, and the keys that go with it.
    cells: dict[str, Cell]  # Of every role.
    proof: str | None
    hints: list[Hint]
    known_refusals: Denied  # The profile's.

    @property
    def allow(self) -> list[str]:
        return [role for role, cell in self.cells.items() if cell.outcome == "through"]

    @property
    def undecided(self) -> list[str]:
        return [role for role, cell in self.cells.items() if cell.outcome not in ("through", "refused")]

    @property
    def row(self) -> dict[str, Json]:
        keys: dict[str, Json] = {"id": self.id, **self.action, "allow": [*self.allow]}
        keys |= {"undecided": [*self.undecided]} if self.undecided else {}
        keys |= {"denied": rule} if (rule := denied_rule(self.cells.values(), self.known_refusals)) else {}
        keys |= {"proof": self.proof} if self.proof else {}
        return keys | {"draft": True}

    @property
    def remarks(self) -> list[str]:
        undecided = [f"{role} is undecided: {self.cells[role].detail}" for role in self.undecided]
        return [*(f"SUSPICIOUS: {each.reason}" for each in self.hints), *undecided]


@dataclass
class Drafted:
    """The drafted rows, and the addresses left out, by reason."""

    drafts: list[Draft] = field(default_factory=list)
    hints: list[Hint] = field(default_factory=list)
    left_out: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # Ids, by the reason.

    @property
    def cells(self) -> list[Cell]:
        return [cell for each in self.drafts for cell in each.cells.values()]


async def draft(crawler: Crawler, wanted: Iterable[Surface], proofs: Proofs) -> Drafted:
    """Draft one access row for each wanted surface that the crawl could decide."""
    surfaces, result = list(crawler.catalogue), Drafted()
    for sample in (sample for surface in surfaces for sample in surface.tried):
        proofs.learn(sample)

    def may_be_written(answer: SharedAnswer) -> bool:
        return (proofs if answer.key == "text" else crawler.url_scope).may_be_written(str(answer.value))

    mark_shared_refusals(surfaces, may_be_written)
    profile, scrub, drafts = crawler.target.profile, crawler.target.redactor.scrub_values, []
    result.hints = [replace(each, reason=scrub(each.reason)) for each in hints_of(crawler, proofs.may_be_written)]
    hints_at: defaultdict[int, list[Hint]] = defaultdict(list)  # By the id of a sample.
    for hint in result.hints:
        for _, sample in hint.spots if hint.severity is not Severity.PRIVATE_TEXT else ():  # That is about no one row.
            hints_at[id(sample)].append(hint)
    for surface in wanted:
        decided = [sample for sample in surface.tried if _is_decided(sample, surface)]
        # An answer that came later may have shown a part of an address to be a secret.
        if samples := [sample for sample in decided if _may_be_written(sample, crawler)]:
            samples.sort(key=lambda each: _rank(each, hints_at[id(each)]))
            for name, sample in _one_for_each_owner(surface, samples).items():
                cells = {role: sample.cells.get(role, _SHUT_OUT) for role in crawler.target.roles}
                by_text = not sample.in_browser and surface.kind is not SurfaceKind.QUERY
                proof = proofs.suggest(sample, of_an_object=not surface.is_fixed) if by_text else None
                odd = hints_at[id(sample)]
                drafts.append(Draft(name, crawler.action(surface, sample), cells, proof, odd, profile.denied))
        elif not decided:
            result.left_out[_why_undecided(surface)].append(surface.id)
    result.drafts, unsteady = await _read_again(drafts, crawler)
    steady, unsteady = await _read_again([replace(each, proof=None) for each in unsteady], crawler)
    result.drafts = sorted(result.drafts + steady, key=lambda each: (_worst_severity(each.hints), each.id))
    if unsteady:
        result.left_out[UNSTEADY] = [each.id for each in unsteady]
    return result


def _may_be_written(sample: Sample, crawler: Crawler) -> bool:
    variables = [dump_json(sample.keys["variables"])] if "variables" in sample.keys else []
    return all(map(crawler.url_scope.may_be_written, (sample.address, *variables)))


def _one_for_each_owner(surface: Surface, samples: list[Sample]) -> dict[str, Sample]:
    """Return the first sample, and any that is private to a role which the others keep out."""
    chosen = {surface.id: samples[0]}
    anywhere = {role for sample in samples for role in sample.roles("through")}
    for sample in samples[1:]:
        owners = [role for role in sample.roles("through") if all(role in each.kept_out for each in chosen.values())]
        if owners and sample.kept_out & anywhere:
            chosen[f"{surface.id} for {owners[0]}"] = sample
    return chosen


async def _read_again(drafts: list[Draft], crawler: Crawler) -> tuple[list[Draft], list[Draft]]:
    """Run the drafts, and return those that hold and those that do not."""
    steady, unsteady, scrub = [], [], crawler.target.redactor.scrub
    for each, ran in zip(
        drafts, await crawler.prober.run([crawler.prober.row_of(_trial(each)) for each in drafts]), strict=True
    ):
        cells = dict(each.cells)
        for role, cell in ran.items():
            if cells[role].unproven or role in _shown_no_data(each):
                cells[role] = cell if cell.outcome == "refused" else cells[role]
            elif cell.unproven and cells[role].outcome == "refused" and not each.proof:
                cells[role] = replace(cell, detail=scrub(cell.detail))
            elif cell.outcome != cells[role].outcome:
                unsteady.append(each)
                break
        else:
            steady.append(replace(each, cells=cells))
    return steady, unsteady


def _shown_no_data(draft: Draft) -> list[str]:
    """Return the roles that get a page without its data, where another gets both. They may be provably refused."""
    lacking = [role for role in draft.allow if draft.cells[role].lacks_data]
    return lacking if lacking != draft.allow else []


def _trial(draft: Draft) -> dict[str, Json]:
    # A role that was not shown to get through is tried as one to refuse: beside an allowed role, that may be provable.
    untried = [role for role in draft.undecided if not (draft.allow and draft.cells[role].unproven)]
    allow = [role for role in draft.allow if role not in _shown_no_data(draft)]
    if "route" in draft.action and not draft.proof:
        # A load takes seconds, and the first was judged as in a run, so only refusals need a second.
        plain = [role for role, cell in draft.cells.items() if cell.is_a_plain_refusal]
        compared = draft.cells.keys() - {*untried, *plain, *allow}
        untried += [*plain, *allow[1 if compared else 0 :]]
    allow = [role for role in allow if role not in untried]
    return draft.row | {"allow": [*allow], "undecided": [], "skip": [*untried], "draft": False}


def _is_decided(sample: Sample, surface: Surface) -> bool:
    cells = sample.cells.values()
    if any(cell.outcome == "through" or (cell.unproven and not cell.like_made_up) for cell in cells):
        return True
    # Where nobody gets through, only a plain refusal of every role shows that the address exists.
    all_refused = all(cell.outcome == "refused" and (cell.status in (401, 403) or cell.code) for cell in cells)
    return all_refused and surface.kind is not SurfaceKind.PAGE and surface.is_fixed


def _rank(sample: Sample, hints: list[Hint]) -> tuple[int, int, bool, int]:
    # The best sample shows a likely fault, or else tells the most: someone's private object beats a public one.
    through, refused = len(sample.roles("through")), len(sample.kept_out)
    return _worst_severity(hints), -through - refused, not refused, -min(through, refused)


def _worst_severity(hints: list[Hint]) -> int:
    return hints[0].severity if hints else len(Severity) + 1


def _why_undecided(surface: Surface) -> str:
    if not surface.tried:
        wanted = "arguments" if surface.kind is SurfaceKind.QUERY else "parameters"
        return "a bound was reached first" if surface.samples else f"no value for its {wanted}; give them in `vars`"
    cells = [cell for sample in surface.tried for cell in sample.cells.values()]
    telling = max(cells, key=lambda cell: (cell.outcome != "refused", cell.status, not cell.code))
    if any(cell.like_made_up for cell in cells):
        return "a made-up address gets the same answer"
    if telling.status // 100 == 3:
        return "it only redirects"
    return f"nobody got through ({telling.detail})"
