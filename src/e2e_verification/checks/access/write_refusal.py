"""The control that a refused write was a good request, and so was refused for its role alone.

A write without its CSRF token is refused to anybody. What each write went with stands in the journal, so any process
comes to the same result.
"""

import re
from collections.abc import Sequence
from urllib.parse import parse_qsl

from e2e_verification.checks.action import ActionContext
from e2e_verification.checks.controls import control_failed, rest_on, unproven
from e2e_verification.checks.scenario_journal import ScenarioJournal
from e2e_verification.checks.tasks import Task
from e2e_verification.documents.models.action_kinds import HTTP, PAGE
from e2e_verification.documents.models.actions import Action
from e2e_verification.documents.values import as_text, leaves_of, names_in
from e2e_verification.drivers.auth.http_session import http_session
from e2e_verification.drivers.http.build import build_request
from e2e_verification.drivers.urls import origin_of
from e2e_verification.evidence.journal.events import Effect
from e2e_verification.evidence.journal.replay import Write
from e2e_verification.evidence.records import AccessCell, CheckRecord, Control
from e2e_verification.evidence.redaction.credentials import CREDENTIAL_NAME, CSRF_NAME, LIKE_A_TOKEN
from e2e_verification.evidence.verdicts import Reason, ReasonCode, Status

REDIRECT = "redirect"  # Among a cell's measurements: the path that the answer led to.
ADD_CONFIRM = "add `confirm: ROLE` and a `cleanup`, so that an allowed role sends the same request"

_COOKIE, _PAGE, _TOKEN = "cookie", "page", "csrf:"
_MAY_BE_BAD = "nothing shows that this role's request was good: one that lacks a CSRF token is refused to anybody"


def sent_with(action: Action, context: ActionContext, scenario: Sequence[Task]) -> list[str]:
    """Return the origin of a write, and the names of the credentials and CSRF tokens that go with it."""
    if action.kind is not HTTP:
        return [_PAGE] if action.kind is PAGE else []
    session = http_session(context.target, context.role, action.session)
    request = build_request(action, context.scope.with_fallback(session.scope.values))
    names = set(session.credentials.headers_for(request, context.permit))
    shared = context.target.shared_headers
    own = {name.lower() for name, value in session.sent_headers.items() if shared.get(name) != value}
    credentials = {name for name in own if CREDENTIAL_NAME.search(name)} | {
        name.lower() for name in session.secret_headers
    }
    if session.role.account and not credentials:
        credentials = {_COOKIE}
    csrf = session.login.csrf if session.credentials.csrf_token else None
    carriers = [*filter(CSRF_NAME.search, names), *context.form_tokens, *((csrf.header, csrf.field) if csrf else ())]
    tokens = {_TOKEN + name.lower() for name in carriers if name}
    own_names = {"role", "token", *(context.role.vars if context.role else ())}
    captured = {name for task in scenario if not task.risk.mutates for name in task.check.capture}
    in_path = dict(parse_qsl((action.path or "").partition("?")[2]))
    for leaf in leaves_of([action.headers, action.fields_sent, action.query, {**in_path}]):
        values = (as_text(context.scope(name)) for name in captured.intersection(names_in(leaf.value)))
        if CSRF_NAME.search(leaf.name) or any(map(LIKE_A_TOKEN.fullmatch, values)):
            # One that was captured is some role's token, whoever sends it.
            sources = ",".join(sorted(set(names_in(leaf.value)) - own_names))
            tokens.add(_TOKEN + leaf.name.lower() + (sources and f"={sources}"))
    return [
        origin_of(request.url),
        *sorted(credentials - {each.removeprefix(_TOKEN) for each in tokens}),
        *sorted(tokens),
    ]


def prove_refused_writes(journal: ScenarioJournal, tasks: Sequence[Task]) -> None:
    """Give each write of a scenario that passed as refused its control, now that all writes have been sent."""
    confirmations = {task.id: task for task in tasks if task.confirms}
    for task in tasks:
        row, write = journal.state.row_of(task), journal.write_of(task)
        if not (row and row.status.stands and task.risk.mutates and task.expects_refusal) or task.undecided:
            continue
        if confirmation := confirmations.get(task.id):
            _rest_on_confirmation(journal, task, row, confirmation)
        elif write and _needs_control(task, write) and not (_is_about_a_field(task) and write.happened):
            remedy = (
                ADD_CONFIRM
                if task.must_be_refused
                else "name the refusal's words under `expect`, or give the login its `csrf`"
            )
            rest_on(row, _own_write(journal, write) or unproven(_MAY_BE_BAD, remedy))


