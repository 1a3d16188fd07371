"""`defaults.browser.setup`: the steps that a role takes once, before its first check."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from e2e_verification.documents.models.page_steps import PageStep
from e2e_verification.documents.models.profile import Role
from e2e_verification.documents.values import Unresolved
from e2e_verification.drivers.auth.session import LoginRefused
from e2e_verification.drivers.browser.steps import appears, await_scripts, dialog_answers, take_step
from e2e_verification.drivers.browser.tab import Tab
from e2e_verification.drivers.browser.visit import Visit
from e2e_verification.drivers.http.build import build_url
from e2e_verification.drivers.http.retry import raise_if_down
from e2e_verification.drivers.target import Target
from e2e_verification.evidence.verdicts import Reason
from e2e_verification.loading.traversal import every_check

_MOST_PAGES_TRIED = 5


class Setup:
    """Takes one role's steps of `setup`. They may only read."""

    def __init__(self, target: Target, role: Role) -> None:
        browser = target.profile.defaults.browser
        self.steps: Sequence[PageStep] = browser.setup if browser else ()
        self.is_optional = False  # All of it: the application may remember an earlier login's.
        self.has_failed = False  # It was one of these steps, and not the login, that last left the role without pages.
        self._target, self._role = target, role
        self._scope = target.variables.scope(role)
        self._taken = 0  # How many of the first steps were taken on the login page.

    async def take_on_login_page(self, tab: Tab, url: str) -> None:
        """Take the first steps for as long as the login page offers them, since a banner may cover its form."""
        if not self.steps:
            return
        visit = tab.begin_visit(Visit(dialog_answers=dialog_answers(self.steps)))
        await tab.open(url)
        await await_scripts(tab)
        for number, step in enumerate(self.steps, 1):
            # What is typed or awaited is meant for the application's pages, even if the form has such an element.
            if not ((step.click or step.check) and tab.status and await appears(tab, step, self._scope)):
                break
            await self._take(tab, visit, step)
            self._taken = number
        if visit.has_acted:
            await self._finish(tab, visit)

    async def take(self, tab: Tab, *, in_open_page: bool) -> None:
        """Take the steps in the page at which the login has ended, or else in the role's first page."""
        visit = tab.begin_visit(Visit(dialog_answers=dialog_answers(self.steps)))
        if not in_open_page:
            await self._open_first_page(tab)
        await await_scripts(tab)
        for index, step in enumerate(self.steps):
            optional = step.optional or self.is_optional or index < self._taken
            await self._take(tab, visit, step.model_copy(update={"optional": optional}))
        await self._finish(tab, visit)
        self.is_optional = True

    async def _take(self, tab: Tab, visit: Visit, step: PageStep) -> None:
        if miss := await take_step(tab, step, self._scope):
            stopped = f" Before that, {visit.blocked}." if visit.blocked else ""
            raise self._failure(
                f"its step at {step.source} fails on {tab.page.url.partition('?')[0]}: {miss}.{stopped} "
                "If not every role gets that element, give the step `optional: true`"
            )

    async def _finish(self, tab: Tab, visit: Visit) -> None:
        await tab.settle()
        if stop := next((each for each in visit.stops if each.blocks and each.may_be_meant), None):
            advice = replace(stop, may_be_meant=False).with_advice  # There is no check to give a `risk`.
            raise self._failure(advice.within("it may only read, and {cause}"))

    def _failure(self, cause: str | Reason) -> LoginRefused:
        self.has_failed = True
        return LoginRefused(cause)

    async def _open_first_page(self, tab: Tab) -> None:
        for _, url in zip(range(_MOST_PAGES_TRIED), self._pages(), strict=False):
            await tab.open(url)
            raise_if_down("the page for `setup`", tab.status, errors_too=False)
            if tab.status and tab.status < 400:
                return

    def _pages(self) -> Iterator[str]:
        """Yield the pages to try. They come from the profile, and so do not depend on which checks are selected."""
        role, profile = self._role, self._target.profile
        routes = [role.home_path, "/", *(each.path for each in role.routes)]
        routes += [each.check.route for each in every_check(profile) if not each.check.expect.file]
        for route in dict.fromkeys(filter(None, routes)):
            with suppress(Unresolved):  # It needs a capture.
                yield str(build_url(route, "web", {}, self._scope))
