"""Sets Jinja up for the HTML report. The wheel's build runs this file by itself, so it imports nothing of ours."""

import os
from collections.abc import Callable
from pathlib import Path

from jinja2 import (
    BaseLoader,
    BytecodeCache,
    ChoiceLoader,
    Environment,
    FileSystemBytecodeCache,
    FileSystemLoader,
    ModuleLoader,
    StrictUndefined,
)

TEMPLATES = Path(__file__).with_name("templates")
# Every run writes a report, and compiling takes longer than a small run's checks. A checkout has no such folder.
PRECOMPILED = Path(__file__).with_name("precompiled")


def environment(clean: Callable[[str], str], loader: BaseLoader | None = None) -> Environment:
    """Return an environment in which every value is escaped, and every text goes through `clean` first."""
    return Environment(
        loader=loader or ChoiceLoader([ModuleLoader(PRECOMPILED), FileSystemLoader(TEMPLATES)]),
        bytecode_cache=None if loader else _cache_of_a_checkout(),
        autoescape=True,
        finalize=lambda value: clean(value) if isinstance(value, str) and not hasattr(value, "__html__") else value,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )


def _cache_of_a_checkout() -> BytecodeCache | None:
    """Return a cache where Python keeps its own byte code, unless a wheel has compiled the templates."""
    folder = TEMPLATES.with_name("__pycache__")
    if PRECOMPILED.is_dir() or not os.access(folder if folder.exists() else folder.parent, os.W_OK):
        return None
    folder.mkdir(exist_ok=True)
    return FileSystemBytecodeCache(str(folder))


def precompile(folder: Path) -> None:
    """Write each template into the folder as a Python module."""
    environment(str, FileSystemLoader(TEMPLATES)).compile_templates(folder, zip=None, ignore_errors=False)
