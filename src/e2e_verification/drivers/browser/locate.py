"""Finding Playwright and a browser, without starting either."""

import json
import os
import shutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from importlib import metadata, util
from pathlib import Path

from e2e_verification.drivers.errors import BrowserUnavailable

_ON_PATH = ("chromium", "chromium-browser", "google-chrome-stable", "google-chrome", "microsoft-edge", "msedge")
_WITHOUT_WINDOWS = "chromium-headless-shell"  # Debian's. It starts faster and opens pages faster than its Chromium.
_ON_MACOS = ("Chromium", "Google Chrome", "Microsoft Edge")
_ON_WINDOWS = ("Google/Chrome/Application/chrome.exe", "Microsoft/Edge/Application/msedge.exe")
_IN_A_DOWNLOAD = ("*/chrome", "*/chrome.exe", "*/*.app/Contents/MacOS/*", "*/*headless?shell", "*/*headless?shell.exe")
_GET_PLAYWRIGHT = "pip install playwright axe-playwright-python==0.1.8"  # The extra `browser`.
_GET_CHROMIUM = "python -m playwright install --with-deps chromium"


@dataclass(frozen=True)
class BrowserFacts:
    """Which Playwright and which browser this machine has."""

    playwright: str | None  # Its version.
    chromium: str | None  # A path, or an endpoint without its query, which may hold a key.
    advice: str = ""  # What to do about whichever is missing.
    endpoint: str | None = None

    @property
    def usable(self) -> bool:
        return bool(self.playwright and self.chromium)


def describe_browser(environ: Mapping[str, str], *, headed: bool = False) -> BrowserFacts:
    """Look for Playwright and a browser, without starting either."""
    version = metadata.version("playwright") if util.find_spec("playwright") else None
    endpoint, named = environ.get("E2E_BROWSER_ENDPOINT") or None, environ.get("E2E_BROWSER_PATH")
    advice = f"no Chromium, Chrome or Edge was found; run `{_GET_CHROMIUM}`, or set E2E_BROWSER_PATH"
    found: str | None
    if endpoint:
        scheme, _, rest = endpoint.partition("?")[0].rpartition("://")
        found = f"{scheme}://{rest.rpartition('@')[2]}"
    elif named:
        found = shutil.which(named, path=environ.get("PATH"))
        advice = (
            f"E2E_BROWSER_PATH names {named}, which is no program; correct it, or unset it and run `{_GET_CHROMIUM}`"
        )
    else:
        found = next(_candidates(environ, headed=headed), None)
    if version is None:
        then = "" if found else f", then `{_GET_CHROMIUM}`"
        return BrowserFacts(None, found, f"Playwright is not installed; run `{_GET_PLAYWRIGHT}`{then}")
    return BrowserFacts(version, found, "" if found else advice, endpoint)


def require_playwright(environ: Mapping[str, str]) -> None:
    """Call this before importing any other module of the package."""
    if "playwright" not in sys.modules and util.find_spec("playwright") is None:
        raise BrowserUnavailable(describe_browser(environ).advice)


def _candidates(environ: Mapping[str, str], *, headed: bool) -> Iterator[str]:
    yield from map(str, _playwrights_own(environ, headed=headed))
    names = _ON_PATH if headed else (_WITHOUT_WINDOWS, *_ON_PATH)
    yield from filter(None, (shutil.which(name, path=environ.get("PATH")) for name in names))
    roots = filter(None, (environ.get(name) for name in ("PROGRAMFILES", "PROGRAMFILES(X86)", "LOCALAPPDATA")))
    usual = [Path(root, program) for root in roots for program in _ON_WINDOWS]
    usual += [Path(f"/Applications/{name}.app/Contents/MacOS/{name}") for name in _ON_MACOS]
    yield from (str(path) for path in usual if path.is_file())


def _playwrights_own(environ: Mapping[str, str], *, headed: bool) -> Iterator[Path]:
    spec = util.find_spec("playwright")
    if spec is None or spec.origin is None:
        return
    package = Path(spec.origin).parent / "driver" / "package"
    with suppress(OSError, ValueError, KeyError):
        listed = json.loads((package / "browsers.json").read_bytes())["browsers"]
        revisions = {each["name"]: each["revision"] for each in listed}
        for name in ("chromium",) if headed else ("chromium-headless-shell", "chromium"):
            folder = _downloads(environ, package) / f"{name.replace('-', '_')}-{revisions[name]}"
            for pattern in _IN_A_DOWNLOAD:
                yield from (path for path in folder.glob(pattern) if path.is_file() and os.access(path, os.X_OK))


def _downloads(environ: Mapping[str, str], package: Path) -> Path:
    if chosen := environ.get("PLAYWRIGHT_BROWSERS_PATH"):
        return package / ".local-browsers" if chosen == "0" else Path(chosen)
    return user_cache(environ) / "ms-playwright"


def user_cache(environ: Mapping[str, str]) -> Path:
    """Return the folder in which this user's programs keep their caches. It is relative if there is no home."""
    caches = {"darwin": "~/Library/Caches", "win32": environ.get("LOCALAPPDATA", "~/AppData/Local")}
    cache = caches.get(sys.platform) or environ.get("XDG_CACHE_HOME") or "~/.cache"
    return Path(os.path.expanduser(cache))  # noqa: PTH111 - Path's own raises without a home.
