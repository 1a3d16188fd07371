"""From an action as the document wrote it to the bytes that are sent."""

import mimetypes
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from urllib.parse import quote, urlencode

import httpx

from e2e_verification.documents.graphql.queries import render_query
from e2e_verification.documents.models.actions import Action
from e2e_verification.documents.models.request.graphql import GraphqlKeys
from e2e_verification.documents.models.request.parts import Upload
from e2e_verification.documents.values import (
    PLACEHOLDER,
    Json,
    Lookup,
    as_text,
    dump_json,
    render,
    render_text,
    render_url,
)
from e2e_verification.drivers.errors import Blocked
from e2e_verification.drivers.http.messages import Request
from e2e_verification.drivers.urls import is_absolute, join
from e2e_verification.drivers.variables import VariableScope
from e2e_verification.expect.judge import is_timed_clearly

FORM, MULTIPART = "application/x-www-form-urlencoded", "multipart/form-data"


def build_request(action: Action, lookup: Lookup) -> Request:
    """Return an action's request with its substitutions made."""
    headers = render_headers(action.headers, lookup)
    is_multipart = bool(action.files or (action.form and headers.get("content-type") == MULTIPART))
    body, content_type = _multipart(action, lookup) if is_multipart else _body(action, lookup)
    if content_type and (is_multipart or "content-type" not in headers):
        headers["content-type"] = content_type
    return Request(
        action.method,
        _url(action, lookup),
        headers,
        body,
        declared=action.risk,
        follow_redirects=action.follow_redirects,
        stream=action.stream,
        is_timed_clearly=partial(is_timed_clearly, action.expect, lookup),
    )


def _url(action: Action, lookup: Lookup) -> httpx.URL:
    url = build_url(action.path or "", action.base, action.query, lookup)
    if action.graphql and action.method == "GET":
        return url.copy_merge_params({name: as_text(value) for name, value in graphql_body(action, lookup).items()})
    return url


def graphql_body(keys: GraphqlKeys, lookup: Lookup) -> dict[str, Json]:
    """Return the fields of a GraphQL request, with their substitutions made."""
    assert keys.graphql is not None
    fields: dict[str, Json] = {
        "query": render_query(keys.graphql.query or "", lookup),
        "variables": render(keys.variables, lookup),
        "operationName": keys.graphql.operation_name,
    }
    return {name: value for name, value in fields.items() if value}


def build_url(path: str, base: str, query: Mapping[str, Json], lookup: Lookup) -> httpx.URL:
    """Return the URL of a path under the `api` or the `web` base, with this query."""
    text = render_url(path, lookup)
    if not is_absolute(text):
        # A web base may end in the `#` of hash routes, which would swallow the path.
        root = as_text(lookup(f"{base}_base")).partition("#")[0]
        text = str(parse_url(text, httpx.URL(root))) if _starts_with_a_link(path, lookup) else join(root, text)
    if query:
        text = text.partition("#")[0]
        text += ("&" if "?" in text else "?") + urlencode(fields_of(query, lookup), quote_via=quote, errors="replace")
    return parse_url(text)


def _starts_with_a_link(path: str, lookup: Lookup) -> bool:
    """Return whether a path starts with a captured link such as `/api/notes/7`, which holds the base's own path."""
    first = PLACEHOLDER.match(path)
    if not (first and isinstance(lookup, VariableScope) and first[1] in lookup.values):
        return False
    link = as_text(lookup.values[first[1]])
    if first[0] == path and not link.startswith("/") and ("/" in link or "?" in link):
        raise Blocked(f"{path} is neither a URL nor a path from the root; capture only the part that changes")
    return link.startswith("/")


def parse_url(text: str, relative_to: httpx.URL | None = None) -> httpx.URL:
    """Return the URL, or raise Blocked if it is not valid or holds credentials."""
    try:
        url = relative_to.join(text) if relative_to else httpx.URL(text)
    except (httpx.InvalidURL, ValueError) as error:
        raise Blocked(f"the request has no valid URL: {error}") from None
    if url.userinfo:
        raise Blocked("the URL carries credentials; give them to a role's account instead")
    return url


def render_headers(headers: Mapping[str, Json], lookup: Lookup) -> dict[str, str]:
    """Return the headers with their substitutions made, and their names in lower case."""
    return {name.lower(): as_text(render(value, lookup)) for name, value in headers.items()}


def fields_of(written: Mapping[str, Json], lookup: Lookup) -> list[tuple[str, str]]:
    """Return the pairs of a query or form. A list repeats its name, and null is an empty value."""
    rendered = ((render_text(name, lookup), render(value, lookup)) for name, value in written.items())
    return [
        (name, "" if item is None else as_text(item))
        for name, value in rendered
        for item in (value if isinstance(value, list) else [value])
    ]


def _body(action: Action, lookup: Lookup) -> tuple[bytes, str | None]:
    if action.graphql and action.method == "POST":
        return json_bytes(graphql_body(action, lookup)), "application/json"
    if action.form is not None:
        return urlencode(fields_of(action.form, lookup), errors="replace").encode(), FORM
    if action.body_file and action.body is None:
        return _body_from_file(action.body_file, action, lookup)
    if action.text is not None:
        return render_text(action.text, lookup).encode(errors="replace"), "text/plain; charset=utf-8"
    if action.body is not None:
        return json_bytes(render(action.body, lookup)), "application/json"
    return b"", None


def _body_from_file(name: str, action: Action, lookup: Lookup) -> tuple[bytes, str]:
    from e2e_verification.documents.body_files import media_type_of, render_body

    if action.text is None:
        raise Blocked(f"{name} was never read: `body_file` works only in a document")
    text = render_body(action.text, name, render_headers(action.headers, lookup), lookup)
    return text.encode(errors="replace"), f"{media_type_of(name)}; charset=utf-8"


def json_bytes(value: Json) -> bytes:
    """Return a value as the body of a request."""
    # A lone surrogate that a target sent goes back as the JSON escape that it came as.
    return dump_json(value).encode(errors="backslashreplace")


def _multipart(action: Action, lookup: Lookup) -> tuple[bytes, str]:
    fields = [(name, (None, value.encode(errors="replace"))) for name, value in fields_of(action.form or {}, lookup)]
    files = [(name, _part(name, upload, action, lookup)) for name, upload in action.uploads]
    encoded = httpx.Request("POST", "/", files=[*fields, *files])
    return encoded.read(), encoded.headers["content-type"]


def _part(field: str, upload: Upload, action: Action, lookup: Lookup) -> tuple[str, bytes, str]:
    name = render_text(upload.name, lookup) if upload.name else Path(upload.file or field).name
    if upload.file is None:
        content = render_text(upload.text or "", lookup).encode(errors="replace")
    else:
        path = action.source.locate(render_text(upload.file, lookup))
        try:
            content = path.read_bytes()
        except OSError as error:
            raise Blocked(f"the upload {path} cannot be read: {error.strerror}") from None
    name = name.encode(errors="replace").decode()
    return name, content, upload.content_type or mimetypes.guess_type(name)[0] or "application/octet-stream"
