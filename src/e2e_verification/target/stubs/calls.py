"""A call that a stub received, as its script and a `stub:` check see it."""

import base64
from contextlib import suppress
from functools import cached_property
from urllib.parse import parse_qsl

from e2e_verification.documents.values import Json
from e2e_verification.evidence.redaction import Redactor
from e2e_verification.expect.observation import Observation, read_json
from e2e_verification.target.stubs.chat import api_at
from e2e_verification.target.stubs.conversation import conversation_of
from e2e_verification.target.stubs.server import Incoming


class Call:
    def __init__(self, request: Incoming, *, to_model: bool, signature_valid: bool | None) -> None:
        self.method, self.headers = request.method, request.headers
        self.path, _, query = request.target.partition("?")
        self.query = dict(parse_qsl(query, keep_blank_values=True))
        self.text = request.body.decode("utf-8-sig", errors="replace")
        self.signature_valid = signature_valid
        self.json: Json = None
        with suppress(ValueError):
            self.json = read_json(self.text)
        self.fields = self.json if isinstance(self.json, dict) else {}
        is_turn = to_model and self.method == "POST" and "messages" in self.fields
        self.api = api_at(self.path) if is_turn else None
        self.chat = conversation_of(self.fields) if self.api else None

    @cached_property
    def observation(self) -> Observation:
        """For `when` and `capture`. A model's request has its conversation at `$.chat`."""
        seen = Observation(self.text, headers=self.headers)
        if self.chat:
            seen.json = {**self.fields, "chat": self.chat}
        return seen

    @cached_property
    def record(self) -> dict[str, Json]:
        return {
            "method": self.method,
            "path": self.path,
            "signature_valid": self.signature_valid,
            **({"chat": self.chat} if self.chat else {}),
            "json": self.json,
            "query": {**self.query},
            "headers": {**self.headers},
            "text": self.text,
        }

    def mask_credentials(self, redactor: Redactor) -> None:
        """The target's own keys are in no document, so they are learned here, before any evidence is written."""
        is_form = "x-www-form-urlencoded" in self.headers.get("content-type", "")
        fields = [(name, value) for name, value in self.fields.items() if isinstance(value, str)]
        for name, value in (*self.headers.items(), *self.query.items(), *(parse_qsl(self.text) if is_form else fields)):
            if name == "cookie":
                for cookie in value.split(";"):
                    redactor.add_secret(cookie.partition("=")[2].strip('" '))
            elif redactor.is_secret_field(name, value):
                scheme, _, credential = value.rpartition(" ") if name.endswith("authorization") else ("", "", value)
                redactor.add_secret(credential)
                if scheme.lower() == "basic":
                    with suppress(ValueError):
                        redactor.add_secret(base64.b64decode(credential).decode().partition(":")[2])
