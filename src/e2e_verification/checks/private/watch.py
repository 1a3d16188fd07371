"""Searches answers for private texts, and makes a row for each route at which a role saw what it may not."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from e2e_verification.checks.private.answers import SearchedAnswer
from e2e_verification.checks.private.texts import PrivateText, private_texts
from e2e_verification.documents.marker import MARKER_PATTERN
from e2e_verification.documents.values import literal
from e2e_verification.drivers.errors import Blocked
from e2e_verification.drivers.target import Target
from e2e_verification.drivers.urls import ID_SEGMENT
from e2e_verification.evidence.records import CheckRecord, Control, RowKey, Sighting
from e2e_verification.evidence.verdicts import Reason, ReasonCode, Status, Verdict, worst
from e2e_verification.expect.observation import CannotJudge
from e2e_verification.loading.usual_files import naming

_SHORTEST_PART = 3
_PART = "..."  # In an address, in place of a part of the text.
_SHOWN = "this role may not see {what}, and was shown it"


@dataclass
class PrivateWatch:
    """Searches the answers of one scenario or one scan."""

    target: Target
    keep: Callable[[CheckRecord], object]  # Takes each new row.
    scenario: str = ""
    own_texts: Sequence[PrivateText] = ()  # Beside the profile's.
    # Given a URL, the path of its route with `{id}` for each parameter; empty if that is not known.
    known_route: Callable[[str], str] = lambda _: ""
    rows: dict[RowKey, CheckRecord] = field(default_factory=dict)
    controls: dict[PrivateText, Control] = field(default_factory=dict)  # An allowed role's first sight of each.
    places: dict[PrivateText, dict[str, None]] = field(default_factory=dict)  # The URLs at which any role got each.
    unreadable: dict[str, str] = field(default_factory=dict)  # By route: why a text could have been missed there.

    @property
    def texts(self) -> list[PrivateText]:
        return [*self.own_texts, *private_texts(self.target)]

    def search(self, role: str, answers: Iterable[SearchedAnswer]) -> set[PrivateText]:
        """Search what a role got, and return the texts that were in it."""
        found, texts = set(), self.texts
        for answer in answers:
            for text in texts:
                may_be_there = text.may_be_in(answer)
                if may_be_there and self._is_shown(text, answer):
                    found.add(text)
                    self._note(text, role, answer)
                elif may_be_there and text.is_echoed_by(answer):
                    self.places.setdefault(text, {})[answer.url] = None
                elif (answer.unreadable or answer.is_lossy) and role not in text.allow:
                    self._note_if_unreadable(text, role, answer)
        return found

    def _note_if_unreadable(self, text: PrivateText, role: str, answer: SearchedAnswer) -> None:
        why = answer.unreadable or ("its charset is unknown" if answer.is_lossy and not text.text.isascii() else "")
        if why and not text.why_it_is_meant(role, unquote(urlsplit(answer.url).path), answer.operations):
            self.unreadable[self._route_of(answer)] = why

    def _is_shown(self, text: PrivateText, answer: SearchedAnswer) -> bool:
        try:
            return text.is_shown_by(answer)
        except CannotJudge as error:
            raise Blocked(f"{text.row_id}: {error}") from None

    def _note(self, text: PrivateText, role: str, answer: SearchedAnswer) -> None:
        self.places.setdefault(text, {})[answer.url] = None
        if role not in text.allow:
            leak = Verdict(Status.FAIL, Reason(ReasonCode.LEAK, _SHOWN, what=text.what))
            self.report(text, role, answer, as_drafted(f"this role was shown {text.what}") if text.is_a_draft else leak)
        elif text not in self.controls:
            self.controls[text] = Control(request=self._subject_of(answer), role=role)
            if text not in self.own_texts:
                self.target.private_seen.setdefault(text.id, self.controls[text])

    def report(self, text: PrivateText, role: str, answer: SearchedAnswer, verdict: Verdict) -> None:
        """Make the row of a route, unless it has one that is as grave. Under `except`, the row passes."""
        meant = text.why_it_is_meant(role, unquote(urlsplit(answer.url).path), answer.operations)
        row = CheckRecord.of(text.row_id, *(Verdict(Status.PASS) if meant else verdict), role=role)
        row.subject, row.sighting = self._subject_of(answer), Sighting(route=self._route_of(answer), meant=meant)
        row.title, row.source, row.scenario = text.written.title, str(text.written.source), self.scenario
        row.expected = text.expected
        if not (meant or self.scenario) and answer.url.endswith(row.subject.partition(" ")[2]):  # Nothing was masked.
            row.try_arguments = self._try_arguments(role, answer)
        row.notes = [f"listed under `except`: {meant}"] if meant else []
        if is_news(row, self.rows.get(row.key)):
            self.rows[row.key] = row
            self.keep(row)

    def _try_arguments(self, role: str, answer: SearchedAnswer) -> list[str]:
        """Return the arguments with which `try` gets the same answer; none if its address does not say it all."""
        target, profile, acting = self.target, self.target.profile, self.target.roles.get(role)
        if answer.method not in ("GET", "PAGE") or not acting:
            return []
        api = target.addresses.endpoint("api", acting).url
        by_api = (acting.api_login or profile.api_login) and api and answer.url.startswith(f"{api}/")
        by_browser = not by_api and acting.account and (acting.browser_login or profile.browser_login)
        how = ["--page"] if answer.method == "PAGE" else ["--with", "{session: browser}"] if by_browser else []
        return [*naming("profile", target.loaded.path), "--role", role, *how, literal(answer.url)]

    def has_row(self, role: str, answer: SearchedAnswer) -> bool:
        """Say whether anything has been reported for a role at an answer's route."""
        route = self._route_of(answer)
        return any((text.row_id, role, route) in self.rows for text in self.texts)

    def _route_of(self, answer: SearchedAnswer) -> str:
        path = self.known_route(answer.url) or _without_ids(urlsplit(answer.url).path)
        return " ".join([answer.method, path, *answer.operations])

    def _subject_of(self, answer: SearchedAnswer) -> str:
        parts, texts = urlsplit(answer.url), [each.text.casefold() for each in self.texts]

        def shown(value: str) -> str:
            is_a_part = len(value) >= _SHORTEST_PART and any(each.startswith(value.casefold()) for each in texts)
            return _PART if is_a_part else value

        pairs = [] if answer.operations else [(name, shown(value)) for name, value in parse_qsl(parts.query)]
        query = f"?{urlencode(pairs, safe='/:,*[]')}" if pairs else ""
        return " ".join([answer.method, parts.path + query, *answer.operations])


