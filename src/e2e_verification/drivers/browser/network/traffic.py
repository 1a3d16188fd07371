"""Records what a tab's pages do: requests, answers, console lines, dialogs, downloads and popups."""

import base64
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from playwright.async_api import CDPSession, ConsoleMessage, Dialog, Download, Error, Page, Request, Response, WebSocket

from e2e_verification.drivers.browser.network.paused_request import PausedRequest
from e2e_verification.drivers.browser.visit import Exchange, Visit

TEXT_SEEN = "e2e-verify: the text was rendered"
_MOST_CONSOLE_ERRORS = 200
FrameListener = Callable[[str, str | bytes], None]  # Given a WebSocket's URL and a frame that was sent on it.


class TabTraffic:
    """Knows a tab's current visit and open requests, and adds to the visit what the tab's pages report."""

    def __init__(self, page: Page, cdp: CDPSession, frame_id: str) -> None:
        self.page = page
        self.cdp = cdp
        self.frame_id = frame_id
        self.visit: Visit | None = None
        self.awaits_document = True  # Until then, a request can only be a leftover of the page before.
        self.status: int | None = None  # Of the document that is shown.
        self.popups: list[Page] = []
        self.awaits_more = False  # The document has a WebSocket, an event stream or a `Refresh` header.
        self._shared_workers: set[str] = set()  # No page is told that a shared worker's script has loaded.
        self._open: set[Request] = set()
        self._last_traffic = time.monotonic()
        self._left: str | None = None
        self._stream_urls: dict[str, str] | None = None  # By request. None until a visit looks for something in them.
        cdp.on("Target.targetCreated", lambda event: self._shared_workers.add(event["targetInfo"]["url"]))

    def end_visit(self) -> None:
        """End the current visit, after which the tab may send nothing."""
        if self.visit:
            self.visit.over.set()
            for exchange in self.visit.exchanges:
                exchange.log()
        self.visit = None

    def leave_page(self) -> None:
        """Take whatever the tab sends from now on for a leftover of the page that it shows."""
        self.awaits_document, self._left = True, self.page.url.partition("#")[0]

    def is_leftover(self, paused: PausedRequest) -> bool:
        """Return whether a request comes from the page before, which can send as it is unloaded, and be late."""
        referrer = paused.headers.get("referer", "")
        if paused.method == "GET" or referrer != self._left or referrer == self.page.url.partition("#")[0]:
            return False
        return not (self.visit and self.visit.has_loaded(referrer))

    @property
    def any_open(self) -> bool:
        return bool(self._open)

    @property
    def quiet_seconds(self) -> float:
        visit = self.visit
        hanging = visit is not None and any(each.action == "hang" for each in visit.intercepts)
        never = {each.url for each in visit.exchanges if each.mocked and not each.ended} if visit and hanging else ()
        busy = any(request.url not in never and request.url not in self._shared_workers for request in self._open)
        return 0 if busy else time.monotonic() - self._last_traffic

    def forget(self) -> None:
        """Be ready for another check's page."""
        self.popups, self._open, self.status, self.awaits_document = [], set(), None, True

    def listen(self, page: Page, on_frame: FrameListener) -> None:
        """Follow the events of the tab's page, or of one of its popups."""
        page.on("request", self._on_request)
        page.on("response", self._on_response)
        page.on("requestfinished", self._on_request_end)
        page.on("requestfailed", self._on_request_failed)
        page.on("console", self._on_console)
        page.on("pageerror", lambda error: self._console_error(f"Uncaught {error.name}: {error.message}"))
        page.on("dialog", self._on_dialog)
        page.on("download", self._on_download)
        page.on("popup", partial(self._on_popup, on_frame))
        page.on("websocket", partial(self._on_socket, on_frame))

    async def keep_streams(self) -> None:
        """Add to the visits what comes on event streams, which interception would hold up for ever."""
        if self._stream_urls is None:
            self._stream_urls = {}
            self.cdp.on("Network.responseReceived", self._on_stream)
            self.cdp.on("Network.dataReceived", lambda event: self._on_piece(event["requestId"], event.get("data")))
            # A stream that has ended by the time it is asked for has nothing buffered.
            self.cdp.on("Network.eventSourceMessageReceived", self._on_event)
            await self.cdp.send("Network.enable")

    async def _on_stream(self, event: dict[str, Any]) -> None:
        if self._stream_urls is not None and "event-stream" in event["response"]["mimeType"]:
            self._stream_urls[request := event["requestId"]] = event["response"]["url"]
            with suppress(Error):  # The page has gone.
                earlier = await self.cdp.send("Network.streamResourceContent", {"requestId": request})
                self._on_piece(request, earlier["bufferedData"])

    def _on_event(self, event: dict[str, Any]) -> None:
        if self._stream_urls and (url := self._stream_urls.get(event["requestId"])):
            self._keep(f"{url}#events", event["data"] + "\n")

    def _on_piece(self, request: str, encoded: str | None) -> None:
        if encoded and self._stream_urls and request in self._stream_urls:
            self._keep(self._stream_urls[request], base64.b64decode(encoded))

    def _on_socket(self, on_frame: FrameListener, socket: WebSocket) -> None:
        self.awaits_more = True
        socket.on("framesent", partial(on_frame, socket.url))
        socket.on("framereceived", partial(self._keep, socket.url))

    def _keep(self, stream: str, piece: str | bytes) -> None:
        if self.visit and self.visit.keep_bodies and not self.awaits_document:
            self.visit.streams[stream] += piece if isinstance(piece, bytes) else piece.encode(errors="replace")

    def _on_request(self, request: Request) -> None:
        self._last_traffic = time.monotonic()
        if request.resource_type != "eventsource":
            self._open.add(request)

    def _on_response(self, response: Response) -> None:
        request = response.request
        if self._loads_the_page(request) and not leaves_the_page_as_it_is(response):
            self.status, self.awaits_more = response.status, "refresh" in response.headers
            self._open &= {request}  # Chromium does not report the end of what the page before had open.
        elif "event-stream" in response.headers.get("content-type", "").lower():
            self._open.discard(request)
            self.awaits_more = True
        if (exchange := self._unanswered(request)) and not exchange.ticket:
            exchange.status = response.status
            exchange.log()

    def _loads_the_page(self, request: Request) -> bool:
        with suppress(Error):  # A popup's first request has no frame yet.
            return request.is_navigation_request() and request.frame is self.page.main_frame
        return False

    def _on_request_end(self, request: Request) -> None:
        self._open.discard(request)
        self._last_traffic = time.monotonic()

    def _on_request_failed(self, request: Request) -> None:
        self._on_request_end(request)
        # A beacon is reported as aborted when its page goes, and is answered all the same.
        if request.resource_type != "ping" and (exchange := self._unanswered(request)) and not exchange.relayed:
            exchange.ended, exchange.error = True, request.failure or "Failed"
            exchange.log()

    def _unanswered(self, request: Request) -> Exchange | None:
        if self.visit is None:
            return None
        waiting = (each for each in self.visit.exchanges if each.status is None)
        url, method = request.url, request.method
        return next((each for each in waiting if not each.ended and (each.url, each.method) == (url, method)), None)

    def _on_console(self, message: ConsoleMessage) -> None:
        if message.type == "error":
            # Neither what the guard stopped nor the browser's own search for an icon is the page's fault.
            if "ERR_BLOCKED_BY_CLIENT" not in message.text and not message.location["url"].endswith("/favicon.ico"):
                self._console_error(message.text)
        elif self.visit and message.text == TEXT_SEEN:
            self.visit.text_seen = True

    def _console_error(self, text: str) -> None:
        if self.visit and not self.awaits_document and len(self.visit.console_errors) < _MOST_CONSOLE_ERRORS:
            self.visit.console_errors.append(text)

    async def _on_dialog(self, dialog: Dialog) -> None:
        visit, answer = self.visit, "accept" if dialog.type == "beforeunload" else "dismiss"
        if visit and visit.has_a_person and dialog.type != "beforeunload":
            return
        if visit and dialog.type != "beforeunload":
            visit.dialogs += 1
            if visit.dialog_answers:
                answer = visit.dialog_answers.pop(0)
            elif visit.dialogs == 1:
                visit.notes.append(f"a dialog was dismissed, as no `dialog` step answers it: {dialog.message}")
        with suppress(Error):
            await (dialog.accept() if answer == "accept" else dialog.dismiss())

    async def _on_download(self, download: Download) -> None:
        if self.visit:
            self.visit.downloads.append(download)
        if not (self.visit and self.visit.takes_download):
            with suppress(Error):
                await download.cancel()

    def _on_popup(self, on_frame: FrameListener, popup: Page) -> None:
        self.popups.append(popup)
        self._last_traffic = time.monotonic()
        self.listen(popup, on_frame)


def leaves_the_page_as_it_is(response: Response) -> bool:
    """Return whether the answer to a navigation brings no new document."""
    attachment = response.headers.get("content-disposition", "").startswith("attachment")
    return attachment or response.status in (204, 205, 301, 302, 303, 307, 308)
