"""`from_form`: gets a page as the check's role, and makes the request that its form would send."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace

import httpx
from bs4 import BeautifulSoup

from e2e_verification.checks.action import ActionContext
from e2e_verification.checks.dispatch import execute_with_live_session
from e2e_verification.documents.models.actions import Action
from e2e_verification.documents.models.checks import AccessRow
from e2e_verification.documents.risk import Risk
from e2e_verification.documents.values import Json, literal, render_text
from e2e_verification.drivers.auth.csrf import NoCsrfToken
from e2e_verification.drivers.auth.http_session import HttpSession
from e2e_verification.drivers.errors import CHECK_ERRORS, Blocked, Failed, Stopped
from e2e_verification.drivers.http.build import MULTIPART, build_url, parse_url
from e2e_verification.drivers.http.form_fields import (
    FormNotFound,
    Submission,
    hidden_fields,
    parse_page,
    submission_of,
)
from e2e_verification.drivers.permit import Permit
from e2e_verification.evidence.redaction.credentials import CSRF_NAME, LIKE_A_TOKEN, cookie_value
from e2e_verification.expect.refusal import expects_refusal


@dataclass(frozen=True)
class _Page:
    """What a role got for the form's page, after any redirects."""

    url: httpx.URL
    markup: BeautifulSoup
    cookies: list[str]  # As `name=value`.
    refusal: str  # How it is not the page that was asked for; empty if it is.


async def as_submitted(action: Action, context: ActionContext, session: HttpSession) -> Action:
    """Return the plain request that the action's form makes. Only reads are sent for that."""
    url = build_url(action.path or "", action.base, action.query, context.scope)
    own = await _get_page(action, url, context)
    given = {render_text(name, context.scope) for name in action.form or {}}
    may_be_refused = context.must_be_refused or expects_refusal(action)
    try:
        form = _form_on(own, action, context, given)
        fields, tokens = form.fields, _possible_tokens(form, session)
    except (Blocked, Failed) as missing:
        if not may_be_refused:
            raise
        form = await _borrow(action, url, context, given, missing)
        tokens = _possible_tokens(form, session)
        if not all(_is_named_as_token(name, session) for name in tokens):
            # An object's id may look like a token, but stays the same. Such a field goes as it is, and proves nothing.
            again = await _borrow(action, url, context, given, missing)
            tokens = [name for name in tokens if again.fields.get(name) != form.fields[name]]
        fields = await _with_own_tokens(form, tokens, own, session)
    _refuse_unapproved_deletion(fields, action, context)
    context.form_tokens[:] = tokens = [name for name in tokens if name in fields and name not in given]
    for name in tokens:
        context.target.redactor.add_secret(fields[name][0])
    kept: dict[str, Json] = {
        literal(name): [*map(literal, values)] for name, values in fields.items() if name not in {*given, *action.files}
    }
    page_url = url if own.refusal else own.url
    to = parse_url(form.action, parse_url(form.base, page_url)) if form.action else page_url
    headers: dict[str, Json] = {"accept": "text/html, */*", "referer": literal(str(page_url))}
    if session.credentials.jar is None and own.cookies:  # A role without an account keeps none of its own.
        headers["cookie"] = literal("; ".join(own.cookies))
    changes: dict[str, object] = {"from_form": None, "method": form.method}
    if form.method == "GET":
        changes |= {"path": literal(str(to.copy_with(query=None))), "query": kept | (action.form or {}), "form": None}
    else:
        headers["origin"] = literal(str(page_url.copy_with(raw_path=b"", fragment=None)))
        headers |= {"content-type": MULTIPART} if form.is_multipart else {}
        changes |= {"path": literal(str(to)), "query": {}, "form": kept | (action.form or {})}
    return action.with_redirects_expected().model_copy(update=changes | {"headers": headers | action.headers})


