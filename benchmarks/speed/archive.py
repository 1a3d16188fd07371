"""The application of the leak scan: 50 sections of 10 routes each. In 20 of them, one record has a private note."""

import json
import random
import re
from collections.abc import Iterable
from functools import cache
from itertools import product

ROLES = ("admin", "editor", "viewer", "clerk", "guest")
PRIVATE_ID = 7
_PLACES = ("north", "south", "east", "west", "harbour", "valley", "market", "garden", "river", "castle")
SECTIONS = [place + thing for place, thing in product(_PLACES, ("order", "invoice", "ticket", "contract", "parcel"))]
NOTES = {section: f"{section.title()} goes to the rival firm" for section in SECTIONS[:20]}
_IN_JSON = ("", "/history", "/comments", "/lines", "/people")
_IN_HTML = ("/summary", "/overview", "/timeline", "/details")
ROUTES = [
    route
    for section in SECTIONS
    for route in (f"/{section}s", *(f"/{section}s/{{{section}_id}}{part}" for part in (*_IN_JSON, *_IN_HTML)))
]
_WORDS = (
    "the a of for and with customer delivery amount week paid open waiting checked blue large second kettle chair "
    "address office Monday number changed because after before team price café Zürich R&D"
)
_ADDRESS = re.compile(r"/([a-z]+)s(?:/(\d+)(/[a-z]+)?)?")


@cache
def answer(role: str, path: str) -> tuple[int, str]:
    """Return the status and the body. Only admin may open a record that has a note."""
    match = _ADDRESS.fullmatch(path)
    section, number, part = match.groups("") if match else ("", "", "")
    if section not in SECTIONS or part not in (*_IN_JSON, *_IN_HTML):
        return 404, '{"error":"not found"}'
    note = NOTES.get(section, "") if number == str(PRIVATE_ID) else ""
    if note and role != "admin":
        return 403, '{"error":"forbidden"}'
    chance, words = random.Random(role + path), _WORDS.split()
    texts = [*(" ".join(chance.choices(words, k=36)) for _ in range(12)), note]
    if part in _IN_HTML:
        return 200, _page(section, texts)
    entries = [{"author": role, "at": "2026-01-05T09:30:00Z", "text": text} for text in texts]
    return 200, json.dumps({"section": section, "entries": entries})


def _page(section: str, texts: Iterable[str]) -> str:
    menu = "".join(f'<li><a class="menu" href="/api/{each}s">{each}</a></li>' for each in SECTIONS[:12])
    rows = "".join(
        f'<tr class="row"><td><b>{n}</b></td><td><span class="text">{text.replace("&", "&amp;")}</span></td></tr>'
        for n, text in enumerate(texts, 1)
    )
    return (
        f'<!doctype html><html lang="en"><head><title>{section}</title></head><body><nav><ul>{menu}</ul></nav>'
        f"<main><h1>{section}</h1><table>{rows}</table></main></body></html>"
    )


def unvisited(requests: Iterable[tuple[str, str, int]]) -> set[tuple[str, str]]:
    """Return each role that must not see the notes, with each route that it has not requested."""
    seen = {(role, re.sub(r"/\d+", "/N", address.partition("?")[0])) for role, address, _ in requests}
    return {(role, re.sub(r"\{\w+\}", "N", route)) for role in ROLES[1:] for route in ROUTES} - seen
