"""Says what was seen when a login over HTTP failed, and what would correct it."""

import re
from collections.abc import Collection, Iterator

from e2e_verification.documents.values import Json, json_or
from e2e_verification.drivers.auth.login_forms import has_password_field
from e2e_verification.drivers.auth.session import LoginRefused, LoginRejected
from e2e_verification.drivers.http.messages import Response
from e2e_verification.drivers.views import read_markup
from e2e_verification.evidence.redaction.credentials import CREDENTIAL_NAME, CSRF_NAME, tokens_in_headers
from e2e_verification.evidence.redaction.redactor import Redactor
from e2e_verification.expect.graphql import failure_in

_LONGEST_QUOTE = 160


def refusal_of(reply: Response, redactor: Redactor) -> LoginRefused:
    """Return the error for a login whose answer is no success. It is a rejection only if nothing else fits."""
    status, failure = reply.status, failure_in(reply.observation())
    said = failure.describe(with_message=True) if failure else _words_of(reply, redactor)
    seen = f"{_subject(reply)} answers {status}" + (f" ({said})" if said else "")
    challenge = reply.headers.get("www-authenticate", "").lower()
    if reply.location:
        advice = f"if that is how it succeeds, give the login `expected_status: {status}`; else correct its `path`"
        return LoginRefused(f"{_subject(reply)} answers {status}, and leads to {_place(reply.location)}; {advice}")
    if reply.ok and not failure:
        return LoginRefused(f"{_subject(reply)} answers {status}; give the login `expected_status: {status}`")
    if status == 401 and challenge.startswith("basic") and json_or(reply.text) is None:
        gate = "`basic_auth: {id: NAME, password_env: E2E_GATE_PASSWORD}`"
        return LoginRefused(f"{seen}, and asks for HTTP Basic; if a gate stands before it, give `defaults` {gate}")
    if status in (404, 405):
        return LoginRefused(f"{seen}; correct the login's `path` or `method`, or the base")
    if status == 415:
        return LoginRefused(f"{seen}; it wants another kind of body, `form` in place of `body` or the reverse")
    if status == 419 or (status < 500 and speaks_of_csrf(reply.text) and status != 401):
        return LoginRefused(f"{seen}; it seems to want a CSRF token, so give the login `csrf`")
    if status >= 500 or (failure and (failure.crashed or failure.was_invalid)):
        return LoginRefused(seen)
    return LoginRejected(seen)


def no_token(reply: Response, lack: str) -> LoginRefused:
    """Return the error for a successful answer without the token, and name the place that has one."""
    seen = f"the answer to {_subject(reply)} has {lack}"
    if line := next(_token_lines(reply), None):
        return LoginRefused(f"{seen}; give the login `{line}`")
    return LoginRejected(seen)


def doubt_without_token(reply: Response, *, has_new_cookie: bool) -> LoginRefused | None:
    """Return why a login may not hold, where no token was taken from its answer."""
    if line := next(_token_lines(reply), None):
        return LoginRefused(f"the login's answer has a token that is not sent; give the login `{line}`")
    return None if has_new_cookie else LoginRejected(f"{_subject(reply)} gives neither a token nor a cookie")


def doubt_after_form(reply: Response, unfilled: Collection[str], *, has_new_cookie: bool) -> LoginRefused | None:
    """Return why a login by a form may not hold. `unfilled` are the form's fields that the login gave no value."""
    if not has_password_field(reply.text):
        return (
            None if has_new_cookie else LoginRejected(f"the form leads to {reply.request.url.path}, with no new cookie")
        )
    seen = "the answer still asks for a password"
    return LoginRefused(f"{seen}, and `form` lacks {', '.join(sorted(unfilled))}") if unfilled else LoginRejected(seen)


def speaks_of_csrf(answer: str) -> bool:
    """Return whether a refusal's text says that it is about a CSRF token."""
    return bool(re.search("[cx]srf|authenticity|forgery", answer, re.IGNORECASE))


def _token_lines(reply: Response) -> Iterator[str]:
    paths = sorted(_token_paths(json_or(reply.text)), key=lambda path: "refresh" in path.lower())
    yield from (f"token_path: {path}" for path in paths)
    headers = (name for name, value in reply.headers.items() if any(tokens_in_headers({name: value})))
    yield from (f"token_from: {{header: {name}}}" for name in headers if not CSRF_NAME.search(name))


def _token_paths(value: Json, path: str = "") -> Iterator[str]:
    for key, inner in value.items() if isinstance(value, dict) else ():
        if isinstance(inner, str) and len(inner) >= 8 and re.fullmatch(r"[\w-]+", key) and CREDENTIAL_NAME.search(key):
            yield path + key
        yield from _token_paths(inner, f"{path}{key}.")


def _words_of(reply: Response, redactor: Redactor) -> str:
    text = " ".join(read_markup(reply.text)[0]) if reply.text.lstrip().startswith("<") else reply.text
    return " ".join(redactor.excerpt(text, _LONGEST_QUOTE).split())


def _subject(reply: Response) -> str:
    return f"{reply.request.method} {reply.request.url.path}"


def _place(location: str) -> str:
    return re.split("[?#]", location)[0]  # The rest may hold a code.
