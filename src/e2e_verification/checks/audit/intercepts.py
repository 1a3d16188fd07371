"""A fixture's intercepts, as the browser's gate takes them."""

import re
from collections.abc import Callable, Sequence
from functools import partial

import httpx

from e2e_verification.documents.substitution import Lookup, render, render_text
from e2e_verification.documents.ui_audit import Fixture, FixtureIntercept
from e2e_verification.documents.values import as_text
from e2e_verification.expect.routes import path_matches
from e2e_verification.target.browser.visit import Intercept
from e2e_verification.target.requests import json_bytes

Matcher = Callable[[str, httpx.URL], bool]
_CHOICE = re.compile(r"\{([^{}]*)\}")


def intercepts_of(fixture: Fixture | None, lookup: Lookup) -> list[Intercept]:
    intercepts: list[Intercept] = []
    passing: list[Matcher] = []
    for written in fixture.intercepts if fixture else ():
        matcher = _matcher(written, lookup)
        if written.action == "passthrough":
            passing.append(matcher)
            continue
        action = "hang" if written.action == "delay" else written.action
        matches = partial(_unless, tuple(passing), matcher)
        intercepts.append(Intercept(matches, action, written.status, _body(written, lookup), written.content_type))
    return intercepts


def _unless(passing: Sequence[Matcher], matcher: Matcher, method: str, url: httpx.URL) -> bool:
    return matcher(method, url) and not any(each(method, url) for each in passing)


def _matcher(written: FixtureIntercept, lookup: Lookup) -> Matcher:
    glob = render_text(written.url, lookup).replace("\\?", "?")
    if glob.startswith("/"):
        glob = str(httpx.URL(as_text(lookup("web_base"))).join("/")) + glob[1:]
    globs = _spelt_out(glob)
    return lambda method, url: method == written.method and any(path_matches(each, str(url)) for each in globs)


def _spelt_out(glob: str) -> list[str]:
    """One glob for each choice of `{a,b}`."""
    choice = _CHOICE.search(glob)
    if choice is None:
        return [glob]
    before, after = glob[: choice.start()], glob[choice.end() :]
    return [each for word in choice[1].split(",") for each in _spelt_out(before + word + after)]


def _body(written: FixtureIntercept, lookup: Lookup) -> bytes:
    body = render(written.body, lookup)
    as_it_stands = isinstance(body, str) and "json" not in written.content_type.lower()
    return as_text(body).encode(errors="replace") if as_it_stands else json_bytes(body)
