"""The HTML report's access matrix and scenario timelines."""

from functools import cache

from e2e_verification.evidence.verdicts import Status
from e2e_verification.reports.html_checks import CheckList
from e2e_verification.reports.markup import Content, Html, badge, section, table, tag
from e2e_verification.reports.matrix import Matrix, MatrixRow, cell_word
from e2e_verification.reports.model import Entry, ReportModel
from e2e_verification.reports.timelines import Timeline, TimelineEntry, timelines
from e2e_verification.reports.wording import counted, duration, shorten

_OPEN_SURFACES = 40
_OPEN_SCENARIOS = 6
_MOST_MOMENTS = 3000


def matrix_section(outline: ReportModel, checks: CheckList) -> Content:
    matrix = Matrix(outline.entries, outline.run.scope.roles)
    surfaces = matrix.surfaces
    if not surfaces:
        return None
    if len(surfaces) > _OPEN_SURFACES:
        surfaces = sorted(surfaces, key=lambda surface: surface.as_declared)

    def grid(label: str, part: list[MatrixRow]) -> Html:
        return table(label, ["MatrixRow", *matrix.roles], (_row(each, matrix.roles, checks) for each in part), "matrix")

    rest = surfaces[_OPEN_SURFACES:]
    fine = ", all as declared" if all(surface.as_declared for surface in rest) else ""
    more = tag("summary", counted(len(rest), "more surface") + fine)
    return section(
        "matrix",
        "Access matrix",
        grid("Access matrix", surfaces[:_OPEN_SURFACES]),
        tag("details.more", more, grid("Access matrix, continued", rest)) if rest else None,
        tag(
            "p.note",
            "Allowed and refused are as the profile declares. LEAK: a role got what it must not get. "
            "Locked out: a role was refused what it may have. Unknown: nothing could be proven.",
        ),
        note=f"{counted(len(surfaces), 'surface')}, {counted(len(matrix.roles), 'role')}, "
        + counted(outline.leaks, "leak"),
    )


def _row(surface: MatrixRow, roles: list[str], checks: CheckList) -> Html:
    subject = tag("span.note", " ", shorten(surface.subject, 200)) if surface.subject != surface.id else None
    cells = (_cell(surface.cells.get(role), checks) for role in roles)
    return tag("tr", tag("th", shorten(surface.id, 200), subject, scope="row"), cells)


def _cell(entry: Entry | None, checks: CheckList) -> Html:
    if entry is None or entry.check.status is Status.PASS:
        return _quiet_cell(cell_word(entry.check) if entry else "not tried")
    leak = ".leak" if entry.check.is_leak else ""
    return tag(f"td.{entry.check.status.lower()}{leak}", tag("a", cell_word(entry.check), href=checks.link(entry)))


@cache
def _quiet_cell(word: str) -> Html:
    return tag("td.allowed" if word == "allowed" else "td", word)


def scenario_section(outline: ReportModel) -> Content:
    stories = sorted(timelines(outline), key=lambda story: story.status is Status.PASS)
    if not stories:
        return None
    cards: list[Html] = []
    moments = 0
    for story in stories:
        if moments > _MOST_MOMENTS:
            rest = counted(len(stories) - len(cards), "more scenario")
            cards.append(tag("p.note", f"{rest}: their checks are listed below, and their writes in journal.jsonl."))
            break
        cards.append(_timeline(story, is_open=len(cards) < _OPEN_SCENARIOS))
        moments += len(story.moments)
    return section("scenarios", "Scenarios", tag("div.columns", cards), note="writes, their proof and their cleanup")


def _timeline(story: Timeline, *, is_open: bool) -> Html:
    start = next((moment.at for moment in story.moments if moment.at), 0)
    place = story.step + (f", marker {story.marker}" if story.marker else "")
    return tag(
        "details.card.scenario",
        tag("summary", badge(story.status), " ", tag("strong", story.scenario), " ", tag("span.note", place)),
        tag("ol.timeline", (_moment(moment, story.scenario, start) for moment in story.moments)),
        open=is_open,
    )


def _moment(moment: TimelineEntry, scenario: str, start: float) -> Html:
    doing = " as ".join(filter(None, [shorten(moment.subject, 200), moment.role]))
    return tag(
        f"li.{moment.status.lower()}",
        tag("span.stage", moment.stage),
        tag(
            "div",
            tag("strong", moment.check.removeprefix((scenario.rpartition("@")[0] or scenario) + "/")),
            (" ", tag("code", doing)) if doing else None,
            None if moment.status is Status.PASS else (" ", badge(moment.status)),
            tag("div.note", shorten(moment.text, 300)) if moment.text else None,
        ),
        tag("span.note", f"+{duration((moment.at - start) * 1000)}") if moment.at else None,
    )
