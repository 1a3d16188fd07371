"""The control that the address of a write is real: an allowed role finds something there, by reading only."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from e2e_verification.checks.access.cell import cell_verdict
from e2e_verification.checks.access.same_request import names_in_address, own_values
from e2e_verification.checks.action import ActionContext
from e2e_verification.checks.dispatch import execute_with_live_session
from e2e_verification.checks.scenario_state import ScenarioState
from e2e_verification.checks.tasks import Task
from e2e_verification.checks.through import Shown, is_sent_away, prove_through
from e2e_verification.documents.models.actions import Action
from e2e_verification.documents.models.checks import AccessRow
from e2e_verification.documents.models.expectations import Expect
from e2e_verification.documents.models.request.graphql import GraphqlQuery
from e2e_verification.documents.risk import Risk
from e2e_verification.documents.values import literal
from e2e_verification.drivers.acting_addresses import is_action
from e2e_verification.drivers.errors import CHECK_ERRORS
from e2e_verification.drivers.http.build import build_url
from e2e_verification.drivers.variables import VariableScope
from e2e_verification.evidence.records import Control
from e2e_verification.evidence.verdicts import Verdict
from e2e_verification.expect.observation import Observation

_MUTATIONS = GraphqlQuery.model_construct(query="{__schema {mutationType {fields {name}}}}")
_OF_THE_ROLE = {"role", "account.id"}


@dataclass(frozen=True)
class AddressRead:
    """An allowed role's read at the address of a row that writes."""

    read: Action
    context: ActionContext
    control: Control
    seen: Observation | None  # None where the address takes no GET, or is a page's control.


def read_of(row: AccessRow, scope: VariableScope) -> Action | None:
    """Return a GET of the row's address as this scope makes it; None if that might act, or shows nothing."""
    url = build_url(row.path or "", row.base, row.query, scope)
    if row.graphql or _writes_when_read(row) or is_action(url.raw_path.decode()):
        return None
    headers = {name: value for name, value in row.headers.items() if "method" not in name.lower()}  # No override.
    return Action.model_construct(path=literal(str(url)), base=row.base, session=row.session, headers=headers)


def _writes_when_read(row: AccessRow) -> bool:
    """Return whether a row that writes does so by a GET, or by opening its page."""
    return not row.do if row.route else not Risk.of_method(row.method).mutates


def unlike_confirmation(state: ScenarioState, task: Task, row: AccessRow, names: set[str]) -> set[str]:
    """Return those of the names that have another value for this task's role than for the row's `confirm`."""
    if not row.confirm:
        return set()
    own, theirs = (
        state.action_context(each).scope for each in (task, replace(task, role=state.role_named(row.confirm)))
    )
    return {name for name, value in own_values(names, own).items() if value != theirs(name)} | (names & _OF_THE_ROLE)


async def read_address(state: ScenarioState, task: Task, row: AccessRow) -> AddressRead | None:
    """Return the read of the first allowed role that finds anything at the address of this task's request."""
    read = read_of(row, state.action_context(task).scope) if row.path else None
    if read is None:
        return None
    for context in _allowed_contexts(state, task, row):
        with suppress(*CHECK_ERRORS):
            result = await execute_with_live_session(read, context, is_sent_away)
            shown, status = Shown(read, context, result), result.seen.status
            control = Control(request=result.subject, role=shown.role_name)
            if status == 405:
                return AddressRead(read, context, control, None)
            if result.holds and not isinstance(await prove_through(shown, ""), Verdict):
                return AddressRead(read, context, control, result.seen)
    return None


async def prove_mutation_known(state: ScenarioState, task: Task, row: AccessRow) -> Control | None:
    """Return an allowed role's introspection that lists a row's mutation.

    Only `unchanged` can show that the object which it names is real, so without that there is no control.
    """
    if not (row.graphql and row.unchanged):
        return None
    listed = {"$.data.__schema.mutationType.fields[*].name": {"contains": row.graphql.operations[0].field}}
    expect = Expect.model_validate({"json": listed})
    keys = {key: getattr(row, key) for key in ("path", "base", "session", "headers")}
    read = Action.model_construct(None, **keys, method="POST", graphql=_MUTATIONS, expect=expect)
    for context in _allowed_contexts(state, task, row):
        with suppress(*CHECK_ERRORS):
            if (result := await execute_with_live_session(read, context)).holds:
                return Control(request=result.subject, role=context.role_name)
    return None


async def prove_offered(state: ScenarioState, task: Task, row: AccessRow, step_number: int) -> Control | None:
    """Return an allowed role's sight of the element of a step that a page did not offer to this task's role."""
    if _writes_when_read(row):
        return None
    selector = row.do[step_number].selector if row.do else row.control
    # The steps before it are taken with a permit for reads only, so the guard stops any that would write.
    offer = row.model_copy(
        update={
            "do": row.do[:step_number],
            "control": selector or None,
            "expect": Expect.model_construct(),
            "risk": None,
            "proof": None,
        }
    )
    for context in _allowed_contexts(state, task, row):
        with suppress(*CHECK_ERRORS):
            result = await execute_with_live_session(offer, context)
            if not result.blocked and cell_verdict(offer, result, context, exists=True).outcome == "through":
                return Control(request=result.subject, role=context.role_name)
    return None


def _allowed_contexts(state: ScenarioState, task: Task, row: AccessRow) -> Iterator[ActionContext]:
    values = own_values(names_in_address(row), state.action_context(task).scope)
    # What nobody may change, somebody may still read.
    for name in row.allow or state.target.roles:
        context = state.action_context(replace(task, role=state.role_named(name)))
        yield replace(context, scope=context.scope.with_values(values), must_be_refused=False)
