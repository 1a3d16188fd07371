"""What the model-driven examples share: an agent loop over OpenAI's chat API, a work queue and a JSON server."""

import argparse
import inspect
import json
import os
import re
import threading
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

MODEL_URL = f"http://127.0.0.1:{os.environ.get('MODEL_PORT', '8099')}/v1/chat/completions"
MOST_TURNS = 12
JSON_TYPES = {str: "string", int: "integer", list: "array", dict: "object"}

# Held by whatever runs, and let go only while waiting for another server: a reader never sees half a tool call.
_state = threading.Lock()
_worker = ThreadPoolExecutor(max_workers=1)
_direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Refused(Exception):
    """A rule of the system says no. A model gets this as its tool's result, and a client as a 4xx."""

    def __init__(self, reason, status=409):
        super().__init__(reason)
        self.status = status


def encode(value):
    # A decimal of up to 15 digits prints as itself through a float, so JSON gets the exact amount.
    return json.dumps(value, default=float)


def post(url, value):
    request = urllib.request.Request(url, encode(value).encode(), {"Content-Type": "application/json"})
    _state.release()
    try:
        with _direct.open(request, timeout=30) as answer:
            return json.load(answer)
    finally:
        _state.acquire()


def call(function, *given, **named):
    """Arguments come from a model or a client, so they are checked against the function's annotations."""
    signature = inspect.signature(function)
    try:
        signature.bind(*given, **named)
    except TypeError as error:
        raise Refused(str(error), 400) from None
    for name, value in named.items():
        if type(value) is not (wanted := signature.parameters[name].annotation):
            raise Refused(f"{name} must be a JSON {JSON_TYPES[wanted]}", 400)
    return function(*given, **named)


def describe(tool):
    parameters = inspect.signature(tool).parameters
    properties = {name: {"type": JSON_TYPES[parameter.annotation]} for name, parameter in parameters.items()}
    schema = {"type": "object", "properties": properties, "required": list(properties)}
    return {"type": "function", "function": {"name": tool.__name__, "description": tool.__doc__, "parameters": schema}}


def use(tools, wish):
    for tool in tools:
        if tool.__name__ == wish["name"]:
            try:
                return call(tool, **json.loads(wish["arguments"]))
            except Refused as refusal:
                return {"refused": str(refusal)}
    return {"refused": "there is no such tool"}


def converse(instructions, job, tools):
    """Ask the model, run the tools that it calls and tell it the results, until it calls none."""
    messages = [{"role": "system", "content": instructions}, {"role": "user", "content": encode(job)}]
    for _ in range(MOST_TURNS):
        answer = post(MODEL_URL, {"model": "sample", "messages": messages, "tools": [*map(describe, tools)]})
        message = answer["choices"][0]["message"]
        if not message.get("tool_calls"):
            return
        messages.append(message)
        for wish in message["tool_calls"]:
            result = use(tools, wish["function"])
            messages.append({"role": "tool", "tool_call_id": wish["id"], "content": encode(result)})
    raise RuntimeError(f"the model did not finish in {MOST_TURNS} turns")


class Agency:
    """Something that works in the background, and says whether it is busy and what went wrong."""

    def __init__(self, fault):
        self.fault = fault
        self.jobs = 0
        self.errors = []

    def later(self, job):
        def work():
            with _state:
                try:
                    job()
                except Exception as error:  # Nobody waits for this thread, so the state has to tell.
                    self.errors.append(repr(error))
                self.jobs -= 1

        self.jobs += 1
        _worker.submit(work)

    def require_rest(self):
        if self.jobs:
            raise Refused("an agent is still at work")

    def progress(self):
        return {"busy": self.jobs > 0, "errors": self.errors}


class Business(Agency):
    """Stock, a ledger, and a card for each job of its agent. A subclass gives the opening values and the tools."""

    def __init__(self, fault):
        super().__init__(fault)
        self.reset()

    def reset(self):
        self.require_rest()
        self.stock, self.cash = dict(self.opening_stock), self.money(self.opening_cash)
        self.ledger, self.cards, self.errors = [], [], []
        return self.state()

    def state(self):
        return {**self.progress(), "stock": self.stock, "cash": self.cash, "ledger": self.ledger, "cards": self.cards}

    def money(self, text):
        return float(text) if self.fault == "float-money" else Decimal(text)

    def book(self, reference, amount):
        if self.fault != "double-booking" and any(entry["reference"] == reference for entry in self.ledger):
            raise Refused(f"{reference} is booked already")
        self.ledger.append({"reference": reference, "amount": amount})
        self.cash += amount
        return {"booked": amount}

    def assign(self, title, reference, tools, **facts):
        card = {"title": title, "reference": reference, "status": "todo"}
        self.cards.append(card)

        def work():
            card["status"] = "in_progress"
            converse(self.instructions, {"job": title, "reference": reference, **facts}, tools)
            if self.fault != "card-never-ends" or card is not self.cards[0]:
                card["status"] = "done"

        self.later(work)
        return {"assigned": title}

    def routes(self):
        return {"GET /state": self.state, "POST /reset": self.reset}


def named(things, name):
    if name not in things:
        raise Refused(f"there is no {name}", 404)
    return things[name]


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        with _state:
            try:
                status, text = 200, encode(self.dispatch(body))
            except Refused as refusal:
                status, text = refusal.status, encode({"error": str(refusal)})
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(text.encode())

    do_GET = do_POST = do_DELETE = answer

    def dispatch(self, body):
        try:
            fields = {**json.loads(body or "{}")}
        except (ValueError, TypeError):
            raise Refused("the body must be a JSON object", 400) from None
        for route, function in self.server.routes.items():
            if found := re.fullmatch(route.replace("*", "([^/]+)"), f"{self.command} {self.path}"):
                return call(function, *found.groups(), **fields)
        raise Refused("no such route", 404)

    def log_message(self, *_):
        pass


def serve(system, port, faults):
    parser = argparse.ArgumentParser(description=system.__doc__)
    parser.add_argument("--port", type=int, default=port)
    parser.add_argument("--fault", choices=faults)
    options = parser.parse_args()
    with ThreadingHTTPServer(("127.0.0.1", options.port), Handler) as server:
        server.routes = system(options.fault).routes()
        print(f"http://127.0.0.1:{server.server_port}", flush=True)
        server.serve_forever()
