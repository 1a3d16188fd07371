"""The HTML report: one file that asks the network for nothing. Only filtering and paging need its script."""

from collections.abc import Iterator
from pathlib import Path

from e2e_verification.evidence.verdicts import Status
from e2e_verification.reports.html_checks import CheckList
from e2e_verification.reports.html_evidence import matrix_section, scenario_section
from e2e_verification.reports.markup import Content, Html, badge, definitions, section, table, tag
from e2e_verification.reports.model import (
    UNFINISHED,
    ReportModel,
    residue_name,
    residue_reason,
    step_elapsed_ms,
    step_reason,
    tally,
)
from e2e_verification.reports.wording import assessed, counted, duration

_STATIC = Path(__file__).parent.with_name("static")
_POLICY = "img-src 'self' file: data:; connect-src 'none'; object-src 'none'; base-uri 'none'; form-action 'none'"
_MOST_LISTED = 2000
_VERDICTS = {
    Status.PASS: "Every check that ran has passed",
    Status.REVIEW: "Nothing failed, but some of it needs a person's review",
    Status.BLOCKED: "Not everything could be checked",
    Status.FAIL: "The run found failures",
    Status.SKIP: "Nothing was checked",
}


def render_html(outline: ReportModel, folder: Path) -> str:
    """`folder` is where the page will lie, which its links to artifacts start from."""
    checks = CheckList(outline, folder)
    sections = [
        ("attention", "Needs attention", checks.attention()),
        ("matrix", "Access", matrix_section(outline, checks)),
        ("scenarios", "Scenarios", scenario_section(outline)),
        ("steps", "Steps", _steps(outline)),
        ("checks", "Checks", checks.section()),
        ("gaps", "Not covered", _gaps(outline)),
        ("warnings", "Warnings", _warnings(outline)),
    ]
    links = (tag("a", label, href=f"#{anchor}") for anchor, label, content in sections if content)
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("meta", http_equiv="Content-Security-Policy", content=_POLICY),
        tag("title", f"{outline.run.status}: {outline.run.workflow} ({outline.run.run_id})"),
        tag("link", rel="icon", href="data:,"),
        tag("style", _static("report.css")),
    )
    body = tag(
        "body",
        tag("header", tag("div.bar", tag("span.brand", "e2e-verify"), tag("nav", links, aria_label="Sections"))),
        tag("main", _first_screen(outline), (content for _, _, content in sections)),
        _footer(outline),
        tag("script", checks.data(), type="application/json", id="rows"),
        tag("script", _static("report.js")),
    )
    return f"<!doctype html>\n{tag('html', head, body, lang='en')}\n"


def _static(name: str) -> Html:
    return Html((_STATIC / name).read_text(encoding="utf-8"))


def _first_screen(outline: ReportModel) -> Html:
    run = outline.run
    shares = (
        tag(f"span.{status.lower()}", style=f"flex-grow:{outline.counts[status]}")
        for status in reversed(Status)
        if outline.counts[status]
    )
    verdict = tag(
        "div.outcome",
        tag("p.run", run.workflow, tag("span.note", f" run {run.run_id}")),
        tag("h1", badge(run.status), " ", _VERDICTS[run.status]),
        tag("p", tally(outline.counts) or "Nothing was checked", tag("strong.alarms", outline.alarms)),
        tag("div.shares", shares, aria_hidden="true"),
        tag(
            "p.apart",
            _verdict("Functional", outline.functional_status),
            _verdict("Usability", outline.usability_status),
        ),
    )
    return tag(
        "div.first",
        tag(f"div.card.verdict.{run.status.lower()}", verdict, definitions("facts", outline.facts)),
        None if outline.stored.finished else tag("p.card.callout.blocked", tag("strong", UNFINISHED)),
        _residue(outline),
        _next(outline),
    )


def _verdict(label: str, status: Status) -> Html:
    return tag("span", label, " ", _assessment(status))


def _assessment(status: Status) -> Html:
    return tag("span.note", assessed(status)) if status is Status.SKIP else badge(status)


def _residue(outline: ReportModel) -> Content:
    residue = outline.run.residue
    if not residue:
        return None
    items = (
        tag("li", badge(item.status), " ", tag("strong", residue_name(item)), ": ", residue_reason(item))
        for item in residue
    )
    commands = (tag("pre.command", command) for command in dict.fromkeys(map(outline.removal, residue)))
    heading = tag("h2", "Residue: test data remains on the target, or may remain")
    return tag("div.card.callout.fail", heading, tag("ul", items), commands, id="residue")


def _next(outline: ReportModel) -> Content:
    shown = set(map(outline.removal, outline.run.residue))
    commands = [tag("pre.command", command) for command in outline.next_commands if command not in shown]
    return tag("div.card.next", tag("h2", "What to do next"), tag("div", commands), id="next") if commands else None


def _steps(outline: ReportModel) -> Html:
    headings = ["Step", "Status", "Functional", "Usability", "Risk", "Result", "Time"]
    return section("steps", "Steps", table("Steps", headings, _step_rows(outline)))


def _step_rows(outline: ReportModel) -> Iterator[Html]:
    for step_id, step in outline.run.steps.items():
        said = [tally(outline.step_counts(step_id)), step_reason(step), step.cleanup.message]
        if step.metadata.attempts > 1:
            said.append(counted(step.metadata.attempts, "attempt"))
        elapsed = step_elapsed_ms(step)
        yield tag(
            "tr",
            tag("th", step_id, tag("div.note", step.harness) if step.harness != step_id else None, scope="row"),
            tag("td", badge(step.status)),
            tag("td", _assessment(step.functional_status)),
            tag("td", _assessment(step.usability_status)),
            tag("td", step.risk.value),
            tag("td.wide", (tag("div", text) for text in said if text)),
            tag("td", duration(elapsed) if elapsed else ""),
        )


def _gaps(outline: ReportModel) -> Content:
    lists = [
        tag("div.card", tag("h3", heading, tag("span.note", f" {len(items):,}")), _listed("ul.mono", items))
        for heading, items in [
            ("Checks that no step ran", outline.run.not_run),
            ("Operations that no check touches", outline.run.uncovered_operations),
        ]
        if items
    ]
    return section("gaps", "Not covered", tag("div.columns", lists)) if lists else None


def _warnings(outline: ReportModel) -> Content:
    warnings = outline.warnings
    return section("warnings", "Warnings", tag("div.card", _listed("ul", warnings))) if warnings else None


def _listed(selector: str, items: list[str]) -> Html:
    rest = [f"and {len(items) - _MOST_LISTED:,} more"] if len(items) > _MOST_LISTED else []
    return tag(selector, (tag("li", item) for item in items[:_MOST_LISTED] + rest))


def _footer(outline: ReportModel) -> Html:
    run = outline.run
    facts = [
        ("Seal", outline.stored.seal_digest or "none"),
        ("Workflow digest", run.workflow_digest),
        ("Profile digest", run.profile_digest),
        ("Written by", f"e2e-verify {run.tool_version}".strip() + f", evidence contract {run.contract_version}"),
    ]
    return tag(
        "footer",
        definitions("facts", [fact for fact in facts if fact[1]]),
        tag(
            "p",
            "This page is a view of the evidence. ",
            tag("code", "e2e-verify audit"),
            " checks the evidence itself.",
        ),
    )
