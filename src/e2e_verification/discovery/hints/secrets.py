"""Looks for password hashes and keys in every answer."""

import re
from collections.abc import Iterable, Iterator

from e2e_verification.discovery.crawl.surfaces import Spot
from e2e_verification.discovery.hints.hint import Hint, Severity, in_a_sentence
from e2e_verification.documents.values import Json
from e2e_verification.evidence.redaction.patterns import find_stored_secrets

# The start that says which kind it is, and nothing about the secret.
_KIND = re.compile(r"-----BEGIN [A-Z ]+-----|\{[\w-]+\}|\$?[\w:-]+\$|AKIA|github_pat_|[a-z]+(?:_live)?[_-]")


def stored_secrets(spots: Iterable[Spot]) -> Iterator[Hint]:
    """Yield a hint for each kind of hash or key that some answer holds."""
    found: dict[tuple[str, str], tuple[dict[str, Spot], dict[str, None]]] = {}
    for surface, sample in spots:
        for role, cell in sample.cells.items():
            for kind, secret in find_stored_secrets(cell.text):
                if prefix := _KIND.match(secret):
                    places, roles = found.setdefault((kind, prefix[0]), ({}, {}))
                    places.setdefault(surface.id, (surface, sample))
                    roles[role] = None
    for (kind, start), (places, roles) in found.items():
        pattern = re.escape(start).replace("\\ ", " ") + ("" if start.endswith("--") else r"[\w./+=,$\\-]{16}")
        name = "-".join([*re.findall(r"[a-z0-9]+", start.lower()), kind.split()[-1]])
        entry: dict[str, Json] = {"id": name, "title": f"a {kind}", "matches": pattern, "allow": [], "draft": True}
        yield Hint(Severity.STORED_SECRET, f"a {kind} is shown to {in_a_sentence([*roles])}", [*places.values()], entry)
