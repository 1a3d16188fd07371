"""Servers that the target calls."""

import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import Field, PlainValidator, WithJsonSchema

from e2e_verification.documents.models.base import Fault, Located, Model, Value
from e2e_verification.documents.models.expectations import Capture, Expect
from e2e_verification.documents.models.fields import Count, Method, Positive, StatusCode, Text
from e2e_verification.documents.models.request.parts import Sign
from e2e_verification.documents.values import PLACEHOLDER

_WHEN_KEYS = frozenset({"method", "path", "headers", "json", "text", "schema", "assert"})
_NAME = re.compile(r"[\w-]+")


def _port(written: Any) -> int | str:
    if (type(written) is int and 0 <= written <= 65535) or (type(written) is str and PLACEHOLDER.fullmatch(written)):
        return written
    raise ValueError("must be a port from 0 to 65535, or a substitution such as ${env:STUB_PORT}")


Port = Annotated[
    int | str, PlainValidator(_port), WithJsonSchema({"type": ["integer", "string"], "minimum": 0, "maximum": 65535})
]


class When(Expect):
    """What a call must be like: method, path, headers, json, text, schema and assert."""

    internal = Expect.internal

    method: Method | None = None
    """The call's method."""
    path: Text | None = None
    """A glob on the call's path."""

    def faults(self) -> Iterator[Fault]:
        yield from super().faults()
        for key in sorted(self.written() - _WHEN_KEYS):
            yield Fault(f"cannot be expected of a call, which has {', '.join(sorted(_WHEN_KEYS))}", key)
        if self.path and not self.path.startswith(("/", "*", "${")):
            yield Fault("would never match; write the path from its first slash, such as /hooks/*", "path")


class ToolCall(Model):
    """A scripted model's call of a tool."""

    name: Text
    """The tool that the model calls."""
    arguments: Value = Field(default_factory=dict)
    """Its arguments."""


class Reply(Model):
    """The answer to a call."""

    status: StatusCode = 200
    """The status. From 400 on, a chat stub answers with its API's error, and `text` is the message."""
    headers: dict[str, Value] = {}
    """The answer's headers."""
    body: Value = None
    """Text is sent as it is, anything else as JSON. On a chat stub, in place of the model's message."""
    text: Value = None
    """For `chat`: what the model says. A mapping or list is said as JSON."""
    tool_calls: list[ToolCall] = []
    """For `chat`: the tools that the model calls."""
    delay_ms: Count = 0
    """A pause before answering."""

    def faults(self) -> Iterator[Fault]:
        if self.status < 200:
            yield Fault("must be a final status, from 200 on", "status")
        if self.body is not None:
            for key in sorted(self.written() & {"text", "tool_calls"}):
                yield Fault("does not go with `body`, which is the whole answer", key)


class ScriptEntry(Located):
    """One way to answer. The first entry that fits a call is taken."""

    when: When | None = None
    """What the call must be like. Without it, any call fits."""
    capture: dict[str, Capture] = {}
    """By name: values of the call, as ${name} for this reply and for the script's later use."""
    reply: Reply = Field(default_factory=Reply.model_construct)
    """The answer; by default an empty 200."""
    times: Positive | None = None
    """How often in a scenario the entry may be taken; by default without end."""

    def faults(self) -> Iterator[Fault]:
        if "when" in self.model_fields_set and self.when is None:
            yield Fault("has no value, so it would fit every call; say what it must be like, or remove it", "when")
        for name, capture in self.capture.items():
            if capture.selector is not None:
                yield Fault("`selector` cannot be captured from a call; use header, json or regex", "capture", name)


class Stub(Located):
    """A server for the target to call, at ${stub.NAME.url}."""

    name: Text
    """The name that checks and ${stub.NAME.url} use."""
    kind: Literal["http", "chat"] = "http"
    """`chat` plays a language model, in the shapes of OpenAI chat completions and Anthropic messages."""
    port: Port = 0
    """The port to listen on; by default a free one."""
    host: Text = "127.0.0.1"
    """The address to listen on."""
    reached_as: Text | None = None
    """The host in ${stub.NAME.url}, where the target knows this machine by another name."""
    sign: Sign | None = None
    """Verify each call's signature, for `signature_valid`."""
    script: list[ScriptEntry] = []
    """How calls are answered. A call that no entry fits fails the scenario. Without a script, all get 200."""

    def faults(self) -> Iterator[Fault]:
        if not _NAME.fullmatch(self.name):
            yield Fault("may hold only letters, digits, - and _, as it stands in ${stub.NAME.url}", "name")
        if self.sign and self.sign.forgeries:
            yield Fault("a stub only verifies; forgeries belong in the `sign` of a request", "sign", "forgeries")
        if self.kind != "http":
            return
        for index, entry in enumerate(self.script):
            for key in sorted(entry.reply.written() & {"text", "tool_calls"}):
                yield Fault(
                    "is a model's reply; write `body`, or give the stub `kind: chat`", "script", index, "reply", key
                )
