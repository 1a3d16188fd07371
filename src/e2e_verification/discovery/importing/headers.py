"""Sorts a request's headers into those that a probe sends, the credentials, and those that any client makes up."""

import re

from e2e_verification.discovery.importing.credentials import Credentials
from e2e_verification.discovery.importing.saved import Pairs, SavedRequest

# Of the connection, the cache, the browser and tracing. Sent again, they would be stale or wrong.
_OF_THE_CLIENT = re.compile(
    r":.*|sec-.*|if-(?:none-match|modified-since|range)|proxy-.*|accept-(?:encoding|language|charset)|host|connection"
    r"|keep-alive|content-length|transfer-encoding|te|expect|range|cache-control|pragma|priority|purpose|dnt|alt-used"
    r"|upgrade-insecure-requests|user-agent|origin|referer|postman-token|baggage|trace(?:parent|state)|sentry-trace"
    r"|(?:x-)?(?:request|correlation)-id|(?:x-)?idempotency-key|x-(?:b3|datadog|amzn-trace)-.*",
    re.IGNORECASE,
)
_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


def chosen_headers(request: SavedRequest) -> Pairs:
    """Return the headers that a person or a page's script set, with Basic for a user in the address."""
    headers = [each for each in request.headers if _NAME.fullmatch(each[0]) and not _OF_THE_CLIENT.fullmatch(each[0])]
    has_user = request.parts.username and not request.header("authorization")
    return [*headers, ("Authorization", "Basic")] if has_user else headers


def split_headers(request: SavedRequest, credentials: Credentials) -> tuple[dict[str, str], Pairs]:
    """Return the headers for the probe, and the credentials."""
    plain: dict[str, str] = {}
    secret: Pairs = []
    for name, value in chosen_headers(request):
        if name.lower() in request.credential_headers or credentials.is_secret_header(name, value):
            secret.append((name, value))
        elif not (name.lower() == "accept" and "*/*" in value and not value.startswith(("text/html", "application/j"))):
            name, value = name.title(), credentials.text(value)
            plain[name] = f"{plain[name]}, {value}" if name in plain else value
    if plain.get("Accept", "").startswith(("text/html,", "application/json, text/")):  # Only the first one counts.
        plain["Accept"] = plain["Accept"].partition(",")[0]
    return plain, secret
