"""The calls that a stub received, with requests to a language model in one shape for every API."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from urllib.parse import parse_qsl

from e2e_verification.documents.values import Json
from e2e_verification.drivers.stubs.chat import api_at
from e2e_verification.drivers.stubs.server import StubRequest
from e2e_verification.evidence.redaction.credentials import cookie_value
from e2e_verification.evidence.redaction.redactor import Redactor
from e2e_verification.expect.http import content_type_of
from e2e_verification.expect.observation import Observation, read_json


def conversation_of(request: dict[str, Json]) -> dict[str, Json]:
    """Return a model's request in one shape.

    It has `system`, `messages`, `last` and `tools`, and a message is `{role, text, json, tool}`.
    """
    tool_names: dict[str, Json] = {}
    everything = [each for written in _written(request) for each in _messages(written, tool_names)]
    prompts = [each["text"] for each in everything if each["role"] == "system"]
    messages: list[Json] = [each for each in everything if each["role"] != "system"]
    return {
        "system": "\n".join(filter(None, map(_text, (request.get("system"), request.get("instructions"), *prompts)))),
        "messages": messages,
        "last": messages[-1] if messages else None,
        "tools": [_name(tool) for tool in _mappings(request.get("tools"))],
    }


def _written(request: dict[str, Json]) -> list[dict[str, Json]]:
    """Return a request's messages, with the `input` of OpenAI's responses as chat completions would have it."""
    given = request.get("messages", request.get("input"))
    messages: list[dict[str, Json]] = [{"role": "user", "content": given}] if isinstance(given, str) else []
    for item in _mappings(given):
        if item.get("type") == "function_call":
            said = messages.pop() if messages and messages[-1].get("role") == "assistant" else {"role": "assistant"}
            call: Json = {"id": item.get("call_id"), "name": item.get("name")}
            messages.append({**said, "tool_calls": [*_mappings(said.get("tool_calls")), call]})
        elif item.get("type") == "function_call_output":
            messages.append({"role": "tool", "tool_call_id": item.get("call_id"), "content": item.get("output")})
        elif item.get("type") != "reasoning":
            messages.append(item)
    return messages


def _messages(written: dict[str, Json], tool_names: dict[str, Json]) -> Iterator[dict[str, Json]]:
    # OpenAI gives each tool result a message; Anthropic packs them into the user's, ahead of its text.
    role, content = written.get("role"), written.get("content")
    blocks = _mappings(content)
    for call in (*_mappings(written.get("tool_calls")), *(each for each in blocks if each.get("type") == "tool_use")):
        tool_names[str(call.get("id"))] = _name(call)
    results = [block for block in blocks if block.get("type") == "tool_result"]
    for result in results:
        yield _message("tool", result.get("content"), tool_names.get(str(result.get("tool_use_id"))))
    if not results or _text(content):
        tool = tool_names.get(str(written["tool_call_id"])) if "tool_call_id" in written else None
        yield _message("system" if role == "developer" else role, content, tool)


def _message(role: Json, content: Json, tool: Json) -> dict[str, Json]:
    text = _text(content)
    message: dict[str, Json] = {"role": role, "text": text, "json": None, "tool": tool}
    with suppress(ValueError):
        message["json"] = read_json(text)
    return message


def _text(content: Json) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(text for block in _mappings(content) if isinstance(text := block.get("text"), str))


def _name(tool: dict[str, Json]) -> Json:
    function = tool.get("function")
    return (function if isinstance(function, dict) else tool).get("name")


def _mappings(value: Json) -> list[dict[str, Json]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


class Call:
    """A request that a stub received."""

    def __init__(self, request: StubRequest, *, to_model: bool, signature_valid: bool | None) -> None:
        self.method, self.headers = request.method, request.headers
        self.path, _, query = request.target.partition("?")
        self.query = dict(parse_qsl(query, keep_blank_values=True))
        self.text = request.body.decode("utf-8-sig", errors="replace")
        self.signature_valid = signature_valid
        self.json: Json = None
        with suppress(ValueError):
            self.json = read_json(self.text)
        self.fields = self.json if isinstance(self.json, dict) else {}
        self.api = api_at(self.path, self.fields) if to_model and self.method == "POST" else None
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
        """Mask the target's own keys, which are in no document, before any evidence is written."""
        is_form = "x-www-form-urlencoded" in content_type_of(self.headers)
        fields = [(name, value) for name, value in self.fields.items() if isinstance(value, str)]
        for name, value in (*self.headers.items(), *self.query.items(), *(parse_qsl(self.text) if is_form else fields)):
            if name == "cookie":
                for cookie in value.split(";"):
                    redactor.add_cookie(cookie_value(cookie))
            elif redactor.is_secret_field(name, value):
                redactor.add_secret(value.rpartition(" ")[2] if name.endswith("authorization") else value)
