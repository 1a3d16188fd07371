"""A profile's stubs while they listen."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

import httpx

from e2e_verification.documents.models.stubs import Stub
from e2e_verification.documents.values import Unresolved, names_in, render_text
from e2e_verification.drivers.errors import Blocked, reason_of
from e2e_verification.drivers.http.signing import key_of
from e2e_verification.drivers.stubs.script import Script
from e2e_verification.drivers.stubs.server import listening
from e2e_verification.drivers.target import Target
from e2e_verification.drivers.urls import origin_of

_LOOPBACK_OF = {"0.0.0.0": "127.0.0.1", "::": "::1"}


@asynccontextmanager
async def running_stubs(target: Target) -> AsyncIterator[dict[str, Script]]:
    """Start all of the profile's stubs and give them by name, or raise Blocked and start none."""
    async with AsyncExitStack() as stack:
        scripts = {}
        for stub in target.profile.stubs:
            try:
                scripts[stub.name] = await stack.enter_async_context(_running(stub, target))
            except (Blocked, Unresolved) as why:
                raise Blocked(reason_of(why).within("the stub {stub} did not start: {cause}", stub=stub.name)) from None
        yield scripts


@asynccontextmanager
async def _running(stub: Stub, target: Target) -> AsyncIterator[Script]:
    scope = target.variables.scope()
    used = stub.names()
    for name in sorted(used.union(names_in([target.profile.vars.get(each) for each in used]))):
        if name.startswith("env:"):  # An unset variable blocks now; it is no fault of a later call.
            scope(name)
    secret = render_text(stub.sign.secret, scope) if stub.sign else ""
    target.redactor.add_secret(secret)
    script = Script(stub, key_of(stub.sign, secret) if stub.sign else b"", scope, target.redactor)
    host, wanted = render_text(stub.host, scope), render_text(str(stub.port), scope)
    if not wanted.isdecimal() or len(wanted) > 5 or int(wanted) > 65535:
        raise Blocked(f"{stub.port} is not a port from 0 to 65535")
    async with listening(host, int(wanted), script) as port:
        own = _url(_LOOPBACK_OF.get(host, host), port)
        url = _url(render_text(stub.reached_as, scope), port) if stub.reached_as else own
        variable = f"stub.{stub.name}.url"
        # Checks may call our own listener; credentials still go to the bases only. `reached_as` could name any host.
        with target.guard.with_base(origin_of(own)):
            target.variables.providers[variable] = lambda _role: str(url)
            try:
                yield script
            finally:
                del target.variables.providers[variable]


def _url(host: str, port: int) -> httpx.URL:
    try:
        return httpx.URL(scheme="http", host=host, port=port)
    except httpx.InvalidURL:
        raise Blocked(f"{host} is not a host name") from None
