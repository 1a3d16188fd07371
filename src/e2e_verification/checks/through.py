"""The control that a role got through: what it was shown is not what it is shown at an address that is made up."""

from dataclasses import dataclass, replace
from functools import partial

from e2e_verification.checks.action import ActionContext, ActionResult, MadeUpAddress
from e2e_verification.checks.controls import ControlResult, control_failed, unproven
from e2e_verification.checks.dispatch import execute_with_live_session
from e2e_verification.documents.models.action_kinds import HTTP
from e2e_verification.documents.models.actions import Action
from e2e_verification.documents.values import literal
from e2e_verification.drivers.acting_addresses import is_action
from e2e_verification.drivers.addresses import BASE_KINDS
from e2e_verification.drivers.clock import HALF_AGAIN
from e2e_verification.drivers.errors import CHECK_ERRORS, Blocked, Stopped, reason_of
from e2e_verification.drivers.guard import UndeclaredOrigin
from e2e_verification.drivers.http.build import render_headers
from e2e_verification.drivers.permit import Permit
from e2e_verification.drivers.views import View, read_markup, split_last_segment
from e2e_verification.evidence.records import Control

_MADE_UP = "no-such-address"


@dataclass(frozen=True)
class Shown:
    """What a role got for an action, with all that is needed to ask again as that role."""

    action: Action
    context: ActionContext
    result: ActionResult

    @property
    def role_name(self) -> str:
        return self.context.role_name

    async def at_made_up_address(self) -> View | None:
        """Return what the role gets with the last segment made up; None where that is not to be asked.

        Checks of neighbouring addresses share one request.
        """
        view, context = self.result.view, self.context
        if view is None:
            return None
        before, segment, rest = split_last_segment(view.url)
        url = before + _MADE_UP + rest
        if not segment or any(is_action(each.split("/", 3)[-1]) for each in (before, url)):
            return None
        headers = render_headers(self.action.headers, context.scope)
        key = (
            MadeUpAddress,
            context.role and context.role.session_key,
            self.action.kind,
            self.action.session,
            url,
            *headers.items(),
        )
        return await context.target.findings.once(key, partial(self._read, url, view.seconds))

    async def _read(self, url: str, seconds: float) -> View | None:
        keys = ("base", "session", "headers", "follow_redirects") if self.action.kind is HTTP else ("viewport",)
        written = {key: getattr(self.action, key) for key in keys} | {self.action.kind.picked_by: literal(url)}
        context = replace(self.context, permit=Permit(), must_be_refused=False, watch_seconds=HALF_AGAIN * seconds)
        try:
            result = await execute_with_live_session(
                MadeUpAddress.model_construct(None, **written), context, is_sent_away
            )
        except UndeclaredOrigin:
            return View(url, 0, "", partial(read_markup, ""))
        except Stopped:
            return None
        if result.blocked:
            raise Blocked(result.blocked)
        return result.view or View(url, 0, "", partial(read_markup, ""))


def is_sent_away(result: ActionResult) -> bool:
    """Return whether a session that has just died could explain the answer, whatever is at the address."""
    return result.refused and result.seen.status != 404


async def prove_through(shown: Shown, remedy: str) -> ControlResult:
    """Return the control of a page or an HTML answer whose verdict rests on its status or its address alone."""
    view, result = shown.result.view, shown.result
    if view is None or result.claims_presence or not 200 <= view.status < 300:
        return None
    if view.ended_at and shown.action.expect.path:  # It was sent where it must be sent, which is no getting through.
        return None
    if view.one_line:
        return unproven("the page shows one line and no control, as a placeholder or a refusal does", remedy)
    if _is_a_base(view.url, shown.context):  # It has no segment to make up, and cannot be mistyped.
        return None
    try:
        made_up = await shown.at_made_up_address()
    except CHECK_ERRORS as error:
        return control_failed("a made-up address beside it could not be read: {cause}", cause=reason_of(error))
    if made_up is None:
        return unproven("any address may be answered like this, and no made-up one is safe to try here", remedy)
    if view.is_like(made_up):
        return unproven("a made-up address gets the same answer, so nothing shows that the role got through", remedy)
    return control_of(made_up, shown)


def control_of(made_up: View, shown: Shown) -> Control:
    """Return the request for a made-up address as a control."""
    address = made_up.url.split("/", 3)[-1].partition("?")[0]
    return Control(request=f"{'GET' if shown.action.kind is HTTP else 'PAGE'} /{address}", role=shown.role_name)


def _is_a_base(url: str, context: ActionContext) -> bool:
    before, segment, _ = split_last_segment(url)
    bases = (context.target.addresses.endpoint(kind, context.role).url for kind in BASE_KINDS)
    return not segment or before + segment in (each.rstrip("/#") for each in bases)
