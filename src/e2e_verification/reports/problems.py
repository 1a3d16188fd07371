"""A run's problems, each in one sentence. Checks that went wrong for one cause are one problem."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from typing import TypeVar

from e2e_verification.documents.risk import Risk
from e2e_verification.evidence.records import CheckRecord
from e2e_verification.evidence.verdicts import ReasonCode, Status, worst
from e2e_verification.reports.leaks import what_was_seen
from e2e_verification.reports.model import Entry, ReportModel
from e2e_verification.reports.reason_codes import EXPLANATIONS, Explanation
from e2e_verification.reports.wording import counted, kind_of, listed, shorten

T = TypeVar("T")

_MANY_ADDRESSES = 4  # If the same roles get into so many, the fault is more likely in the roles than in each address.
_LONGEST_PART = 160


class Topic(Enum):
    """The part of the question "can we release?" that a problem belongs to, gravest first."""

    LEAK = auto()
    FAILURE = auto()
    UNPROVEN = auto()
    TO_REVIEW = auto()


@dataclass(frozen=True)
class ReportedProblem:
    """Some checks that did not pass, and what they say together."""

    topic: Topic
    sentence: str
    entries: list[Entry]

    @property
    def status(self) -> Status:
        return worst(entry.check.status for entry in self.entries)

    @property
    def code(self) -> ReasonCode | None:
        check = self.entries[0].check
        return ReasonCode.LEAK if check.is_leak else next((it for it in ReasonCode if it == check.reason_code), None)

    @property
    def explanation(self) -> Explanation | None:
        return EXPLANATIONS[self.code] if self.code else None


def problems_of(model: ReportModel) -> list[ReportedProblem]:
    """Return the run's problems, gravest first."""
    entries = [entry for concern in model.concerns for entry in concern.entries]
    sightings = [each for each in entries if each.check.sighting]
    leaks = [each for each in entries if _got_through(each.check) and not each.check.sighting]
    others = [each for each in entries if not (each.check.sighting or _got_through(each.check))]
    problems = [*_of_sightings(sightings), *_of_leaks(leaks, model), *_of_others(others)]
    return sorted(problems, key=lambda each: (each.topic.value, each.status.stands))


def _got_through(check: CheckRecord) -> bool:
    return check.is_leak or (check.reason_code == ReasonCode.LEAK and not check.is_a_scan)


def _grouped(keyed: Iterable[tuple[object, T]]) -> list[list[T]]:
    groups: dict[object, list[T]] = {}
    for key, item in keyed:
        groups.setdefault(key, []).append(item)
    return list(groups.values())


def _distinct(texts: Iterable[str]) -> list[str]:
    return [shorten(text, _LONGEST_PART) for text in dict.fromkeys(texts) if text]


def _roles(entries: Iterable[Entry]) -> str:
    return listed(_distinct(each.check.role for each in entries)) or "A request without a role"


def _of_sightings(entries: list[Entry]) -> Iterator[ReportedProblem]:
    """Join the routes at which the same roles see the same things."""
    at_routes = _grouped(((it.check.sighting.route, it.check.status), it) for it in entries if it.check.sighting)
    alike = (
        (frozenset((it.check.id, it.check.role, it.check.status, it.check.reason_code) for it in group), group)
        for group in at_routes
    )
    for groups in _grouped(alike):
        members = [entry for group in groups for entry in group]
        where = listed(_distinct(each.check.sighting.route for each in members if each.check.sighting), 2)
        topic = Topic.LEAK if any(each.check.is_leak for each in members) else Topic.TO_REVIEW
        if all(each.check.reason_code == ReasonCode.OPEN_ADDRESS for each in members):
            what = listed(_distinct(kind_of(each.check) for each in members), 2)
            sentence = f"{_roles(members)} can open {where}. It does not show {what}, but belongs to the same object."
        else:
            sentence = f"At {where}, {'; '.join(_who_sees_what(members))}."
        yield ReportedProblem(topic, sentence, members)


