"""`mock`: answers in the target's place."""

from collections.abc import Sequence
from urllib.parse import unquote

import httpx

from e2e_verification.documents.page_steps import Mock
from e2e_verification.documents.substitution import Lookup, render, render_text
from e2e_verification.expect.observation import Comparison
from e2e_verification.expect.routes import path_matches
from e2e_verification.target.browser.visit import Intercept
from e2e_verification.target.requests import json_bytes


def intercept_of(mock: Mock, lookup: Lookup) -> Intercept:
    glob, body = unquote(render_text(mock.path, lookup)), render(mock.body, lookup)

    def matches(method: str, url: httpx.URL) -> bool:
        return mock.method in (None, method) and path_matches(glob, url.path)

    intercept = Intercept(matches, "abort" if mock.abort else "fulfill", mock.status)
    intercept.delay_ms, intercept.times = mock.delay_ms, mock.times
    if isinstance(body, str):
        kind = "html" if body.lstrip().startswith("<") else "plain"
        intercept.body, intercept.content_type = body.encode(errors="replace"), f"text/{kind}; charset=utf-8"
    elif body is not None:
        intercept.body = json_bytes(body)
    return intercept


def were_hit(mocks: Sequence[Mock], intercepts: Sequence[Intercept]) -> list[Comparison]:
    return [
        Comparison(intercept.hits > 0, f"the mock of {mock.method or 'any'} {mock.path} is hit", "no such request")
        for mock, intercept in zip(mocks, intercepts, strict=True)
    ]