def _needs_control(task: Task, write: Write) -> bool:
    if task.check.kind is not HTTP or task.forgery:  # A page sends its own tokens; a forgery has its genuine request.
        return False
    names = write.intent.sent_with[1:]
    if task.must_be_refused:
        return _has_credentials(write)
    expect = task.check.expect
    says_why = expect.refused or expect.text or expect.json_ or expect.schema_ or expect.assert_
    return _COOKIE in names and not (says_why or any(name.startswith(_TOKEN) for name in names))


def _has_credentials(write: Write) -> bool:
    names = write.intent.sent_with
    return not names or any(not name.startswith(_TOKEN) for name in names[1:])  # An older journal has none.


def _own_write(journal: ScenarioJournal, refused: Write) -> Control | None:
    """Return a write that the role has made in this run, with nothing that the refused one lacked."""
    role, names = refused.intent.role, set(refused.intent.sent_with)
    for attempt in journal.state.step.journal.history.attempts.values():
        for key, write in attempt.writes.items():
            intent, verdict = write.intent, attempt.verdicts.get(key)
            succeeded = write.happened and not intent.must_be_refused and verdict is not None and verdict.stands
            if succeeded and intent.role == role and intent.sent_with and names.issuperset(intent.sent_with):
                return Control(check=key.removesuffix(f"@{role}"), role=role)
    return None


def _rest_on_confirmation(journal: ScenarioJournal, task: Task, row: CheckRecord, confirmation: Task) -> None:
    theirs, role = journal.state.row_of(confirmation), confirmation.role_name
    write, their_write = journal.write_of(task), journal.write_of(confirmation)
    if theirs is None:
        rest_on(row, unproven("its `confirm` was not sent", "correct what stopped the row before it"))
    elif not theirs.status.stands:
        rest_on(row, control_failed("its `confirm` as {role} did not pass, so a refusal proves nothing", role=role))
    elif write and write.happened and _place(row) == _place(theirs) and not _may_have_succeeded(task, row):
        wording = "this role must be refused, but was sent on to {path}, as {role} was after its success"
        row.set_verdict(Status.FAIL, Reason(ReasonCode.LEAK, wording, path=row.measurements.get(REDIRECT), role=role))
        row.access = AccessCell(allowed=False, outcome="through")
    elif write and their_write and (lack := _lack_beside(write, their_write)):
        why = "{role} sent its `confirm` with {lack}, so that does not show this role's request to be good"
        remedy = "have both roles log in alike, with the login's `csrf`"
        rest_on(row, _own_write(journal, write) or unproven(why, remedy, role=role, lack=lack))
    if theirs and theirs.reason_code == ReasonCode.UNPROVEN:
        rest_on(row, unproven("its `confirm` as {role} is unproven", "correct that first", role=role))
    rest_on(row, Control(check=confirmation.id, role=role) if theirs else None)
    is_refused = row.status.stands and not _may_have_succeeded(task, row)
    if write and write.effect is Effect.DONE and is_refused and theirs and theirs.status.stands:
        journal.outcome(task, Effect.REFUSED)  # Only now is its redirect known to be a refusal.


def _is_about_a_field(task: Task) -> bool:
    return bool(task.check.part_of and task.check.part_of.field)


def _may_have_succeeded(task: Task, row: CheckRecord) -> bool:
    """Return whether a resource's cell may stand with a success: one without its field, or after another's leak."""
    return _is_about_a_field(task) or (task.check.part_of is not None and REDIRECT not in row.measurements)


def _place(row: CheckRecord) -> str:
    return re.sub(r"[^/]*\d[^/]*", "0", as_text(row.measurements.get(REDIRECT)))  # Each new object has its own id.


def _lack_beside(write: Write, confirmation: Write) -> str:
    """Return, in words, what the allowed role's request had that a role with credentials lacked."""
    if not _has_credentials(write):
        return ""
    for name in confirmation.intent.sent_with[1:]:
        if name.startswith(_TOKEN) and ("=" in name or name not in write.intent.sent_with):
            return "a CSRF token of which this role has none of its own"
        if name not in write.intent.sent_with:
            return f"another kind of credentials ({name})"
    return ""
