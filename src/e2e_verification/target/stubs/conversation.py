"""A request to a language model in one shape, whichever API it came by."""

from collections.abc import Iterator
from contextlib import suppress

from e2e_verification.documents.values import Json
from e2e_verification.expect.observation import read_json


def conversation_of(request: dict[str, Json]) -> dict[str, Json]:
    """`system`, `messages`, `last` and `tools`. A message is `{role, text, json, tool}`."""
    tool_names: dict[str, Json] = {}
    everything = [each for written in _mappings(request.get("messages")) for each in _messages(written, tool_names)]
    prompts = [each["text"] for each in everything if each["role"] == "system"]
    messages: list[Json] = [each for each in everything if each["role"] != "system"]
    return {
        "system": "\n".join(filter(None, map(_text, (request.get("system"), *prompts)))),
        "messages": messages,
        "last": messages[-1] if messages else None,
        "tools": [_name(tool) for tool in _mappings(request.get("tools"))],
    }


def _messages(written: dict[str, Json], tool_names: dict[str, Json]) -> Iterator[dict[str, Json]]:
    """OpenAI gives each tool result a message; Anthropic packs them into the user's, ahead of its text."""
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
