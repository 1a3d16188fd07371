"""The YAML file that drafted rows go to. It is only ever added to: what people wrote in it stays byte for byte."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from e2e_verification.discovery.draft.rows import Draft
from e2e_verification.documents.errors import DocumentError, MappingNode, fatal_error
from e2e_verification.documents.models.profile import Profile
from e2e_verification.documents.parse.text_files import read_text
from e2e_verification.documents.parse.tree import parse_text
from e2e_verification.documents.values import Json, dump_json
from e2e_verification.evidence.files import encode, replace_file
from e2e_verification.reports.wording import one_line

HEADING = """\
# Who may reach what. `e2e-verify discover` adds a row for each new surface, and changes nothing else here.
# A row with `draft: true` was observed, not decided: correct its `allow`, then remove the mark.
# A role under `undecided` could not be judged: move it to `allow`, or take it out to have it refused.
# To keep a surface out for good, turn its row into a comment.
access:
"""
_EMPTY_LIST = re.compile(r"^(\w+\s*:)\s*(?:\[\s*\]|null)")
_IN_A_COMMENT = re.compile(r'#.*\bid: ("(?:[^"\\]|\\.)*")')
_COMMENTED_OUT_ID = re.compile(r"""#[\s#]*-\s*\{?\s*id: ("[^"\n]*"|'[^'\n]*'|[^\s,}]+)""")
_PLAIN = re.compile(r"[A-Za-z_/$][\w./-]*", re.ASCII)
_TYPED = frozenset({"true", "false", "null", "yes", "no", "on", "off", "y", "n"})  # To us, or to other readers.


class DraftFile(ABC):
    """A file that drafted rows are added to without changing what it holds."""

    key: str  # How a profile names such a file.

    def __init__(self, path: Path, roles: Sequence[str]) -> None:
        self.path, self.roles = path, roles

    @abstractmethod
    def rows(self) -> list[dict[str, Json]]:
        """Return the rows that the file holds now. Raises DocumentError if nothing could be added to it."""

    @abstractmethod
    def _with(self, drafts: Sequence[Draft]) -> bytes: ...

    def add(self, drafts: Sequence[Draft]) -> None:
        """Add rows to the file in one atomic write."""
        self.rows()  # It may have been edited meanwhile.
        self._store(self._with(drafts))

    def _store(self, content: bytes) -> None:
        path = self.path.resolve()
        mode = path.stat().st_mode if path.exists() else None
        replace_file(path, content)
        if mode is not None:
            path.chmod(mode)


@dataclass(frozen=True)
class ListEntry:
    """One entry to add to a list, below its comments."""

    value: Mapping[str, Json]
    remarks: Sequence[str] = ()
    is_block: bool = False  # A line for each key, in place of one line.
    key_remarks: Mapping[str, str] = field(default_factory=dict)  # In a block, a comment at the end of a key's line.
    is_commented_out: bool = False  # Written as a comment, for a person to take into use.

    def lines(self) -> list[str]:
        """Return the entry as YAML, not indented."""
        lines = [self._line(key) for key in self.value] if self.is_block else [flow(dict(self.value))]
        lines = [f"- {lines[0]}", *(f"  {line}" for line in lines[1:])]
        return [*map(comment, self.remarks), *(f"# {line}" if self.is_commented_out else line for line in lines)]

    def _line(self, key: str) -> str:
        remark = f"  {comment(self.key_remarks[key])}" if key in self.key_remarks else ""
        return f"{flow(key)}: {flow(self.value[key])}{remark}"


