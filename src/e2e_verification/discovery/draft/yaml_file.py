"""The YAML file that drafted rows go to. It is only ever added to: what people wrote in it stays byte for byte."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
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
_EMPTY_LIST = re.compile(r"^(access\s*:)\s*(?:\[\s*\]|null)")
_IN_A_COMMENT = re.compile(r'#.*\bid: ("(?:[^"\\]|\\.)*")')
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
        path, content = self.path.resolve(), self._with(drafts)
        mode = path.stat().st_mode if path.exists() else None
        replace_file(path, content)
        if mode is not None:
            path.chmod(mode)


class YamlFile(DraftFile):
    """A YAML file of access rows that a profile includes."""

    key = "include"

    def rows(self) -> list[dict[str, Json]]:
        text = read_text(self.path) if self.path.exists() else ""
        written = self._document(text).get("access") or []
        self._extended(text.splitlines(keepends=True), ["- {path: /, allow: []}"], 1)
        shelved = [{"id": json.loads(found[1])} for found in _IN_A_COMMENT.finditer(text) if "\\" not in found[1]]
        return [*(row for row in written if isinstance(row, dict)), *shelved]

    def _document(self, text: str) -> MappingNode:
        if not any(line.strip() not in ("", "---") for line in re.sub("#.*", "", text).split("\n")):
            return MappingNode()
        parsed = parse_text(text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n"), str(self.path))
        if parsed.problems:
            raise DocumentError(parsed.problems)
        if not isinstance(parsed.value, MappingNode) or not isinstance(parsed.value.get("access") or [], list):
            raise fatal_error(str(self.path), 1, "holds no `access` list to add to; choose another --output")
        if "access" not in parsed.value and (other := parsed.value.keys() - Profile.model_fields.keys()):
            advice = f"is no profile or part of one, as it has the key `{min(other)}`; choose another --output"
            raise fatal_error(str(self.path), 1, advice)
        return parsed.value

    def _with(self, drafts: Sequence[Draft]) -> bytes:
        content = self.path.read_bytes() if self.path.exists() else HEADING.encode()
        added = [line for each in drafts for line in (*map(comment, each.remarks), f"- {flow(each.row)}")]
        return encode(self._extended([line.decode() for line in content.splitlines(keepends=True)], added, len(drafts)))

    def _extended(self, lines: list[str], added: list[str], count: int) -> str:
        before = self._document("".join(lines))
        newline = "\r\n" if lines and lines[0].endswith("\r\n") else "\n"
        if lines and not lines[-1].endswith(("\n", "\r")):
            lines[-1] += newline
        if "access" not in before:
            lines.append(f"access:{newline}")
        start = before.lines["access"] - 1 if "access" in before else len(lines) - 1
        lines[start] = _EMPTY_LIST.sub(r"\1", lines[start])
        end = min((line - 1 for line in getattr(before, "lines", {}).values() if line - 1 > start), default=len(lines))
        while start + 1 < end < len(lines) and lines[end - 1][:1] in "#\r\n":  # That comment is the next key's.
            end -= 1
        indent = next(
            (line[: line.index("-")] for line in lines[start + 1 : end] if line.lstrip().startswith("-")), "  "
        )
        text = "".join([*lines[:end], *(f"{indent}{line}{newline}" for line in added), *lines[end:]])
        self._check_only_added(before, text, count)
        return text

    def _check_only_added(self, before: MappingNode, text: str, count: int) -> None:
        try:
            after = self._document(text)
        except DocumentError:
            after = MappingNode()
        old, new = before.get("access") or [], after.get("access") or []
        if {**after, "access": new[: len(old)]} != {**before, "access": old} or len(new) != len(old) + count:
            advice = "rows can be added only to a list that has one `- ` entry after the other; choose another --output"
            raise fatal_error(str(self.path), before.lines["access"] if "access" in before else 1, advice)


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
    return json.dumps(value, ensure_ascii=not value.isprintable())


def comment(text: str) -> str:
    """Write a text as a one-line YAML comment."""
    return f"# {one_line(text)}"
