"""A `curl` line that repeats a check, with shell variables where the secrets were."""

import re
import shlex
from dataclasses import replace

from e2e_verification.documents.models.actions import Action
from e2e_verification.documents.values import render_text
from e2e_verification.drivers.auth.http_session import HttpSession
from e2e_verification.drivers.http.build import build_request, fields_of, render_headers
from e2e_verification.drivers.urls import origin_of
from e2e_verification.drivers.variables import VariableScope

# Letters only, so that it comes through percent-encoding and JSON escaping as it is.
_STAND_IN = re.compile("SECRETxOPEN(.*?)SECRETxCLOSE")


def _disguise(name: str) -> str:
    return f"SECRETxOPEN{re.sub('[^A-Za-z0-9_]', '_', name)}SECRETxCLOSE"


def _quote(word: str) -> str:
    parts = _STAND_IN.split(word)
    if len(parts) == 1:
        return shlex.quote(word)
    if not re.search(r'["$`\\!]', word):
        return '"' + _STAND_IN.sub(r"${\1}", word) + '"'
    return "".join(f'"${part}"' if index % 2 else shlex.quote(part) for index, part in enumerate(parts) if part)


def curl_line(action: Action, scope: VariableScope, session: HttpSession) -> str:
    """Return a `curl` line for the action's request."""
    scope = replace(scope, disguise=_disguise)
    request = build_request(action.model_copy(update={"files": {}, "form": None}) if action.files else action, scope)
    trusted = origin_of(request.url) in session.credentials.origins
    carried = render_headers(session.sent_headers, replace(session.scope, disguise=_disguise)) if trusted else {}
    headers = {**carried, **request.headers}
    words = ["curl", "-i", *(["-L"] if request.follow_redirects else [])]
    words += {"GET": [], "HEAD": ["--head"]}.get(request.method, ["-X", request.method])
    words += ["--globoff"] if re.search(r"[\[\]{}]", str(request.url)) else []
    words.append(str(request.url))
    if trusted and session.credentials.jar and headers.get("cookie") != "":
        # curl would send a `Cookie` header in place of these.
        words += ["-b", "; ".join(filter(None, (_disguise("COOKIES"), headers.pop("cookie", ""))))]
    for name, value in headers.items():
        words += ["-H", f"{name}: {value}"]
    if request.body:
        words += ["--data-raw", request.body.decode(errors="replace")]
    if action.files:
        for name, value in fields_of(action.form or {}, scope):
            words += ["--form-string", f"{name}={value}"]
    for name, upload in action.uploads:
        words += ["-F", f"{name}=@{render_text(upload.file or upload.name or name, scope)}"]
    return " ".join(map(_quote, words))
