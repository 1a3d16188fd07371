"""The control of a refused read: an allowed role got, at the same request, what this role did not."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from e2e_verification.checks.access.cell import cell_verdict
from e2e_verification.checks.access.same_request import names_in_address, names_in_body, own_values
from e2e_verification.checks.access.verdict import CellVerdict, RefusalKind
from e2e_verification.checks.action import AccessSignals, ActionResult
from e2e_verification.checks.controls import GIVE_A_PROOF, ControlResult, control_failed, unproven
from e2e_verification.checks.dispatch import execute_with_live_session
from e2e_verification.checks.through import Shown, control_of, prove_through
from e2e_verification.documents.models.checks import AccessRow
from e2e_verification.documents.values import names_in
from e2e_verification.drivers.errors import CHECK_ERRORS
from e2e_verification.drivers.views import NEXT_TO_NOTHING, Pane, View, read_markup
from e2e_verification.evidence.records import CheckRecord, Control
from e2e_verification.evidence.verdicts import Reason, ReasonCode, Status, Verdict

_LEAK = CellVerdict(Status.FAIL, "through", Reason(ReasonCode.LEAK, "this role must be refused, but got through"))
_REFUSED = CellVerdict(Status.PASS, "refused")
_NAME_THE_REFUSAL = f"{GIVE_A_PROOF}, or name the refusal's words in `denied: {{{{text: TEXT}}}}`"
_ONLY_THE_CONTROL = "this role was not shown the proof, but was shown {control}"
_NEVER_ANSWERED = "{request} never answered this role, so what its page lacks proves nothing"
_UNDECODABLE = unproven(
    "the answer cannot be decoded without loss, so it may hold the proof", "have the target name its charset"
)
_WITH_THE_CONTENT = unproven("the status refuses, but the body holds all that an allowed role got", GIVE_A_PROOF)
_CONTENT_AS_WELL = unproven("it has a login form, but content as well", _NAME_THE_REFUSAL)
_NOBODY_TRIED = unproven(
    "no allowed role was tried, so nothing shows that what is missing would have been seen",
    "try one, or name the refusal's words in `denied: {{text: TEXT}}`",
)


@dataclass(frozen=True)
class RefusedRead:
    """A cell of a role that must be refused, beside those of the allowed roles that got through."""

    row: AccessRow
    own: Shown
    allowed: Sequence[tuple[CheckRecord, Shown]]

    async def weigh(self, verdict: CellVerdict) -> tuple[CellVerdict, list[ControlResult]]:
        """Return the verdict once the answer has been compared with the controls, and those controls."""
        result, signals = self.own.result, self.own.result.signals
        assert signals is not None
        if verdict.outcome == "through":
            rests_on_status = not (signals.proof_seen or signals.control_visible or self.row.do)
            with suppress(*CHECK_ERRORS):  # A control that cannot be read excuses no leak.
                if result.view and rests_on_status:
                    return await self._weigh_success(result.view)
            return verdict, []
        if verdict.refusal is None:
            return verdict, []
        kind, view = verdict.refusal.kind, result.view
        if kind is RefusalKind.STATED:
            carries_content = not self.row.proof and self._carries_their_answer(signals)
            return verdict, [_WITH_THE_CONTENT if carries_content else None, await self._allowed_role()]
        if kind is RefusalKind.LOGIN_FORM and not self.row.proof and view and self._shows_their_content(view):
            return _LEAK, []
        doubt = self._doubt(kind, signals)
        if kind is RefusalKind.LOGIN_FORM and not (doubt or self.row.proof or self.row.control) and view:
            doubt = _CONTENT_AS_WELL if await self._shares_content(view) else None
        return verdict, [doubt, await self._allowed_role()]

    async def _weigh_success(self, view: View) -> tuple[CellVerdict, list[ControlResult]]:
        made_up = await self.own.at_made_up_address()
        if made_up and view.is_like(made_up):
            for cell, shown in self.allowed:
                theirs, their_made_up = shown.result.view, await shown.at_made_up_address()
                if theirs and their_made_up and not theirs.is_like(their_made_up):
                    if _has_most_of(view.lines(), theirs.lines() - their_made_up.lines()):
                        return _LEAK, []
                    return _REFUSED, [control_of(made_up, self.own), Control(check=cell.id, role=cell.role)]
            return _REFUSED, [
                unproven("a made-up address gets the same answer, which may or may not be a refusal", GIVE_A_PROOF)
            ]
        if view.one_line and not any(view.is_like(theirs) for theirs in self._their_views):
            return _REFUSED, [unproven("the page shows one line, which may or may not be a refusal", _NAME_THE_REFUSAL)]
        return _LEAK, []

    @property
    def _their_views(self) -> list[View]:
        return [shown.result.view for _, shown in self.allowed if shown.result.view]

    def _shows_their_content(self, view: View) -> bool:
        own = view.lines(of_pane=True)
        return any(_has_most_of(own, theirs.lines(of_pane=True)) for theirs in self._their_views)

    async def _shares_content(self, view: View) -> bool:
        """Return whether it shows any text of an allowed role's pane that a made-up address does not show too."""
        content = view.pane.content
        for _, shown in self.allowed:
            shared = content & shown.result.view.pane.content if shown.result.view else set()
            for each in (self.own, shown):
                if shared and (made_up := await each.at_made_up_address()):
                    shared -= made_up.pane.content
            if shared:
                return True
        return False

    def _carries_their_answer(self, signals: AccessSignals) -> bool:
        """Return whether a refusal's body holds an allowed role's, as from a handler that forgot to return."""
        return any(_holds_all_of(body, shown.result) for body in signals.refusing_bodies for _, shown in self.allowed)

    def _may_show_content(self, pane: Pane) -> bool:
        """Return whether more stands beside a login form than can be told from what the allowed roles get."""
        return pane.has_rows or not (self._their_views or (pane.is_a_message if self.row.proof else pane.is_empty))

    def _doubt(self, kind: RefusalKind, signals: AccessSignals) -> Verdict | None:
        """Return why an answer that does not state a refusal may be none."""
        view, theirs = self.own.result.view, self._their_views
        if signals.status >= 300 or (signals.redirects and kind is not RefusalKind.LOGIN_FORM):
            return None
        if signals.control_visible:
            return unproven(_ONLY_THE_CONTROL, "make them two rows", control=self.row.control)
        if view and (late := [each for other in theirs for each in view.unanswered & other.answered]):
            return control_failed(_NEVER_ANSWERED, request=late[0])
        if self.row.proof and not self.own.result.seen.lossless:
            return _UNDECODABLE
        if self.allowed and (kind is RefusalKind.ABSENCE or self.row.proof or self.row.control):
            return None
        if kind is RefusalKind.ABSENCE:
            return _NOBODY_TRIED
        if view and kind is RefusalKind.LOGIN_FORM and self._may_show_content(view.pane):
            return _CONTENT_AS_WELL
        if view and kind is RefusalKind.NO_DATA and not _stands_in_for_data(view, theirs):
            return unproven("a request of the page was refused, but its pane is not empty", _NAME_THE_REFUSAL)
        return None

    async def _allowed_role(self) -> ControlResult:
        """Return an allowed role's success at this role's own request."""
        if not self.allowed:
            return None
        names = {*names_in_address(self.row), *names_in_body(self.row), *names_in(self.row.proof)}
        values = own_values(names, self.own.context.scope)
        proven = [(cell, shown) for cell, shown in self.allowed if shown.result.doubt is None]
        if not proven:
            return unproven("nothing shows that an allowed role got through, so a refusal proves nothing", GIVE_A_PROOF)
        for cell, shown in proven:
            if all(shown.context.scope(name) == value for name, value in values.items()):
                return Control(check=cell.id, role=cell.role)
        for _, shown in proven:
            context = replace(shown.context, scope=shown.context.scope.with_values(values))
            result = await execute_with_live_session(self.row, context)
            if cell_verdict(self.row, result, context, exists=True).outcome == "through" and (
                self.row.proof or not isinstance(await prove_through(Shown(self.row, context, result), ""), Verdict)
            ):
                return Control(request=result.subject, role=shown.role_name)
        why = "this role's own {names} gives it a request at which no allowed role gets through"
        return unproven(why, "correct the value, or allow a role that may make this request", names=", ".join(values))


def _holds_all_of(body: str, theirs: ActionResult) -> bool:
    if theirs.view and body:  # Two pages may differ by a token, and two shells without text may be equal.
        lines = theirs.view.lines(of_pane=True)
        return bool(lines) and lines <= replace(theirs.view, read=partial(read_markup, body)).lines(of_pane=True)
    content = theirs.seen.text.strip()
    return len(content) >= NEXT_TO_NOTHING and content in body


def _has_most_of(lines: set[str], content: set[str]) -> bool:
    return len(lines & content) > len(content) / 2


def _stands_in_for_data(view: View, theirs: Sequence[View]) -> bool:
    """Return whether a pane is empty, or shows a message of its own where the allowed roles got data."""
    pane = view.pane
    if pane.has_picture or not any(map(str.isalnum, pane.text)):
        return not pane.has_picture
    # Data has numbers in it, or stands on the allowed roles' page too. A message may quote the status.
    is_data = re.search(r"\d", re.sub(r"\b40[13]\b", "", pane.text)) or any(
        pane.text in other.pane.text for other in theirs
    )
    return not is_data and any(view.refused & other.answered for other in theirs)
