"""An action: one thing to do, with what must then be true."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Self
from urllib.parse import urlencode

from pydantic import Field

from e2e_verification.documents.graphql.queries import arguments_of
from e2e_verification.documents.models.action_kinds import (
    HTTP,
    PAGE,
    ActionKeys,
    ActionKind,
    CommandKeys,
    HttpKeys,
    LeakScanKeys,
    LoginKeys,
    LogoutKeys,
    PageKeys,
    ReadKeys,
    StubKeys,
)
from e2e_verification.documents.models.base import Fault, Located, Model, Value, keys_of
from e2e_verification.documents.models.expectations import Capture, Expect
from e2e_verification.documents.models.fields import Amount, Positive, Seconds, Statuses, Text, missing_file
from e2e_verification.documents.risk import Risk
from e2e_verification.documents.values import as_text

_NOTHING_EXPECTED = Expect.model_construct()
_PICKED_BY = {HTTP: "path, graphql", PAGE: "route, do"}


class Until(Model):
    """Repeat a read until its expectation holds. `true` takes the defaults."""

    short_forms = [{"const": True}]

    timeout_seconds: Amount = 10
    """When to give up."""
    interval_ms: Positive = 200
    """The pause between tries."""
    stable_seconds: Seconds = 0
    """How long the expectation must go on holding."""

    @classmethod
    def expand(cls, written: Any) -> Any:
        return {} if written is True else written


class CommonKeys(Located):
    """The keys that an action of any kind may have."""

    role: Text | None = None
    """The role that acts."""
    risk: Risk | None = None
    """The class of risk that this action may send. For a read or a POST, it also becomes the request's class."""
    expect: Expect = Field(default_factory=lambda: _NOTHING_EXPECTED)
    """What must then be true."""
    expected_status: Statuses | None = None
    """Short for `expect.status`."""
    capture: dict[str, Capture] = {}
    """By name: values to keep for later steps, as ${name}."""
    until: Until | None = None
    """Repeat this read until its expectation holds."""


