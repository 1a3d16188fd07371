"""Find credentials and personal data by their shape. Every pattern takes time in proportion to the text."""

import re
from collections.abc import Iterator

from e2e_verification.evidence.redaction.names import MASK, Mask, holds_value

# Each pattern comes with a piece of text that any match holds, which is far quicker to look for.
_OF_A_SESSION = [
    ("eyJ", r"(?:(?<![\w-])|(?<=%[0-9A-F]{2})|(?<=\\[nt]))(eyJ[\w-]{5,}+\.[\w-]{2,}+(?:\.[\w-]*+){1,3})"),
    ("earer", r"\b[Bb]earer(?: |%20)(?!(?:realm|error|scope)=|[a-z]{1,15}\.?(?![\w.~+/=-]))([\w.~+/=-]{6,}+)"),
    ("@", r"://[^\s/:@\"']{0,256}+:([^\s/\"'<>\\]{1,256})@"),
]
# As crypt, PHP, Django, Werkzeug and LDAP write them.
_PASSWORD_HASHES = [
    (
        "$",
        r"((?:\$(?:2[abxy]?|[1567yPHS]|apr1)|\$?(?<![A-Za-z0-9])(?:argon2|bcrypt|scrypt|pbkdf2|sha\d{1,3}|md5)"
        r"[\w:-]{0,40}+)\$(?:[\w./+=,$-]|\\/|\\u002[BbFf]|&#\w{2,3};){22,}+)",
    ),
    ("}", r"(\{(?:S?SHA\d{0,3}|S?MD5|PBKDF2[\w-]{0,10}|pbkdf2)\}[\w./+=$]{22,}+)"),
]
_KEYS = [
    ("PRIVATE KEY", r"(?s)(-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----.*?(?:-----END [A-Z ]{1,40}-----|\Z))"),
    ("_", r"\b(gh[pousr]_\w{30,}+|github_pat_\w{30,}+|[sr]k_live_\w{16,}+|whsec_[\w+/=]{20,}+)"),
    ("AKIA", r"\b(AKIA[0-9A-Z]{16})\b"),
    ("xox", r"(?<![\w-])(xox[abprs]-\d[\w-]{16,}+)"),
    # Keys of model APIs. A long unbroken run tells them from an id such as `sk-warehouse-2031-spring-sale`.
    ("sk-", r"(?<![\w-])(sk-(?=[\w-]{0,99}\d)(?=[\w-]{0,99}[A-Za-z0-9]{20})[\w-]{24,}+)"),
]
_CREDENTIALS = [
    (kind, hint, re.compile(pattern, re.ASCII))
    for kind, patterns in (("", _OF_A_SESSION), ("password hash", _PASSWORD_HASHES), ("key", _KEYS))
    for hint, pattern in patterns
]
_ABOUT_A_BEARER = re.compile(r"[Bb]earer (?:[A-Z]?[a-z]{1,15}(?:[_./-]|$))++")
_EMAIL = re.compile(
    r"(?<![\w.+-])(?P<local>[\w.+-]++)(?:@|%40)(?!\dx\.)(?:[^\W_][\w-]{0,62}+\.){1,8}[^\W\d_]{2,24}+(?![\w-])"
)
_PHONE_HINT = re.compile(r"[+(0-9][0-9 .()-]{8}")
_PHONE = re.compile(
    r"""(?=[+(\d])(?<![\w.+/-])(?:
        \+(?!\d++\.\d\d?\b)[1-9](?:[ .-]?\(?\d\)?){8,14}+  # international; not an amount
      | 01[016789][ .-]?\d{3,4}[ .-]?\d{4}              # Korean mobile
      | 0\d{1,2}[-)]\ ?\d{3,4}-\d{4}                    # Korean landline
      | (?:\(\d{2,3}\)\ ?\d{3,4}|\d{3}-\d{3})-\d{4}     # North American
    )(?![\w-]|[.:]\d)""",
    re.VERBOSE | re.ASCII,
)


def find_credentials(text: str, *, in_prose: bool = False) -> Iterator[Mask]:
    """Yield a mask for each token, key or password hash that is known by its shape.

    In prose, such as a check's title, words after `Bearer` describe a token and are none.
    """
    for _, hint, pattern in _CREDENTIALS:
        if hint in text:
            for match in pattern.finditer(text):
                if holds_value(match[1]) and not (in_prose and _ABOUT_A_BEARER.fullmatch(match[0])):
                    yield *match.span(1), MASK


def find_stored_secrets(text: str) -> Iterator[tuple[str, str]]:
    """Yield each password hash and each key in a text, after the words for its kind. A session's tokens are neither."""
    for kind, hint, pattern in _CREDENTIALS:
        if kind and hint in text:
            yield from ((kind, match[1]) for match in pattern.finditer(text) if holds_value(match[1]))


def find_personal(text: str) -> Iterator[tuple[str, Mask]]:
    """Yield e-mail addresses and phone numbers with their masks. An address keeps its first letter and domain."""
    if "@" in text or "%40" in text:
        for match in _EMAIL.finditer(text):
            yield match[0].replace("%40", "@"), (match.start() + 1, match.end("local"), "***")
    if _PHONE_HINT.search(text):
        for match in _PHONE.finditer(text):
            yield match[0], (*match.span(), MASK)
