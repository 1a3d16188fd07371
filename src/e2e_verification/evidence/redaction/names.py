"""Find values that are secret because of what they are called: fields, headers, URL parameters and form inputs."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator

from e2e_verification.expect.observation import field_names

MASK = "[REDACTED]"

Mask = tuple[int, int, str]  # Start, end, and what stands there instead.

_SECRET = re.compile(
    r"(?:authorization|cookie|pass(?:word|wd|phrase)(?:hash|digest|confirm|confirmation|\d)?|secret|token|jwt"
    r"|(?:api|private|secret|access|auth|signing|encryption)key|secretkeybase|(?:recovery|backup)code"
    r"|sessionid|sessid|csrf|xsrf|pwd|^t?otp|^credential)s?$"
)
# Part of every name above and below, which lets most texts pass at one quick look.
_HINTS = (
    *("authoriz", "auth=", "auth[", "cookie", "pass", "secret", "token", "jwt", "key", "code", "sess", "srf", "pwd"),
    *("otp", "credential", "sig", "ticket", "sid="),
)
_PERSONAL_HINTS = (*_HINTS, "mail", "phone", "mobile", "name", "resident")
# In a query these names carry a grant or a signature, unless the value is short or a word, as in `code=US`.
_GRANT_IN_QUERY = re.compile(r"code|key|sig|ticket|sid|session|auth|.*(?:signature|credential)")
_WORDS = re.compile(r"[a-z]{1,15}(?:[_.-][a-z]{1,15})*+|.{0,7}")
_PERSONAL_IN_QUERY = frozenset({"email", "phone", "mobile", "name", "residentnumber"})

_QUOTE = r"""\\{0,7}["']|&quot;|&apos;|&\#0?3[49];|&\#x2[27];"""
_PAIR = re.compile(
    rf"(?<![\w-])(?P<name>[\w-]++)(?P<quoted>{_QUOTE})?(?:\]|%5[dD])?(?:\[[\d*]{{1,6}}\])?"
    r"(?P<sign>[ \t]{0,8}(?::|=>|[=!]=|=)|\t)(?P<gap>\s{0,80})"
)
_SIGN = re.compile(r"[:=\t]")  # Far quicker to look for than a pair.
_MOST_BEFORE_A_SIGN = 30  # Characters between a name and its sign, by `_PAIR`.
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
# An element that has a name in one attribute, and its value in another or as its text.
_NAMED_VALUE = re.compile(
    r"""<(?:(?:input|meta)\b|(?!label|a\s)[\w:.-]{1,80}+(?=\s(?:[^<>]{0,200}?\s)?(?:name|key)\s*+=))"""
    r"""(?:"[^"]{0,8192}+"|'[^']{0,8192}+'|[^<>"'])*+(?:(?<!/)>(?P<text>[^<]++)(?=</))?""",
    re.IGNORECASE,
)
# `<password>VALUE</password>`, and a name with its value in the next cell or after a sign, as on debugging pages.
_ELEMENT = re.compile(r"<(?P<name>[\w:.-]{1,80}+)(?:\s[^<>]{0,200}+)?(?<!/)>(?:<!\[CDATA\[)?(?P<value>[^<]++)(?=</|$)")
_TAGS = r"(?:\s|</?(?:span|div|pre|code|b|i|em|strong|font|label)\b[^<>]{0,200}+>){0,40}+"
_LABELLED = re.compile(
    rf">\s{{0,80}}+(?:{_QUOTE})?(?P<name>\w[\w .-]{{0,80}}+)(?:{_QUOTE})?(?=[:<]){_TAGS}"
    rf"(?::?{_TAGS}</(?:t[dh]|dt)>\s{{0,80}}+<[td]d\b[^<>]{{0,200}}+>|(?::|=>|=&gt;|=)(?=\s{{0,8}}<)){_TAGS}"
    r"(?=(?P<value>[^<]++))"
)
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
            self._known[name] = plain in self._fields or name.endswith("_PASS") or bool(_SECRET.search(plain))
        return self._known[name]

    def hides(self, name: str, value: str) -> bool:
        """Return whether this value is secret under this name. Under a plural, as in `max_tokens`, a number counts."""
        return self.is_secret(name) and not self._is_count(name, value) and holds_value(value)

    def _is_count(self, name: str, value: str) -> bool:
        return name.endswith(("s", "S")) and bool(_NUMBER.fullmatch(value)) and _plain(name) not in self._fields

    def find(self, text: str, until: int = sys.maxsize, *, personal: bool = True) -> Iterator[Mask]:
        """Yield a mask for each value in the text that stands under such a name. None is sought beyond `until`."""
        if not self._fields and not any(map(text.lower().__contains__, _PERSONAL_HINTS if personal else _HINTS)):
            return
        at = 0
        while pair := _next_pair(text, at, until):
            at = pair.end()
            for start, end, mask in self._values(pair, personal):
                at = max(at, end)
                if holds_value(text[start:end]) and not self._is_count(pair["name"], text[start:end]):
                    yield start, end, mask
        if "<" in text:
            yield from self._inputs(text)
            for found in (*_ELEMENT.finditer(text, 0, until), *_LABELLED.finditer(text, 0, until)):
                if self.hides(found["name"], found["value"].strip()) and not _COMMENT.fullmatch(found["value"]):
                    yield *found.span("value"), MASK

    def find_compared(self, text: str) -> Iterator[Mask]:
        """Yield a mask for each value that follows a secret's path on its line."""
        at = 0
        while found := _COMPARED.search(text, at):
            at = found.end()
            names = field_names(found["subject"])
            if not any(map(self.is_secret, names)):
                continue
            if (number := _NUMBER.match(text, at)) and self.hides(names[-1], number[0]):
                yield *number.span(), MASK
            at = _end(_LINE, text, at)
            for operand in _OPERAND.finditer(text, found.end(), at):
                if holds_value(operand["value"]) and not (operand["partial"] and self._written(operand["value"])):
                    yield *operand.span("value"), MASK

    def _values(self, pair: re.Match[str], personal: bool) -> Iterator[Mask]:
        text, start, name = pair.string, pair.end(), pair["name"]
        is_parameter = pair["sign"] == "=" and not pair["quoted"]
        if not self.is_secret(name):
            if is_parameter and not pair["gap"]:
                yield from self._in_query(pair, personal)
        elif pair["gap"] and not pair["quoted"] and (is_parameter or "\n" in pair["gap"]):
            return
        elif opening := _OPENING.match(text, start):
            # In `-H 'Cookie: '"$COOKIE"` the quote closes the name and opens nothing.
            if pair["quoted"] or not (pair["gap"] and text.endswith(opening[1], 0, pair.start())):
                yield opening.end(), _end_of_string(text, opening), MASK
        elif is_parameter:
            yield start, _end(_PARAMETER, text, start), MASK
        elif pair["quoted"] or pair["sign"].endswith(("==", "!=", "=>")) or text.startswith(("[", "{"), start):
            yield from _unquoted_json(text, start, pair["quoted"] or "")
        else:
            yield from _after_label(pair)

    def _in_query(self, pair: re.Match[str], personal: bool) -> Iterator[Mask]:
        text, name = pair.string, pair["name"]
        if name.startswith("u0026"):  # An ampersand, as Go writes it in JSON.
            name = name.removeprefix("u0026")
        elif not text.endswith(("?", "&", "&amp;", "#"), 0, pair.start()):
            return
        is_grant = _GRANT_IN_QUERY.fullmatch(name := _plain(name))
        if is_grant or (personal and name in _PERSONAL_IN_QUERY):
            end = _end(_PARAMETER, text, pair.end())
            value = text[pair.end() : end]
            if not self._written(value) and not (is_grant and _WORDS.fullmatch(value)):
                yield pair.end(), end, MASK

    def _inputs(self, text: str) -> Iterator[Mask]:
        for tag in _NAMED_VALUE.finditer(text):
            spans = {found[1].lower(): found.span(found.lastindex or 0) for found in _ATTRIBUTE.finditer(tag[0])}
            labels = [tag[0][slice(*spans[key])] for key in ("type", "name", "id", "key") if key in spans]
            # The text after an <input> is not its own.
            has_text = tag["text"] and not tag[0].lower().startswith(("<input", "<meta", "<button"))
            text_span = (tag.start("text") - tag.start(), len(tag[0])) if has_text else None
            value = spans.get("value") or spans.get("content") or text_span
            if value and any(map(self.is_secret, labels)) and holds_value(tag[0][slice(*value)]):
                yield tag.start() + value[0], tag.start() + value[1], MASK


def _next_pair(text: str, at: int, until: int) -> re.Match[str] | None:
    sign = _SIGN.search(text, at)
    if sign is None:
        return None
    # A name holds no space, so the words well before the sign need not be tried.
    start = text.rfind(" ", at, max(at, sign.start() - _MOST_BEFORE_A_SIGN)) + 1
    return _PAIR.search(text, max(at, start), until)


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
