"""Where the target is, and whether this machine may take the address at face value."""

import asyncio
import os
import socket
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cache
from pathlib import Path
from typing import Literal

import httpx

from e2e_verification.documents.values import Unresolved, render_text
from e2e_verification.drivers.errors import Unreachable
from e2e_verification.drivers.urls import NEXT_ADDRESS_SECONDS, is_loopback, port_of
from e2e_verification.drivers.variables import VariableScope

BaseKind = Literal["api", "web"]
DEFAULT_HOST_ALIAS = "host.docker.internal"
CONNECT_SECONDS = 2


class TargetMode(StrEnum):
    """Where the target runs, as seen from this process."""

    AUTO = "auto"
    HOST = "host"
    DOCKER_PUBLISHED = "docker-published"
    SAME_NETWORK = "same-network"
    HOST_FROM_CONTAINER = "host-from-container"
    CONTAINER_LOCAL = "container-local"
    EXTERNAL = "external"


@dataclass(frozen=True)
class Addressing:
    """What the operator, or a step, said about the target's address."""

    mode: TargetMode = TargetMode.AUTO
    host_alias: str = DEFAULT_HOST_ALIAS
    api_base: str | None = None
    web_base: str | None = None


@dataclass
class Endpoint:
    """A base URL, where it was set, and what speaks against using it."""

    kind: BaseKind
    url: str
    source: str
    target_mode: TargetMode
    original_url: str
    warnings: list[str] = field(default_factory=list)
    blockers: list[str] = field(default_factory=list)


@cache
def in_container() -> bool:
    """Return whether this process runs in a container."""
    cgroup = Path("/proc/1/cgroup")
    groups = cgroup.read_text() if os.access(cgroup, os.R_OK) else ""
    named = any(word in groups for word in ("docker", "containerd", "kubepods", "podman"))
    return named or Path("/.dockerenv").exists() or "container" in os.environ


def resolve(kind: BaseKind, addressing: Addressing, scope: VariableScope, *, contained: bool) -> Endpoint:
    """Return a role's base of one kind, as the target mode has it used."""
    written, source = _choose(kind, addressing, scope, scope.variables.environ)
    endpoint = Endpoint(kind, "", source, addressing.mode, "")
    try:
        url = _parse(render_text(written, scope) if source.startswith("config:") else written, kind)
    except (Unresolved, ValueError) as error:
        endpoint.blockers.append(str(error))
        return endpoint
    endpoint.url = endpoint.original_url = str(url).rstrip("/")
    if objection := _objection(addressing.mode, contained=contained, loopback=is_loopback(url.host)):
        endpoint.blockers.append(f"{endpoint.url} {objection}")
    elif addressing.mode is TargetMode.HOST_FROM_CONTAINER:
        _reach_the_host(endpoint, url, addressing.host_alias, contained=contained)
    elif addressing.mode is TargetMode.EXTERNAL and url.scheme == "http":
        endpoint.warnings.append(f"{endpoint.url} is plain HTTP: credentials cross the network unencrypted")
    return endpoint


def _choose(
    kind: BaseKind, addressing: Addressing, scope: VariableScope, environ: Mapping[str, str]
) -> tuple[str, str]:
    key, variable = f"{kind}_base", f"E2E_{kind.upper()}_BASE"
    candidates = (
        (getattr(scope.role, key, None), f"config:roles.{scope.role.name if scope.role else ''}.{key}"),
        (getattr(addressing, key), "cli"),
        (environ.get(variable), f"env:{variable}"),
        (getattr(scope.variables.profile.defaults, key), f"config:defaults.{key}"),
    )
    return next(((url, source) for url, source in candidates if url), ("", f"config:defaults.{key}"))


def _parse(text: str, kind: BaseKind) -> httpx.URL:
    fix = f"set defaults.{kind}_base, E2E_{kind.upper()}_BASE or --{kind}-base"
    if not text:
        raise ValueError(f"there is no {kind} base URL; {fix}")
    try:
        url = httpx.URL(text.strip())
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host or port_of(url) > 65535:
        raise ValueError(f"the {kind} base is not an absolute http(s) URL; {fix}")
    if url.userinfo:
        raise ValueError(f"the {kind} base URL carries credentials; give them to a role's account instead")
    if "?" in text.partition("#")[0]:
        raise ValueError(f"the {kind} base URL has a query, which would swallow every path; give it to each check")
    return url


def _objection(mode: TargetMode, *, contained: bool, loopback: bool) -> str:
    if mode is TargetMode.AUTO and contained and loopback:
        return (
            "is ambiguous inside a container, where loopback is the container itself. Add --target-mode "
            "container-local if the target runs in this container, --target-mode host-from-container if it runs on "
            "the host, or use its service name with --target-mode same-network"
        )
    if mode in (TargetMode.HOST, TargetMode.DOCKER_PUBLISHED) and contained:
        return f"cannot be used in mode {mode}, since this is a container; see --target-mode"
    if mode in (TargetMode.SAME_NETWORK, TargetMode.CONTAINER_LOCAL) and not contained:
        return f"cannot be used in mode {mode}, since this is no container; use --target-mode host"
    if mode in (TargetMode.SAME_NETWORK, TargetMode.EXTERNAL) and loopback:
        return f"is a loopback address, which mode {mode} rules out; name the target's host, or see --target-mode"
    if mode is TargetMode.CONTAINER_LOCAL and not loopback:
        return f"is no loopback address, which mode {mode} needs; use --target-mode same-network or external"
    return ""


def _reach_the_host(endpoint: Endpoint, url: httpx.URL, alias: str, *, contained: bool) -> None:
    if is_loopback(url.host):
        try:
            endpoint.url = str(url.copy_with(host=alias)).rstrip("/")
        except httpx.InvalidURL:
            endpoint.blockers.append(f"--host-alias {alias} is not a host name")
        else:
            endpoint.warnings.append(f"{endpoint.original_url} is reached as {endpoint.url}")
    elif not contained:
        endpoint.warnings.append("mode host-from-container is set, but this is no container")


async def look_up(url: httpx.URL) -> None:
    """Raise Unreachable if the URL's host name does not resolve."""
    try:
        await asyncio.get_running_loop().getaddrinfo(url.raw_host, port_of(url), type=socket.SOCK_STREAM)
    except (OSError, UnicodeError) as error:
        raise Unreachable(f"the name {url.host} does not resolve: {error}") from None


async def connect(url: httpx.URL) -> None:
    """Open and close a TCP connection, with no HTTP on it."""
    try:
        async with asyncio.timeout(CONNECT_SECONDS):
            _, writer = await asyncio.open_connection(
                url.raw_host.decode(), port_of(url), happy_eyeballs_delay=NEXT_ADDRESS_SECONDS
            )
        writer.close()
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror or "no connection"
        raise unreachable(url, cause) from None


def unreachable(url: httpx.URL, cause: str) -> Unreachable:
    """Return the error for a target that takes no connection."""
    hint = "; inside a container, loopback is the container itself" if is_loopback(url.host) and in_container() else ""
    return Unreachable(f"the target {url.host}:{port_of(url)} is unreachable ({cause}){hint}")
