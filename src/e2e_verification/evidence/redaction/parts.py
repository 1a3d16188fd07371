"""Takes a secret apart, since a server may echo the token of `Bearer TOKEN` or the password of a URL alone."""

import base64
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from urllib.parse import unquote

from e2e_verification.evidence.redaction.names import SecretNames
from e2e_verification.evidence.redaction.patterns import find_credentials
from e2e_verification.evidence.redaction.values import SHORTEST

_MOST_PARTS = 100
_NAMES = SecretNames(written=lambda _: False)
_SCHEME = re.compile(r"[A-Za-z][\w-]{0,30} +(\S+)")
_WORD_OR_HOST = re.compile(r"[A-Z]?[a-z]{1,15}|(?:[a-z0-9-]+\.)+[a-z]{2,15}(?:[:,]\d+)?|[\d.]+\.\d+(?:[:,]\d+)?")
_USER_AND_PASSWORD = re.compile(r"""(?!\d{4}-\d\d-)[^\s:/{\["]*:(?!//)(.+)""")
_COOKIE = re.compile(r"(?:^|; ?)(?!(?i:path|domain|expires|max-age|samesite)=)[\w.-]+=(?!=)([^;]+)")
_HOST = re.compile(r"(?<=://)([^\s/@]*@)?[^\s/]*")
_PIECE = re.compile(r"[\w+-]{16,}+")
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
# What words, numbers and dates lack: letters mixed with digits, capitals in a row within a word, or great length.
_RANDOM = re.compile(r"[A-Za-z]\d+[A-Za-z]|\d[A-SU-Za-z]+\d|[a-z][A-Z]{2}[a-z]|[A-Za-z0-9]{24}")
# Base64 may begin with a slash too, but its capitals do not begin words.
_PAGE = re.compile(r"(?:https?://[^\s/@]+|(?=/))(?:/(?:[A-Z][a-z]{2}|[^\sA-Z+=?#])*+)?(?:[?#].*)?")


def with_parts(secret: str) -> list[str]:
    """Return a secret, and each part of it that is a secret by itself."""
    found = [secret]
    for whole in islice(found, _MOST_PARTS):  # It grows, so that parts are taken apart too.
        parts = dict.fromkeys(part for part in _parts_of(whole.strip()) if len(part) >= SHORTEST and part not in found)
        found += islice(parts, _MOST_PARTS - len(found))
    return found


def is_page(value: str) -> bool:
    """Return whether a value is the address of a page, as in a cookie that remembers where to return to."""
    return bool(_PAGE.fullmatch(value))


def secrets_shown(text: str, names: SecretNames) -> Iterator[str]:
    """Yield the keys and tokens that a text shows, by name or by shape.

    Words and addresses are left out: under `password`, a page may as well have a label or a link.
    """
    for start, end, _ in (*names.find(text, personal=False), *find_credentials(text)):
        value = text[start:end]
        if re.fullmatch(r"\S+", value) and value[0] not in "[{" and re.search(r"\d", value) and not is_page(value):
            yield value
        yield from _random_pieces(value)


def _parts_of(secret: str) -> Iterator[str]:
    if not is_page(secret):
        if pair := _USER_AND_PASSWORD.fullmatch(secret):
            yield pair[1]
        # A company's name has the form of `Bearer TOKEN`, and a database's address that of cookies.
        values = [scheme[1]] if (scheme := _SCHEME.fullmatch(secret)) else _COOKIE.findall(secret)
        yield from (each.strip('"') for each in values if not (is_page(unquote(each)) or _WORD_OR_HOST.fullmatch(each)))
    for start, end, _ in (*_NAMES.find(secret, personal=False), *find_credentials(secret)):
        yield from (secret[start:end], unquote(secret[start:end]))
    if secret.startswith("eyJ"):
        yield from secret.split(".")
    yield from _random_pieces(_HOST.sub(r"\1", secret))
    with suppress(ValueError):
        decoded = base64.b64decode(secret, validate=True).decode()
        if decoded.isprintable() and ":" in decoded:
            yield decoded


def _random_pieces(text: str) -> Iterator[str]:
    return (piece for piece in _PIECE.findall(text) if _RANDOM.search(piece) and not _UUID.fullmatch(piece))
