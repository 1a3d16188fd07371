"""What a tab's pages report as they work: requests, answers, console lines, dialogs, downloads and popups."""

import time
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from playwright.async_api import ConsoleMessage, Dialog, Download, Error, Page, Request, Response, WebSocket

from e2e_verification.drivers.browser.network.attribution import Owner
from e2e_verification.drivers.browser.network.websockets import report_unguarded
from e2e_verification.drivers.browser.visit import Exchange

if TYPE_CHECKING:
    from e2e_verification.drivers.browser.tab import Tab

TEXT_SEEN = "e2e-verify: the text was rendered"
_MOST_CONSOLE_ERRORS = 200


class PageEvents:
    """Hands them to the tab's current visit, and knows which requests are open."""

    def __init__(self, tab: "Tab") -> None:
        self.popups: list[Page] = []
        self.shared_workers: set[str] = set()  # No page is told that a shared worker's script has loaded.
        self._tab = tab
        self._open: set[Request] = set()
        self._last_traffic = time.monotonic()

    @property
    def any_open(self) -> bool:
        return bool(self._open)

    @property
    def quiet_seconds(self) -> float:
        visit = self._tab.visit
        hanging = visit is not None and any(each.action == "hang" for each in visit.intercepts)
        never = {each.url for each in visit.exchanges if each.mocked and not each.ended} if visit and hanging else ()
        busy = any(request.url not in never and request.url not in self.shared_workers for request in self._open)
        return 0 if busy else time.monotonic() - self._last_traffic

    def forget(self) -> None:
        self.popups, self._open = [], set()

    def listen(self, page: Page) -> None:
        page.on("request", self._on_request)
        page.on("response", self._on_response)
        page.on("requestfinished", self._on_request_end)
        page.on("requestfailed", self._on_request_failed)
        page.on("console", self._on_console)
        page.on("pageerror", lambda error: self._console_error(f"Uncaught {error.name}: {error.message}"))
        page.on("dialog", self._on_dialog)
        page.on("download", self._on_download)
        page.on("popup", self._on_popup)
        page.on("websocket", self._on_socket)

    def _on_request(self, request: Request) -> None:
        self._last_traffic = time.monotonic()
        if request.resource_type != "eventsource":
            self._open.add(request)

    def _on_response(self, response: Response) -> None:
        request = response.request
        if self._loads_the_page(request) and not _leaves_the_page_as_it_is(response):
            self._tab.status = response.status
            self._open &= {request}  # Chromium does not report the end of what the page before had open.
        elif "event-stream" in response.headers.get("content-type", ""):
            self._open.discard(request)
        if (exchange := self._unanswered(request)) and not exchange.ticket:
            exchange.status = response.status

    def _loads_the_page(self, request: Request) -> bool:
        with suppress(Error):  # A popup's first request has no frame yet.
            return request.is_navigation_request() and request.frame is self._tab.page.main_frame
        return False

    def _on_request_end(self, request: Request) -> None:
        self._open.discard(request)
        self._last_traffic = time.monotonic()

    def _on_request_failed(self, request: Request) -> None:
        self._on_request_end(request)
        # A beacon is reported as aborted when its page goes, and is answered all the same.
        if request.resource_type != "ping" and (exchange := self._unanswered(request)) and not exchange.relayed:
            exchange.ended, exchange.error = True, request.failure or "Failed"

    def _unanswered(self, request: Request) -> Exchange | None:
        waiting = (each for each in (self._tab.visit.exchanges if self._tab.visit else ()) if each.status is None)
        url, method = request.url, request.method
        return next((each for each in waiting if not each.ended and (each.url, each.method) == (url, method)), None)

    def _on_console(self, message: ConsoleMessage) -> None:
        if message.type == "error":
            # Neither what the guard stopped nor the browser's own search for an icon is the page's fault.
            if "ERR_BLOCKED_BY_CLIENT" not in message.text and not message.location["url"].endswith("/favicon.ico"):
                self._console_error(message.text)
        elif self._tab.visit and message.text == TEXT_SEEN:
            self._tab.visit.text_seen = True

    def _console_error(self, text: str) -> None:
        if (
            self._tab.visit
            and not self._tab.awaits_document
            and len(self._tab.visit.console_errors) < _MOST_CONSOLE_ERRORS
        ):
            self._tab.visit.console_errors.append(text)

    async def _on_dialog(self, dialog: Dialog) -> None:
        visit, answer = self._tab.visit, "accept" if dialog.type == "beforeunload" else "dismiss"
        if visit and dialog.type != "beforeunload":
            visit.dialogs += 1
            if visit.dialog_answers:
                answer = visit.dialog_answers.pop(0)
            elif visit.dialogs == 1:
                visit.notes.append(f"a dialog was dismissed, as no `dialog` step answers it: {dialog.message}")
        with suppress(Error):
            await (dialog.accept() if answer == "accept" else dialog.dismiss())

    async def _on_download(self, download: Download) -> None:
        if self._tab.visit:
            self._tab.visit.downloads.append(download)
        if not (self._tab.visit and self._tab.visit.takes_download):
            with suppress(Error):
                await download.cancel()

    def _on_popup(self, popup: Page) -> None:
        self.popups.append(popup)
        self._last_traffic = time.monotonic()
        self.listen(popup)

    def _on_socket(self, socket: WebSocket) -> None:
        socket.on("framesent", partial(report_unguarded, Owner(self._tab.window, self._tab), socket.url))


def _leaves_the_page_as_it_is(response: Response) -> bool:
    attachment = response.headers.get("content-disposition", "").startswith("attachment")
    return attachment or response.status in (204, 205, 301, 302, 303, 307, 308)
