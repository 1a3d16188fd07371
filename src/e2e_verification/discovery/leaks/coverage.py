"""What a scan has searched, what it has not, and whether its finding nothing proves anything."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from e2e_verification.checks.controls import ControlResult, unproven
from e2e_verification.checks.private.texts import PrivateText
from e2e_verification.checks.private.watch import PrivateWatch
from e2e_verification.discovery.crawl.crawler import Crawler
from e2e_verification.discovery.crawl.prober import NOT_READ_ONLY
from e2e_verification.discovery.crawl.surfaces import Sample, Surface, SurfaceKind
from e2e_verification.documents.values import Json
from e2e_verification.evidence.records import ADDRESSES_SEARCHED
from e2e_verification.reports.wording import counted

_IN_ONE_NOTE = 40
_LEFT_ALONE = "it may change something"
_NOT_APPROVED = "the guard does not let it out; an export needs a step that holds `download`"
_NO_VALUE = "no value is known for its parameters"
_NOT_REACHED = "the scan ended before it"


@dataclass(frozen=True)
class Coverage:
    """How far a scan got."""

    addresses: int
    requests: int
    not_searched: dict[str, list[str]]  # By the reason.
    remarks: list[str]
    controls: list[ControlResult]  # That the sessions lived, and why a text could have been missed.

    @property
    def summary(self) -> str:
        left = sum(map(len, self.not_searched.values()))
        searched = f"{counted(self.addresses, 'address')} searched in {counted(self.requests, 'request')}"
        return f"{searched}, {left:,} not searched" if left else searched

    @property
    def measurements(self) -> dict[str, Json]:
        left = sum(map(len, self.not_searched.values()))
        return {ADDRESSES_SEARCHED: self.addresses, "addresses_not_searched": left, "requests": self.requests}

    @property
    def notes(self) -> list[str]:
        lists = [
            f"not searched, since {why}: {', '.join(addresses[start : start + _IN_ONE_NOTE])}"
            for why, addresses in self.not_searched.items()
            for start in range(0, len(addresses), _IN_ONE_NOTE)
        ]
        return [*self.remarks, *lists]


@dataclass(frozen=True)
class ScanGaps:
    """What a scan knows it has left out, beside what its crawler does."""

    long_lists: list[str]
    unanswered: list[str]  # Why further GraphQL queries got no answer.
    with_secrets: list[str]  # The profile's reads that send credentials of their own.


def coverage_of(crawler: Crawler, watch: PrivateWatch, others: Sequence[Sample], gaps: ScanGaps) -> Coverage:
    """Sum up a scan. `others` are the reads outside the crawl."""
    tried = [(_name_of(surface, each), each) for surface in crawler.catalogue for each in surface.tried]
    tried += [(each.address, each) for each in others]
    missed: defaultdict[str, dict[str, None]] = defaultdict(dict)
    failures = dict.fromkeys(gaps.unanswered)
    for name, sample in tried:
        for why in {cell.no_answer for cell in sample.cells.values() if cell.no_answer}:
            missed[_NOT_APPROVED if why == NOT_READ_ONLY else why][name] = None
            failures |= {} if why == NOT_READ_ONLY else {f"{name} gave no answer: {why}": None}
        if sample.roles("through") and sample.roles("error"):
            missed["the server failed for some role"][name] = None
    for surface in crawler.catalogue:
        if why := _why_untried(surface, crawler):
            missed[why][surface.id] = None
    for route, why in watch.unreadable.items():
        missed[why][route] = None
    missed[_LEFT_ALONE] = dict.fromkeys(crawler.catalogue.never_requested)
    missed["the list goes on past `defaults.leak_scan.max_list_pages`"] = dict.fromkeys(gaps.long_lists)
    missed["its check sends credentials of its own"] = dict.fromkeys(gaps.with_secrets)
    answered = sum(any(not cell.no_answer for cell in sample.cells.values()) for _, sample in tried)
    controls = [*crawler.prober.session_proofs.values(), *_doubts(crawler, watch, [*failures])]
    remarks = [*crawler.notes, *_about_pages(crawler)]
    not_searched = {why: sorted(names) for why, names in missed.items() if names}
    return Coverage(answered, crawler.prober.requests, not_searched, remarks, controls)


def _name_of(surface: Surface, sample: Sample) -> str:
    """Return an address without the values of its query, since one may be half of a private text."""
    return (
        surface.id if surface.kind is SurfaceKind.QUERY else f"{surface.kind} {re.sub('=[^&]*', '=', sample.address)}"
    )


def _why_untried(surface: Surface, crawler: Crawler) -> str:
    if surface.tried or "?" in surface.template:
        return ""
    if surface.is_scripted:
        return "a script draws the page" + (
            "" if crawler.logins.no_browser else "; what it was seen to read was searched"
        )
    return _NOT_REACHED if surface.samples or crawler.stopped_by else _NO_VALUE


def _doubts(crawler: Crawler, watch: PrivateWatch, failures: list[str]) -> Iterator[ControlResult]:
    if crawler.stopped_by:
        yield unproven("the scan was cut short", "{why}", why=crawler.stopped_by)
    if failures := [*(each for each in failures if each != NOT_READ_ONLY), *_crashes(crawler, watch)]:
        more = f" (and {len(failures) - 1:,} more)" if failures[1:] else ""
        yield unproven("{failure}{more}", "run it again when the target answers", failure=failures[0], more=more)
    for route, why in islice(watch.unreadable.items(), 1):
        remedy = "look at it yourself, and then list its path under `except`"
        yield unproven("{route} could not be searched, since {why}", remedy, route=route, why=why)
    for role, why in crawler.logins.shut_out.items():
        yield unproven("no page was searched as {role}: {why}", "mend that login", role=role, why=why)
    target, why = crawler.target, crawler.logins.no_browser
    has_a_login = any(role.browser_login or target.profile.browser_login for role in target.roles.values())
    if has_a_login and _pages_were_closed(crawler):
        yield unproven("no page was searched as a role that is logged in", "{why}", why=why)
    elif why and any(surface.is_scripted for surface in crawler.catalogue):
        remedy = "give the profile a `browser_login` and a browser, or no `web_base` if the API is all that counts"
        yield unproven("a script draws the pages, and none was opened ({why})", remedy, why=why)


def _crashes(crawler: Crawler, watch: PrivateWatch) -> Iterator[str]:
    """Yield each server error at an address that has a private text. It is no refusal, and the next try may leak."""
    for surface, sample in crawler.spots():
        if failed := [role for role in sample.roles("error") if crawler.target.roles[role].account]:
            url = crawler.url_scope.url(surface.kind, sample.address)
            if any(url in urls and not {*failed} <= {*text.allow} for text, urls in watch.places.items()):
                yield f"{_name_of(surface, sample)} fails for {failed[0]}, with status {sample.cells[failed[0]].status}"


def _about_pages(crawler: Crawler) -> Iterator[str]:
    if _pages_were_closed(crawler):
        yield f"pages were searched only as far as a stranger gets them ({crawler.logins.no_browser})"


def _pages_were_closed(crawler: Crawler) -> bool:
    """Say whether pages need a login, and the API's, which was all there was, opened none of them."""
    pages = [sample for each in crawler.catalogue if each.kind is SurfaceKind.PAGE for sample in each.tried]
    opened = any(each.roles("through") and each.roles("refused") for each in pages)
    return bool(crawler.logins.no_browser) and not opened and any(each.roles("refused") for each in pages)


def prove_real(text: PrivateText, watch: PrivateWatch) -> ControlResult:
    """Return an allowed role's sight of a text, without which nobody's lack of it means anything."""
    if control := watch.controls.get(text) or (text not in watch.own_texts and watch.target.private_seen.get(text.id)):
        return control
    if not text.needs_control:
        return None
    if not text.allow:
        return unproven("no role may see the text, so nothing shows that it is real", "look for it with `matches`")
    remedy = (
        "read it in a step before, or give a field that nobody can read `read: []`"
        if text in watch.own_texts
        else "correct it, or add `seen_at: {{role: ROLE, path: PATH}}`"
    )
    return unproven("no allowed role was shown {what}, and a mistyped text is shown to nobody", remedy, what=text.what)
