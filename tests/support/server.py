"""A scriptable HTTP server that records what it receives, so that tests can look from the target's side."""

import json
import re
import socket
import sys
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Received:
    method: str
    target: str  # As it was sent, with the query.
    headers: dict
    body: bytes
    groups: tuple = ()

    @property
    def path(self):
        return urlsplit(self.target).path

    @property
    def query(self):
        return dict(parse_qsl(urlsplit(self.target).query, keep_blank_values=True))

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def form(self):
        return dict(parse_qsl(self.body.decode()))


@dataclass
class Reply:
    """`body` is bytes, text (sent as HTML), a JSON value, or an iterator of bytes that is streamed."""

    status: int = 200
    body: object = b""
    headers: dict = field(default_factory=dict)


DROP = object()  # In place of a reply: close the connection without a word.


class Server:
    """`server.on("GET /orders/(\\\\d+)", answer)`: an answer is a Reply, a status, a body, or a function giving one."""

    def __init__(self, tls=None):
        self.requests = []
        self._routes = []
        self._httpd = _Listener(("127.0.0.1", 0), _Handler)
        self._httpd.owner = self
        if tls:
            self._httpd.socket = tls.wrap_socket(self._httpd.socket, server_side=True, do_handshake_on_connect=False)
        self.port = self._httpd.server_address[1]
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"
        self._closed = False
        self._accepting = threading.Thread(target=self._accept, daemon=True)
        self._accepting.start()

    def _accept(self):
        while not self._closed:  # `serve_forever` polls, which is either slow to stop or dear while it waits.
            self._httpd.handle_request()

    def on(self, route, answer=None):
        """Later routes win. Without `answer`, a decorator."""
        if answer is None:
            return lambda function: self.on(route, function)
        self._routes.insert(0, (re.compile(route), answer))
        return answer

    def seen(self, route=".*"):
        return [each for each in self.requests if re.fullmatch(route, f"{each.method} {each.path}")]

    def answer(self, request):
        self.requests.append(request)
        for pattern, answer in self._routes:
            if found := pattern.fullmatch(f"{request.method} {request.path}"):
                request.groups = found.groups()
                return answer(request) if callable(answer) else answer
        return Reply(404, {"error": "not found"})

    def close(self):
        if not self._closed:
            self._closed = True
            socket.create_connection(("127.0.0.1", self.port)).close()  # Ends the wait for a connection.
            self._accepting.join()
            self._httpd.server_close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


class _Listener(ThreadingHTTPServer):
    request_queue_size = 128
    block_on_close = False

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), OSError):  # A client that hangs up is part of many tests.
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def __getattr__(self, name):
        if name.startswith("do_"):
            return self._serve
        raise AttributeError(name)

    def _serve(self):
        length = int(self.headers.get("content-length") or 0)
        body = self.rfile.read(length)
        if len(body) < length:  # The client died half-way; no real server would act on that.
            self.close_connection = True
            return
        headers = {name.lower(): value for name, value in self.headers.items()}
        reply = self.server.owner.answer(Received(self.command, self.path, headers, body))
        if reply is DROP:
            self.close_connection = True
            with suppress(OSError):
                self.connection.shutdown(socket.SHUT_RDWR)
        else:
            self._send(reply if isinstance(reply, Reply) else Reply(reply) if type(reply) is int else Reply(200, reply))

    def _send(self, reply):
        body, headers = reply.body, {}
        if isinstance(body, str):
            body, headers = body.encode(), {"content-type": "text/html; charset=utf-8"}
        elif isinstance(body, dict | list):
            body, headers = json.dumps(body).encode(), {"content-type": "application/json"}
        headers |= {"content-length": len(body)} if isinstance(body, bytes) else {"connection": "close"}
        self.send_response(reply.status)
        for name, values in (headers | {name.lower(): value for name, value in reply.headers.items()}).items():
            for value in values if isinstance(values, list) else [values]:
                self.send_header(name, str(value))
        self.end_headers()
        for piece in () if self.command == "HEAD" else [body] if isinstance(body, bytes) else body:
            self.wfile.write(piece)

    def log_message(self, *_):
        pass
