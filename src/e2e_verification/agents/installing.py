"""Puts skills and roles where a coding agent looks for them."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from e2e_verification.documents.errors import InvalidInput
from e2e_verification.documents.models.agents import AgentRole
from e2e_verification.evidence.files import replace_file

SKILL_FILE = "SKILL.md"
# The shipped skills share this file, which lies beside their folders. An installed skill must be whole by itself, so
# each one that names the file gets a copy.
SHARED_REFERENCE = "profile-reference.md"
SKILL_FOLDERS = {"claude": Path(".claude", "skills"), "codex": Path(".agents", "skills")}


@dataclass(frozen=True)
class Installed:
    """The files that an installation wrote, and those that were already current."""

    written: list[Path]
    unchanged: list[Path]


def skill_files(skill: Path, agent: str) -> dict[Path, bytes]:
    """Return the files of a skill, by their place in a project."""
    files = {path.relative_to(skill): path.read_bytes() for path in sorted(skill.rglob("*")) if path.is_file()}
    shared = skill.parent / SHARED_REFERENCE
    if SHARED_REFERENCE.encode() in files.get(Path(SKILL_FILE), b"") and shared.is_file():
        files.setdefault(Path("references", "profile.md"), shared.read_bytes())
    return {SKILL_FOLDERS[agent] / skill.name / name: content for name, content in files.items()}


def role_file(role: AgentRole, agent: str) -> dict[Path, bytes]:
    """Return the file that defines an agent role, in the format of the given agent."""
    texts = {"name": role.name, "description": role.description}
    # A JSON string is also a string in YAML and in TOML.
    if agent == "codex":
        texts["developer_instructions"] = _instructions(role)
        toml = "".join(f"{key} = {json.dumps(text, ensure_ascii=False)}\n" for key, text in texts.items())
        return {Path(".codex", "agents", f"{role.name}.toml"): toml.encode()}
    front = "".join(f"{key}: {json.dumps(text, ensure_ascii=False)}\n" for key, text in texts.items())
    return {Path(".claude", "agents", f"{role.name}.md"): f"---\n{front}---\n\n{_instructions(role)}".encode()}


def _instructions(role: AgentRole) -> str:
    sections: dict[str, Iterable[str]] = {
        "Follow these skills": role.skills,
        "You answer for": role.responsibilities,
        "Stop and ask when": role.stop_conditions,
        "You are given": role.handoff.inputs,
        "You hand back": role.handoff.outputs,
    }
    lists = (f"\n{title}:\n" + "".join(f"- {item}\n" for item in items) for title, items in sections.items())
    return f"{role.description} You never give an approval.\n" + "".join(lists)


def install(files: Mapping[Path, bytes], project: Path, *, force: bool) -> Installed:
    """Write all the files or none. A file that someone has edited is replaced only with `force`."""
    if not project.is_dir():
        raise InvalidInput(f"--dir {project}: there is no such folder")
    placed = {project / name: content for name, content in files.items()}
    unchanged = [path for path, content in placed.items() if path.is_file() and path.read_bytes() == content]
    written = [path for path in placed if path not in unchanged]
    if not force and (edited := [path for path in written if path.exists()]):
        lines = [f"{path} differs from the shipped file" for path in edited]
        raise InvalidInput("\n".join([*lines, "Nothing was installed. Add --force to replace those files."]))
    for path in written:
        replace_file(path, placed[path], sync=False)
    return Installed(written, unchanged)
