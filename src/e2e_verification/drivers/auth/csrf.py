"""A role's CSRF token: where it stands in an answer, and how a request's body takes it."""

from contextlib import suppress
from dataclasses import replace
from email.message import Message
from urllib.parse import parse_qsl, urlencode

from e2e_verification.documents.models.logins import Csrf
from e2e_verification.documents.parse.markup import parse_markup
from e2e_verification.documents.values import Lookup, parse_json
from e2e_verification.drivers.errors import Blocked
from e2e_verification.drivers.http.build import FORM, json_bytes
from e2e_verification.drivers.http.messages import Request, Response
from e2e_verification.expect.jsonpath import select


class NoCsrfToken(Blocked):
    """The address that should give a role its token gave none."""


def token_in(reply: Response, csrf: Csrf, lookup: Lookup) -> str | None:
    """Return the token in a page or in JSON."""
    if csrf.json_:
        with suppress(ValueError):
            values = select(csrf.json_, parse_json(reply.text), lookup).values
            return next((each for each in values if isinstance(each, str)), None)
        return None
    tag, name, attribute = ("meta", csrf.meta, "content") if csrf.meta else ("input", csrf.input, "value")
    element = parse_markup(reply.text).find(tag, attrs={"name": name or ""})
    return str(element.get(attribute) or "") if element else None


def with_field(request: Request, name: str, token: str) -> Request:
    """Return the request with the token among its body's fields, unless the check has given that field itself."""
    header, body = Message(), request.body
    header["content-type"] = request.headers.get("content-type", FORM)
    if header.get_content_type() == FORM and name not in dict(parse_qsl(body.decode(), keep_blank_values=True)):
        body = b"&".join(filter(None, (body, urlencode({name: token}).encode())))
    elif (boundary := header.get_boundary()) and f'; name="{name}"'.encode() not in body:
        body = f'--{boundary}\r\nContent-Disposition: form-data; name="{name}"\r\n\r\n{token}\r\n'.encode() + body
    elif header.get_content_subtype().endswith("json"):
        with suppress(ValueError):
            fields = parse_json(body.decode())
            body = json_bytes({name: token, **fields}) if isinstance(fields, dict) else body
    return replace(request, headers={"content-type": FORM} | request.headers, body=body)
