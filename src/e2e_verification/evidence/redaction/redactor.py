"""Mask secrets in what was observed: by value, by name and by pattern."""

import re
import sys
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from itertools import islice
from urllib.parse import unquote, unquote_plus

from e2e_verification.documents.errors import InvalidInput
from e2e_verification.documents.values import Json, as_text
from e2e_verification.evidence.redaction.names import MASK, Mask, SecretNames, holds_value
from e2e_verification.evidence.redaction.parts import is_page, secrets_shown, with_parts
from e2e_verification.evidence.redaction.patterns import find_credentials, find_personal
from e2e_verification.evidence.redaction.values import SHORTEST, SecretValues
from e2e_verification.expect.observation import Comparison, Quoted
from e2e_verification.expect.values import MAX_SHOWN, is_number, show

CUT = "… [cut]"
_LOOKAHEAD = 16_384
_LONGEST_LABEL = 1000  # Of a name with the markup up to its value, or of an e-mail address.
_WIDEST_ESCAPE = 36  # Characters that one character of a secret can grow to: four bytes, percent-encoded thrice.
_MOST_SHOWN = 1000
_SHORT_TEXT, _MOST_EXCERPTS = 200, 100
_REST_OF_WORD = re.compile(r"[\w+$=]{0,500}")
_MASKED = re.compile(re.escape(MASK))