async def _get_page(action: Action, url: httpx.URL, context: ActionContext) -> _Page:
    headers = {"accept": "text/html, */*", **action.headers}
    keys = {"base": action.base, "session": action.session, "headers": headers, "follow_redirects": True}
    read = Action.model_construct(None, path=literal(str(url)), **keys)
    reading = replace(context, permit=Permit(), must_be_refused=False, form_tokens=[])
    result = await execute_with_live_session(read, reading, lambda each: each.refused)
    if result.blocked:
        raise Blocked(result.blocked)
    ended, seen = httpx.URL(result.url), result.seen
    set_cookies = httpx.Headers(seen.headers).get_list("set-cookie")
    for cookie in set_cookies:
        context.target.redactor.add_cookie(cookie_value(cookie))
    # Another page's form, such as a login or a logout, must not get this one's fields.
    moved = ended.path.rstrip("/") != url.path.rstrip("/")
    refusal = f"leads to {ended.path}" if moved else "" if result.holds else f"answers {seen.status}"
    refusal = "shows the login form" if result.logged_out and not moved else refusal
    return _Page(ended, parse_page(seen.text), [each.partition(";")[0] for each in set_cookies], refusal)


def _form_on(page: _Page, action: Action, context: ActionContext, given: set[str]) -> Submission:
    if page.refusal:
        raise Failed(f"the form's page {page.refusal}, so nothing was sent")
    selector = render_text(action.from_form or "", context.scope, lambda value: re.sub(r"(\W)", r"\\\1", value))
    try:
        return submission_of(page.markup, selector, given)
    except FormNotFound as error:
        raise Blocked(str(action.source.problem(f"{action.from_form} {error}", "from_form"))) from None


async def _borrow(
    action: Action, url: httpx.URL, context: ActionContext, given: set[str], missing: Exception
) -> Submission:
    """Return the form as an allowed role gets it. If none does, raise why the last one did not."""
    roles = {**context.target.roles, **context.sessions.roles}
    allowed = [*filter(None, [action.confirm]), *action.allow] if isinstance(action, AccessRow) else list(roles)
    for name in dict.fromkeys(allowed):
        theirs = replace(context, scope=replace(context.scope, role=roles[name]), keeps_session=False)
        try:
            return _form_on(await _get_page(action, url, theirs), action, context, given)
        except CHECK_ERRORS as error:
            missing = missing if isinstance(missing, Blocked) else error
    raise Blocked(f"no allowed role gets the form either: {missing}")


async def _with_own_tokens(
    form: Submission, tokens: list[str], own: _Page, session: HttpSession
) -> dict[str, list[str]]:
    """Return another role's fields with this role's tokens. A token of which it has none is left out."""
    fields, on_own_page = dict(form.fields), hidden_fields(own.markup)
    for name in tokens:
        token = on_own_page.get(name)
        with suppress(NoCsrfToken):
            token = token or (await session.csrf_token(fresh=True) if _is_named_as_token(name, session) else None)
        fields[name] = [token] if token else []
    return {name: values for name, values in fields.items() if values}


def _is_named_as_token(name: str, session: HttpSession) -> bool:
    csrf = session.login.csrf
    return bool(CSRF_NAME.search(name)) or (csrf is not None and name in (csrf.field, csrf.input))


def _possible_tokens(form: Submission, session: HttpSession) -> list[str]:
    """Return the hidden fields whose name says that they are a CSRF token, or else those whose value looks like one."""
    hidden = {name: values[0] for name, values in form.fields.items() if name in form.hidden and values}
    named = [name for name in hidden if _is_named_as_token(name, session)]
    return named or [name for name, value in hidden.items() if LIKE_A_TOKEN.fullmatch(value)]


def _refuse_unapproved_deletion(fields: dict[str, list[str]], action: Action, context: ActionContext) -> None:
    # Frameworks have a form say so in this field. The profile does not show it, so the plan could not.
    deletes = "delete" in (value.lower() for value in fields.get("_method", ()))
    if deletes and context.permit.class_for(Risk.DESTRUCTIVE) is None:
        raise Stopped(f"the form {action.from_form} deletes, as its `_method` says; give the check `risk: destructive`")
