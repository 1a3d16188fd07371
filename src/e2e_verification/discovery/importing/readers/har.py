"""Reads a HAR file, as Chrome, Firefox, Safari and Playwright save it."""

from urllib.parse import unquote_plus

from pydantic import Field

from e2e_verification.discovery.importing.readers.lenient import AnyText, LenientModel
from e2e_verification.discovery.importing.saved import SavedFile, SavedRequest, SavedUpload
from e2e_verification.documents.values import json_or, leaves_of
from e2e_verification.evidence.redaction.credentials import CREDENTIAL_NAME, LIKE_A_TOKEN
from e2e_verification.loading.surfaces.har import har_entries

_LONGEST_LOGIN_ANSWER = 20_000
# A probe sends neither the condition nor the range that led to these.
_WITHOUT_A_CACHE = {304: 200, 206: 200}


class _HarPair(LenientModel):
    """A header, a cookie or a form's field."""

    name: AnyText = ""
    value: AnyText = ""
    file_name: str = ""
    content_type: str = ""


class _HarContent(LenientModel):
    """The body of a request or of an answer."""

    mime_type: str = ""
    text: AnyText = ""
    params: list[_HarPair] = []


class _HarMessage(LenientModel):
    """What a request and an answer both have."""

    headers: list[_HarPair] = []
    cookies: list[_HarPair] = []


class _HarSent(_HarMessage):
    """A request."""

    method: str
    url: str
    post_data: _HarContent = _HarContent()
    body_size: float = 0


class _HarAnswer(_HarMessage):
    """An answer. A request that got none has the status 0 or -1."""

    status: int = 0
    content: _HarContent = _HarContent()


class _HarExchange(LenientModel):
    """A request with its answer."""

    request: _HarSent
    response: _HarAnswer = _HarAnswer()
    resource_type: str = Field(default="", alias="_resourceType")


def read_recording(text: str, name: str) -> SavedFile:
    """Return the requests of a HAR file, or raise DocumentError."""
    saved = SavedFile("HAR file", [])
    for entry in har_entries(text, name, _HarExchange):
        saved.requests.append(_request_of(entry))
        answer = entry.response
        saved.cookies += [f"{each.name}={each.value}" for each in answer.cookies]
        saved.cookies += [each.value.partition(";")[0] for each in answer.headers if each.name.lower() == "set-cookie"]
        if entry.request.method.upper() == "POST" and len(answer.content.text) < _LONGEST_LOGIN_ANSWER:
            saved.secrets += _tokens_in(answer.content.text)
    return saved


def _tokens_in(answer: str) -> list[str]:
    # A `key` or a `session` may as well be an object's name, which the addresses need.
    named = (leaf.value for leaf in leaves_of(json_or(answer)) if CREDENTIAL_NAME.search(leaf.name))
    return [value for value in named if isinstance(value, str) and LIKE_A_TOKEN.fullmatch(value)]


def _request_of(entry: _HarExchange) -> SavedRequest:
    sent, status, body = entry.request, entry.response.status, entry.request.post_data
    request = SavedRequest(
        sent.method.upper(),
        sent.url,
        [(each.name, each.value) for each in sent.headers],
        body.text,
        statuses=[_WITHOUT_A_CACHE.get(status, status)] if 200 <= status < 500 else [],
        answer_type=entry.response.content.mime_type.lower(),
        purpose=entry.resource_type.lower(),
        is_recorded=True,
    )
    if not request.statuses:
        request.lost.append(f"its status, as it got {status if status >= 500 else 'no answer'}")
    if sent.cookies:
        request.default_header("Cookie", "; ".join(f"{each.name}={each.value}" for each in sent.cookies))
    if body.mime_type:
        request.default_header("Content-Type", body.mime_type)
    if not body.text:
        decoded = str if body.mime_type.startswith("multipart/") else unquote_plus
        request.fields = [(decoded(each.name), decoded(each.value)) for each in body.params if not each.file_name]
        request.uploads = [
            SavedUpload(each.name, each.file_name, each.content_type) for each in body.params if each.file_name
        ]
        if not body.params and (sent.body_size > 0 or request.header("content-length") not in ("", "0")):
            request.lost.append("its body, which the browser did not save")
    return request
