"""Connections: TLS settings, proxies, and one single-connection transport per request in flight."""

import ssl
import urllib.request
from collections import defaultdict
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager

import httpx

from e2e_verification.documents.models.profile import Tls
from e2e_verification.documents.values import Lookup, render_text
from e2e_verification.drivers.errors import Blocked
from e2e_verification.drivers.http.fast_get import FastGetTransport, is_plain_read
from e2e_verification.drivers.http.http2 import Http2Transport, HttpVersion, HttpVersions
from e2e_verification.drivers.urls import origin_of, port_of


def proxy_for(url: httpx.URL, environ: Mapping[str, str]) -> httpx.URL | None:
    """Return HTTP_PROXY, HTTPS_PROXY or ALL_PROXY, unless NO_PROXY names the host. Lower-case names win."""
    names = sorted(name for name in environ if name.lower().endswith("_proxy") and environ[name])
    proxies = {name.lower().removesuffix("_proxy"): environ[name] for name in names}
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if not proxy or "*" in map(str.strip, proxies.get("no", "").split(",")):
        return None
    if urllib.request.proxy_bypass_environment(f"{url.host}:{port_of(url)}", proxies):  # type: ignore[attr-defined]
        return None
    try:
        return httpx.URL(proxy if "://" in proxy else f"http://{proxy}")
    except httpx.InvalidURL:
        raise Blocked("the proxy variable does not hold a URL") from None


def authorities_variable(environ: Mapping[str, str]) -> str | None:
    """Return the name of the variable that replaces the usual certificate authorities, if one is set."""
    return next((name for name in ("SSL_CERT_FILE", "SSL_CERT_DIR") if environ.get(name)), None)


def _trusting_context(environ: Mapping[str, str]) -> ssl.SSLContext:
    name = authorities_variable(environ)
    if name is None:
        return httpx.create_ssl_context(trust_env=False)
    try:
        return ssl.create_default_context(
            cafile=environ.get("SSL_CERT_FILE") or None, capath=environ.get("SSL_CERT_DIR") or None
        )
    except OSError as error:
        raise Blocked(
            f"{name} names {environ[name]}, which gives no certificates: {error.strerror}; correct or unset it"
        ) from None


class Transports:
    """Lends each request a transport of its own, since a shared httpx pool spends its time scanning itself."""

    def __init__(self, tls: Tls | None, lookup: Lookup, environ: Mapping[str, str]) -> None:
        self._tls = tls
        self._lookup = lookup
        self._environ = environ
        self._idle: defaultdict[tuple[str, bool, bool], list[httpx.AsyncBaseTransport]] = defaultdict(list)
        self._proxies: dict[str, httpx.URL | None] = {}
        self._contexts: dict[str, ssl.SSLContext] = {}
        self.versions = HttpVersions(self._context_offering)

    def proxy(self, url: httpx.URL) -> httpx.URL | None:
        """Return the proxy for this URL, if it has one."""
        origin = origin_of(url)
        if origin not in self._proxies:
            self._proxies[origin] = proxy_for(url, self._environ)
        return self._proxies[origin]

    @asynccontextmanager
    async def borrow(self, request: httpx.Request, *, fresh: bool) -> AsyncIterator[httpx.AsyncBaseTransport]:
        """Give a transport for one request; with `fresh`, a new one that is not used again."""
        plain = not fresh and is_plain_read(request)
        seconds = request.extensions["timeout"]["connect"] * 2
        http2 = not self.proxy(request.url) and await self.versions.of(request.url, seconds) is not HttpVersion.ONE
        idle = self._idle[origin_of(request.url), plain, http2]
        transport = idle.pop() if idle and not fresh else self._open(request.url, plain=plain, http2=http2)
        try:
            yield transport
        finally:
            if fresh:
                await transport.aclose()
            else:
                idle.append(transport)

    def _open(self, url: httpx.URL, *, plain: bool, http2: bool) -> httpx.AsyncBaseTransport:
        # Loading the certificate store takes longer than a hundred plain requests.
        tls = self._context_offering("h2" if http2 else "http/1.1") if url.scheme == "https" else None
        if http2:
            return Http2Transport(tls or ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))
        if plain and self.proxy(url) is None:
            return FastGetTransport(tls)
        try:
            return httpx.AsyncHTTPTransport(
                verify=tls or ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), proxy=self.proxy(url)
            )
        except (ValueError, ImportError):
            raise Blocked("the proxy variable must name an http:// or https:// proxy") from None

    @property
    def ssl_context(self) -> ssl.SSLContext:
        """The TLS settings. Raises Blocked if a file that they name cannot be used."""
        return self._context_offering("http/1.1")

    def _context_offering(self, protocol: str) -> ssl.SSLContext:
        if protocol not in self._contexts:
            self._contexts[protocol] = self._new_context()
            self._contexts[protocol].set_alpn_protocols([protocol])
        return self._contexts[protocol]

    def _new_context(self) -> ssl.SSLContext:
        tls = self._tls or Tls()
        context = _trusting_context(self._environ) if tls.verify else httpx.create_ssl_context(verify=False)
        # As curl and browsers do, on every Python. From 3.13 on, its default refuses the CA of `openssl req -x509`.
        context.verify_flags = context.verify_flags & ~ssl.VERIFY_X509_STRICT | ssl.VERIFY_X509_PARTIAL_CHAIN
        try:
            if tls.ca_file:
                context.load_verify_locations(self.tls_file(tls.ca_file))
            if tls.client_cert:
                key = self.tls_file(tls.client_key) if tls.client_key else None
                context.load_cert_chain(self.tls_file(tls.client_cert), key, password="")
        except OSError as error:
            raise Blocked(f"{tls.source}: the TLS files cannot be used: {error}") from None
        return context

    def tls_file(self, written: str) -> str:
        """Return the path of a file that `defaults.tls` names."""
        return str((self._tls or Tls()).source.locate(render_text(written, self._lookup)))

    async def close(self) -> None:
        """Close the idle connections."""
        for idle in self._idle.values():
            while idle:
                await idle.pop().aclose()
