"""Reads the requests of a HAR file. Their headers and cookies, and all answers, are left where they are."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from pydantic import BaseModel, Field, ValidationError

from e2e_verification.documents.errors import fatal_error, key_path
from e2e_verification.documents.parse.text_files import read_text

MAX_HAR_BYTES, IF_TOO_LARGE = 200_000_000, "save it without the answers' content"
_EXPORT_AGAIN = "export it again from the browser's Network tab"
Entry = TypeVar("Entry", bound=BaseModel)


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


class _HarLog(BaseModel, Generic[Entry]):
    """All exchanges."""

    entries: list[Entry]


class _Har(BaseModel, Generic[Entry]):
    """A whole file."""

    log: _HarLog[Entry]


def har_entries(text: str, name: str, entry: type[Entry]) -> list[Entry]:
    """Return of each exchange what the model `entry` takes, or raise a DocumentError that quotes nothing."""
    try:
        # Unlike pydantic's parser, this one takes the half characters that browsers write for a body that is no text.
        written = json.loads(text, strict=False)
    except (ValueError, RecursionError) as cause:
        raise fatal_error(name, 0, f"is no HAR file (JSON: {cause}); {_EXPORT_AGAIN}") from None
    try:
        return _Har[entry].model_validate(written).log.entries  # type: ignore[valid-type]
    except ValidationError as failure:
        error = failure.errors(include_input=False)[0]
        place, fault = key_path([*error["loc"]]), error["msg"].partition(" or instance")[0]
        raise fatal_error(name, 0, f"is no HAR file ({place or 'JSON'}: {fault}); {_EXPORT_AGAIN}") from None


def read_har(path: Path) -> list[RecordedRequest]:
    """Return a recording's requests, each once, or raise DocumentError."""
    entries = har_entries(read_text(path, MAX_HAR_BYTES, IF_TOO_LARGE), str(path), _HarEntry)
    requests = (entry.request for entry in entries)
    return list(
        dict.fromkeys(
            RecordedRequest(each.method.upper(), each.url, (each.post_data and each.post_data.text) or "")
            for each in requests
        )
    )
