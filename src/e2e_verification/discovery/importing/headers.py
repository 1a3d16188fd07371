"""Sorts a request's headers into those that a probe sends, the credentials, and those that any client makes up."""

import re

from e2e_verification.discovery.importing.credentials import CredentialFilter
from e2e_verification.discovery.importing.placeholders import as_shown, is_made_up
from e2e_verification.discovery.importing.saved import Pairs, SavedRequest

# Of one connection or one attempt. Sent again, they would be wrong.
_OF_ANY_CLIENT = re.compile(
    r"host|connection|keep-alive|content-length|transfer-encoding|te|expect|accept-encoding|proxy-.*|postman-token"
    r"|(?:x-)?(?:request-id|correlation-id|idempotency-key)|baggage|trace(?:parent|state)|sentry-trace"
    r"|x-(?:b3|datadog|amzn-trace)-.*",
    re.IGNORECASE,
)
# A person who writes one of these means it.
_OF_A_BROWSER = re.compile(
    r"sec-.*|if-(?:none-match|modified-since|range)|range|cache-control|pragma|priority|purpose|dnt|alt-used"
    r"|accept-(?:language|charset)|upgrade-insecure-requests|user-agent|origin|referer",
    re.IGNORECASE,
)
_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


def chosen_headers(request: SavedRequest) -> Pairs:
    """Return the headers that a person or a page's script set, with Basic for a user in the address."""
    headers = [
        (name, value)
        for name, value in request.headers
        if _NAME.fullmatch(name) and (is_made_up(value) or not _OF_ANY_CLIENT.fullmatch(name))
    ]
    if request.is_from_a_browser:
        headers = [each for each in headers if not _OF_A_BROWSER.fullmatch(each[0])]
    has_user = request.parts.username and not request.header("authorization")
    return [*headers, ("Authorization", "Basic")] if has_user else headers


def split_headers(request: SavedRequest, credentials: CredentialFilter) -> tuple[dict[str, str], Pairs]:
    """Return the headers for the probe, and the credentials."""
    plain: dict[str, str] = {}
    secret: Pairs = []
    for name, value in chosen_headers(request):
        if name.lower() in request.credential_headers or credentials.is_secret_header(name, value):
            secret.append((as_shown(name).title(), value))
        elif (name := name.title()) != "Accept":
            plain[name] = ", ".join(filter(None, (plain.get(name), credentials.text(value))))
        elif value != "*/*":
            # Browsers and their libraries list many types, and get the first.
            plain[name] = credentials.text(value.partition(",")[0] if request.is_from_a_browser else value)
    return plain, secret
