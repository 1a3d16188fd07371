"""Find values that are secret because of what they are called: fields, headers, URL parameters and form inputs."""

import re
from collections.abc import Callable, Iterable, Iterator

from e2e_verification.expect.observation import field_names

MASK = "[REDACTED]"

Mask = tuple[int, int, str]  # Start, end, and what stands there instead.

_SECRET = re.compile(
    r"(?:authorization|cookies?|pass(?:word|wd|phrase)(?:hash|digest|confirm|confirmation|\d)?|secret|token"
    r"|(?:api|private|secret|access)key|sessionid|sessid|csrf|xsrf|^pwd|^t?otp)$"
)
# Part of every name above and below, which lets most texts pass at one quick look.
_HINT = re.compile("auth|cookie|pass|secret|token|key|sess|srf|pwd|otp|mail|phone|mobile|name|resident")
_PERSONAL_IN_QUERY = frozenset({"email", "phone", "mobile", "name", "residentnumber"})

_QUOTE = r"""\\{0,7}["']|&quot;|&\#34;"""
_PAIR = re.compile(
    rf"(?<![\w-])(?P<name>[\w-]++)(?P<quoted>{_QUOTE})?(?:\]|%5[dD])?(?:\[[\d*]{{1,6}}\])?"
    r"(?P<sign>[ \t]{0,8}(?::|=>|[=!]=|=))(?P<gap>\s{0,80})"
)
_OPENING = re.compile(rf"b?({_QUOTE})")
_STRINGS = {quote: re.compile(rf"(?:[^{quote}\\\n]|\\.)*+") for quote in "\"'"}
_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"?|[\[\]{}]')
_PARAMETER = re.compile(r"""(?:\$\{[^}\s]{1,200}\}|[^\s&"'<>;\\])*+""")
_WORD = re.compile(r"""(?:\$\{[^}\s]{1,200}\}|[^\s,;"'<}\\])*+""")
_PHRASE_END = re.compile(r"""[ \t]*+(?:$|[\r\n,;"'<}\\])""")
_LINE = re.compile(r"[^\r\n]*+")
_HEADER_VALUE = re.compile(r"""(?:="[^"\r\n]{0,4096}"(?=[;,\r\n]|$)|[^\r\n"'\\])*+""")
_NUMBER = re.compile(r"-?\d[\d.eE+-]*+")
# A path or a header beside a value, in an adapter's own words: `$.password equals "x"`, `header x-api-key: "x"`.
_COMPARED = re.compile(
    r"(?:\$|\bjson(?=[.\[])|\bheader |\bvalue of )(?P<subject>(?:\[[^\]\n]{0,80}+\]|[^\s:$\[]){1,200}+)"
    r"(?:: | (?:does not |is not |is |each |any )?(?:equals? |one of |(?=contains? )))"
)
_OPERAND = re.compile(r'(?P<partial>contains? )?"(?P<value>(?:[^"\\\n]|\\.)*+)"?')
_INPUT = re.compile(r"""<(?:input|meta)\b(?:"[^"]{0,8192}+"|'[^']{0,8192}+'|[^<>"'])*+""", re.IGNORECASE)
_ATTRIBUTE = re.compile(r"""(?<![\w-])([\w-]++)\s*+=\s*+(?:\\?"([^"]*?)\\?"|'([^']*+)'|([^\s>]++))""")
# Variables, masks, the schemes before them, and the answers of `--resolve CHECK=done`.
_NO_SECRET = re.compile(
    r"""(?:"\$\w++"|(?:[\w.-]++=)?["']*+(?:\$\{[^}]*+\}|\$[A-Z_][A-Z0-9_]*+|\[REDACTED\]?)"""
    r"""|(?i:bearer|basic|token)(?= )|[\s"'\\;,*….])*+|(?:not-)?done(?:\|not-done)?`?"""
)
# What a report or a log says about a value, in the place where the value would stand.
_COMMENT = re.compile(
    r"(?:missing|absent|present|exists|nothing|null|none|true|false|required|invalid|expired|started|finished"
    r"|pass|fail|blocked|review|skip)\.?|(?-i:[A-Z][A-Z\d]*+(?:_[A-Z\d]++)+)",
    re.IGNORECASE,
)


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


