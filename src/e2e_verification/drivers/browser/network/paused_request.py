"""A request that Chromium holds back until it is told what to do with it."""

import base64
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

import httpx
from playwright.async_api import CDPSession

_WITHHELD = "speculation-rules"  # What this header has a page prefetch would not be held back.


class PausedRequest:
    """A request, or its answer, that Chromium holds back."""

    def __init__(self, browser: CDPSession, event: dict[str, Any]) -> None:
        self._browser = browser
        self._event = event
        self._request = event["request"]
        self.id: str = event["requestId"]
        self.frame_id: str = event.get("frameId", "")
        self.kind: str = event.get("resourceType", "Other")
        self.method: str = self._request["method"].upper()
        self.address: str = self._request["url"]
        self.status: int | None = event.get("responseStatusCode")
        self.error: str = event.get("responseErrorReason", "")

    @property
    def is_answer(self) -> bool:
        return self.status is not None or bool(self.error)

    @cached_property
    def url(self) -> httpx.URL:
        return httpx.URL(self.address)

    @cached_property
    def headers(self) -> dict[str, str]:
        return {name.lower(): value for name, value in self._request["headers"].items()}

    @cached_property
    def body(self) -> bytes:
        return b"".join(base64.b64decode(part.get("bytes", "")) for part in self._request.get("postDataEntries", ()))

    @property
    def body_is_whole(self) -> bool:
        """Chromium does not show the content of files and streams."""
        parts = self._request.get("postDataEntries")
        return all("bytes" in part for part in parts) if parts else not self._request.get("hasPostData")

    @property
    def all_answer_headers(self) -> list[tuple[str, str]]:
        return [(each["name"].lower(), each["value"]) for each in self._event.get("responseHeaders", ())]

    def answer_headers(self, name: str) -> list[str]:
        """Return each value of one of the answer's headers."""
        return [value for each, value in self.all_answer_headers if each == name]

    def answer_header(self, name: str) -> str:
        """Return the first value of one of the answer's headers."""
        return next(iter(self.answer_headers(name)), "")

    async def answer_body(self) -> bytes:
        """Return the answer's body."""
        answer = await self._browser.send("Fetch.getResponseBody", {"requestId": self.id})
        return base64.b64decode(answer["body"]) if answer["base64Encoded"] else str(answer["body"]).encode()

    async def proceed(self, headers: Mapping[str, str] | None = None, *, pause_answer: bool = False) -> None:
        """Let the request go on, with changed headers for this hop only."""
        options: dict[str, object] = {"interceptResponse": True} if pause_answer else {}
        if headers:
            options["headers"] = _entries(headers.items())
        await self._browser.send("Fetch.continueRequest", {"requestId": self.id, **options})

    async def hand_over(self) -> None:
        """Let the page have the target's answer."""
        if not self.answer_headers(_WITHHELD):
            await self.proceed()
            return
        head = _head(self.status or 0, ((each["name"], each["value"]) for each in self._event["responseHeaders"]))
        await self._browser.send("Fetch.continueResponse", {"requestId": self.id, **head})

    async def fail(self, reason: str = "BlockedByClient") -> None:
        """Have the request fail in the page."""
        await self._browser.send("Fetch.failRequest", {"requestId": self.id, "errorReason": reason})

    async def fulfil(self, status: int, headers: Iterable[tuple[str, str]], body: bytes = b"") -> None:
        """Give the page this answer."""
        answer = {**_head(status, headers), "body": base64.b64encode(body).decode()}
        await self._browser.send("Fetch.fulfillRequest", {"requestId": self.id, **answer})


def _head(status: int, headers: Iterable[tuple[str, str]]) -> dict[str, object]:
    """Return an answer's status line and headers, as the page gets them."""
    return {
        "responseCode": status,
        "responsePhrase": httpx.codes.get_reason_phrase(status) or "Unknown",
        "responseHeaders": _entries((name, value) for name, value in headers if name.lower() != _WITHHELD),
    }


def _entries(headers: Iterable[tuple[str, str]]) -> list[dict[str, str]]:
    return [{"name": name, "value": value} for name, value in headers]
