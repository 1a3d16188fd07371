"""Turns the entries of a profile's `surfaces` into what the crawler takes."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from urllib.parse import parse_qsl

import httpx

from e2e_verification.discovery.openapi.spec import Parameter
from e2e_verification.discovery.templates import PARAMETER, parameters_of
from e2e_verification.drivers.urls import is_absolute, origin_of
from e2e_verification.loading.surfaces.har import RecordedRequest
from e2e_verification.loading.surfaces.routes import ListedRoute


def described(route: ListedRoute) -> tuple[str, list[Parameter]]:
    """Return a route's path, and its parameters as an OpenAPI description would give them."""
    path, _, query = route.template.partition("?")
    parameters = [
        Parameter(name, "path", True, each.is_numeric, [*each.choices], each.pattern, is_typed=False)
        for name, each in route.parameters.items()
        if name in parameters_of(path)
    ]
    for name, value in parse_qsl(query, keep_blank_values=True):
        is_open = not value or bool(PARAMETER.fullmatch(value))
        parameters.append(Parameter(name, "query", not is_open, is_open, [] if is_open else [value]))
    return path, parameters


def of_the_application(recorded: Sequence[RecordedRequest], bases: Iterable[str]) -> Iterator[RecordedRequest]:
    """Yield the requests that went to the application.

    A recording from another of its systems has none to these bases. Its most used origin is then taken for each.
    """
    urls: dict[RecordedRequest, httpx.URL] = {}
    for request in recorded:
        with suppress(httpx.InvalidURL, UnicodeError):
            urls |= {request: httpx.URL(request.url)} if is_absolute(request.url) else {}
    own, origins = {origin_of(httpx.URL(base)): base for base in bases}, Counter(map(origin_of, urls.values()))
    if not own.keys().isdisjoint(origins):
        yield from (request for request, url in urls.items() if origin_of(url) in own)
        return
    for theirs, _ in origins.most_common(1):
        for request, url in urls.items():
            for base in own.values() if origin_of(url) == theirs else ():
                yield replace(request, url=str(httpx.URL(base).copy_with(raw_path=url.raw_path)))
