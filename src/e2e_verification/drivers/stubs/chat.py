"""A scripted model's turn, in the shape of OpenAI chat completions or responses, or of Anthropic messages."""

import re
import secrets
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeAlias
from urllib.parse import unquote

from e2e_verification.documents.values import Json, as_text
from e2e_verification.drivers.http.build import json_bytes

Object: TypeAlias = dict[str, Json]
_PIECE = re.compile(r".{1,16}", re.DOTALL)  # A client that reads only the first chunk should be found out.
_CHARACTERS_PER_TOKEN = 4


@dataclass(frozen=True)
class ModelTurn:
    """What a scripted model says in answer to one request."""

    request: Object
    text: str
    tool_calls: Sequence[tuple[str, Json]]

    @property
    def model(self) -> str:
        return as_text(self.request.get("model") or "stub")

    @property
    def tokens(self) -> tuple[int, int]:
        """In and out: an estimate, for targets that keep a budget."""
        said = len(self.text) + sum(len(as_text(arguments)) for _, arguments in self.tool_calls)
        return len(as_text(self.request)) // _CHARACTERS_PER_TOKEN + 1, said // _CHARACTERS_PER_TOKEN + 1


class ChatApi(Protocol):
    """The wire format of one vendor's chat API."""

    def whole(self, turn: ModelTurn) -> Object:
        """Return a turn as one JSON answer."""

    def stream(self, turn: ModelTurn) -> Iterator[bytes]:
        """Yield a turn as server-sent events."""

    def error(self, message: str) -> Object:
        """Return the body of an error."""


def api_at(path: str, request: Object) -> ChatApi | None:
    """Return the API that a POST belongs to, if it asks for a model's turn."""
    path = path.rstrip("/")
    if path.endswith("/responses") and "input" in request:
        return _Responses()
    if "messages" not in request:
        return None
    return _OpenAi() if path.endswith("/chat/completions") else _Anthropic() if path.endswith("/messages") else None


def routine_answer(method: str, path: str, request: Object) -> Object | None:
    """Return the answer to a call that needs no script: a count of tokens, or a look at the models."""
    if method == "POST" and path.endswith(("/messages/count_tokens", "/responses/input_tokens")):
        return {"object": "response.input_tokens", "input_tokens": ModelTurn(request, "", ()).tokens[0]}
    if method != "GET" or not (asked := re.search(r"/models(?:/(.+)|/?)$", path)):
        return None
    # With the fields of both vendors, who share this path.
    name = unquote(asked[1] or "stub")
    model: Object = {"id": name, "object": "model", "created": 0, "owned_by": "stub"}
    model |= {"type": "model", "display_name": name, "lifecycle": "active", "created_at": "1970-01-01T00:00:00Z"}
    return model if asked[1] else {"object": "list", "data": [model], "has_more": False}


def _event(kind: str, **fields: Json) -> bytes:
    return b"event: %b\ndata: %b\n\n" % (kind.encode(), json_bytes({"type": kind, **fields}))


def _new_id(prefix: str) -> str:
    return prefix + secrets.token_hex(12)


class _OpenAi:
    """The format of OpenAI's chat completions."""

    def whole(self, turn: ModelTurn) -> Object:
        message: Object = {"role": "assistant", "content": (turn.text or None) if turn.tool_calls else turn.text}
        if turn.tool_calls:
            message["tool_calls"] = [self._call(name, as_text(arguments)) for name, arguments in turn.tool_calls]
        choice: Object = {"index": 0, "message": message, "finish_reason": self._finish_reason(turn)}
        return {**self._envelope(turn, "chat.completion"), "choices": [choice], "usage": self._usage(turn)}

    def stream(self, turn: ModelTurn) -> Iterator[bytes]:
        envelope = self._envelope(turn, "chat.completion.chunk")
        choices: list[Object] = [{"index": 0, "delta": delta, "finish_reason": None} for delta in self._deltas(turn)]
        choices.append({"index": 0, "delta": {}, "finish_reason": self._finish_reason(turn)})
        chunks: list[Object] = [{**envelope, "choices": [choice]} for choice in choices]
        options = turn.request.get("stream_options")
        if isinstance(options, dict) and options.get("include_usage"):
            chunks.append({**envelope, "choices": [], "usage": self._usage(turn)})
        yield from (b"data: %b\n\n" % json_bytes(chunk) for chunk in chunks)
        yield b"data: [DONE]\n\n"

    def error(self, message: str) -> Object:
        return {"error": {"message": message, "type": "api_error"}}

    def _deltas(self, turn: ModelTurn) -> Iterator[Object]:
        yield {"role": "assistant", "content": None if turn.tool_calls and not turn.text else ""}
        yield from ({"content": piece} for piece in _PIECE.findall(turn.text))
        for index, (name, arguments) in enumerate(turn.tool_calls):
            yield {"tool_calls": [{"index": index, **self._call(name, "")}]}
            for piece in _PIECE.findall(as_text(arguments)):
                yield {"tool_calls": [{"index": index, "function": {"arguments": piece}}]}

    def _envelope(self, turn: ModelTurn, kind: str) -> Object:
        return {"id": _new_id("chatcmpl-"), "object": kind, "created": int(time.time()), "model": turn.model}

    def _call(self, name: str, arguments: str) -> Object:
        return {"id": _new_id("call_"), "type": "function", "function": {"name": name, "arguments": arguments}}

    def _finish_reason(self, turn: ModelTurn) -> str:
        return "tool_calls" if turn.tool_calls else "stop"

    def _usage(self, turn: ModelTurn) -> Object:
        read, said = turn.tokens
        return {"prompt_tokens": read, "completion_tokens": said, "total_tokens": read + said}


