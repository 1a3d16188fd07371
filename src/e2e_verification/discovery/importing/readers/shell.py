"""Finds the `curl` commands in a text, and splits each into words as bash or cmd would. Nothing is run.

`shlex` knows neither `$'...'`, variables nor cmd, all of which browsers and people write.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from e2e_verification.discovery.importing.placeholders import pending_variable
from e2e_verification.discovery.importing.readers.variables import ForeignVariables
from e2e_verification.documents.errors import fatal_error

_START = re.compile(
    r"^[ \t]*+(?:#|::|rem ).*+"
    r"|^[ \t]*+(?:export )?(?P<variable>[A-Za-z_]\w*+)=(?![\"']?\$\([ \t]*+curl)"
    r"|(?:^|[;&|(])[ \t]*+(?:[$%>] ++)?(?:sudo )?(?:[\w/]{0,40}/)?(?P<curl>curl(?:\.exe)?)(?=[ \t\\^])",
    re.MULTILINE | re.IGNORECASE,
)
# A caret before a quote or at the line's end, or the doubled quotes of older browsers.
_FOR_CMD = re.compile(r""" \^"|[ "]\^[ \t]*$|^[^']*(?:\{""\w|"%"\w)""")
_SENTENCE = re.compile(r" (?!localhost)[A-Za-z][A-Za-z']*+[ ,]")  # As in `curl isn't installed`.
_BASH_VARIABLE = r"\$(?:\{(?P<braced>\w+)(?::?[-=](?P<default>[^{}]*+))?\}|(?P<bare>[A-Za-z_]\w*+))"
_BASH_COMMAND = r"(?P<command>\$\((?:[^()]|\([^()]*+\))*+\)|`[^`\n]++`)"
_BASH = re.compile(
    r"(?P<joined>\\[ \t]*+\n)|(?P<gap>[ \t\xa0]++|\d?[<>]++&?[ \t]*+[^\s;&|)]*+)|(?P<end>[\n;&|)]|(?<=\s)#)"
    r"|'(?P<single>[^']*+)'|\$'(?P<escaped>(?:[^'\\]|\\.)*+)'|\"(?P<double>(?:[^\"\\]|\\.)*+)\""
    rf"|\\(?P<character>.)|{_BASH_VARIABLE}|{_BASH_COMMAND}|(?P<open>\$?'|\")|(?P<plain>[\w/:.=-]++|.)",
    re.DOTALL,
)
_IN_DOUBLE_QUOTES = re.compile(rf"\\\n|\\(?P<character>[$`\"\\])|{_BASH_VARIABLE}|{_BASH_COMMAND}")
_ESCAPE = re.compile(rb"\\(x[0-9a-fA-F]{1,2}|u[0-9a-fA-F]{4}|U000[0-9a-fA-F]{5}|[0-3]?[0-7]{1,2}|.)", re.DOTALL)
_LETTER_ESCAPES = dict(zip(b"abefnrtv\\'\"?", b"\a\b\x1b\f\n\r\t\v\\'\"?", strict=True))
_CMD = re.compile(
    r"(?P<newline>\^\n\n)|(?P<joined>\^[ \t]*+\n)|\^?\\\^?(?P<escaped>[\\\"])|(?P<quote>\^?\")"
    r"|%(?P<variable>[A-Z_]{3,}+)%|\^(?P<character>.)|(?P<plain>[\w/:.=-]++|.)",
    re.DOTALL,
)
_UNCLOSED = "this command has a quote that is never closed; copy all of it again"


@dataclass
class ShellCommand:
    """The words after `curl`."""

    words: list[str] = field(default_factory=list)
    has_subcommand: bool = False


def curl_commands(text: str, name: str, variables: ForeignVariables) -> Iterator[ShellCommand]:
    """Yield each `curl` command. Of the other lines, only those that set a variable count."""
    at = 0
    while found := _START.search(text, at):
        at = found.end()
        command = ShellCommand()
        if found["variable"]:
            assignment = text[at : _end_of_line(text, at)]
            if _split_for_bash(assignment, 0, command, variables) is not None and assignment[:1].strip():
                variables.define(found["variable"], "".join(command.words[:1]))
        elif found["curl"] and not _SENTENCE.match(text, at):
            first_line = text[at : _end_of_line(text, at, 5000)]
            if first_line.rstrip().endswith(" `"):
                raise fatal_error(
                    name,
                    text.count("\n", 0, at) + 1,
                    "this command is written for PowerShell; copy it as cURL for bash or cmd",
                )
            split = _split_for_cmd if _FOR_CMD.search(first_line) else _split_for_bash
            if (end := split(text, at, command, variables)) is None:
                raise fatal_error(name, text.count("\n", 0, at) + 1, _UNCLOSED)
            at = end
            yield command


def _end_of_line(text: str, start: int, longest: int = 100_000) -> int:
    end = text.find("\n", start, start + longest)
    return start + longest if end < 0 else end


def _split_for_bash(text: str, start: int, command: ShellCommand, variables: ForeignVariables) -> int | None:
    """Give the command its words, and return where it ends, or None if a quote is left open."""

    def expanded(found: re.Match[str]) -> str:
        if found["command"]:
            command.has_subcommand = True
            return pending_variable("output")
        name = found["braced"] or found["bare"]
        return variables.value_of(name, found["default"] or "") if name else found["character"] or ""

    words: list[list[str]] = [[]]
    end = len(text)
    for found in _BASH.finditer(text, start):
        if found["open"]:
            return None
        if found["end"]:
            end = found.start()
            break
        if found["gap"]:
            words.append([])
        elif found["escaped"] is not None:
            words[-1].append(_unescaped(found["escaped"]))
        elif found["double"] is not None:
            words[-1].append(_IN_DOUBLE_QUOTES.sub(expanded, found["double"]))
        elif not found["joined"]:
            words[-1].append(found["single"] or found["plain"] or expanded(found))
    command.words = ["".join(word) for word in words if word]
    return end


def _unescaped(text: str) -> str:
    """Return what `$'...'` stands for."""

    def replaced(found: re.Match[bytes]) -> bytes:
        escape = found[1]
        if escape[:1] in b"uU" and len(escape) > 1:
            return chr(int(escape[1:], 16)).encode(errors="surrogatepass")
        if escape[:1] == b"x" and len(escape) > 1:
            return bytes([int(escape[1:], 16)])
        if escape[:1] in b"01234567":
            return bytes([int(escape, 8)])
        return bytes([_LETTER_ESCAPES[escape[0]]]) if escape[0] in _LETTER_ESCAPES else found[0]

    content = _ESCAPE.sub(replaced, text.encode())
    try:
        halves = content.decode(errors="surrogatepass")
    except UnicodeDecodeError:  # Firefox writes `é` as `\xe9`.
        return content.decode("latin-1")
    return halves.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # It writes an emoji in two halves.


def _split_for_cmd(text: str, start: int, command: ShellCommand, variables: ForeignVariables) -> int | None:
    """Do the same for cmd, by undoing what browsers do: they double every backslash and put carets inside quotes."""
    words: list[list[str]] = [[]]
    end, is_quoted, closed_at = len(text), False, -1
    for found in _CMD.finditer(text, start):
        if found["quote"]:
            words[-1].append('"' if found.start() == closed_at else "")  # Two in a row, within quotes, are one.
            is_quoted, closed_at = not is_quoted, found.end() if is_quoted else -1
        elif found["plain"] == "\n" or (found["plain"] in ("&", "|", ">") and not is_quoted):
            end = found.start()
            break
        elif found["plain"] in (" ", "\t") and not is_quoted:
            words.append([])
        elif found["variable"]:
            words[-1].append(variables.value_of(found["variable"]))
        elif found["newline"]:
            words[-1] += ["\n"] if is_quoted or words[-1] else []
        elif not found["joined"]:
            words[-1].append(found["escaped"] or found["character"] or found["plain"])
    command.words = ["".join(word) for word in words if word]
    return None if is_quoted else end
