"""Traces a request to its tab and browser context, since Chromium names only a frame or a worker."""

import asyncio
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from playwright.async_api import CDPSession, Error, Frame

from e2e_verification.drivers.browser.network.context import RoleContext
from e2e_verification.drivers.browser.network.traffic import TabTraffic
from e2e_verification.drivers.browser.visit import Visit

_SEARCH_SECONDS = 3


@dataclass
class Owner:
    """The context, and if it is known the tab, that a request comes from."""

    context: RoleContext | None = None
    tab: TabTraffic | None = None
    lasting: bool = False  # A service worker outlives the check that started it, so it never gets a check's permit.
    starter: Visit | None = None  # Of a worker that pages can share: the visit whose page loaded it.
    in_popup: bool = False  # Of which tab is not known.

    def find_starter(self, referrer: str) -> None:
        """Find the visit whose page loaded this worker, by the referrer of the worker's request."""
        if self.context and not self.tab and not self.starter:
            visits = (tab.visit for tab in self.context.tabs if tab.visit)
            loaders = [visit for visit in visits if visit.has_loaded(referrer)]
            self.starter = loaders[0] if len(loaders) == 1 else None

    def visits(self, at: float) -> list[Visit]:
        """Return those that a request made at that time can belong to. Several only for a worker that pages share."""
        if self.starter and not self.starter.over.is_set():
            return [self.starter]
        tabs = [self.tab] if self.tab else self.context.tabs if self.context else []
        if self.in_popup:
            tabs = [tab for tab in tabs if tab.popups] or tabs
        visits = (tab.visit for tab in tabs if not tab.awaits_document)
        return [visit for visit in visits if visit and visit.began <= at]


class Owners:
    """Knows the owner of each frame and worker."""

    def __init__(self, browser: CDPSession) -> None:
        self._browser = browser
        self._known: dict[str, Owner] = {}
        self._contexts: list[RoleContext] = []

    @property
    def contexts(self) -> list[RoleContext]:
        return [each for each in self._contexts if not each.closed]

    def add_context(self, context: RoleContext) -> None:
        """Make a new context known."""
        self._contexts = [*self.contexts, context]

    def add_tab(self, context: RoleContext, tab: TabTraffic) -> None:
        """Make a new tab known."""
        context.tabs.append(tab)
        self._known[tab.frame_id] = Owner(context, tab)

    async def of(self, frame_id: str) -> Owner:
        """Return the owner of a frame or worker; an empty one if it cannot be traced."""
        if frame_id and frame_id not in self._known:
            owner = await self._as_target(frame_id) or await self._as_inner_frame(frame_id)
            self._known[frame_id] = owner or Owner()
        return self._known.get(frame_id, Owner())

    async def _as_target(self, target_id: str) -> Owner | None:
        """Return the owner of a popup, a worker, or a frame in a process of its own."""
        try:
            info = (await self._browser.send("Target.getTargetInfo", {"targetId": target_id}))["targetInfo"]
        except Error:
            return None
        parent = info.get("parentFrameId") or info.get("parentId") or info.get("openerId")
        if parent and info["type"] in ("page", "iframe", "worker") and (owner := await self.of(parent)).context:
            return owner
        context = next((each for each in self.contexts if each.context_id == info.get("browserContextId")), None)
        return Owner(context, lasting=info["type"] == "service_worker")

    async def _as_inner_frame(self, frame_id: str) -> Owner | None:
        # All pages are asked at once, since one that is loading or busy does not answer.
        searches = [
            asyncio.create_task(self._search(context, frame, frame_id))
            for context in self.contexts
            for page in context.playwright.pages
            for frame in page.frames
            if frame.parent_frame is None or frame.child_frames
        ]
        try:
            with suppress(TimeoutError):
                for finding in asyncio.as_completed(searches, timeout=_SEARCH_SECONDS):
                    if root := await finding:
                        return await self.of(root)
            return None
        finally:
            for search in searches:
                search.cancel()

    async def _search(self, context: RoleContext, frame: Frame, frame_id: str) -> str | None:
        with suppress(Error):  # The frame has gone, or shares its parent's process and is searched with that.
            tab = next((each for each in context.tabs if each.page.main_frame is frame), None)
            session = tab.cdp if tab else await context.playwright.new_cdp_session(frame)
            root, *inner = _frame_ids((await session.send("Page.getFrameTree"))["frameTree"])
            return root if frame_id in inner else None
        return None


def _frame_ids(tree: dict[str, Any]) -> Iterator[str]:
    yield tree["frame"]["id"]
    for child in tree.get("childFrames", ()):
        yield from _frame_ids(child)