# An action kind is registered by putting its keys first in this list. Task packets' fingerprints depend on the order.
class Action(LeakScanKeys, LogoutKeys, LoginKeys, ReadKeys, StubKeys, CommandKeys, PageKeys, HttpKeys, CommonKeys):
    """One thing to do. A key such as `path`, `route` or `command` says which kind of action it is."""

    @property
    def kind(self) -> ActionKind:
        for kind in ACTION_KINDS:
            if kind is not PAGE and getattr(self, kind.picked_by) is not None:
                return kind
        return PAGE  # Also for `do` alone.

    @property
    def default_risk(self) -> Risk:
        """The class that the action has unless its check or a rule says otherwise."""
        if self.graphql:
            return self.graphql.risk
        return Risk.of_method(self.method) if self.kind is HTTP else self.kind.risk

    @property
    def fields_sent(self) -> Value:
        """The fields that its body carries, as the document wrote them: of a form, of JSON or of a mutation."""
        if self.graphql is None:
            return self.form or self.body
        with suppress(ValueError):  # Loading reports it.
            return arguments_of(self.graphql.query or "", self.graphql.operation_name, self.variables)
        return None

    @property
    def declared_risk(self) -> Risk | None:
        """An export is a download whatever its method, unless it says that it is worse."""
        return Risk.DOWNLOAD if self.expect.file and not (self.risk and self.risk.mutates) else self.risk

    @property
    def subject(self) -> str:
        """What is done, in a few words and as the document wrote it: `GET /admin/users`."""
        if self.graphql:
            variables = f" {as_text(self.variables)}" if self.variables else ""
            return f"{self.method} {self.path} {self.graphql.label}{variables}"
        if self.from_form:
            return f"{self.method} {self.path} {self.from_form}"
        if self.path is not None:
            if not self.query:
                return f"{self.method} {self.path}"
            lists = {name: value if isinstance(value, list) else [value] for name, value in self.query.items()}
            pairs = [(name, as_text(value)) for name, values in lists.items() for value in values]
            return f"{self.method} {self.path}{'&' if '?' in self.path else '?'}{urlencode(pairs, safe='${}:/,')}"
        name = "for leaks" if self.leak_scan else getattr(self, self.kind.picked_by)
        return f"{self.kind.verb} {'(continued)' if name is None else name}"

    def with_redirects_expected(self) -> Self:
        """Return the action with a redirect among its successes, as a form's is, unless it names its statuses."""
        expect = self.expect.model_copy(update={"status": self.expect.status or ["2xx", "3xx"]})
        return self.model_copy(update={"expect": expect})

    def normalise(self) -> None:
        super().normalise()
        if self.role is None and (own := self.login.role if self.login else self.logout) and own != "${role}":
            self.__dict__["role"] = own
        if self.expected_status is not None and self.expect.status is None:
            expect = self.expect.model_copy(update={"status": self.expected_status})
            self._replace({"expected_status"}, expect=expect)

    def faults(self) -> Iterator[Fault]:
        written = self.written()
        chosen = [kind.picked_by for kind in ACTION_KINDS if kind.picked_by in written]
        if self.graphql and "path" not in chosen:
            chosen.insert(0, "graphql")
        if not chosen and not self.do:
            *keys, last = (_PICKED_BY.get(kind, kind.picked_by) for kind in ACTION_KINDS)
            yield Fault(f"has no action; give one of {', '.join(keys)} and {last}")
        elif len(chosen) > 1:
            yield Fault(f"a check has one action, and `{chosen[0]}` is another; make it two steps", chosen[1])
        else:
            yield from self._foreign_keys(written)
            yield from self._unseen_body()
            yield from ACTION_KINDS[self.kind].faults(self)
        if "expected_status" in written:
            yield Fault("`expect.status` says the same; keep one of them", "expected_status")
        if self.expect.refused and self.kind is HTTP and not self.graphql:
            yield Fault("is for `graphql` and `login`; here, write `status: [401, 403]`", "expect", "refused")
        for field, upload in self.uploads:
            yield from missing_file(self.source, upload.file, "files", field)

    def _unseen_body(self) -> Iterator[Fault]:
        # `text: {not: ...}` would hold of a body that nobody looked at.
        if self.path is None or not (self.expect.file or self.method == "HEAD"):
            return
        why = "an export is not read as text; use `cells` under `file`" if self.expect.file else "HEAD gets no body"
        for key in sorted(self.expect.written() & {"text", "json", "xml", "schema"}):
            yield Fault(f"has nothing to look at: {why}", "expect", key)

    def _foreign_keys(self, written: set[str]) -> Iterator[Fault]:
        kind = self.kind
        for key in sorted(written & _FOREIGN_KEYS[kind]):
            yield Fault(f"does not apply to {kind.noun}", key)
        expect_keys, capture_keys = sorted(kind.expect_keys.split()), sorted(kind.capture_keys.split())
        for key in sorted(self.expect.written().difference(expect_keys)):
            yield Fault(
                f"cannot be expected of {kind.noun}, which has {', '.join(expect_keys) or 'no keys'}", "expect", key
            )
        for name, capture in self.capture.items():
            for key in capture.written() - {"secret", "may_be_empty", *capture_keys} if capture_keys else ():
                yield Fault(
                    f"`{key}` cannot be captured from {kind.noun}; use {' or '.join(capture_keys)}", "capture", name
                )
        if self.login or self.logout:
            for key in sorted(written & {"role", "roles", "risk", "capture", "cleanup"}):
                yield Fault(f"does not apply to {kind.noun}", key)
        if self.leak_scan:
            for key in sorted(written & {"roles", "risk", "capture", "cleanup", "until", "renew"}):
                yield Fault(f"does not apply to {kind.noun}", key)
        if recovered := self.expect.error_ux and self.expect.error_ux.recovered:
            for key in sorted(recovered.written().difference(PAGE.expect_keys.split())):
                yield Fault("cannot be expected of a page", "expect", "error_ux", "recovered", key)


# Each registered kind, with its own keys.
ACTION_KINDS = {base.action_kind: base for base in Action.__bases__[::-1] if issubclass(base, ActionKeys)}
_KINDS_KEYS = frozenset(key for own in ACTION_KINDS.values() for key in keys_of(own))
_FOREIGN_KEYS = {kind: _KINDS_KEYS - keys_of(own) for kind, own in ACTION_KINDS.items()}
