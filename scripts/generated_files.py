"""Keeps the files that are written from the code up to date."""

from pathlib import Path


def write_or_check(texts: dict[Path, str], arguments: list[str], command: str) -> int:
    """Write each file whose text has changed, and return the exit code. With --check, only name those files."""
    stale = [path for path, text in texts.items() if not path.exists() or path.read_text("utf-8") != text]
    if arguments == ["--check"]:
        for path in stale:
            print(f"{path.name} is stale; run: {command}")
        return 1 if stale else 0
    for path in stale:
        path.write_text(texts[path], "utf-8", newline="\n")
    return 0
