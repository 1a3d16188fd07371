"""What can be done in a page, and the answers that stand in for the target's."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, ClassVar, Literal

from e2e_verification.documents.errors import suggest
from e2e_verification.documents.models.base import Fault, Located, Model, Value
from e2e_verification.documents.models.fields import Count, Flag, Method, Positive, StatusCode, Text, missing_file
from e2e_verification.documents.values import Lookup, Unresolved, render_text

_LANGUAGE_TAG = re.compile(
    r"[A-Za-z]{2,3}(-[A-Za-z]{4})?(-[A-Za-z]{2}|-[0-9]{3})?(-[A-Za-z0-9]{5,8})*(-[ux](-\w{2,8})+)?"
)
# Each verb whose value is a selector, with the keys that may go with it.
_ON_AN_ELEMENT = {
    "click": {"frame"},
    "dblclick": {"frame"},
    "right_click": {"frame"},
    "fill": {"frame", "value"},
    "type": {"frame", "value"},
    "select": {"frame", "value"},
    "check": {"frame"},
    "uncheck": {"frame"},
    "hover": {"frame"},
    "drag": {"frame", "to"},
    "upload": {"frame", "file"},
    "wait_for": {"frame"},
}
_ON_THE_TAB = ("goto", "reload", "back", "tab")
_NOT_IN_OLD_PACKETS = {"dblclick", "right_click", "type", "uncheck", "drag", "to", "expect", *_ON_THE_TAB}


class Viewport(Model):
    """The size of a browser window."""

    width: Positive
    """In CSS pixels."""
    height: Positive
    """In CSS pixels."""
    name: str = ""
    """A label for reports."""


class PageStep(Located):
    """One thing to do in a page. Selectors are Playwright's. `reload` and `back` may stand alone."""

    short_forms = [{"enum": ["reload", "back"]}]
    refused_keys = {"expect": "is a step only in a check's `do`; here, use `wait_for`"}
    # Each verb, with the keys that may go with it.
    verbs: ClassVar[dict[str, set[str]]] = {
        **_ON_AN_ELEMENT,
        "press": {"frame", "on"},
        **{verb: set() for verb in ("dialog", *_ON_THE_TAB)},
    }

    click: Text | None = None
    """Click this element."""
    dblclick: Text | None = None
    """Double-click this element."""
    right_click: Text | None = None
    """Click this element with the right button."""
    fill: Text | None = None
    """Put `value` in this field."""
    type: Text | None = None
    """Type `value` key by key, after what this field holds."""
    select: Text | None = None
    """Choose the option `value` in this list."""
    check: Text | None = None
    """Tick this box."""
    uncheck: Text | None = None
    """Clear this box."""
    drag: Text | None = None
    """Drag this element onto `to`."""
    hover: Text | None = None
    """Move the pointer over this element."""
    press: Text | None = None
    """Press the key of this name, such as Enter."""
    upload: Text | None = None
    """Give `file` to this file input."""
    wait_for: Text | None = None
    """Wait until this element is visible."""
    dialog: Literal["accept", "dismiss"] | None = None
    """How to answer an alert, confirm or prompt."""
    goto: Text | None = None
    """Open this route in the same tab."""
    reload: Literal[True] | None = None
    """Load the page again."""
    back: Literal[True] | None = None
    """Go to the page before."""
    tab: Literal["first", "last"] | None = None
    """Go on in the check's own tab, or in the newest one that its page has opened."""
    value: Value = ""
    """What `fill` or `type` enters, or `select` chooses."""
    to: Text | None = None
    """The element on which `drag` drops."""
    file: Text | None = None
    """The file for `upload`."""
    frame: Text | None = None
    """The iframe that holds the element."""
    on: Text | None = None
    """The element that takes the key of `press`; by default the focused one."""
    optional: Flag = False
    """Go on if the element does not appear, as for a cookie banner."""

    @classmethod
    def expand(cls, written: Any) -> Any:
        return {written: True} if written in ("reload", "back") else written

    def __repr__(self) -> str:
        # Task packets hold a fingerprint of this text, which a key that is not used must not change.
        unused = _NOT_IN_OLD_PACKETS - self.model_fields_set
        shown = (f"{key}={value!r}" for key, value in self.__repr_args__() if key not in unused)
        return f"PageStep({', '.join(shown)})"

    @property
    def verb(self) -> str:
        return next(verb for verb in self.verbs if getattr(self, verb) is not None)

    @property
    def selector(self) -> str:
        """The element that it is about, as written; empty if there is none."""
        return getattr(self, self.verb) if self.verb in _ON_AN_ELEMENT else self.on or ""

    @property
    def clicks(self) -> bool:
        return self.verb in ("click", "dblclick", "right_click")

    @property
    def enters_text(self) -> bool:
        return self.verb in ("fill", "type")

    @property
    def only_looks(self) -> bool:
        return self.verb in ("wait_for", "expect")

    @property
    def is_the_checks_own(self) -> bool:
        """Whether the expectation can be about what it does: it acts, and does not merely clear the way."""
        return not (self.only_looks or self.optional or self.tab)

    def faults(self) -> Iterator[Fault]:
        written = self.written() - {"optional"}
        verbs = [verb for verb in self.verbs if verb in written]
        if not verbs:
            yield Fault(f"a step needs one of {', '.join(self.verbs)}")
            return
        for key in sorted(written - {verbs[0]} - self.verbs[verbs[0]]):
            advice = "; give it a step of its own" if key in self.verbs else ""
            yield Fault(f"does not go with `{verbs[0]}`{advice}", key)
        for key in self.verbs[verbs[0]] & {"value", "file", "to"} - written:
            yield Fault(f"`{verbs[0]}` needs `{key}`")
        if self.optional and self.press and not self.on:
            yield Fault("needs `on`, the element without which the key is not pressed", "optional")
        if self.optional and verbs[0] in (*_ON_THE_TAB, "expect"):
            yield Fault(f"does not go with `{verbs[0]}`, which has no element to wait for", "optional")
        yield from missing_file(self.source, self.file, "file")