class SecretNames:
    """Knows which names are those of secrets, and finds the values under them in a text."""

    def __init__(self, written: Callable[[str], bool]) -> None:
        self._written = written
        self._fields: set[str] = set()
        self._known: dict[str, bool] = {}

    def add(self, fields: Iterable[str]) -> None:
        """Add the names of `redact.fields`."""
        self._fields.update(map(_plain, fields))
        self._known.clear()

    def is_secret(self, name: str) -> bool:
        """Return whether a field, header or parameter of this name holds a secret."""
        if name not in self._known:
            if len(self._known) > 10_000:
                self._known.clear()
            plain = _plain(name[-200:])
            self._known[name] = plain in self._fields or bool(_SECRET.search(plain))
        return self._known[name]

    def find(self, text: str) -> Iterator[Mask]:
        """Yield a mask for each value in the text that stands under such a name."""
        if not self._fields and not _HINT.search(text.lower()):
            return
        if ":" not in text and "=" not in text:
            return
        at = 0
        while pair := _PAIR.search(text, at):
            at = pair.end()
            for start, end, mask in self._values(pair):
                at = max(at, end)
                if holds_value(text[start:end]):
                    yield start, end, mask
        if "<" in text:
            yield from self._inputs(text)

    def find_compared(self, text: str) -> Iterator[Mask]:
        """Yield a mask for each value that follows a secret's path on its line."""
        at = 0
        while found := _COMPARED.search(text, at):
            at = found.end()
            secret = [self.is_secret(name) for name in field_names(found["subject"])]
            if not any(secret):
                continue
            if secret[-1] and (number := _NUMBER.match(text, at)):
                yield *number.span(), MASK
            at = _end(_LINE, text, at)
            for operand in _OPERAND.finditer(text, found.end(), at):
                if holds_value(operand["value"]) and not (operand["partial"] and self._written(operand["value"])):
                    yield *operand.span("value"), MASK

    def _values(self, pair: re.Match[str]) -> Iterator[Mask]:
        text, start, name = pair.string, pair.end(), pair["name"]
        is_parameter = pair["sign"] == "=" and not pair["quoted"]
        if not self.is_secret(name):
            if is_parameter and not pair["gap"]:
                yield from self._personal(pair)
        elif pair["gap"] and not pair["quoted"] and (is_parameter or "\n" in pair["gap"]):
            return
        elif opening := _OPENING.match(text, start):
            # In `-H 'Cookie: '"$COOKIE"` the quote closes the name and opens nothing.
            if pair["quoted"] or not (pair["gap"] and text.endswith(opening[1], 0, pair.start())):
                yield opening.end(), _end_of_string(text, opening), MASK
        elif is_parameter:
            yield start, _end(_PARAMETER, text, start), MASK
        elif pair["quoted"] or "=" in pair["sign"] or text.startswith(("[", "{"), start):
            yield from _unquoted_json(text, start, pair["quoted"] or "")
        else:
            yield from _after_label(pair)

    def _personal(self, pair: re.Match[str]) -> Iterator[Mask]:
        text, before = pair.string, pair.string[max(0, pair.start() - 5) : pair.start()]
        if before.endswith(("?", "&", "&amp;")) and _plain(pair["name"]) in _PERSONAL_IN_QUERY:
            end = _end(_PARAMETER, text, pair.end())
            if not self._written(text[pair.end() : end]):
                yield pair.end(), end, MASK

    def _inputs(self, text: str) -> Iterator[Mask]:
        for tag in _INPUT.finditer(text):
            spans = {found[1].lower(): found.span(found.lastindex or 0) for found in _ATTRIBUTE.finditer(tag[0])}
            labels = [tag[0][slice(*spans[key])] for key in ("type", "name", "id") if key in spans]
            value = spans.get("value") or spans.get("content")
            if value and any(map(self.is_secret, labels)) and holds_value(tag[0][slice(*value)]):
                yield tag.start() + value[0], tag.start() + value[1], MASK


def holds_value(text: str) -> bool:
    """Return False for what only stands in for a secret: a variable, a mask or nothing."""
    return not _NO_SECRET.fullmatch(text)


def _end(pattern: re.Pattern[str], text: str, start: int) -> int:
    match = pattern.match(text, start)
    return match.end() if match else start


def _end_of_string(text: str, opening: re.Match[str]) -> int:
    quote = opening[1]
    if quote in _STRINGS:
        return _end(_STRINGS[quote], text, opening.end())
    # The quote is itself escaped, as in JSON inside JSON; one with more backslashes is part of the value.
    closing = re.compile(rf"(?<!\\){re.escape(quote)}|\n").search(text, opening.end())
    return closing.start() if closing else len(text)


def _unquoted_json(text: str, start: int, quote: str) -> Iterator[Mask]:
    """Yield the mask of a number, list or object. It is quoted, so that JSON stays JSON."""
    if number := _NUMBER.match(text, start):
        yield start, number.end(), quote + MASK + quote
    elif text.startswith(("[", "{"), start) and not text.startswith(("[]", "{}", MASK), start):
        depth = 0
        for token in _TOKEN.finditer(text, start):
            depth += (token[0] in "[{") - (token[0] in "]}")
            if not depth:
                yield start, token.end(), quote + MASK + quote
                return
        yield start, len(text), quote + MASK + quote


def _after_label(pair: re.Match[str]) -> Iterator[Mask]:
    """Yield the mask for `name: value` in a header or in YAML, but not in a sentence about that name."""
    text, start = pair.string, pair.end()
    end = _end(_WORD, text, start)
    word = text[start:end]
    if _COMMENT.fullmatch(word):
        return
    name = pair["name"].lower()
    is_phrase = not _PHRASE_END.match(text, end)
    is_header = name.startswith("x-") or name.endswith(("authorization", "cookie"))
    if is_header and (not is_phrase or "=" in word or name.endswith("authorization")):
        starts_line = pair.start() == 0 or text[pair.start() - 1] == "\n"
        yield start, _end(_LINE if starts_line else _HEADER_VALUE, text, start), MASK
    elif not is_phrase or (len(word) >= 6 and not word.isalpha()):
        yield start, end, MASK