def _who_sees_what(sightings: list[Entry]) -> Iterator[str]:
    of_roles = _grouped((each.check.role, each) for each in sightings)
    things = ((tuple(_distinct(what_was_seen(it.check) for it in own)), own) for own in of_roles)
    for alike in _grouped((seen, (seen, own[0])) for seen, own in things):
        yield f"{_roles(entry for _, entry in alike)} can see {listed(alike[0][0], 2)}"


def _of_leaks(entries: list[Entry], model: ReportModel) -> Iterator[ReportedProblem]:
    rows = _grouped(((each.step, each.check.id, each.check.status), each) for each in entries)
    for alike in _grouped((frozenset((it.check.role, it.check.status) for it in row), row) for row in rows):
        if len(alike) < _MANY_ADDRESSES:
            yield from (ReportedProblem(Topic.LEAK, _leak_sentence(row, model), row) for row in alike)
        else:
            members, addresses = [each for row in alike for each in row], [_address(row[0].check) for row in alike]
            sentence = f"{_roles(members)} must be refused, but got through at {listed(_distinct(addresses))}."
            yield ReportedProblem(Topic.LEAK, sentence + _known(members), members)


def _leak_sentence(row: list[Entry], model: ReportModel) -> str:
    check = row[0].check
    verbs = {Risk.READ_ONLY: "open", Risk.DOWNLOAD: "download"}
    allowed = [it.check.role for it in model.beside(row[0]) if it.check.access and it.check.access.allowed]
    # Of the roles that may make a write only one is tried, and `--role` leaves others out.
    is_complete = allowed and not (check.risk.mutates or model.run.invocation.roles)
    rule = f"Only {listed(allowed, 5)} may." if is_complete else "That must be refused."
    return f"{_roles(row)} can {verbs.get(check.risk, 'send')} {_address(check)}. {rule}{_known(row)}"


def _known(entries: list[Entry]) -> str:
    reasons = _distinct(each.check.known for each in entries)
    return f" This is known: {listed(reasons)}." if reasons else ""


def _address(check: CheckRecord) -> str:
    method, _, rest = (check.subject or check.id).partition(" ")
    address = {"GET": rest, "PAGE": f"the page {rest}"}.get(method, check.subject or check.id)
    about = f"{check.resource.action} of {check.resource.resource}" if check.resource else check.title
    return shorten(address, _LONGEST_PART) + (f" ({shorten(about, _LONGEST_PART)})" if about else "")


def _of_others(entries: list[Entry]) -> Iterator[ReportedProblem]:
    for group in _grouped(((each.check.status, _why(each.check)), each) for each in entries):
        check = group[0].check
        topic = Topic.FAILURE if check.status is Status.FAIL else Topic.UNPROVEN
        if check.status is Status.REVIEW and check.reason_code != ReasonCode.UNPROVEN:
            topic = Topic.TO_REVIEW
        yield ReportedProblem(topic, _sentence(group), group)


def _sentence(group: list[Entry]) -> str:
    check, names = group[0].check, _distinct(each.check.title or each.check.id for each in group)
    name = f"The {names[0]}" if group[0].is_whole_step else f"“{names[0]}”"
    if names[1:]:
        name = f"{name} and {counted(len(names) - 1, 'more check')}"
    elif check.role:
        name = f"{name}, as {_roles(group)}"
    is_a_miss = check.reason_code == ReasonCode.EXPECTATION_FAILED and check.expected
    why = f"expected {check.expected}" if is_a_miss else _why(check) or check.status
    return f"{name}: {shorten(why.splitlines()[0], _LONGEST_PART).rstrip('.')}.{_known(group)}"


def _why(check: CheckRecord) -> str:
    only_usability = check.usability and check.reason_code in ("", ReasonCode.USABILITY)
    return check.usability[0] if only_usability else check.reason