class YamlFile(DraftFile):
    """A YAML file of access rows, and of other drafted lists, that a profile includes."""

    key = "include"

    def rows(self) -> list[dict[str, Json]]:
        commented_out = [
            {"id": json.loads(found[1])} for found in _IN_A_COMMENT.finditer(self._text()) if "\\" not in found[1]
        ]
        return [*self.entries("access"), *commented_out]

    def entries(self, key: str) -> list[dict[str, Json]]:
        """Return the entries of a top-level list. Raises DocumentError if nothing could be added to it."""
        text = self._text()
        self._extended(text.splitlines(keepends=True), key, [ListEntry({"id": "any"})])
        return [entry for entry in self._document(text, key).get(key) or [] if isinstance(entry, dict)]

    def commented_out_ids(self) -> set[str]:
        """Return the ids of the entries, of any list, that were turned into comments."""
        return {found[1].strip("\"'") for found in _COMMENTED_OUT_ID.finditer(self._text())}

    def add_entries(self, key: str, entries: Sequence[ListEntry], heading: Sequence[str] = ()) -> None:
        """Add entries to a top-level list in one atomic write. A list that is new gets the heading as its comment."""
        if entries:
            self._store(self._with_entries(key, entries, heading))

    def _text(self) -> str:
        return read_text(self.path) if self.path.exists() else ""

    def _document(self, text: str, key: str) -> MappingNode:
        if not any(line.strip() not in ("", "---") for line in re.sub("#.*", "", text).split("\n")):
            return MappingNode()
        parsed = parse_text(text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n"), str(self.path))
        if parsed.problems:
            raise DocumentError(parsed.problems)
        if not isinstance(parsed.value, MappingNode) or not isinstance(parsed.value.get(key) or [], list):
            raise fatal_error(str(self.path), 1, f"holds no `{key}` list to add to; choose another --output")
        if "access" not in parsed.value and (other := parsed.value.keys() - Profile.model_fields.keys()):
            advice = f"is no profile or part of one, as it has the key `{min(other)}`; choose another --output"
            raise fatal_error(str(self.path), 1, advice)
        return parsed.value

    def _with(self, drafts: Sequence[Draft]) -> bytes:
        return self._with_entries("access", [ListEntry(each.row, each.remarks) for each in drafts])

    def _with_entries(self, key: str, entries: Sequence[ListEntry], heading: Sequence[str] = ()) -> bytes:
        content = self.path.read_bytes() if self.path.exists() else HEADING.encode() if key == "access" else b""
        lines = [line.decode() for line in content.splitlines(keepends=True)]
        return encode(self._extended(lines, key, entries, heading))

    def _extended(self, lines: list[str], key: str, entries: Sequence[ListEntry], heading: Sequence[str] = ()) -> str:
        before = self._document("".join(lines), key)
        newline = "\r\n" if lines and lines[0].endswith("\r\n") else "\n"
        if lines and not lines[-1].endswith(("\n", "\r")):
            lines[-1] += newline
        if key not in before:
            gap = [""] if heading and lines else []
            lines += [f"{line}{newline}" for line in (*gap, *map(comment, heading), f"{key}:")]
        start = before.lines[key] - 1 if key in before else len(lines) - 1
        lines[start] = _EMPTY_LIST.sub(r"\1", lines[start])
        end = min((line - 1 for line in getattr(before, "lines", {}).values() if line - 1 > start), default=len(lines))
        while start + 1 < end < len(lines) and lines[end - 1][:1] in "#\r\n":  # That comment is the next key's.
            end -= 1
        indent = next(
            (line[: line.index("-")] for line in lines[start + 1 : end] if line.lstrip().startswith("-")), "  "
        )
        added = [f"{indent}{line}{newline}" for entry in entries for line in entry.lines()]
        text = "".join([*lines[:end], *added, *lines[end:]])
        self._check_only_added(before, text, key, sum(not entry.is_commented_out for entry in entries))
        return text

    def _check_only_added(self, before: MappingNode, text: str, key: str, count: int) -> None:
        try:
            after = self._document(text, key)
        except DocumentError:
            after = MappingNode()
        old, new = before.get(key) or [], after.get(key) or []
        if {**after, key: new[: len(old)]} != {**before, key: old} or len(new) != len(old) + count:
            advice = "rows can be added only to a list that has one `- ` entry after the other; choose another --output"
            raise fatal_error(str(self.path), before.lines[key] if key in before else 1, advice)


def flow(value: Json) -> str:
    """Write a value as one line of YAML."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{flow(key)}: {flow(inner)}" for key, inner in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(flow, value))}]"
    if not isinstance(value, str):
        return dump_json(value)
    if _PLAIN.fullmatch(value) and value.lower() not in _TYPED:
        return value
    if '"' in value and "'" not in value and value.isprintable():
        return f"'{value}'"
    return "".join(each if each.isprintable() else _escape(each) for each in json.dumps(value, ensure_ascii=False))


def _escape(character: str) -> str:
    # JSON writes an emoji as two halves, and YAML takes no half.
    code = 0xFFFD if "\ud800" <= character <= "\udfff" else ord(character)
    return f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}"


def comment(text: str) -> str:
    """Write a text as a one-line YAML comment."""
    return f"# {one_line(text)}"
