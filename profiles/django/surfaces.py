"""Gives `e2e-verify discover` every path in a Django project's URL configuration, linked or not.

    e2e-verify discover --config profile.yaml --adapter surfaces.py

E2E_DJANGO_MANAGE names the project's manage.py (by default, the one in the working directory), and E2E_DJANGO_PYTHON
the interpreter that has its packages (by default, the one that runs e2e-verify).
"""

import json
import re
import subprocess
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

from e2e_verification.app.adapter import Blocked, Registry

MARK = "e2e-verify paths: "
# Runs in the project. The mark tells its answer from whatever else the project prints as it starts.
LIST_PATHS = f"""
import json
from django.contrib.admindocs.views import extract_views_from_urlpatterns, simplify_regex
from django.urls import get_resolver
paths = []
for view in extract_views_from_urlpatterns(get_resolver().url_patterns):
    paths.append(simplify_regex(view[1]))
print({MARK!r} + json.dumps(paths))
"""
PARAMETER = re.compile(r"<(?:\w+:)?(\w+)>")
# The REST framework's `.json` twins, the admin's catch-alls and its redirects, and what is still a pattern.
NO_SURFACE = re.compile(r"\{(?:format|url|var|content_type_id)\}|[\\()\[\]|*+?^$]")


def paths(environ: Mapping[str, str]) -> Iterator[str]:
    manage = Path(environ.get("E2E_DJANGO_MANAGE") or "manage.py")
    if not manage.is_file():
        raise Blocked(f"there is no {manage}; set E2E_DJANGO_MANAGE to the project's manage.py")
    command = [environ.get("E2E_DJANGO_PYTHON") or sys.executable, str(manage), "shell", "-c", LIST_PATHS]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=120, check=False)
    answer = next((line for line in done.stdout.splitlines() if line.startswith(MARK)), None)
    if answer is None:
        cause = done.stderr.strip().rpartition("\n")[2]
        raise Blocked(f"{manage} did not list the URLs ({cause}); is E2E_DJANGO_PYTHON the project's interpreter?")
    for path in json.loads(answer.removeprefix(MARK)):
        if not NO_SURFACE.search(template := PARAMETER.sub(r"{\1}", path)):
            yield template


def register_surfaces(registry: Registry) -> None:
    registry.add_surfaces(paths)
