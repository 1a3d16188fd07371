"""`path`: an HTTP request."""

from dataclasses import replace
from functools import partial

from e2e_verification.checks.access.http import holds_proof, signals_of
from e2e_verification.checks.access.stream import with_stream_watch
from e2e_verification.checks.action import AccessSignals, ActionResult, Executor
from e2e_verification.checks.actions.curl import curl_line
from e2e_verification.checks.actions.graphql import note_graphql
from e2e_verification.checks.controls import unproven
from e2e_verification.checks.downloads import download_place, judge_download
from e2e_verification.checks.private.answers import answers_in
from e2e_verification.documents.models.checks import AccessRow
from e2e_verification.documents.values import render_text
from e2e_verification.drivers.auth.http_session import http_session
from e2e_verification.drivers.auth.login_forms import is_login_page
from e2e_verification.drivers.http.build import build_request
from e2e_verification.drivers.http.messages import Request, Response
from e2e_verification.drivers.http.retry import BUSY, expected_busy_statuses, target_busy
from e2e_verification.drivers.permit import Ticket
from e2e_verification.drivers.urls import is_absolute, origin_of
from e2e_verification.drivers.views import View, read_markup
from e2e_verification.evidence.redaction.credentials import cookie_value
from e2e_verification.expect.graphql import judge_answer
from e2e_verification.expect.http import content_type_of
from e2e_verification.expect.judge import judge
from e2e_verification.expect.observation import Comparison, Observation, misses

_BUSY_MEANS = {429: "rate-limiting this role; set defaults.rate_per_second"}
_WITHOUT_CREDENTIALS = (
    "{origin} is no base of {role}, so the request went without credentials and anyone would be refused"
)


class HttpExecutor(Executor):
    """Sends the request as the check's role, and compares the answer."""

    async def check_ready(self) -> None:
        action, role = self.action, self.context.role
        if not is_absolute(action.path or "") and not (action.path or "").startswith("${"):
            self.target.addresses.base(action.base, role)
        self._session = http_session(self.target, role, action.session)
        await self._session.ensure()

    async def prepare(self) -> None:
        self._is_a_form = self.action.from_form is not None
        if self._is_a_form:
            from e2e_verification.checks.actions.form import as_submitted

            self.action = await as_submitted(self.action, self.context, self._session)

    async def execute(self, ticket: Ticket | None) -> ActionResult:
        action, context, session = self.action, self.context, self._session
        used, self.scope = session.in_use, self.scope.with_fallback(session.scope.values)
        expected_busy = expected_busy_statuses(action.expect.status, self.scope)
        request = self._request(retries_when_busy=not expected_busy)
        with download_place(action) as place:
            reply = await session.send(replace(request, save_to=place) if place else request, context.permit)
            result = ActionResult(self._subject(request), reply.observation(), [], str(reply.request.url), used)
            if context.private and context.role:
                result.note_private(context.role.name, context.private.search(context.role.name, answers_in(reply)))
            if reply.download:
                await judge_download(action, context, result)
            else:
                result.comparisons = judge_answer(action, result.seen, self.scope, self.target.profile.denied)
            signals = signals_of(reply, self.target.addresses.login_paths)
            if isinstance(action, AccessRow):
                result.signals, proof = signals, action.proof
                signals.proof_seen = proof is not None and await holds_proof(reply, render_text(proof, self.scope))

        result.notes, result.explain = reply.notes, partial(self._explain, reply)
        result.claims_absence, result.view = action.expect.claims_absence, self._view(request, reply)
        result.claims_presence = result.view is not None and self._claims_presence()
        self._note_refusal(signals, result)
        note_graphql(action, request, result, context)
        origin = origin_of(request.url)
        if (
            (result.refused or context.must_be_refused)
            and session.has_credentials
            and origin not in session.credentials.origins
        ):
            remedy = "use a role that has this base, or one without an account"
            result.controls.append(unproven(_WITHOUT_CREDENTIALS, remedy, origin=origin, role=session.role.name))
        if reply.status in BUSY and reply.status not in expected_busy:
            result.blocked = target_busy("the target", reply.status, f": it is {_BUSY_MEANS.get(reply.status, 'down')}")
        return result

    def _request(self, *, retries_when_busy: bool) -> Request:
        action, request = self.action, build_request(self.action, self.scope)
        if not retries_when_busy:
            request = replace(request, retries_when_busy=False)
        if isinstance(action, AccessRow):
            request = with_stream_watch(request, action, self.context)
        if action.expect.file:
            request = replace(request, declared=action.declared_risk)
        if action.sign:
            from e2e_verification.drivers.http.signing import signed

            secret = render_text(action.sign.secret, self.scope)
            self.target.redactor.add_secret(secret)
            headers, body = signed(action.sign, secret, request.body, self.context.forgery)
            request = replace(request, headers={**request.headers, **headers}, body=body)
        return request

    def _subject(self, request: Request) -> str:
        if self.action.graphql:
            return render_text(self.action.subject, self.scope)
        base, url = self.target.addresses.endpoint(self.action.base, self.context.role).url, str(request.url)
        return f"{request.method} {url.removeprefix(base) if base and url.startswith(base + '/') else url}"

    def _view(self, request: Request, reply: Response) -> View | None:
        if request.method != "GET" or reply.download or "html" not in content_type_of(reply.headers):
            return None
        moved = reply.request.url.path.rstrip("/") != request.url.path.rstrip("/")
        ended_at = reply.location or (str(reply.request.url) if moved else "")
        return View(str(request.url), reply.status, ended_at, partial(read_markup, reply.text))

    def _claims_presence(self) -> bool:
        """Return whether the check would fail on an empty answer, so that its verdict rests on what was there."""
        expect = self.action.expect
        # No header shows which page it is that lacks something.
        headers = {} if expect.claims_absence else expect.headers
        content = expect.model_copy(update={"status": None, "elapsed_ms": None, "headers": headers})
        return bool(self.action.capture or misses(judge(content, Observation(), self.scope)))

    def _note_refusal(self, signals: AccessSignals, result: ActionResult) -> None:
        sent_to_login = any(is_login_page(url, self.target.addresses.login_paths) for url in signals.redirects)
        shown_login_form = signals.login_form and self._session.role.account is not None
        logged_out = (sent_to_login or shown_login_form) and not signals.at_login_page
        result.logged_out, result.refused = logged_out, logged_out or 400 <= signals.status < 500
        if logged_out and sent_to_login:
            self.context.permit.mark_refused()
        if logged_out and 200 <= signals.status < 300 and self.action.expect.text is None and result.signals is None:
            result.comparisons.append(Comparison(False, "an answer other than the login page", "the login page"))

    def _explain(self, reply: Response) -> str:
        self._session.credentials.mask_cookies()
        for hop in (*reply.earlier, reply):
            for cookie in hop.headers.get_list("set-cookie"):
                self.target.redactor.add_cookie(cookie_value(cookie))
        if self._is_a_form:  # Its fields may be another role's data, and its token is spent.
            return ""
        return curl_line(self.action, self.scope, self._session)
