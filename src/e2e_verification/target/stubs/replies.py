"""From a reply as the document wrote it to the answer that a stub sends."""

from e2e_verification.documents.stubs import Reply
from e2e_verification.documents.substitution import Lookup, render, render_text
from e2e_verification.documents.values import Json, as_text
from e2e_verification.target.requests import json_bytes, render_headers
from e2e_verification.target.stubs.calls import Call
from e2e_verification.target.stubs.chat import Api, Turn
from e2e_verification.target.stubs.server import Answer

_JSON = "application/json"


def answer_of(reply: Reply, call: Call, lookup: Lookup) -> Answer:
    if call.api and reply.body is None:
        body, content_type = _models_answer(reply, call.api, call, lookup)
    else:
        body, content_type = _encoded(render(reply.body, lookup))
    headers = {"content-type": content_type} if body else {}
    return Answer(reply.status, {**headers, **render_headers(reply.headers, lookup)}, body, reply.delay_ms)


def unscripted(call: Call) -> Answer:
    """It does not say why: the script's values are not the target's to know."""
    message = "the stub has no reply for this call"
    body = json_bytes(call.api.error(message) if call.api else {"error": message})
    return Answer(501, {"content-type": _JSON, "x-should-retry": "false"}, body)


def _encoded(body: Json) -> tuple[bytes, str]:
    if body is None or isinstance(body, str):
        return (body or "").encode(errors="replace"), "text/plain; charset=utf-8"
    return json_bytes(body), _JSON


def _models_answer(reply: Reply, api: Api, call: Call, lookup: Lookup) -> tuple[bytes, str]:
    text = "" if reply.text is None else as_text(render(reply.text, lookup))
    if reply.status >= 400:
        return json_bytes(api.error(text or "a scripted error")), _JSON
    tool_calls = [(render_text(each.name, lookup), render(each.arguments, lookup)) for each in reply.tool_calls]
    turn = Turn(call.fields, text, tool_calls)
    if call.fields.get("stream"):
        return b"".join(api.stream(turn)), "text/event-stream"
    return json_bytes(api.whole(turn)), _JSON
