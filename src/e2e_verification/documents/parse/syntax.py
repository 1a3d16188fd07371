"""YAML and JSON text as one stream of tokens. Only true, false, null and plain decimal numbers are typed."""

import json
import re
from collections.abc import Iterator
from decimal import Decimal, InvalidOperation
from typing import Any, TypeAlias

from e2e_verification.documents.errors import fatal_error

SCALAR, MAPPING, LIST, END, ALIAS, CURLY = range(6)  # CURLY comes before a scalar that curly quotes seem to quote.
# Kind, line, anchor, the text as written (which is what a key is), and the typed value.
Token: TypeAlias = tuple[int, int, str | None, str, Any]

MERGE = object()  # The value of an unquoted `<<`.
TOO_DEEP = "is nested deeper than the limit of 100 levels"

_WORDS = {"true": True, "false": False, "null": None, "": None, "<<": MERGE}
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(\.[0-9]+)?")
_JSON_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[{}\[\]\n]|[^\s,:{}\[\]"]+')
_JSON_MARKS = {"{": MAPPING, "[": LIST, "}": END, "]": END}
_CURLY_QUOTES = tuple("“”„‘’‚«»")
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")


def tokens(text: str, file: str) -> Iterator[Token]:
    """Return the tokens of a YAML or JSON text, each with its line."""
    named_json = file.lower().endswith(".json")
    if text.strip() and (named_json or text.lstrip().startswith("{")):
        try:
            json.loads(text, parse_int=len, parse_float=len, object_pairs_hook=len)
        except RecursionError:
            raise fatal_error(file, 0, TOO_DEEP) from None
        except json.JSONDecodeError as error:
            if named_json:
                hint = _hint(text, error.lineno) or "; JSON allows no comments, single quotes or trailing commas"
                raise fatal_error(
                    file, error.lineno, f"not valid JSON: {error.msg} (column {error.colno}){hint}"
                ) from None
        else:
            return _json_tokens(text, file)
    return _yaml_tokens(text, file)


def typed(text: str) -> Any:
    """Return the value that a text without quotes stands for."""
    if text in _WORDS:
        return _WORDS[text]
    number = _NUMBER.fullmatch(text)
    if number is None:
        return text
    return Decimal(text) if number[1] or len(text) > 1000 else int(text)


def _json_tokens(text: str, file: str) -> Iterator[Token]:
    # The text is known to be well formed; the standard parser just cannot tell lines.
    line = 1
    for found in _JSON_TOKEN.finditer(text):
        word = found[0]
        if word == "\n":
            line += 1
        elif word in _JSON_MARKS:
            yield _JSON_MARKS[word], line, None, "", None
        elif word[0] != '"':
            yield SCALAR, line, None, word, _json_word(word, file, line)
        else:
            string = json.loads(word) if "\\" in word else word[1:-1]
            if not string.isascii() and _LONE_SURROGATE.search(string):
                raise fatal_error(file, line, "a \\u escape is half of a surrogate pair, which is no character")
            yield SCALAR, line, None, string, string


def _json_word(word: str, file: str, line: int) -> Any:
    value = typed(word)
    if not isinstance(value, str):
        return value
    try:
        if abs((number := Decimal(word)).adjusted()) <= 1000 and number.is_finite():
            return number
    except InvalidOperation:
        pass
    raise fatal_error(file, line, "a number must be finite, with an exponent of at most 1000")


def _yaml_tokens(text: str, file: str) -> Iterator[Token]:
    import yaml

    try:
        yield from _from_events(getattr(yaml, "CBaseLoader", yaml.BaseLoader)(text), file)
    except yaml.MarkedYAMLError as error:
        # The library's own text may quote the line, and the line may hold a secret.
        line = error.problem_mark.line + 1 if error.problem_mark else 0
        if "nesting depth" in (error.problem or ""):
            raise fatal_error(file, line, TOO_DEEP) from None
        start = error.context_mark.line + 1 if error.context_mark else line
        context = f" ({error.context} that starts on line {start})" if error.context and start != line else ""
        raise fatal_error(file, line, f"not valid YAML: {error.problem}{context}{_hint(text, line)}") from None
    except yaml.reader.ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        raise fatal_error(file, line, "holds a control character, which YAML does not allow; remove it") from None


def _from_events(parser: Any, file: str) -> Iterator[Token]:
    import yaml

    kinds = {yaml.MappingStartEvent: MAPPING, yaml.SequenceStartEvent: LIST, yaml.AliasEvent: ALIAS}
    scalar, ends = yaml.ScalarEvent, (yaml.MappingEndEvent, yaml.SequenceEndEvent)
    known: dict[str, Any] = {}  # Documents repeat their words, so each is typed once.
    for event in iter(parser.get_event, None):
        kind = type(event)
        if kind is scalar and event.tag is None:
            value = text = event.value
            if not event.style:
                value = known[text] if text in known else known.setdefault(text, typed(text))
                if text.startswith(_CURLY_QUOTES):
                    yield CURLY, event.start_mark.line + 1, None, "", None
            yield SCALAR, event.start_mark.line + 1, event.anchor, text, value
        elif kind in ends:
            yield END, 0, None, "", None
        elif kind is scalar and event.tag == "tag:yaml.org,2002:str":
            yield SCALAR, event.start_mark.line + 1, event.anchor, event.value, event.value
        elif getattr(event, "tag", None):
            raise fatal_error(
                file, event.start_mark.line + 1, "YAML tags are not read; quote text that starts with '!'"
            )
        elif kind in kinds:
            yield kinds[kind], event.start_mark.line + 1, event.anchor, "", None


def _hint(text: str, line: int) -> str:
    written = "".join(text.split("\n", line)[line - 1 : line])
    if "\t" in written[: len(written) - len(written.lstrip())] and not text.lstrip().startswith("{"):
        return "; indent with spaces, not tabs"
    if written.startswith("```"):
        return "; remove the Markdown fence around the document"
    for number, nearby in enumerate(text.split("\n", line)[:line], 1):
        if number >= line - 1 and "\N{NO-BREAK SPACE}" in nearby:
            return f"; line {number} holds a no-break space, so retype its spaces"
    if re.search("[“”‘’]", written):
        return "; the line holds curly quotes, so retype them as straight ones"
    if re.search(r"(?:^|[\s\[{])(?:[^\"'\s]*\$\{|\$[^\"'\s]*\[)", written[:300]) and re.search(r"\s[{\[]", written):
        return "; inside { } or [ ], quote any text that holds ${...} or [...]"
    return ""
