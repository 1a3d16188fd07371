"""Single reads through the guard, for what is no access row: login pages, OpenAPI documents."""

from e2e_verification.checks.rows import TROUBLE
from e2e_verification.discovery.openapi import Spec, parse_spec
from e2e_verification.documents.errors import InvalidInput
from e2e_verification.documents.profile import Role
from e2e_verification.documents.text_files import MAX_BYTES
from e2e_verification.target.guard import Permit
from e2e_verification.target.messages import Reply, Request
from e2e_verification.target.requests import parse_url
from e2e_verification.target.target import Target
from e2e_verification.target.urls import origin_of

HTML = {"accept": "text/html, */*"}


async def get(target: Target, url: str, role: Role | None = None, *, page: bool = False, follow: bool = True) -> Reply:
    session = target.http_session(role)
    await session.ensure()
    return await session.send(Request("GET", parse_url(url), HTML if page else {}, follow_redirects=follow), Permit())


async def fetch_spec(target: Target, url: str) -> Spec:
    """As nobody, or else as the first role that may read it. The operator named it, so its origin may be read."""
    shown = url.partition("?")[0].rpartition("@")[2]
    try:
        target.guard.readable.add(origin_of(parse_url(url)))
        for role in (None, *(role for role in target.profile.roles if role.account)):
            reply = await get(target, url, role)
            if reply.status not in (401, 403):
                break
    except TROUBLE as trouble:
        raise InvalidInput(f"--openapi {shown}: {trouble}") from None
    if not reply.ok:
        raise InvalidInput(
            f"--openapi {shown}: it answers {reply.status}; correct the URL, or save it and name the file"
        )
    return spec_in(reply, shown)


def spec_in(reply: Reply, name: str) -> Spec:
    if len(reply.body) > MAX_BYTES:
        raise InvalidInput(f"{name}: is larger than the limit of 20 MB for a document")
    return parse_spec(reply.text, name)
