"""A private text with its substitutions made: who may see it, and whether an answer shows it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from e2e_verification.checks.private.answers import SearchedAnswer
from e2e_verification.documents.models.action_kinds import Sought
from e2e_verification.documents.models.actions import Action
from e2e_verification.documents.models.leaks.private import PRIVATE_ROW, Private
from e2e_verification.documents.values import Lookup, as_text, render, render_text
from e2e_verification.drivers.target import Target
from e2e_verification.expect.http import path_matches
from e2e_verification.expect.patterns import Pattern
from e2e_verification.expect.reading import plain_form


@dataclass(frozen=True, eq=False)
class PrivateText:
    """What is looked for: a text, or else a pattern."""

    id: str
    written: Sought
    text: str
    pattern: str
    ids: Mapping[str, str]  # Those of its object, by name.
    lookup: Lookup

    @classmethod
    def of(cls, written: Sought, name: str, lookup: Lookup) -> "PrivateText":
        """Make the substitutions. Raises Unresolved if a name has no value."""
        ids = {key: as_text(render(value, lookup)) for key, value in written.vars.items()}
        text, pattern = render_text(written.text or "", lookup), render_text(written.matches or "", lookup, re.escape)
        return cls(name, written, text, pattern, ids, lookup)

    @property
    def row_id(self) -> str:
        return PRIVATE_ROW + self.id

    @property
    def what(self) -> str:
        """What it is, in words that do not give it away."""
        return self.written.title or f"the text of '{self.id}'"

    @property
    def expected(self) -> str:
        if self.written.was_written and self.allow:  # After `revoke`, only those who lost the object are tried.
            return "no role that has lost it can see it"
        return f"only {', '.join(self.allow)} can see it" if self.allow else "nobody can see it"

    @property
    def allow(self) -> Sequence[str]:
        return self.written.allow

    @property
    def seen_at(self) -> Action | None:
        """The read that is its control, with the role that makes it."""
        read = self.written.seen_at if isinstance(self.written, Private) else None
        return read and read.model_copy(update={"role": read.role or self.allow[0]})

    @property
    def is_a_draft(self) -> bool:
        return isinstance(self.written, Private) and self.written.draft

    @property
    def needs_control(self) -> bool:
        return not self.written.was_written and bool(self.text or self.allow)

    @cached_property
    def _wanted(self) -> str:
        return plain_form(self.text)

    def is_in(self, text: str) -> bool:
        """Say whether one value, such as a link's label, holds it as it stands."""
        return self._wanted in plain_form(text) if self.text else Pattern(self.pattern).found_in(text)

    def may_be_in(self, answer: SearchedAnswer) -> bool:
        """Say whether an answer may show it or echo it."""
        return not self.text or answer.received.hold(self._wanted)

    def is_echoed_by(self, answer: SearchedAnswer) -> bool:
        """Say whether both an answer and its request hold the text."""
        return bool(self.text) and answer.sent.hold(self._wanted) and answer.received.hold(self._wanted)

    def is_shown_by(self, answer: SearchedAnswer) -> bool:
        """Say whether an answer holds it, other than as an echo of the request."""
        if self.text:
            return answer.received.hold(self._wanted) and not answer.sent.hold(self._wanted)
        pattern = Pattern(self.pattern)
        matches = (each for reading in answer.received.readings for each in pattern.whole_matches(reading))
        return any(not any(each in sent for sent in answer.sent.readings) for each in matches)

    def why_it_is_meant(self, role: str, path: str, operations: Sequence[str]) -> str:
        """Return the reason of the first entry of `except` that covers a request, if one does."""
        for meant in self.written.except_:
            fits = path_matches(render_text(meant.path, self.lookup).rstrip("/"), path.rstrip("/")) or path_matches(
                render_text(meant.path, self.lookup), path
            )
            is_named = not meant.operation or (bool(operations) and {*operations} <= {*meant.operation})
            if fits and is_named and (not meant.roles or role in meant.roles):
                return meant.reason
        return ""


def private_texts(target: Target) -> list[PrivateText]:
    """Return the profile's entries, which the redactor masks from now on. Raises Unresolved."""

    def resolve() -> list[PrivateText]:
        texts = [PrivateText.of(each, each.id, target.variables.scope()) for each in target.profile.private]
        for each in texts:
            target.redactor.add_private(each.text, each.pattern)
        return texts

    return target.findings.shared(PrivateText, resolve)