class Redactor:
    """Masks secrets and personal data. That in `literals`, the documents' own strings, is sample data and stays."""

    def __init__(
        self, *, fields: Iterable[str] = (), patterns: Iterable[str] = (), literals: Collection[str] = ()
    ) -> None:
        self.revision = 0  # It grows whenever there is more to mask.
        self._secrets: set[str] = set()
        self._values = SecretValues()
        self._names = SecretNames(self._is_written)
        self._patterns: list[re.Pattern[str]] = []
        self._private: dict[str, re.Pattern[str]] = {}
        self._literals: set[str] = set()
        self._written: set[str] | None = None
        self._scrubbed: dict[str, str] = {}
        self._scrubbed_written: dict[str, str] = {}  # run.json lists the same ids after every step.
        self._excerpts: dict[tuple[str, int], str] = {}  # Many failures quote the same error page.
        self.configure(fields, patterns, literals)

    def configure(
        self, fields: Iterable[str] = (), patterns: Iterable[str] = (), literals: Collection[str] = ()
    ) -> None:
        """Add a profile's secret field names, patterns and literals."""
        self._names.add(fields)
        self._patterns.extend(map(_compile, patterns))
        self._literals.update(literals)
        self._written = None
        self._forget()

    def _forget(self) -> None:
        """Drop the texts that were masked by what was known before."""
        self.revision += 1
        self._scrubbed.clear()
        self._scrubbed_written.clear()
        self._excerpts.clear()

    def add_secret(self, value: str) -> bool:
        """Mask this value and its parts from now on. False if it is so short that this would mangle the evidence."""
        if len(value) < SHORTEST:
            return False
        if value not in self._secrets:
            for part in set(with_parts(value)) - self._secrets:
                self._secrets.add(part)
                self._values.add(part)
            self._forget()
        return True

    def add_private(self, text: str = "", pattern: str = "") -> None:
        """Mask a private text, also as a slug or in another case, or what a private pattern matches.

        Unlike other sample data, it is masked although a document wrote it.
        """
        expression = pattern or _in_any_spelling(text)
        if expression not in self._private:
            self._private[expression] = re.compile(expression)
            self._forget()

    def add_captured(self, value: Json, names: Sequence[str], *, secret: bool = False) -> None:
        """Mask a captured value from now on if it is `secret` or has a secret's name, and else the secrets in it.

        `names` are the capture's own, and those of the place that it was taken from.
        """
        for leaf, path in _leaves(value, tuple(names)):
            text = as_text(leaf)
            if secret or any(self._names.hides(name, text) for name in path):
                self.add_secret(text)
            else:
                self.add_shown(text)

    def add_shown(self, text: str) -> None:
        """Mask the keys and tokens that this text shows, from now on and also where they stand without their names."""
        for secret in islice(secrets_shown(text, self._names), _MOST_SHOWN):
            self.add_secret(secret)

    def known_secrets(self, value: Json) -> list[str]:
        """Return those texts and numbers in a value that are masked as secrets."""
        return [text for leaf, _ in _leaves(value, ()) if (text := as_text(leaf)) in self._secrets]

    def is_secret_name(self, name: str) -> bool:
        """Return whether a field, header or variable of this name holds a secret."""
        return self._names.is_secret(name)

    def is_private(self, text: str) -> bool:
        """Return whether a text holds one that is private."""
        return any(each.search(text) for each in self._private.values())

    def scrub(self, text: str) -> str:
        """Return the text with all that is secret or personal masked."""
        if (known := self._scrubbed.get(text)) is not None:
            return known
        scrubbed = text
        # A mask changes its neighbours' context, which can bring another match to light.
        for _ in range(4):
            before, scrubbed = scrubbed, _apply(scrubbed, self._masks(scrubbed))
            if scrubbed == before:
                break
        return _remembered(self._scrubbed, text, scrubbed)

    def scrub_values(self, text: str) -> str:
        """Mask known secrets only."""
        spans = self._values.find(text)
        return _apply(text, [(start, end, MASK) for start, end in spans]) if spans else text

    def scrub_written(self, text: str) -> str:
        """Mask known secrets and what has a credential's shape: for ids, titles and other text of the documents."""
        if (known := self._scrubbed_written.get(text)) is not None:
            return known
        masked = self.scrub_values(text)
        return _remembered(self._scrubbed_written, text, _apply(masked, list(find_credentials(masked, in_prose=True))))

    def scrub_json(self, value: Json) -> Json:
        """Return a value with its texts masked, and with each secret field masked whole."""
        if isinstance(value, str):
            return self.scrub(value)
        if isinstance(value, list | tuple):
            return [self.scrub_json(item) for item in value]
        if isinstance(value, dict):
            return {
                self.scrub(str(key)): MASK if self.is_secret_field(str(key), item) else self.scrub_json(item)
                for key, item in value.items()
            }
        if isinstance(value, int | Decimal) and str(value) in self._secrets:
            return MASK
        return value

    def is_secret_field(self, name: str, value: Json) -> bool:
        """Return whether a field is secret by its name, and holds something to hide."""
        if value is None or isinstance(value, bool) or not self._names.is_secret(name):
            return False
        return bool(value) if isinstance(value, list | dict) else self._names.hides(name, str(value))

    def mask_quoted(self, comparisons: Sequence[Comparison]) -> list[Comparison]:
        """Return the comparisons without those of their quoted values that lie under a secret's name.

        Once a value stands in a sentence, nothing shows any more which field it came from.
        """
        secrets = {text for each in comparisons for quoted in each.quoted for text in self._secrets_in(quoted)}
        if not secrets:
            return list(comparisons)

        def masked(text: str) -> str:
            return self._apply_with_the_usual(text, list(_find_shown(secrets, text)))

        return [
            replace(each, expected=masked(each.expected), observed=masked(each.observed), quoted=())
            for each in comparisons
        ]

    def mask_described(self, text: str) -> str:
        """Mask the secrets in a comparison that an adapter put into words itself, and whose values we never saw."""
        return self._apply_with_the_usual(text, list(self._names.find_compared(text)))

    def _apply_with_the_usual(self, text: str, masks: list[Mask]) -> str:
        # At once, since these masks may hide a name by which the usual ones are found when the text is stored.
        return _apply(text, masks + self._masks(text)) if masks else text

    def _secrets_in(self, quoted: Quoted) -> Iterator[str]:
        """Yield each secret part of a value, as a comparison shows it."""
        is_secret = self._names.is_secret
        # A part that the documents look for, such as a cookie's `HttpOnly`, is no secret.
        if quoted.partial and isinstance(quoted.value, str) and self._is_written(quoted.value):
            return
        wholly_secret = any(map(is_secret, quoted.names))
        waiting = [(quoted.value, quoted.names[-1] if quoted.names else "", wholly_secret)]
        while waiting:
            value, name, secret = waiting.pop()
            if isinstance(value, dict):
                waiting += [(item, key, secret or is_secret(key)) for key, item in value.items()]
                waiting += [(key, "", True) for key in value if wholly_secret]
            elif isinstance(value, list):
                waiting += [(item, name, secret) for item in value]
            elif isinstance(value, str):
                if secret and holds_value(value):
                    yield show(value)
            elif is_number(value) and self._names.hides(name, show(value)):  # Not so `token.expires_in`.
                yield show(value)

    def add_cookie(self, value: str) -> None:
        """Mask a cookie's value from now on, as it was sent and decoded, unless it only remembers a page."""
        value = value.strip('" ')
        if is_page(unquote(value)):
            for part in with_parts(unquote(value))[1:]:
                self.add_secret(part)
        else:
            self.add_secret(value)
            self.add_secret(unquote(value))

    def excerpt(self, text: str, limit: int) -> str:
        """Return the masked text, or its first `limit` characters and a mark. Only the start of a long text is read."""
        if len(text) <= min(limit, _SHORT_TEXT):
            return self._excerpt(text, limit)
        key = text[: limit + 2 * _LOOKAHEAD + self._values.longest * _WIDEST_ESCAPE], limit
        if key not in self._excerpts:
            if len(self._excerpts) >= _MOST_EXCERPTS:
                self._excerpts.clear()
            self._excerpts[key] = self._excerpt(*key)
        return self._excerpts[key]

    def _excerpt(self, text: str, limit: int) -> str:
        for kept in (limit + limit // 4, limit + _LOOKAHEAD):  # More is read only if masks have made it too short.
            if len(text) <= kept:
                scrubbed = self.scrub(text)
                return scrubbed if len(scrubbed) <= limit else scrubbed[:limit] + CUT
            # Look past the cut, so that a secret lying across it is still recognised.
            window = text[: kept + _LOOKAHEAD + self._values.longest * _WIDEST_ESCAPE]
            masks = [mask for mask in self._masks(window, kept) if mask[0] < kept]
            scrubbed = self.scrub(_apply(window[:kept], masks)) if masks else window[:kept]
            if len(scrubbed) >= limit:
                break
        return scrubbed[:limit] + CUT

    def _masks(self, text: str, until: int | None = None) -> list[Mask]:
        """Return the masks of a text. Those that start beyond `until` may be missing."""
        until = len(text) if until is None else until
        spans = self._values.find(text[: until + self._values.longest * _WIDEST_ESCAPE])
        masks = [(start, end, MASK) for start, end in spans]
        masks += self._names.find(text, until + _LONGEST_LABEL)
        masks += find_credentials(text)
        for private in self._private.values():  # A pattern may match only the start of a hash.
            masks += [
                (each.start(), _end_of_word(text, each.end()), MASK) for each in private.finditer(text) if each[0]
            ]
        for found, mask in self._matches(text, until + _LONGEST_LABEL):
            if not self._is_written(found):
                masks.append(mask)
        if masks and text.endswith(CUT):  # An excerpt is scrubbed again when it is stored, and keeps its mark.
            cut = len(text) - len(CUT)
            return [(start, min(end, cut), mask) for start, end, mask in masks if start < cut]
        return masks

    def _matches(self, text: str, until: int = sys.maxsize) -> list[tuple[str, Mask]]:
        matches = list(find_personal(text[:until]))
        for pattern in self._patterns:
            matches += [(match[0], (*match.span(), MASK)) for match in pattern.finditer(text) if match[0]]
        return matches

    def _is_written(self, found: str) -> bool:
        if self._written is None:
            documents = "\n".join(self._literals)
            parameters = re.findall(r"=([^\s&=]+)", documents)
            self._written = {*self._literals, *parameters, *(match for match, _ in self._matches(documents))}
        return found in self._written or unquote_plus(found) in self._written


def _leaves(value: Json, names: tuple[str, ...]) -> Iterator[tuple[Json, tuple[str, ...]]]:
    """Yield each text and number in a value, with the names above it."""
    waiting = [(value, names)]
    while waiting:
        value, names = waiting.pop()
        if isinstance(value, dict):
            waiting += [(item, (*names, key)) for key, item in value.items()]
        elif isinstance(value, list):
            waiting += [(item, names) for item in value]
        else:
            yield value, names


def _in_any_spelling(text: str) -> str:
    """Return a pattern for a text's words, with anything short between them, and with their letters escaped or not."""
    escape = r"(?:%[0-9a-f]{2}){1,4}|(?:\\u[0-9a-f]{4}){1,2}|&#?\w{2,8};"
    words = re.findall(r"[^\W_]+", text)
    letters = ("".join(each if each.isascii() else f"(?:{each}|{escape})" for each in word) for word in words)
    return "(?i)" + (f"(?:{escape}|\\\\[nrt]|[\\W_]){{0,6}}?".join(letters) if words else re.escape(text))


def _end_of_word(text: str, start: int) -> int:
    rest = _REST_OF_WORD.match(text, start)
    return rest.end() if rest else start


def _compile(pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern)
    except re.error as error:
        raise InvalidInput(f"redact.patterns: {pattern!r} is not a regular expression: {error}") from None


def _find_shown(secrets: Collection[str], text: str) -> Iterator[Mask]:
    """Yield a mask for each of these JSON strings and numbers in the text, whole or cut off."""
    for secret in filter(text.__contains__, secrets):
        pattern = (
            f'(?=")(?=.({re.escape(secret[1:-1])})")' if secret[0] == '"' else rf"(?<![\w.])({re.escape(secret)})\b"
        )
        yield from ((*found.span(1), MASK) for found in re.finditer(pattern, text))
    if len(text) > MAX_SHOWN:
        for secret in secrets:
            if len(secret) > MAX_SHOWN:
                stumps = re.finditer(rf'"(?={re.escape(secret[1:100])})((?:[^"\\]|\\.)*+)', text)
                yield from ((*found.span(1), MASK) for found in stumps)


def _remembered(cache: dict[str, str], text: str, scrubbed: str) -> str:
    """Return the scrubbed form of a text, and keep it if the text is short and the cache has room."""
    if len(text) <= _SHORT_TEXT and len(cache) < 10_000:
        cache[text] = scrubbed
    return scrubbed


def _apply(text: str, masks: list[Mask]) -> str:
    # Masks that overlap become one, as do those that overlap a mask already in the text.
    if not masks:
        return text
    masks = masks + [(*match.span(), MASK) for match in _MASKED.finditer(text)]
    parts: list[str] = []
    done = 0
    for start, end, mask in sorted(masks, key=lambda mask: (mask[0], -mask[1], -len(mask[2]))):
        if start >= done:
            parts += (text[done:start], mask)
        elif end > done and MASK not in parts[-1]:
            parts[-1] = MASK
        done = max(done, end)
    return "".join(parts) + text[done:]
