"""A file as a tree of located values, within the limits on size."""

import json
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from e2e_verification.documents.errors import ListNode, MappingNode, Problem, Source, fatal_error, key_path, keys_to
from e2e_verification.documents.parse.syntax import ALIAS, CURLY, END, MAPPING, MERGE, SCALAR, TOO_DEEP, tokens
from e2e_verification.documents.parse.text_files import MAX_BYTES, read_text

MAX_DEPTH = 100
MAX_NODES = 2_000_000
_CURLY_ADVICE = (
    "curly quotes quote nothing, and become part of the text; retype them as straight ones, "
    "or put straight ones around them if they are meant"
)


@dataclass(frozen=True, slots=True)
class Parsed:
    """A file's value, with every string in it and the problems that did not stop the parser."""

    value: Any
    source: Source
    literals: set[str]
    problems: list[Problem]  # Those that did not stop the parser, such as duplicate keys.
    warnings: list[Problem] = field(default_factory=list)

    def content(self) -> bytes:
        """Return what the file says, without its comments, layout and order of keys."""
        return json.dumps(self.value, sort_keys=True, default=lambda number: {"\0": str(number)}).encode()


def parse_file(path: Path) -> Parsed:
    """Parse a YAML or JSON file."""
    return parse_text(read_text(path), str(path))


def parse_text(text: str, file: str) -> Parsed:
    """Parse YAML or JSON text, naming `file` in its places."""
    return _Builder(file).build(text)


@dataclass(slots=True)
class _Anchored:
    """What an alias stands for, and what it adds to the document each time."""

    value: Any
    nodes: int = 1
    characters: int = 0
    levels: int = 0


@dataclass(slots=True)
class _Open:
    """A mapping or list whose end has not come yet, with the totals at its start."""

    node: Any
    anchor: str | None = None
    nodes: int = 0
    characters: int = 0
    levels: int = 1
    key: Any = None
    key_line: int = 0
    merges: tuple[Any, ...] = ()


@dataclass(slots=True)
class _Builder:
    """Builds a tree from tokens, within the limits on size."""

    file: str
    nodes: int = 0
    characters: int = 0
    stack: list[_Open] = field(default_factory=list)
    anchors: dict[str | None, _Anchored | None] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)

    def build(self, text: str) -> Parsed:
        documents = ListNode()
        documents.lines = []
        self.stack.append(top := _Open(documents))
        literals: set[str] = set()
        for kind, line, anchor, written, value in tokens(text, self.file):
            if kind == SCALAR:
                self.nodes += 1
                self.characters += len(written)
                if anchor:
                    self.anchors[anchor] = _Anchored(written if value is MERGE else value, 1, len(written))
                if type(value) is str:
                    literals.add(value)
                if top.key is None and type(top.node) is MappingNode:
                    top.key, top.key_line = (MERGE if value is MERGE else sys.intern(written)), line
                else:
                    self._add(top, written if value is MERGE else value, line)
            elif kind == END:
                top = self._close()
            elif kind == CURLY:
                self.warnings.append(Problem(Source(self.file, line), "", _CURLY_ADVICE))
            elif kind == ALIAS:
                self._add(top, self._expand(anchor, line), line)
            else:
                top = self._open(MappingNode() if kind == MAPPING else ListNode(), anchor, line)
            if self.nodes > MAX_NODES:
                raise fatal_error(
                    self.file, line, "holds more than the limit of 2 million nodes, with aliases expanded"
                )
        return self._only(documents, literals)

    def _only(self, documents: ListNode, literals: set[str]) -> Parsed:
        written = [(value, line) for value, line in zip(documents, documents.lines, strict=True) if value is not None]
        if not written:
            raise fatal_error(self.file, 0, "is empty")
        if len(written) > 1:
            raise fatal_error(self.file, written[1][1], "a second YAML document starts here; remove the '---' above it")
        value, line = written[0]
        return Parsed(value, Source(self.file, line, value), literals, self.problems, self.warnings)

    def _add(self, parent: _Open, value: Any, line: int) -> None:
        node, key = parent.node, parent.key
        parent.key = None
        if type(node) is ListNode:
            node.append(value)
            node.lines.append(line)
        elif key is None:
            raise fatal_error(self.file, line, "a key must be text; quote a value that starts with '{' or '['")
        elif key is MERGE:
            parent.merges += tuple(value) if isinstance(value, list) else (value,)
        elif key in node:
            place = key_path([*keys_to(node.trail), key])
            message = f"duplicate key; it is also on line {node.lines[key]}"
            self.problems.append(Problem(Source(self.file, parent.key_line), place, message))
        else:
            node[key] = value
            node.lines[key] = parent.key_line

    def _open(self, node: Any, anchor: str | None, line: int) -> _Open:
        parent = self.stack[-1]
        if len(self.stack) > MAX_DEPTH:
            raise fatal_error(self.file, line, TOO_DEEP)
        node.file, node.line, node.lines = self.file, line, {} if type(node) is MappingNode else []
        if len(self.stack) == 1:
            node.trail = None
        elif type(parent.node) is ListNode:
            node.trail = (parent.node.trail, len(parent.node))
        else:
            node.trail = (parent.node.trail, "<<" if parent.key is MERGE else parent.key)
        if anchor:
            self.anchors[anchor] = None  # Until it is closed, an alias of it would be a cycle.
        self.stack.append(opened := _Open(node, anchor, self.nodes, self.characters))
        self.nodes += 1
        return opened

    def _close(self) -> _Open:
        closed = self.stack.pop()
        node, parent = closed.node, self.stack[-1]
        for merged in closed.merges:
            if type(merged) is not MappingNode:
                raise fatal_error(self.file, node.line, "'<<' merges a mapping, or a list of mappings")
            for key, value in merged.items():
                node.setdefault(key, value)
                node.lines.setdefault(key, merged.lines[key])
        if closed.anchor:
            nodes, characters = self.nodes - closed.nodes, self.characters - closed.characters
            self.anchors[closed.anchor] = _Anchored(node, nodes, characters, closed.levels)
        if closed.levels >= parent.levels:
            parent.levels = closed.levels + 1
        self._add(parent, node, node.line)
        return parent

    def _expand(self, anchor: str | None, line: int) -> Any:
        if anchor not in self.anchors:
            raise fatal_error(self.file, line, "this alias has no anchor above it; quote text that starts with '*'")
        anchored = self.anchors[anchor]
        if anchored is None:
            raise fatal_error(self.file, line, "this alias lies inside its own anchor, which makes a cycle")
        self.nodes += anchored.nodes
        self.characters += anchored.characters
        if self.characters > MAX_BYTES:
            raise fatal_error(self.file, line, "is larger than the limit of 20 MB, with aliases expanded")
        if len(self.stack) - 1 + anchored.levels > MAX_DEPTH:
            raise fatal_error(self.file, line, TOO_DEEP)
        self.stack[-1].levels = max(self.stack[-1].levels, anchored.levels + 1)
        return anchored.value
