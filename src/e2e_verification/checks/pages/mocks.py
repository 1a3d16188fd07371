"""Turns a check's `mock` and an audit fixture's `intercepts` into answers in the target's place."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from urllib.parse import unquote

import httpx

from e2e_verification.documents.models.page_steps import Mock
from e2e_verification.documents.models.ui_audit import Fixture, FixtureIntercept
from e2e_verification.documents.values import Lookup, as_text, render, render_text
from e2e_verification.drivers.browser.visit import Intercept
from e2e_verification.drivers.http.build import json_bytes
from e2e_verification.expect.http import path_matches
from e2e_verification.expect.observation import Comparison

RequestFilter = Callable[[str, httpx.URL], bool]
_CHOICE = re.compile(r"\{([^{}]*)\}")


def intercept_of(mock: Mock, lookup: Lookup) -> Intercept:
    """Return the intercept that answers for a check's mock."""
    glob, body = unquote(render_text(mock.path, lookup)), render(mock.body, lookup)

    def matches(method: str, url: httpx.URL) -> bool:
        return mock.method in (None, method) and path_matches(glob, url.path)

    intercept = Intercept(matches, "abort" if mock.abort else "fulfill", mock.status, label=mock.subject)
    intercept.delay_ms, intercept.times = mock.delay_ms, mock.times
    intercept.operation = render_text(mock.operation, lookup) if mock.operation else None
    if isinstance(body, str):
        kind = "html" if body.lstrip().startswith("<") else "plain"
        intercept.body, intercept.content_type = body.encode(errors="replace"), f"text/{kind}; charset=utf-8"
    elif body is not None:
        intercept.body = json_bytes(body)
    return intercept


def were_hit(mocks: Sequence[Mock], intercepts: Sequence[Intercept]) -> list[Comparison]:
    """Return a comparison for each mock, which holds if a request matched it."""
    return [
        Comparison(
            intercept.hits > 0, f"the mock of {'' if mock.method else 'any '}{mock.subject} is hit", "no such request"
        )
        for mock, intercept in zip(mocks, intercepts, strict=True)
    ]


def intercepts_of(fixture: Fixture | None, lookup: Lookup) -> list[Intercept]:
    """Return the intercepts of an audit's fixture."""
    if fixture is None:
        return []
    intercepts: list[Intercept] = []
    passing: list[RequestFilter] = []
    for written in fixture.intercepts:
        matcher = _matcher(written, lookup)
        if written.action == "passthrough":
            passing.append(matcher)
            continue
        action = "hang" if written.action == "delay" else written.action
        matches = partial(_unless, tuple(passing), matcher)
        body, label = _body(written, lookup), f"{written.method} {written.url}"
        intercepts.append(Intercept(matches, action, written.status, body, written.content_type, label=label))
    return intercepts


def _unless(passing: Sequence[RequestFilter], matcher: RequestFilter, method: str, url: httpx.URL) -> bool:
    return matcher(method, url) and not any(each(method, url) for each in passing)


def _matcher(written: FixtureIntercept, lookup: Lookup) -> RequestFilter:
    glob = render_text(written.url, lookup).replace("\\?", "?")
    if glob.startswith("/"):
        glob = str(httpx.URL(as_text(lookup("web_base"))).join("/")) + glob[1:]
    globs = _spelt_out(glob)
    return lambda method, url: method == written.method and any(path_matches(each, str(url)) for each in globs)


def _spelt_out(glob: str) -> list[str]:
    """Return one glob for each choice of `{a,b}`."""
    choice = _CHOICE.search(glob)
    if choice is None:
        return [glob]
    before, after = glob[: choice.start()], glob[choice.end() :]
    return [each for word in choice[1].split(",") for each in _spelt_out(before + word + after)]


def _body(written: FixtureIntercept, lookup: Lookup) -> bytes:
    body = render(written.body, lookup)
    as_it_stands = isinstance(body, str) and "json" not in written.content_type.lower()
    return as_text(body).encode(errors="replace") if as_it_stands else json_bytes(body)