class _Responses:
    """The format of OpenAI's responses."""

    def whole(self, turn: ModelTurn) -> Object:
        return self._response(turn, list(self._items(turn)))

    def stream(self, turn: ModelTurn) -> Iterator[bytes]:
        for number, (kind, fields) in enumerate(self._events(turn)):
            yield _event(f"response.{kind}", sequence_number=number, **fields)

    def error(self, message: str) -> Object:
        return _OpenAi().error(message)

    def _response(self, turn: ModelTurn, items: Sequence[Object]) -> Object:
        read, said = turn.tokens
        usage: Object = {"input_tokens": read, "output_tokens": said, "total_tokens": read + said}
        usage["input_tokens_details"] = {"cached_tokens": 0, "cache_write_tokens": 0}
        usage["output_tokens_details"] = {"reasoning_tokens": 0}
        head: Object = {"id": _new_id("resp_"), "object": "response", "created_at": int(time.time())}
        settings: Object = {"model": turn.model, "parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
        return {**head, **settings, "status": "completed", "output": [*items], "usage": usage}

    def _items(self, turn: ModelTurn) -> Iterator[Object]:
        if turn.text or not turn.tool_calls:
            content: Json = [self._part(turn.text)]
            yield {
                "type": "message",
                "id": _new_id("msg_"),
                "role": "assistant",
                "status": "completed",
                "content": content,
            }
        for name, arguments in turn.tool_calls:
            ids: Object = {"id": _new_id("fc_"), "call_id": _new_id("call_")}
            yield {"type": "function_call", **ids, "status": "completed", "name": name, "arguments": as_text(arguments)}

    def _part(self, text: str) -> Object:
        return {"type": "output_text", "text": text, "annotations": []}

    def _events(self, turn: ModelTurn) -> Iterator[tuple[str, Object]]:
        items = list(self._items(turn))
        response = self._response(turn, items)
        begun: Object = {"response": {**response, "status": "in_progress", "output": [], "usage": None}}
        yield from (("created", begun), ("in_progress", begun))
        for index, item in enumerate(items):
            is_text = item["type"] == "message"
            empty: Object = {"content": []} if is_text else {"arguments": ""}
            yield "output_item.added", {"output_index": index, "item": {**item, **empty, "status": "in_progress"}}
            at: Object = {"output_index": index, "item_id": item["id"]}
            if is_text:
                at |= {"content_index": 0, "logprobs": []}
                yield "content_part.added", {**at, "part": self._part("")}
                yield from (("output_text.delta", {**at, "delta": piece}) for piece in _PIECE.findall(turn.text))
                yield "output_text.done", {**at, "text": turn.text}
                yield "content_part.done", {**at, "part": self._part(turn.text)}
            else:
                pieces = _PIECE.findall(as_text(item["arguments"]))
                yield from (("function_call_arguments.delta", {**at, "delta": piece}) for piece in pieces)
                yield "function_call_arguments.done", {**at, "name": item["name"], "arguments": item["arguments"]}
            yield "output_item.done", {"output_index": index, "item": item}
        yield "completed", {"response": response}


class _Anthropic:
    """The format of Anthropic's messages."""

    def whole(self, turn: ModelTurn) -> Object:
        read, said = turn.tokens
        return {
            "id": _new_id("msg_"),
            "type": "message",
            "role": "assistant",
            "model": turn.model,
            "content": [*self._blocks(turn)],
            "stop_reason": "tool_use" if turn.tool_calls else "end_turn",
            "stop_sequence": None,
            "usage": {"input_tokens": read, "output_tokens": said},
        }

    def stream(self, turn: ModelTurn) -> Iterator[bytes]:
        message = self.whole(turn)
        yield _event("message_start", message={**message, "content": [], "stop_reason": None})
        for index, block in enumerate(self._blocks(turn)):
            is_text = block["type"] == "text"
            key, kind, part = (
                ("text", "text_delta", "text") if is_text else ("input", "input_json_delta", "partial_json")
            )
            yield _event("content_block_start", index=index, content_block={**block, key: "" if is_text else {}})
            for piece in _PIECE.findall(as_text(block[key])):
                yield _event("content_block_delta", index=index, delta={"type": kind, part: piece})
            yield _event("content_block_stop", index=index)
        ending: Object = {"stop_reason": message["stop_reason"], "stop_sequence": None}
        yield _event("message_delta", delta=ending, usage=message["usage"])
        yield _event("message_stop")

    def error(self, message: str) -> Object:
        return {"type": "error", "error": {"type": "api_error", "message": message}}

    def _blocks(self, turn: ModelTurn) -> Iterator[Object]:
        if turn.text or not turn.tool_calls:
            yield {"type": "text", "text": turn.text}
        for name, arguments in turn.tool_calls:
            yield {"type": "tool_use", "id": _new_id("toolu_"), "name": name, "input": arguments}
