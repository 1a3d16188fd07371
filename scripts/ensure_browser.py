"""Install a Chromium, unless e2e-verify finds one already. Exits with 1 if there is still none."""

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


def ways_to_install() -> Iterator[list[list[str]]]:
    root = as_root()
    if root is not None and is_debian():
        apt = [*root, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
        install = [*apt, "install", "--yes", "--no-install-recommends"]
        yield [
            [*apt, "update"],
            [*install, "chromium", "fonts-liberation", "libatomic1"],
            [*install, "chromium-headless-shell"],  # Apart, since older releases lack it.
        ]
    libraries = ["--with-deps"] if root is not None and shutil.which("apt-get") else []
    yield [[sys.executable, "-m", "playwright", "install", *libraries, "chromium"]]


def found() -> bool:
    return describe_browser(os.environ).chromium is not None


def main() -> str | None:
    if found():
        return None
    if path := os.environ.get("E2E_BROWSER_PATH"):
        return f"E2E_BROWSER_PATH names {path}, where there is no browser. Correct it, or unset it."
    for commands in ways_to_install():
        for command in commands:
            print(" ".join(command), flush=True)
            subprocess.run(command, check=False)
        if found():
            return None
    return "No browser could be installed. Install Chromium or Chrome, or set E2E_BROWSER_PATH to one."


if __name__ == "__main__":
    sys.exit(main())
