"""Install a Chromium, unless e2e-verify finds one already. Exits with 1 if there is still none.

With --display, also install what the tests of `record` need on Linux: a Chromium with a window, Xvfb and xdotool.
"""

import os
import platform
import shutil
import subprocess
import sys
from collections.abc import Iterator

from e2e_verification.drivers.browser.locate import describe_browser


def as_root() -> list[str] | None:
    """What to put before a command so that it runs as root without a prompt; None if nothing does."""
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        return []
    sudo = ["sudo", "--non-interactive"]
    return (
        sudo if shutil.which("sudo") and subprocess.run([*sudo, "true"], capture_output=True).returncode == 0 else None
    )


def is_debian() -> bool:
    """Not Ubuntu, whose package of this name only points to a snap."""
    try:
        return platform.freedesktop_os_release()["ID"] == "debian"
    except OSError:
        return False


def apt_commands(root: list[str], *groups: list[str]) -> list[list[str]]:
    apt = [*root, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
    return [[*apt, "update"], *([*apt, "install", "--yes", "--no-install-recommends", *each] for each in groups)]


def run_all(commands: list[list[str]]) -> None:
    for command in commands:
        print(" ".join(command), flush=True)
        subprocess.run(command, check=False)


def ways_to_install() -> Iterator[list[list[str]]]:
    root = as_root()
    if root is not None and is_debian():
        # The headless shell stands apart, since older releases lack it.
        yield apt_commands(root, ["chromium", "fonts-liberation", "libatomic1"], ["chromium-headless-shell"])
    libraries = ["--with-deps"] if root is not None and shutil.which("apt-get") else []
    yield [[sys.executable, "-m", "playwright", "install", *libraries, "chromium"]]


def found() -> bool:
    return describe_browser(os.environ).chromium is not None


def ensure_browser() -> str | None:
    if found():
        return None
    if path := os.environ.get("E2E_BROWSER_PATH"):
        return f"E2E_BROWSER_PATH names {path}, where there is no browser. Correct it, or unset it."
    for commands in ways_to_install():
        run_all(commands)
        if found():
            return None
    return "No browser could be installed. Install Chromium or Chrome, or set E2E_BROWSER_PATH to one."


def missing_for_a_display() -> list[str]:
    packages = [program.lower() for program in ("Xvfb", "xdotool") if not shutil.which(program)]
    return packages + ([] if describe_browser(os.environ, headed=True).chromium else ["chromium"])


def ensure_display() -> None:
    if missing_for_a_display() and (root := as_root()) is not None and shutil.which("apt-get"):
        run_all(apt_commands(root, missing_for_a_display()))
    if missing := missing_for_a_display():
        print(f"The tests of `record` will fail until these are installed: {', '.join(missing)}", file=sys.stderr)


if __name__ == "__main__":
    fault = ensure_browser()
    if not fault and "--display" in sys.argv and sys.platform == "linux":
        ensure_display()
    sys.exit(fault)
