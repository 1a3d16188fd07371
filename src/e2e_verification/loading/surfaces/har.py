"""Reads the requests of a HAR file. Their headers and cookies, and all answers, are left where they are."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, Field, ValidationError

from e2e_verification.documents.errors import fatal_error, key_path
from e2e_verification.documents.parse.text_files import read_text

_MAX_BYTES = 200_000_000
_EXPORT_AGAIN = "export it again from the browser's Network tab"


@dataclass(frozen=True, slots=True)
class RecordedRequest:
    """One request of a recording."""

    method: str
    url: str
    body: str = ""


class _PostData(BaseModel):
    """A request's body."""

    text: str | None = None


class _HarRequest(BaseModel):
    """What is used of a request."""

    method: str
    url: str
    post_data: _PostData | None = Field(default=None, alias="postData")


class _HarEntry(BaseModel):
    """One exchange."""

    request: _HarRequest


class _HarLog(BaseModel):
    """All exchanges."""

    entries: list[_HarEntry]


class _Har(BaseModel):
    """A whole file."""

    log: _HarLog


def read_har(path: Path) -> list[RecordedRequest]:
    """Return a recording's requests, each once, or raise DocumentError."""
    try:
        har = _Har.model_validate_json(read_text(path, _MAX_BYTES, "save it without the answers' content"))
    except ValidationError as failure:
        error = failure.errors(include_input=False)[0]
        place = key_path([*error["loc"]])
        raise fatal_error(
            str(path), 0, f"is no HAR file ({place or 'JSON'}: {error['msg']}); {_EXPORT_AGAIN}"
        ) from None
    requests = (entry.request for entry in har.log.entries)
    return list(
        dict.fromkeys(
            RecordedRequest(each.method.upper(), each.url, (each.post_data and each.post_data.text) or "")
            for each in requests
        )
    )
