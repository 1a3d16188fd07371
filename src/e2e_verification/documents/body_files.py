"""`body_file`: what kind of body a file is, and how a value is put into it so that it stays a value."""

import mimetypes
import re
from collections.abc import Mapping
from functools import partial
from html import escape
from pathlib import Path
from urllib.parse import quote_plus

from simplejson import JSONDecodeError

from e2e_verification.documents.errors import fatal_error
from e2e_verification.documents.parse.syntax import TOO_DEEP
from e2e_verification.documents.parse.text_files import MAX_BYTES, read_text_as_it_is
from e2e_verification.documents.parse.tree import MAX_DEPTH
from e2e_verification.documents.values import Json, Lookup, dump_json, is_deeper, parse_json, render_text

# The types that decide how values are escaped must not depend on the machine's own table.
_TYPES = {
    ".json": "application/json",
    ".ndjson": "application/x-ndjson",
    ".jsonl": "application/x-ndjson",
    ".xml": "application/xml",
}
_CDATA = re.compile(r"(?<=<!\[CDATA\[)(.*?)(?=\]\]>)", re.DOTALL)
# An XML parser would turn these into blanks or other line ends.
_XML_WHITESPACE = str.maketrans({"\t": "&#9;", "\n": "&#10;", "\r": "&#13;"})


def media_type_of(name: str) -> str:
    """Return the media type that a file's extension stands for."""
    return _TYPES.get(Path(name).suffix.lower()) or mimetypes.guess_type(name)[0] or "text/plain"


def _formats(name: str, headers: Mapping[str, object]) -> set[str]:
    """Return what the extension and the check's Content-Type say that a file is, such as `json` or `xml`."""
    declared = [str(value) for key, value in headers.items() if key.lower() == "content-type"]
    return {re.split("[/+]", each.partition(";")[0])[-1].strip().lower() for each in (media_type_of(name), *declared)}


def read_body(path: Path, headers: Mapping[str, object]) -> dict[str, Json]:
    """Return a file as the key that it stands for: `body` for JSON, and else `text`. Raises DocumentError."""
    text = read_text_as_it_is(path, MAX_BYTES, "send it under `files`")
    if "json" not in _formats(path.name, headers):
        return {"text": text}
    try:
        body = parse_json(text)
    except JSONDecodeError as error:
        advice = "JSON allows no comments, single quotes or trailing commas"
        if text.startswith("${", error.pos):
            advice = 'put the substitution in quotes, as in "${id}"; a number stays a number'
        raise fatal_error(str(path), error.lineno, f"not valid JSON (column {error.colno}); {advice}") from None
    except ValueError as error:
        raise fatal_error(str(path), 0, f"not valid JSON: {error}") from None
    if body is None:
        raise fatal_error(str(path), 1, "holds only null; send that with `text` and a Content-Type header")
    if is_deeper(body, MAX_DEPTH):
        raise fatal_error(str(path), 0, TOO_DEEP)
    return {"body": body}


def render_body(text: str, name: str, headers: Mapping[str, object], lookup: Lookup) -> str:
    """Return the text of a file that is not one JSON document, with its values escaped for its format."""
    formats, render = _formats(name, headers), partial(render_text, lookup=lookup)
    if formats & {"xml", "html"}:
        return "".join(
            render(part).replace("]]>", "]]]]><![CDATA[>") if index % 2 else render(part, escape=_in_markup)
            for index, part in enumerate(_CDATA.split(text))
        )
    if formats & {"x-ndjson", "ndjson", "jsonl"}:
        return render(text, escape=lambda value: dump_json(value)[1:-1])
    if "x-www-form-urlencoded" in formats:  # An editor's last line end would become part of the last value.
        return render(text.rstrip("\r\n"), escape=partial(quote_plus, errors="replace"))
    return render(text)


def _in_markup(value: str) -> str:
    return escape(value).translate(_XML_WHITESPACE)
