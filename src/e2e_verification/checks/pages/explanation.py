"""What helps a reader to see why a page check did not pass: the elements at fault, and what the page did."""

from collections.abc import Iterator
from urllib.parse import urlsplit

from e2e_verification.checks.pages.interaction import PageInteraction, PageObservation
from e2e_verification.documents.models.checks import AccessRow
from e2e_verification.documents.models.expectations import Expect
from e2e_verification.documents.values import render_text
from e2e_verification.drivers.browser.visit import DATA_KINDS, Exchange, Intercept, Visit
from e2e_verification.evidence.records import PageActivity
from e2e_verification.expect.judge import judge
from e2e_verification.expect.observation import Observation, misses

_MOST_LINES = 40


def elements_at_fault(page: PageInteraction, observed: PageObservation) -> dict[str, str]:
    """Return the selectors to mark on the picture, each with its label. A page that is as it should be has none."""
    action, result, scope = page.action, observed.result, page.context.scope
    labels: dict[str, str] = {}
    if isinstance(action, AccessRow) and page.context.must_be_refused:
        signals = result.signals
        if action.control and signals and signals.control_visible:
            labels[action.control] = "this role must not have this control"
        if action.proof and signals and signals.proof_seen:
            labels[f"text={action.proof}"] = "this role must not see this text"
    elif observed.missed_a_step:
        labels[action.do[page.step_number].selector] = f"step {page.step_number + 1} did not work here"
    elif not result.holds:
        labels |= dict(_wrong_elements(page, observed))
        acted_on = next((step.selector for step in reversed(action.do) if step.selector), "")
        labels.setdefault(acted_on, "the last step was taken here")
    if action.expect.error_ux:  # It is judged only after the picture, and the mark is kept only if it has a fault.
        labels.setdefault(action.expect.error_ux.message, "the error message")
    return {render_text(selector, scope): label for selector, label in labels.items() if selector}


def _wrong_elements(page: PageInteraction, observed: PageObservation) -> Iterator[tuple[str, str]]:
    expect = page.action.expect
    parts = [(each, Expect.model_construct(hidden=[each])) for each in expect.hidden]
    parts += [(each, Expect.model_construct(elements={each: state})) for each, state in expect.elements.items()]
    only_the_page = Observation(page=observed.result.seen.page)
    for selector, part in parts if only_the_page.page else ():
        if wrong := misses(judge(part, only_the_page, page.context.scope)):
            yield selector, f"expected {page.context.target.redactor.mask_quoted(wrong)[0].expected}"


def activity_of(visit: Visit, *, may_quote: bool) -> PageActivity:
    """Return a visit's mocks, requests and console errors. Without `may_quote`, nothing that the page said."""
    notable = (each for each in visit.exchanges if each.kind in (*DATA_KINDS, "Document") or not _worked(each))
    stopped = [f"{stop.method} {urlsplit(stop.url).path}: stopped by the guard" for stop in visit.stops]
    return PageActivity(
        mocks=[_mock_line(each) for each in visit.intercepts if each.label],
        requests=_last([*map(_request_line, notable), *stopped]),
        console_errors=_last(visit.console_errors) if may_quote else [],
    )


def _worked(exchange: Exchange) -> bool:
    return not exchange.error and (exchange.status or 0) < 400


def _request_line(exchange: Exchange) -> str:
    return f"{exchange.subject}: {exchange.status or exchange.error or 'no answer'}" + " (mocked)" * exchange.mocked


def _mock_line(intercept: Intercept) -> str:
    does = {"fulfill": f"answers {intercept.status}", "abort": "fails", "hang": "never answers"}[intercept.action]
    return f"{intercept.label} {does}; requests that it took: {intercept.hits}"


def _last(lines: list[str]) -> list[str]:
    left_out = len(lines) - _MOST_LINES
    return [f"({left_out} earlier ones are left out)", *lines[left_out:]] if left_out > 0 else [*lines]
