"""Builds the command lines that reports and messages suggest."""

import os
import shlex
import subprocess
from collections.abc import Callable, Iterable
from pathlib import Path

from e2e_verification.evidence.records import Invocation


def flags(flag: str, values: Iterable[str]) -> list[str]:
    """Return a flag once for each distinct value."""
    return [word for value in dict.fromkeys(values) for word in (flag, value)]


def target_flags(given: Invocation, found: Callable[[str], str] = str) -> list[str]:
    """Return the flags with which another command reaches the same target. `found` says where a file is."""
    values = {"--env": given.environment, "--target-mode": given.target_mode, "--host-alias": given.host_alias}
    # A base with credentials in it is refused as an address, and is not to be printed either.
    values |= {
        flag: url for flag, url in (("--api-base", given.api_base), ("--web-base", given.web_base)) if "@" not in url
    }
    words = [word for flag, value in values.items() if value for word in (flag, value)]
    return [*flags("--env-file", map(found, given.env_files)), *words]


def choice_flags(given: Invocation) -> list[str]:
    """Return the flags that chose among the checks."""
    return [*flags("--only", given.only), *flags("--tag", given.tags), *flags("--role", given.roles)]


def command_line(*words: str | Path) -> str:
    """Return an e2e-verify command, quoted for this system's shell."""
    return shell_line("e2e-verify", *words)


def shell_line(*words: str | Path) -> str:
    """Return words as one line for this system's shell."""
    parts = list(map(str, words))
    return subprocess.list2cmdline(parts) if os.name == "nt" else shlex.join(parts)
