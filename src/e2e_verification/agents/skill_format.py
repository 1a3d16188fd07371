"""Reads a skill's folder, and finds what breaks the Agent Skills format or should not be shipped."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.token import Token

from e2e_verification.agents.installing import SKILL_FILE
from e2e_verification.documents.errors import DocumentError, InvalidInput, Problem, Source, in_order, suggest
from e2e_verification.documents.models.agents import SLUG
from e2e_verification.documents.parse.text_files import MAX_BYTES, read_text
from e2e_verification.documents.parse.tree import parse_file, parse_text
from e2e_verification.documents.values import Json
from e2e_verification.evidence.redaction.names import SecretNames
from e2e_verification.evidence.redaction.patterns import find_credentials

# Claude Code reads these, and the format does not have them.
VENDOR_KEYS = (
    "argument-hint",
    "disable-model-invocation",
    "user-invocable",
    "model",
    "context",
    "agent",
    "hooks",
    "when_to_use",
    "effort",
    "paths",
    "shell",
    "arguments",
)
_KEYS = ("name", "description", "license", "compatibility", "metadata", "allowed-tools")
_LONGEST = {"name": 64, "description": 1024, "compatibility": 500}
_NOT_SEARCHED = {".git", "node_modules", ".venv", "__pycache__"}
_FRONT_MATTER = re.compile(r"---[ \t]*\n.*?^(?=---[ \t]*$)", re.DOTALL | re.MULTILINE)
_ELSEWHERE = re.compile(r"(?!file:)[a-z][a-z0-9+.-]+:|//|#|$", re.IGNORECASE)
_ROOTED = re.compile(r"file:|[a-z]:|[/~]", re.IGNORECASE)
# Prose and code often follow a word such as `password:`, so only what looks made up for the purpose counts.
_LIKE_A_SECRET = re.compile(r"(?=\S*\d)(?=\S*[A-Za-z])[^\s<>{}()$\[\]`]{8,}")
_PLACEHOLDER = re.compile(r"example|your[_-]|xxxx|\.\.\.|placeholder|<|\{\{", re.IGNORECASE)


@dataclass
class Skill:
    """A skill folder as read from disk, with the errors found in it."""

    folder: Path
    front: dict[str, Json] = field(default_factory=dict)
    body: str = ""
    tokens: list[Token] = field(default_factory=list)
    linked: set[Path] = field(default_factory=set)
    errors: list[Problem] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.folder.resolve().name

    @property
    def description(self) -> str:
        written = self.front.get("description")
        return written.strip() if isinstance(written, str) else ""


def find_skills(path: Path) -> list[Path]:
    """Return the folder of the skill at `path`, or the folders of those below it."""
    if path.name == SKILL_FILE and path.is_file():
        return [path.parent]
    found = []
    for folder, subfolders, files in os.walk(path):
        # Installers often link a skill in, and os.walk does not follow links.
        found += [
            link for name in subfolders if (link := Path(folder, name)).is_symlink() and (link / SKILL_FILE).is_file()
        ]
        if SKILL_FILE.lower() in map(str.lower, files):
            found.append(Path(folder))
            subfolders.clear()
        subfolders[:] = [name for name in subfolders if name not in _NOT_SEARCHED]
    if not found:
        raise InvalidInput(f"{path}: no {SKILL_FILE} there or below it; name a skill's folder, or a folder of skills")
    return sorted(found)


def read_skill(folder: Path) -> Skill:
    """Read a skill folder and collect its format errors."""
    skill = Skill(folder)
    try:
        _read_main_file(skill)
    except DocumentError as error:
        skill.errors += error.problems
    for path in sorted(folder.rglob("*")):
        try:
            if _NOT_SEARCHED.isdisjoint(path.relative_to(folder).parts):
                skill.errors += _file_problems(skill, path)
        except DocumentError as error:
            skill.errors += error.problems
    skill.errors = in_order(skill.errors)
    return skill


def _read_main_file(skill: Skill) -> None:
    path = skill.folder / SKILL_FILE
    if SKILL_FILE not in (each.name for each in skill.folder.iterdir()) or not path.is_file():
        raise DocumentError([Source(str(path)).problem("is missing; the name must be written in just these letters")])
    text = read_text(path)
    front = _FRONT_MATTER.match(text)
    skill.body = text[front.end() :].partition("\n")[2] if front else text
    skill.tokens = _markdown(skill.body)
    if not front:
        raise DocumentError(
            [Source(str(path), 1).problem("must start with YAML front matter between two lines of ---")]
        )
    parsed = parse_text(front[0], str(path))
    if not isinstance(parsed.value, dict):
        raise DocumentError([parsed.source.problem("the front matter must be a mapping with name and description")])
    skill.front = parsed.value
    skill.errors += [*parsed.problems, *(parsed.source.problem(*fault) for fault in _front_faults(skill))]


def _front_faults(skill: Skill) -> Iterator[tuple[str, str]]:
    yield from (("is required", key) for key in ("name", "description") if key not in skill.front)
    for key, value in skill.front.items():
        if key not in _KEYS:
            if key not in VENDOR_KEYS:
                yield f"unknown key{suggest(key, _KEYS) or '; put keys of your own under `metadata`'}", key
        elif key == "metadata":
            if not isinstance(value, dict) or any(isinstance(each, dict | list) for each in value.values()):
                yield "must be a mapping of texts", key
        elif not isinstance(value, str) or not value.strip():
            yield "must be text, and not empty", key
        elif len(value) > _LONGEST.get(key, len(value)):
            yield f"has {len(value):,} characters; the most is {_LONGEST[key]:,}", key
        elif key == "name" and not SLUG.fullmatch(value):
            yield "may hold only lower-case letters, digits and single hyphens between them", key
        elif key == "name" and value != skill.name:
            yield f"must be the folder's name, '{skill.name}'", key


def _file_problems(skill: Skill, path: Path) -> Iterator[Problem]:
    place = Source(str(path))
    if not _inside(skill, path):
        yield place.problem("is a link that leaves the skill's folder; copy the file in")
    elif path.is_file() and path.stat().st_size > MAX_BYTES:
        yield place.problem("is larger than the limit of 20 MB, so it was not searched for secrets")
    elif path.is_file():
        yield from _secrets(path)
        if path.suffix.lower() == ".md":
            yield from _link_problems(skill, path)
        elif path == skill.folder / "agents" / "openai.yaml":
            yield from parse_file(path).problems


def _inside(skill: Skill, path: Path) -> bool:
    return Path(os.path.realpath(path)).is_relative_to(skill.folder.resolve())


def _secrets(path: Path) -> Iterator[Problem]:
    text = path.read_text(encoding="utf-8", errors="replace")
    named = SecretNames(written=lambda _: True).find(text)
    spans = [mask[:2] for mask in find_credentials(text)]
    spans += [(start, end) for start, end, _ in named if _LIKE_A_SECRET.fullmatch(text[start:end])]
    line, counted = 1, 0
    for start, end in sorted(spans):
        line, counted = line + text.count("\n", counted, start), start
        if not _PLACEHOLDER.search(text, start, end):
            yield Source(str(path), line).problem(
                "holds what looks like a secret; name an environment variable instead"
            )


def _markdown(text: str) -> list[Token]:
    parser = MarkdownIt().enable("table")
    parser.validateLink = lambda url: True  # type: ignore[method-assign]  # It would pass over `file:` links.
    return parser.parse(text)


def _link_problems(skill: Skill, path: Path) -> Iterator[Problem]:
    for line, address in _links(_markdown(read_text(path))):
        if _ELSEWHERE.match(address):
            continue
        name = unquote(re.split("[#?]", address)[0]).replace("\\", "/").replace("\0", "")
        goal, place = path.parent / name, Source(str(path), line)
        if _ROOTED.match(name) or not _inside(skill, goal):
            yield place.problem(f"the link to '{name}' leaves the skill's folder, which is installed alone")
        elif not os.path.exists(goal):  # noqa: PTH110 - Path.exists raises for a name that is too long.
            yield place.problem(f"the link to '{name}' is broken")
        else:
            skill.linked.add(goal.resolve())


def _links(tokens: list[Token]) -> Iterator[tuple[int, str]]:
    line = 1
    for block in tokens:
        line = block.map[0] + 1 if block.map else line
        for token in block.children or ():
            line += token.type in ("softbreak", "hardbreak")
            if token.type in ("link_open", "image"):
                yield line, str(token.attrGet("href") or token.attrGet("src") or "")
