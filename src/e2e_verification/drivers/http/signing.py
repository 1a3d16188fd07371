"""Webhook signatures: making them, forging them and verifying them."""

import base64
import hashlib
import hmac
import secrets
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import StrEnum

from e2e_verification.documents.models.request.parts import Sign
from e2e_verification.drivers.errors import Blocked

TOLERANCE_SECONDS = 300
_STALE_SECONDS = 3600  # Beyond any tolerance that a receiver could defend.


class Forgery(StrEnum):
    """The ways in which a signature is made wrong on purpose."""

    MISSING = "missing-signature"
    MALFORMED = "malformed-signature"
    WRONG_SECRET = "wrong-secret"
    EMPTY_SECRET = "empty-secret"
    WRONG_ENCODING = "wrong-encoding"
    TAMPERED_BODY = "tampered-body"
    STALE_TIMESTAMP = "stale-timestamp"


@dataclass(frozen=True)
class _Scheme:
    """How one sender signs its webhooks."""

    header: str
    value: str = "{signature}"
    before_body: str = ""  # What is signed ahead of the body.
    encoding: str = "hex"
    algorithm: str = "sha256"
    timestamp_header: str = ""
    id_header: str = ""

    @property
    def timed(self) -> bool:
        return "{timestamp}" in self.before_body

    def signature(self, key: bytes, body: bytes, timestamp: str, message_id: str) -> str:
        signed_bytes = self.before_body.format(timestamp=timestamp, id=message_id).encode() + body
        digest = hmac.digest(key, signed_bytes, self.algorithm)
        return digest.hex() if self.encoding == "hex" else base64.b64encode(digest).decode()


_SCHEMES = {
    "standard": _Scheme(
        "webhook-signature",
        "v1,{signature}",
        "{id}.{timestamp}.",
        "base64",
        timestamp_header="webhook-timestamp",
        id_header="webhook-id",
    ),
    "github": _Scheme("x-hub-signature-256", "sha256={signature}"),
    "stripe": _Scheme("stripe-signature", "t={timestamp},v1={signature}", "{timestamp}."),
    "shopify": _Scheme("x-shopify-hmac-sha256", encoding="base64"),
    "slack": _Scheme(
        "x-slack-signature", "v0={signature}", "v0:{timestamp}:", timestamp_header="x-slack-request-timestamp"
    ),
}


def _scheme_of(spec: Sign) -> _Scheme:
    return _SCHEMES.get(spec.scheme) or _Scheme(spec.header.lower(), encoding=spec.encoding, algorithm=spec.algorithm)


def key_of(spec: Sign, secret: str) -> bytes:
    """Return the signing key that a secret stands for in this scheme."""
    if spec.scheme != "standard":
        return secret.encode(errors="surrogateescape")
    try:
        encoded = secret.removeprefix("whsec_").rstrip("=")
        return base64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)
    except ValueError:
        raise Blocked("the secret of the scheme `standard` must be base64, with or without whsec_ before it") from None


def forgeries_of(spec: Sign) -> list[str]:
    """Return the forgeries that apply to this scheme."""
    return [each.value for each in Forgery if each is not Forgery.STALE_TIMESTAMP or _scheme_of(spec).timed]


def signed(
    spec: Sign,
    secret: str,
    body: bytes,
    forgery: str | None = None,
    *,
    at: int | None = None,
    message_id: str | None = None,
) -> tuple[dict[str, str], bytes]:
    """Return the headers and the body to send.

    A forgery is wrong in one way only, so that its refusal proves one thing.
    """
    scheme, key = _scheme_of(spec), key_of(spec, secret)
    moment = int(time.time()) if at is None else at
    timestamp = str(moment - _STALE_SECONDS if forgery == Forgery.STALE_TIMESTAMP else moment)
    message_id = message_id or f"msg_{secrets.token_hex(12)}"  # A repeated id would be refused as a replay.
    if forgery == Forgery.WRONG_SECRET:
        key = hashlib.sha256(b"not " + key).digest()
    elif forgery == Forgery.EMPTY_SECRET:
        key = b""
    elif forgery == Forgery.WRONG_ENCODING:
        scheme = replace(scheme, encoding="base64" if scheme.encoding == "hex" else "hex")
    value = scheme.value.format(timestamp=timestamp, signature=scheme.signature(key, body, timestamp, message_id))
    headers = {scheme.id_header: message_id, scheme.timestamp_header: timestamp}
    if forgery != Forgery.MISSING:
        headers[scheme.header] = "not-a-signature" if forgery == Forgery.MALFORMED else value
    headers.pop("", None)
    return headers, _tampered(body) if forgery == Forgery.TAMPERED_BODY else body


def _tampered(body: bytes) -> bytes:
    # Other bytes that still parse: a parser's 400 would pass for a refusal.
    # They even parse to the same value, which also catches a receiver that verifies its own serialisation.
    text = body.lstrip()
    if text.startswith((b"{", b"[")):
        opening = len(body) - len(text) + 1
        return body[:opening] + b" " + body[opening:]
    return body + (b"&" if b"=" in text and not text.startswith(b"<") else b"\n")


def is_signed(spec: Sign, key: bytes, headers: Mapping[str, str], body: bytes, *, at: int | None = None) -> bool:
    """Return whether a receiver of this scheme should accept the request. Header names are in lower case."""
    scheme = _scheme_of(spec)
    offered, timestamp = headers.get(scheme.header, "").split(), headers.get(scheme.timestamp_header, "")
    if spec.scheme == "stripe":
        parts = [part.strip() for part in headers.get(scheme.header, "").split(",")]
        timestamp = next((part[2:] for part in parts if part.startswith("t=")), "")
        offered = [f"t={timestamp},{part}" for part in parts]
    message_id = headers.get(scheme.id_header, "")
    if (scheme.timed and not _is_recent(timestamp, at)) or (scheme.id_header and not message_id):
        return False
    right = scheme.value.format(timestamp=timestamp, signature=scheme.signature(key, body, timestamp, message_id))
    return any(hmac.compare_digest(each.encode(), right.encode()) for each in offered)


def _is_recent(timestamp: str, at: int | None) -> bool:
    now = time.time() if at is None else at
    return timestamp.isdecimal() and len(timestamp) < 20 and abs(now - int(timestamp)) <= TOLERANCE_SECONDS