class BrowserDefaults(Located):
    """How every role's browser is set up."""

    locale: Text | None = None
    """The browser's language, such as de-DE."""
    timezone: Text | None = None
    """The browser's time zone, such as Europe/Berlin."""
    setup: list[PageStep] = []
    """Steps that each role takes once, before its first check, such as accepting cookies."""

    def setting(self, key: Literal["locale", "timezone"], lookup: Lookup) -> str | None:
        """Return the locale or the time zone with its substitutions made, or raise Unresolved if it is none."""
        value = render_text(getattr(self, key) or "", lookup)
        if value and (fault := _SETTING_FAULTS[key](value)):
            raise Unresolved(f"defaults.browser.{key} at {self.source}: {fault}")
        return value or None

    def faults(self) -> Iterator[Fault]:
        for key, fault_of in _SETTING_FAULTS.items():
            if (value := getattr(self, key)) and "${" not in value and (fault := fault_of(value)):
                yield Fault(fault, key)


def _locale_fault(locale: str) -> str | None:
    if _LANGUAGE_TAG.fullmatch(locale):
        return None
    tag = locale.partition(".")[0].replace("_", "-")
    hint = f"; did you mean '{tag}'?" if _LANGUAGE_TAG.fullmatch(tag) else ""
    return f"'{locale}' is no language tag such as de or pt-BR{hint}"


def _timezone_fault(zone: str) -> str | None:
    from zoneinfo import available_timezones

    zones = available_timezones()  # A system without the database leaves it to the browser.
    if not zones or zone in zones:
        return None
    cities = (f"; did you mean '{each}'?" for each in sorted(zones) if each.lower().endswith(f"/{zone.lower()}"))
    return f"'{zone}' is no time zone such as UTC or Europe/Berlin{next(cities, '') or suggest(zone, zones)}"


_SETTING_FAULTS: dict[str, Callable[[str], str | None]] = {"locale": _locale_fault, "timezone": cache(_timezone_fault)}


class RequestKeys(Model):
    """The keys that say which of a page's requests are meant."""

    path: Text = "**"
    """A glob on the request's path."""
    method: Method | None = None
    """Only requests of this method."""
    operation: Text | None = None
    """Only GraphQL with this top-level field, such as `deleteOrder`. Then `path` may be left out."""

    @property
    def subject(self) -> str:
        path = self.path if "path" in self.model_fields_set else None
        return " ".join(filter(None, (self.method, path, self.operation)))

    def request_faults(self) -> Iterator[Fault]:
        """Yield a fault if no request is named, or an operation that none could have."""
        if self.written().isdisjoint({"path", "operation"}):
            yield Fault("needs `path`, or for GraphQL `operation`")
        if self.operation and "${" not in self.operation and not self.operation.isidentifier():
            yield Fault("must be the name of one top-level field, such as deleteOrder", "operation")


class Mock(RequestKeys):
    """An answer to the page's requests, in the target's place. One that is never hit fails the check."""

    status: StatusCode = 200
    """The status of the answer."""
    body: Value = None
    """The body of the answer."""
    delay_ms: Count = 0
    """How long to hold the answer back."""
    abort: Flag = False
    """Fail the request as a network error."""
    times: Positive | None = None
    """Answer only so many requests."""

    def faults(self) -> Iterator[Fault]:
        yield from self.request_faults()
        if self.abort:
            for key in sorted(self.written() & {"status", "body"}):
                yield Fault("an aborted request gets no answer; remove this or `abort`", key)
