"""Judging an observation against an expectation that is written as in a document."""

import hashlib
from pathlib import Path

import yaml

from e2e_verification.documents.models.expectations import Expect
from e2e_verification.documents.values import Unresolved, dump_json, parse_json
from e2e_verification.expect.judge import judge
from e2e_verification.expect.observation import Download, Observation


def lookup_in(values):
    def lookup(name):
        if name not in values:
            raise Unresolved(f"{name} has no value")
        return values[name]

    return lookup


def expectation(written):
    """From a mapping, or from YAML text. Floats become the decimals that a document would hold."""
    return Expect.model_validate(
        parse_json(dump_json(yaml.safe_load(written) if isinstance(written, str) else written))
    )


def failures(written, seen, values=None, **limits):
    """What does not hold, as (expected, observed) pairs. A text in place of an observation is a body."""
    seen = Observation(seen) if isinstance(seen, str) else seen
    comparisons = judge(expectation(written), seen, lookup_in(values or {}), **limits)
    assert comparisons, "nothing was compared"
    return [(each.expected, each.observed) for each in comparisons if not each.holds]


def downloaded(path: Path, content: bytes | None = None, charset: str | None = None):
    if content is not None:
        path.write_bytes(content)
    content = path.read_bytes()
    return Observation(download=Download(path, path.name, len(content), hashlib.sha256(content).hexdigest(), charset))
