"""Single reads through the guard, for what is no access row: login pages, OpenAPI documents."""

from e2e_verification.discovery.openapi.spec import Spec, parse_spec
from e2e_verification.documents.errors import InvalidInput
from e2e_verification.documents.models.profile import Role
from e2e_verification.documents.parse.text_files import MAX_BYTES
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


async def fetch_spec(target: Target, url: str) -> Spec:
    """Fetch an OpenAPI description anonymously, or else as the first role that may read it."""
    shown = url.partition("?")[0].rpartition("@")[2]
    try:
        target.guard.allow_reading(origin_of(parse_url(url)))
        for role in (None, *(role for role in target.profile.roles if role.account)):
            reply = await get(target, url, role)
            if reply.status not in (401, 403):
                break
    except CHECK_ERRORS as error:
        raise InvalidInput(f"--openapi {shown}: {error}") from None
    if not reply.ok:
        raise InvalidInput(
            f"--openapi {shown}: it answers {reply.status}; correct the URL, or save it and name the file"
        )
    return spec_in(reply, shown)


def spec_in(reply: Response, name: str) -> Spec:
    """Parse a response as an OpenAPI description."""
    if len(reply.body) > MAX_BYTES:
        raise InvalidInput(f"{name}: is larger than the limit of 20 MB for a document")
    return parse_spec(reply.text, name)
