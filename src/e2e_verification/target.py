"""Keeps three import paths of the first release working. The code is in `drivers.browser`."""

import sys
from importlib import import_module

_MOVED = {"browser": "browser", "browser.pictures": "browser.screenshots"}
_MOVED |= {"browser.session": "browser.session", "browser.visit": "browser.visit"}

__path__: list[str] = []  # A package without a folder, since many tools pass over a folder of this name.
for _old, _new in _MOVED.items():
    sys.modules[f"{__name__}.{_old}"] = import_module(f"e2e_verification.drivers.{_new}")
browser = sys.modules[f"{__name__}.browser"]
vars(browser)["pictures"] = sys.modules[f"{__name__}.browser.pictures"]
