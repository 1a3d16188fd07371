"""The official SDKs, with strict validation, play an agent's loop against one script."""

import json
from importlib import import_module

import pytest
from support.scenarios import run_scenario

KEY = "sk-sample-model-key-1"
SYSTEM, QUESTION = "You keep the stock.", "How many kettles are left?"
ANSWER = "There are 5 kettles left, naïvely counted.\nThat is all."
STUBS = r"""
- name: model
  kind: chat
  script:
    - when: {json: {$.chat.system: {contains: stock}, $.chat.last.role: user, $.chat.tools: [count]}}
      capture: {item: {regex: 'How many (\w+)'}}
      reply:
        text: Let me look.
        tool_calls: [{name: count, arguments: {item: "${item}", where: {shelves: [1, 2]}}}, {name: count}]
    - when: {json: {$.chat.last.tool: count}}
      capture: {left: $.chat.last.json.left}
      reply: {text: "There are ${left} ${item} left, naïvely counted.\nThat is all."}
"""
STRICT = {"api_key": KEY, "_strict_response_validation": True}


def with_openai(url, stream):
    import openai  # Here, since the two SDKs take seconds to import, in every worker that collects this file.

    messages = [{"role": "system", "content": SYSTEM}, {"role": "user", "content": QUESTION}]
    request = {"model": "m", "messages": messages, "tools": [{"type": "function", "function": {"name": "count"}}]}

    def turn(client):
        if not stream:
            return client.chat.completions.create(**request)
        with client.chat.completions.stream(**request, stream_options={"include_usage": True}) as events:
            return events.get_final_completion()

    with openai.OpenAI(base_url=f"{url}/v1", **STRICT) as client:
        first = turn(client)
        calls = first.choices[0].message.tool_calls
        assert (first.choices[0].finish_reason, first.usage.total_tokens > 0) == ("tool_calls", True)
        messages.append(first.choices[0].message.model_dump(include={"role", "content", "tool_calls"}, warnings=False))
        messages += [{"role": "tool", "tool_call_id": each.id, "content": '{"left": 5}'} for each in calls]
        arguments = [json.loads(each.function.arguments) for each in calls]
        return [first.choices[0].message.content, arguments, turn(client).choices[0].message.content]


def with_responses(url, stream):
    import openai

    items = [{"role": "user", "content": QUESTION}]
    request = {"model": "m", "instructions": SYSTEM, "input": items, "tools": [{"type": "function", "name": "count"}]}

    def turn(client):
        if not stream:
            return client.responses.create(**request)
        with client.responses.stream(**request) as events:
            pieces = [each.delta for each in events if each.type == "response.output_text.delta"]
            assert "".join(pieces) == events.get_final_response().output_text
            return events.get_final_response()

    with openai.OpenAI(base_url=f"{url}/v1", **STRICT) as client:
        first = turn(client)
        calls = first.output[1:]
        items.append({"role": "assistant", "content": first.output_text})
        items += [each.model_dump(include={"type", "call_id", "name", "arguments"}) for each in calls]
        items += [{"type": "function_call_output", "call_id": each.call_id, "output": '{"left": 5}'} for each in calls]
        return [first.output_text, [json.loads(each.arguments) for each in calls], turn(client).output_text]


def with_anthropic(url, stream):
    import anthropic

    messages = [{"role": "user", "content": [{"type": "text", "text": QUESTION}]}]
    tools = [{"name": "count", "input_schema": {"type": "object"}}]
    request = {"model": "m", "max_tokens": 100, "system": SYSTEM, "messages": messages, "tools": tools}

    def turn(client):
        if not stream:
            return client.messages.create(**request)
        with client.messages.stream(**request) as events:
            return events.get_final_message()

    with anthropic.Anthropic(base_url=url, **STRICT) as client:
        first = turn(client)
        said, *calls = first.content
        assert first.stop_reason == "tool_use"
        results = [{"type": "tool_result", "tool_use_id": each.id, "content": '{"left": 5}'} for each in calls]
        messages += [{"role": "assistant", "content": first.content}, {"role": "user", "content": results}]
        return [said.text, [each.input for each in calls], turn(client).content[0].text]


@pytest.fixture(autouse=True, scope="module")
def sdks_are_loaded():
    """On a busy machine, importing one within a request outlasts that request's timeout."""
    import_module("openai"), import_module("anthropic")


def run(cli, server, agent, stubs, *more):
    """The target is a server whose one route runs `agent`."""
    outcomes = []

    @server.on("GET /ask")
    def ask(request):
        try:
            outcomes.append(agent(request.query["model"]))
        except Exception as error:
            outcomes.append(error)
        return 200

    steps = [{"id": "ask", "path": "/ask", "query": {"model": "${stub.model.url}"}}, *more]
    return run_scenario(cli, steps, stubs=stubs, defaults={"api_base": server.url}), outcomes[0]


@pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])
@pytest.mark.parametrize("agent", [with_openai, with_responses, with_anthropic])
def test_one_script_serves_both_sdks(cli, server, agent, stream):
    roles = {"$[1].chat.messages[*].role": ["user", "assistant", "tool", "tool"], "$[0].json.model": "m"}
    seen = {"id": "seen", "stub": "model", "expect": {"json": roles}}

    result, outcome = run(cli, server, lambda url: agent(url, stream), STUBS, seen)

    assert outcome == ["Let me look.", [{"item": "kettles", "where": {"shelves": [1, 2]}}, {}], ANSWER]
    assert result.exit_code == 0, result.output
    assert result.row("s/seen")["measurements"]["model_turns"] == 2


@pytest.mark.parametrize("agent", [with_openai, with_responses, with_anthropic])
def test_an_unscripted_turn_is_asked_once_and_fails_the_scenario(cli, server, agent):
    result, outcome = run(
        cli, server, lambda url: agent(url, False), STUBS.replace("contains: stock", "contains: till")
    )

    assert outcome.status_code == 501
    assert result.row("s/ask")["measurements"] == {"model_turns": 1}
    assert QUESTION in result.row("s/stub:model")["excerpt"]
    assert KEY not in result.everything


@pytest.mark.parametrize(("agent", "sdk"), [(with_openai, "openai"), (with_anthropic, "anthropic")])
def test_a_scripted_error_has_the_shape_of_the_api(cli, server, agent, sdk):
    stubs = [{"name": "model", "kind": "chat", "script": [{"reply": {"status": 400, "text": "too long"}}]}]

    result, outcome = run(cli, server, lambda url: agent(url, True), stubs)

    assert isinstance(outcome, import_module(sdk).BadRequestError)
    assert "too long" in outcome.message
    assert result.exit_code == 0


def test_the_models_and_a_count_of_tokens_need_no_entry(cli, server):
    import anthropic
    import openai

    def agent(url):
        with (
            openai.OpenAI(base_url=f"{url}/v1", **STRICT) as one,
            anthropic.Anthropic(base_url=url, **STRICT) as other,
        ):
            counted = other.messages.count_tokens(model="m", messages=[{"role": "user", "content": QUESTION}])
            listed = [model.id for client in (one, other) for model in client.models.list()]
            return [*listed, one.models.retrieve("m").id, counted.input_tokens > 0]

    result, outcome = run(cli, server, agent, STUBS)

    assert (outcome, result.exit_code) == (["stub", "stub", "m", True], 0)
