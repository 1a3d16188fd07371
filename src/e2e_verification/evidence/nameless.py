"""A wildcard or a filter takes values out from under their names, by which redaction would have known them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from e2e_verification.documents.values import Json
from e2e_verification.evidence.redaction import Redactor
from e2e_verification.evidence.secret_names import MASK
from e2e_verification.expect.observation import Comparison, Observation, read_json
from e2e_verification.expect.sent import sent_by
from e2e_verification.expect.wording import show

_DROPS_NAMES = re.compile(r"\.\*|\[\s*[*?]")
_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"')


def mask_nameless_secrets(comparisons: list[Comparison], seen: Observation, redactor: Redactor) -> list[Comparison]:
    if not any(not each.holds and _DROPS_NAMES.search(each.expected) for each in comparisons):
        return comparisons
    secrets = {show(text) for document in _documents(seen) for text in _under_secret_names(document, redactor)}

    def masked(found: re.Match[str]) -> str:
        return show(MASK) if found[0] in secrets else found[0]

    return [replace(each, observed=_STRING.sub(masked, each.observed)) for each in comparisons]


def _documents(seen: Observation) -> Iterator[Json]:
    with suppress(ValueError):
        yield seen.json
    for request in seen.page.requests if seen.page else ():
        with suppress(ValueError):
            yield read_json(request.body)
        with suppress(ValueError):
            yield sent_by(request)


def _under_secret_names(document: Json, redactor: Redactor) -> Iterator[str]:
    waiting = [(document, False)]
    while waiting:
        value, secret = waiting.pop()
        if isinstance(value, dict):
            waiting += [(item, secret or redactor.is_secret_field(name, item)) for name, item in value.items()]
        elif isinstance(value, list):
            waiting += [(item, secret) for item in value]
        elif secret and isinstance(value, str):
            yield value
