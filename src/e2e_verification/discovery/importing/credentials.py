"""Takes the credentials out of saved requests: by name, by shape, and by value wherever one stands again."""

import re
from collections.abc import Iterable
from urllib.parse import quote, unquote

from e2e_verification.discovery.importing.bodies import Payload
from e2e_verification.discovery.importing.placeholders import (
    PENDING,
    as_shown,
    is_made_up,
    pending,
    variable_for,
    with_names,
)
from e2e_verification.discovery.importing.saved import SavedRequest
from e2e_verification.documents.models.profile import Redact
from e2e_verification.documents.values import Json, as_text, leaves_of
from e2e_verification.evidence.redaction.credentials import (
    CREDENTIAL_NAME,
    CSRF_NAME,
    LIKE_A_TOKEN,
    tokens_in_storage,
)
from e2e_verification.evidence.redaction.names import MASK, SecretNames
from e2e_verification.evidence.redaction.patterns import find_credentials
from e2e_verification.evidence.redaction.redactor import Redactor

# Too common in answers for the evidence to be masked by them, but in a request they are what was typed in.
_TYPED_SECRET = re.compile(r"(?:^|[\W_])(?:pass|pw|pin|passcode|cv[cv]2?|SAMLResponse|assertion|verifier)\]?$", re.I)
_LONG_RUN = re.compile(r"[\w-]{32,}+", re.ASCII)
_NAME_BEFORE = re.compile(r"""([A-Za-z][\w-]*)["'\]]?\s*[:=>]\s*["']?$""")
_ABOUT_THE_BODY = frozenset({"accept", "content-type"})
_LONGEST_WORD = 11


class CredentialFilter:
    """Knows the secrets of one file, and puts an environment variable in the place of each."""

    def __init__(self, redactor: Redactor, redact: Redact) -> None:
        self._redactor = redactor
        self._names = SecretNames(written=lambda _: False)
        self._names.add(redact.fields)
        self._patterns = [re.compile(each) for each in redact.patterns]
        self._variables: dict[str, dict[str, str]] = {}  # By name, then by value.

    def is_secret(self, name: str, value: str) -> bool:
        """Return whether a field or a variable of this name holds a secret in this value."""
        if not PENDING.sub("", value).strip():
            return False
        if self._names.is_secret(name):
            return not (name.endswith(("s", "S")) and value.isdecimal())  # As in `max_tokens`.
        if _TYPED_SECRET.search(name) or CSRF_NAME.search(name):
            return True
        return bool(CREDENTIAL_NAME.search(name) and LIKE_A_TOKEN.fullmatch(PENDING.sub(" ", value)))

    def is_secret_header(self, name: str, value: str) -> bool:
        """Return whether a header is a credential. Few others hold an opaque value, so doubt counts against it."""
        if name.lower() in _ABOUT_THE_BODY or is_made_up(value):
            return False
        known = PENDING.sub("", value)
        if any(tokens_in_storage(known or "unknown", name)) or "signature" in name.lower():
            return True
        return self.is_secret(name, known or "unknown") or self.text(value) != value

    def learn(self, secrets: Iterable[str]) -> None:
        """Look for these values everywhere. A word is left out, or the password `admin` would take `/admin` along."""
        for secret in secrets:
            is_a_word = secret.isalpha() and len(secret) <= _LONGEST_WORD
            if not is_a_word and not PENDING.search(secret):
                self._redactor.add_secret(secret)

    def learn_cookies(self, cookies: Iterable[str]) -> None:
        """Look for those cookies' values that may be a session's, unlike a language or an object's id."""
        for name, _, value in (each.strip().partition("=") for each in cookies):
            if any(tokens_in_storage(value, name)) or LIKE_A_TOKEN.fullmatch(unquote(value)):
                self.learn([value, unquote(value)])

    def learn_from(
        self, request: SavedRequest, payloads: Iterable[Payload], headers: Iterable[tuple[str, str]]
    ) -> None:
        """Look everywhere for the secrets that a request has in its address, its fields and these headers."""
        self.learn([unquote(request.parts.password or "")])
        for name, value in headers:
            if name.lower() == "cookie":
                self.learn_cookies(value.split(";"))
            elif self.is_secret(name, value) or any(tokens_in_storage("unknown", name)):
                self.learn([value.rpartition(" ")[2]])
        for leaf in leaves_of([each.values for each in payloads]):
            if isinstance(leaf.value, str) and self.is_secret(leaf.name, leaf.value):
                self.learn([leaf.value])

    def fields(self, fields: dict[str, Json], *, in_query: bool = False) -> dict[str, Json]:
        """Return an object, a form or a query without its secrets."""
        # A list of settings says in one field what the next one holds.
        label = as_text(fields.get("name") or fields.get("key") or "")
        named = ((key, label if key == "value" and label else key, item) for key, item in fields.items())
        return {self.text(key): self.value(item, name, in_query=in_query) for key, name, item in named}

    def value(self, value: Json, name: str = "", *, in_query: bool = False) -> Json:
        """Return the value of a field of this name without its secrets."""
        if isinstance(value, list):
            return [self.value(item, name, in_query=in_query) for item in value]
        if isinstance(value, dict):
            if self._names.is_secret(name):
                return {self.text(key): self.value(item, name) for key, item in value.items()}
            return self.fields(value)
        if value is None or isinstance(value, bool):
            return value
        text = as_text(value)
        is_grant = in_query and not PENDING.search(text) and self._is_grant(name, text)
        if is_grant or self.is_secret(name, text):
            return self._variable(name, text)
        return self.text(value, name) if isinstance(value, str) else value

    def _is_grant(self, name: str, value: str) -> bool:
        parameter = f"?{name}={quote(value, safe='', errors='replace')}"
        return any(start == len(name) + 2 for start, _, _ in self._names.find(parameter, personal=False))

    def text(self, text: str, name: str = "") -> str:
        """Return any text without the secrets that are known, or that a name or a shape gives away."""
        return with_names(text, pending, lambda foreign: self._without_secrets(foreign, name or "secret"))

    def shown(self, text: str) -> str:
        """Return a text for people to read, without its secrets."""
        return as_shown(self.text(text))

    def _without_secrets(self, text: str, name: str) -> str:
        text = self._redactor.scrub_values(text)
        spans = [mask[:2] for mask in (*self._names.find(text, personal=False), *find_credentials(text, in_prose=True))]
        if not text.startswith("data:"):  # A file's content looks as random as a key.
            spans += [found.span() for found in _LONG_RUN.finditer(text) if _is_random(found[0])]
        for pattern in (re.compile(re.escape(MASK)), *self._patterns):
            spans += [found.span() for found in pattern.finditer(text) if found[0]]
        parts, done = [], 0
        for start, end in sorted(spans, key=lambda span: (span[0], -span[1])):
            if start >= done:
                label = _NAME_BEFORE.search(text[max(0, start - 60) : start])
                # Two masks look alike, but may hide different values.
                value = f"{start} {text}" if text[start:end] == MASK != text else text[start:end]
                parts += [text[done:start], self._variable(label[1] if label else name, value)]
            done = max(done, end)
        return "".join(parts) + text[done:]

    def _variable(self, name: str, value: str) -> str:
        variable = variable_for(name)
        known = self._variables.setdefault(variable, {})
        return pending("env:" + known.setdefault(value, f"{variable}_{len(known) + 1}" if known else variable))


def _is_random(run: str) -> bool:
    # An id of this length is hexadecimal or in one case, and a name has few capitals.
    return min(sum(map(str.isupper, run)), sum(map(str.islower, run))) > len(run) / 5
