"""The control of a private text: an allowed role gets it at the entry's `seen_at`."""

from contextlib import suppress
from functools import partial

from e2e_verification.checks.action import ActionContext
from e2e_verification.checks.context import StepContext
from e2e_verification.checks.controls import ControlResult, control_failed
from e2e_verification.checks.dispatch import execute_with_live_session
from e2e_verification.checks.private.texts import PrivateText, private_texts
from e2e_verification.checks.private.watch import PrivateWatch
from e2e_verification.drivers.errors import CHECK_ERRORS, reason_of
from e2e_verification.drivers.permit import Permit
from e2e_verification.drivers.resources import Resources
from e2e_verification.drivers.target import Target


async def look_where_seen(step: StepContext, target: Target) -> None:
    """Make the read of each entry that has a `seen_at`, and that no check has shown to an allowed role."""
    with suppress(*CHECK_ERRORS):  # Each check has said so.
        for text in private_texts(target):
            if text.seen_at and text.id not in target.private_seen:
                watch = PrivateWatch(target, lambda _: None)
                await target.findings.once((prove_seen, text), partial(prove_seen, text, watch, step))


async def prove_seen(text: PrivateText, watch: PrivateWatch, step: StepContext) -> ControlResult:
    """Make the entry's `seen_at`, and return it as a control if it shows the text."""
    read, target = text.seen_at, watch.target
    assert read is not None
    scope = target.variables.scope(target.roles[read.role or ""]).with_values(text.ids)
    context = ActionContext(step, target, scope, Permit(step.reading_risks), Resources(), text.row_id, private=watch)
    watch.controls.pop(text, None)
    try:
        result = await execute_with_live_session(read, context)
    except CHECK_ERRORS as error:
        return control_failed("`seen_at` could not be read: {cause}", cause=reason_of(error))
    finally:
        await context.resources.close()
    wording = "{role} does not get the text at `seen_at` ({read}, status {status}); correct the one or the other"
    return watch.controls.get(text) or control_failed(
        wording, role=read.role, read=result.subject, status=result.seen.status
    )
