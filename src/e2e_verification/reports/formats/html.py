"""The HTML report: one file that asks the network for nothing. Its markup is in templates/."""

import re
from functools import cache
from pathlib import Path

from jinja2 import Environment
from markupsafe import Markup

from e2e_verification.evidence.files import encode
from e2e_verification.evidence.verdicts import Status
from e2e_verification.reports import commands, wording
from e2e_verification.reports import model as report_model
from e2e_verification.reports.formats.html_checks import CheckList
from e2e_verification.reports.leaks import Leaks, what_was_seen
from e2e_verification.reports.model import ReportModel
from e2e_verification.reports.release import Release
from e2e_verification.reports.tables.matrix import Matrix, cell_word
from e2e_verification.reports.tables.resources import LEGEND, ResourceTable
from e2e_verification.reports.templating import environment
from e2e_verification.reports.timelines import timelines
from e2e_verification.reports.wording import visible

_STATIC = Path(__file__).parent.with_name("static")
# What stands in double quotes may be the target's own text, whose backticks must stay. report.js has the same rule.
_QUOTE_OR_CODE = re.compile(r'("(?:[^"\\\n]|\\.)*"?)|`([^`\n]+)`')


def render(model: ReportModel) -> bytes:
    """Return the page."""
    page, release = _environment().get_template("report.html.j2"), Release(model)
    parts = {
        "release": release,
        "checks": CheckList(model, release.problems),
        "leaks": Leaks(model),
        "resources": ResourceTable(model),
        "matrix": Matrix(model.entries, model.run.scope.roles),
        "scenarios": timelines(model),
    }
    return encode(page.render(parts, model=model, run=model.run))


def _prose(text: str) -> Markup:
    """Return a sentence as markup, with what it has in backticks as code."""
    parts = enumerate(_QUOTE_OR_CODE.split(visible(text)))
    return Markup().join(Markup("<code>%s</code>") % part if at % 3 == 2 else part for at, part in parts if part)


@cache
def _environment() -> Environment:
    made = environment(visible)
    made.globals |= {"Status": Status, "wording": wording, "about": report_model, "commands": commands, "prose": _prose}
    made.globals |= {"cell_word": cell_word, "what_was_seen": what_was_seen, "resource_legend": LEGEND}
    made.globals["static"] = {path.suffix[1:]: Markup(path.read_text("utf-8")) for path in _STATIC.glob("report.*")}
    return made
