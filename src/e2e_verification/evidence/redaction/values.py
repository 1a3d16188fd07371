"""Find known secret values in a text, however they were escaped or encoded.

Escapes can be mixed and nested in more ways than can be listed, so the text is unescaped layer by layer and searched
at each. Base64 and hex cannot be recognised that way, so the secret is encoded instead.
"""

import base64
import json
import re
from bisect import bisect_right
from collections.abc import Iterator
from html import escape, unescape
from urllib.parse import quote

SHORTEST = 8
_LAYERS = 4
# Any SHORTEST characters in a row hold a whole gram that starts at a multiple of the stride, so a search costs the same
# for one secret as for a thousand.
_STRIDE = 4
_GRAM = SHORTEST - _STRIDE + 1

_ESCAPE = re.compile(
    r"""%[c-fC-F][0-9a-fA-F](?:%[89abAB][0-9a-fA-F]){1,3} | %[0-9a-fA-F]{2}
    | \\x[c-fC-F][0-9a-fA-F](?:\\x[89abAB][0-9a-fA-F]){1,3} | \\x[0-9a-fA-F]{2}
    | \\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2} | \\u[0-9a-fA-F]{4} | \\U000[0-9a-fA-F]{5}
    | \\[0-3][0-7]{2} | \\[^a-zA-Z0-9] | \\[bfnrt]
    | &\#[0-9]{1,7}; | &\#[xX][0-9a-fA-F]{1,6}; | &[a-zA-Z][a-zA-Z0-9]{1,31};
    | '"'"' | '\\''
    | \r\n(?<=[\w\ /]{60}\r\n) | \n(?<=[\w\ /]{60}\n)  # Base64, wrapped into lines.
    """,
    re.VERBOSE,
)
_ESCAPE_BUT_BACKSLASH = re.compile(rf"(?!\\)(?:{_ESCAPE.pattern})", re.VERBOSE)
_ESCAPE_HINT = re.compile(r"[%\\&']|\n(?<=[\w /\r]{60}\n)")  # Much quicker, and most texts hold none.
_CONTROLS = {"b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t"}
_CUT_MARK = re.compile(r"…|\.\.\.")

Span = tuple[int, int]


class SecretValues:
    """The known secrets, in every form in which a text may hold them."""

    def __init__(self) -> None:
        self._forms: set[str] = set()
        self._by_gram: dict[str, list[tuple[str, int]]] = {}
        self.longest = 0

    def add(self, secret: str) -> None:
        """Look for this secret from now on."""
        self.longest = max(self.longest, len(secret))
        for form in _forms(secret):
            if len(form) >= SHORTEST and form not in self._forms:
                self._forms.add(form)
                for offset in range(_STRIDE):
                    self._by_gram.setdefault(form[offset : offset + _GRAM], []).append((form, offset))

    def find(self, text: str) -> list[Span]:
        """Return where the text holds any of them."""
        if not self._by_gram or len(text) < SHORTEST:
            return []
        text = _fold(text)
        spans = self._find_plain(text)
        if _ESCAPE_HINT.search(text):
            spans += self._find_escaped(text, _ESCAPE)
            if "\\" in text:  # It may end a secret, and escape nothing.
                spans += self._find_escaped(text, _ESCAPE_BUT_BACKSLASH)
        return spans

    def _find_escaped(self, text: str, escapes: re.Pattern[str]) -> list[Span]:
        spans = []
        layers: list[_Unescaped] = []
        while len(layers) < _LAYERS and escapes.search(text):
            layers.append(_Unescaped(text, escapes))
            text = layers[-1].text
            for start, end in self._find_plain(text):
                for layer in reversed(layers):
                    start, end = layer.origin(start), layer.origin(end)
                spans.append((start, end))
        return spans

    def _find_plain(self, text: str) -> list[Span]:
        spans = []
        by_gram = self._by_gram
        for at in range(0, len(text) - _GRAM + 1, _STRIDE):
            for form, offset in by_gram.get(text[at : at + _GRAM], ()):
                if at >= offset and (end := _end_of(form, text, at - offset)):
                    spans.append((at - offset, end))
        return spans


def _end_of(form: str, text: str, start: int) -> int:
    """Return where `form` ends in the text, also when someone shortened it with an ellipsis; 0 if it is not there."""
    if text.startswith(form, start):
        return start + len(form)
    cut = _CUT_MARK.search(text, start + SHORTEST, start + len(form) + 2)
    return cut.start() if cut and form.startswith(text[start : cut.start()]) else 0


class _Unescaped:
    """A text with one layer of escapes undone, and the way back to its positions."""

    def __init__(self, escaped: str, escapes: re.Pattern[str] = _ESCAPE) -> None:
        self._ends, self._shifts = [0], [0]
        self.text = _fold(escapes.sub(self._undo, escaped))

    def _undo(self, match: re.Match[str]) -> str:
        plain = _unescape(match[0])
        self._shifts.append(self._shifts[-1] + len(match[0]) - len(plain))
        self._ends.append(match.end() - self._shifts[-1])
        return plain

    def origin(self, position: int) -> int:
        return position + self._shifts[bisect_right(self._ends, position) - 1]


def _unescape(code: str) -> str:
    if code[0] == "%" or code.startswith("\\x"):
        raw = bytes.fromhex(code.replace("%", "").replace("\\x", ""))
        # A lone byte is a Latin-1 character, as in Python's repr.
        return raw.decode(errors="replace") if len(raw) > 1 else chr(raw[0])
    if code[0] == "&":
        return unescape(code)
    if code[0] != "\\":
        return "'" if code[0] == "'" else ""
    if len(code) == 2:
        return _CONTROLS.get(code[1], code[1])
    if code[1] == "u":
        return str(json.loads(f'"{code}"'))
    return chr(int(code[2:], 16) if code[1] == "U" else int(code[1:], 8))


def _fold(text: str) -> str:
    # Forms write a space as a plus, so the two count as one character.
    return text.replace("+", " ")


def _forms(secret: str) -> Iterator[str]:
    escaped = {secret, json.dumps(secret)[1:-1], json.dumps(secret, ensure_ascii=False)[1:-1]}
    escaped.add(quote(secret, safe="", errors="replace"))
    for text in escaped:
        raw = text.encode(errors="replace")
        yield from (raw.hex(), raw.hex().upper())
        yield from map(_fold, _base64_forms(raw))
    for text in {*escaped, escape(secret), secret.strip()}:
        text = _fold(text)
        yield text
        # Whatever in the secret looks like an escape is undone along with the text around it.
        for _ in range(_LAYERS):
            text = _Unescaped(text).text
            yield text


def _base64_forms(raw: bytes) -> Iterator[str]:
    for shift in range(3):
        for encode in (base64.b64encode, base64.urlsafe_b64encode):
            whole = encode(bytes(shift) + raw).decode()
            first, last = (shift * 8 + 5) // 6, (shift + len(raw)) * 8 // 6
            yield whole[first:last]  # The characters that the neighbouring bytes have no part in.
            yield whole[first:]
