"""`path`: an HTTP request."""

import asyncio
import mmap
from dataclasses import replace
from functools import partial
from urllib.parse import urljoin

from e2e_verification.checks.action import AccessSignals, ActionContext, ActionResult, contains_text
from e2e_verification.checks.actions.curl import curl_line
from e2e_verification.checks.downloads import download_place, judge_download
from e2e_verification.documents.models.actions import Action
from e2e_verification.documents.models.checks import AccessRow
from e2e_verification.documents.values import render_text
from e2e_verification.drivers.auth.http_session import HttpSession
from e2e_verification.drivers.auth.login_forms import is_login_page, shows_login_form
from e2e_verification.drivers.http.build import build_request
from e2e_verification.drivers.http.messages import BUSY, Request, Response
from e2e_verification.drivers.urls import is_absolute, origin_of
from e2e_verification.drivers.variables import VariableScope
from e2e_verification.evidence.journal.events import Effect
from e2e_verification.expect.http import spelled_statuses
from e2e_verification.expect.judge import judge
from e2e_verification.expect.observation import Comparison, Download

_BUSY_MEANS = {429: "rate-limiting this role; set defaults.rate_per_second"}
_AS_NOBODY = (
    "{origin} is no base of {role}, so the request went without credentials and anyone would be refused; "
    "use a role that has this base, or one without an account"
)
_LOGIN_PAGE_BYTES = 500_000


async def ready(action: Action, acting: ActionContext) -> None:
    if not is_absolute(action.path or "") and not (action.path or "").startswith("${"):
        acting.target.base(action.base, acting.role)
    await acting.target.http_session(acting.role, action.session).ensure()


async def perform(action: Action, acting: ActionContext) -> ActionResult:
    await ready(action, acting)
    session = acting.target.http_session(acting.role, action.session)
    generation = session.generation
    scope = acting.scope.with_fallback(session.scope.values)
    request = _request(action, acting, scope)
    with download_place(action) as place:
        reply = await session.send(replace(request, save_to=place) if place else request, acting.permit)
        performed = ActionResult(_subject(request, action, acting), reply.observation(), [], notes=reply.notes)
        if reply.download:
            await judge_download(action, acting, performed)
        else:
            performed.comparisons = judge(action.expect, performed.seen, scope)
        reach = _reach(reply, acting)
        if isinstance(action, AccessRow):
            performed.reach = reach
            reach.proof_seen = action.proof is not None and await _holds_proof(reply, render_text(action.proof, scope))
    performed.url, performed.session, performed.generation = str(reply.request.url), session, generation
    performed.explain = partial(_explain, action, scope, session, reply)
    _weigh_refusal(action, acting, reach, performed)
    if (performed.refused or acting.outsider) and not _carried_credentials(request, session):
        performed.review = _AS_NOBODY.format(origin=origin_of(request.url), role=session.role_name)
    if reply.status in BUSY and reply.status not in _busy_expected(action, scope):
        performed.blocked = f"the target answers {reply.status}: it is {_BUSY_MEANS.get(reply.status, 'down')}"
    return performed


def _carried_credentials(request: Request, session: HttpSession) -> bool:
    return session.role.account is None or origin_of(request.url) in session.credentials.origins


def _busy_expected(action: Action, scope: VariableScope) -> set[int]:
    """A 429 must be named: it never passes for a refusal, as `4xx` would let it."""
    wanted = [each.lower() for each in spelled_statuses(action.expect.status or (), scope)]
    return {status for status in BUSY if str(status) in wanted or (status >= 500 and "5xx" in wanted)}


def _request(action: Action, acting: ActionContext, scope: VariableScope) -> Request:
    request = build_request(action, scope)
    if _busy_expected(action, scope):
        request = replace(request, patient=False)
    if action.expect.file:
        request = replace(request, declared=action.declared_risk)
    if action.sign:
        from e2e_verification.drivers.http.signing import signed

        secret = render_text(action.sign.secret, scope)
        acting.target.redactor.add_secret(secret)
        headers, body = signed(action.sign, secret, request.body, acting.forgery)
        request = replace(request, headers={**request.headers, **headers}, body=body)
    return request


def _subject(request: Request, action: Action, acting: ActionContext) -> str:
    base = acting.target.endpoint(action.base, acting.role).url
    url = str(request.url)
    return f"{request.method} {url.removeprefix(base) if base and url.startswith(base + '/') else url}"


def _reach(reply: Response, acting: ActionContext) -> AccessSignals:
    hops = [*reply.earlier, reply]
    login_paths = acting.target.login_paths
    may_be_html = "html" in reply.headers.get("content-type", "html")
    login_form = may_be_html and shows_login_form(_page_of(reply), login_paths)
    redirects = [_location(hop) for hop in hops if hop.location]
    if reply.earlier and reply.ok and reply.request.url == hops[0].request.url:
        redirects = []  # The way led through a login, and back to what was asked for.
    at_login_page = bool(login_form or redirects) and is_login_page(hops[0].request.url.path, login_paths)
    return AccessSignals(reply.status, redirects, login_form, at_login_page=at_login_page)


def _page_of(reply: Response) -> str:
    """What was saved as an export may be the login page."""
    if reply.download is None:
        return reply.text
    with reply.download.path.open("rb") as file:
        return file.read(_LOGIN_PAGE_BYTES).decode(errors="replace")


def _location(hop: Response) -> str:
    try:
        return urljoin(str(hop.request.url), hop.location)
    except ValueError:
        return ""


def _weigh_refusal(action: Action, acting: ActionContext, reach: AccessSignals, performed: ActionResult) -> None:
    sent_to_login = any(is_login_page(url, acting.target.login_paths) for url in reach.redirects)
    logged_out = not reach.at_login_page and (
        sent_to_login or (reach.login_form and acting.role is not None and acting.role.account is not None)
    )
    performed.refused = logged_out or 400 <= reach.status < 500
    if not logged_out:
        return
    for ticket in acting.permit.tickets:
        if ticket.effect is Effect.DONE and sent_to_login:
            ticket.effect = Effect.REFUSED
    if 200 <= reach.status < 300 and action.expect.text is None and performed.reach is None:
        performed.comparisons.append(Comparison(False, "an answer other than the login page", "the login page"))


async def _holds_proof(reply: Response, proof: str) -> bool:
    in_file = await asyncio.to_thread(file_holds, reply.download, proof) if reply.download else False
    return in_file or contains_text(
        proof, (text for hop in (*reply.earlier, reply) for text in (hop.text, *hop.headers.values()))
    )


def file_holds(download: Download, proof: str) -> bool:
    if not download.size:
        return False
    with download.path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return any(
            content.find(proof.encode(encoding, "replace")) >= 0 for encoding in ("utf-8", "utf-16-le", "cp1252")
        )


def _explain(action: Action, scope: VariableScope, session: HttpSession, reply: Response) -> str:
    session.credentials.mask_cookies()
    for hop in (*reply.earlier, reply):
        for cookie in hop.headers.get_list("set-cookie"):
            session.credentials.mask(cookie.partition(";")[0].partition("=")[2].strip('" '))
    return curl_line(action, scope, session)
