"""Single reads through the guard, for what is no access row: login pages, OpenAPI documents."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import reduce

from e2e_verification.discovery.openapi.spec import Spec, parse_spec
from e2e_verification.documents.errors import InvalidInput
from e2e_verification.documents.models.profile import Role
from e2e_verification.documents.parse.text_files import MAX_BYTES
from e2e_verification.documents.values import Json, dump_json
from e2e_verification.drivers.auth.http_session import http_session
from e2e_verification.drivers.errors import CHECK_ERRORS
from e2e_verification.drivers.http.build import parse_url
from e2e_verification.drivers.http.messages import Request, Response
from e2e_verification.drivers.permit import Permit
from e2e_verification.drivers.target import Target
from e2e_verification.drivers.urls import origin_of

HTML = {"accept": "text/html, */*"}


async def get(
    target: Target, url: str, role: Role | None = None, *, page: bool = False, follow: bool = True
) -> Response:
    """Send a guarded GET, as a role or anonymously."""
    session = http_session(target, role)
    await session.ensure()
    return await session.send(Request("GET", parse_url(url), HTML if page else {}, follow_redirects=follow), Permit())


def asks_for_basic(reply: Response) -> bool:
    """Return whether an answer is the challenge of HTTP Basic."""
    challenges = reply.headers.get_list("www-authenticate", split_commas=True)
    return reply.status == 401 and any(each.lower().split()[:1] == ["basic"] for each in challenges)


async def fetch_spec(target: Target, url: str, roles: Sequence[Role] | None = None) -> Spec:
    """Fetch an OpenAPI description anonymously and as each role, since it may list only what its reader may use."""
    shown = url.partition("?")[0].rpartition("@")[2]
    try:
        origin = origin_of(parse_url(url))
        target.guard.allow_reading(origin)
        replies = {"": await get(target, url)}
    except CHECK_ERRORS as error:
        raise InvalidInput(f"--openapi {shown}: {error}") from None
    for role in target.profile.roles if roles is None else roles:
        if role.account and origin in target.addresses.origins_of(role):
            with suppress(*CHECK_ERRORS):  # Whoever needs the role says that it cannot log in.
                replies[role.name] = await get(target, url, role)
    given = {reply.body: reply for reply in replies.values() if reply.ok}
    specs = {}
    for reply in given.values():
        try:
            specs[reply.body] = spec_in(reply, shown)
        except InvalidInput:  # A stranger may have been led to a login page.
            if not specs and reply is [*given.values()][-1]:
                raise
    if not specs:
        status = [*replies.values()][-1].status
        raise InvalidInput(f"--openapi {shown}: it answers {status}; correct the URL, or save it and name the file")
    roots: list[Json] = [each.root for each in specs.values()]
    whole = next(iter(specs.values())) if len(specs) == 1 else parse_spec(dump_json(reduce(_joined, roots)), shown)
    bodies = {role.name: replies.get(role.name, replies[""]).body for role in target.profile.roles}
    return replace(whole, by_role={role: specs[body] for role, body in bodies.items() if body in specs})


def _joined(one: Json, other: Json) -> Json:
    if not (isinstance(one, dict) and isinstance(other, dict)):
        return one
    return other | {key: _joined(value, other.get(key)) for key, value in one.items()}


def spec_in(reply: Response, name: str) -> Spec:
    """Parse a response as an OpenAPI description."""
    if len(reply.body) > MAX_BYTES:
        raise InvalidInput(f"{name}: is larger than the limit of 20 MB for a document")
    return parse_spec(reply.text, name)