def as_drafted(seen: str) -> Verdict:
    """Return the verdict on what was seen of an entry that is still a draft."""
    wording = "a draft: {seen}; remove `draft: true` if the text is private, and else the entry"
    return Verdict(Status.REVIEW, Reason(ReasonCode.DRAFT, wording, seen=seen))


def is_news(row: CheckRecord, earlier: CheckRecord | None) -> bool:
    """Say whether a sighting is to take the place of the earlier one at its route, if there is one."""
    return earlier is None or worst((earlier.status, row.status)) is not earlier.status


def once_for_each_route(rows: Iterable[CheckRecord]) -> list[CheckRecord]:
    """Return the rows with only the gravest of the sightings that several checks made at one route."""
    rows = list(rows)
    gravest: dict[RowKey, CheckRecord] = {}
    for row in rows:
        if row.sighting and is_news(row, gravest.get(row.key)):
            gravest[row.key] = row
    return [row for row in rows if row.sighting is None or gravest[row.key] is row]


def _without_ids(path: str) -> str:
    def names_an_object(segment: str) -> bool:
        return len(segment) < 200 and bool(ID_SEGMENT.fullmatch(segment) or re.search(MARKER_PATTERN, segment))

    return "".join("{id}" if names_an_object(each) else each for each in re.split(r"([/.])", path))
