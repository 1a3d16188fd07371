"""What the scripts share: the checkout, and virtual environments to install it in. Standard library only."""

import os
import subprocess
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def git(*args: str) -> str:
    return subprocess.run(["git", *args], cwd=ROOT, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout.strip()


def tracked_files() -> list[str]:
    return [name for name in git("ls-files", "-z").split("\0") if name]


def new_environment(folder: Path) -> Path:
    """Gives its Python."""
    venv.create(folder, with_pip=True, symlinks=os.name != "nt")
    return folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def install(python: Path | str, *args: Path | str) -> None:
    pinned = ["--constraint", ROOT / "constraints.txt"]
    subprocess.run([python, "-m", "pip", "install", "--quiet", *pinned, *args], check=True)
