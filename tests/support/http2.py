"""A server that speaks nothing but HTTP/2."""

import json
import socketserver
import threading
from contextlib import suppress

from h2.config import H2Configuration
from h2.connection import H2Connection
from h2.events import DataReceived, RequestReceived, StreamEnded
from h2.exceptions import H2Error


class Http2Server(socketserver.ThreadingTCPServer):
    """Answers each request with its path. With `greets`, it sends its settings before the client has sent anything."""

    daemon_threads = True

    def __init__(self, tls=None, greets=True):
        super().__init__(("127.0.0.1", 0), Http2Handler)
        self.tls, self.greets, self.requests = tls, greets, []
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()


class Http2Handler(socketserver.BaseRequestHandler):
    def handle(self):
        with suppress(OSError, H2Error):
            tls = self.server.tls
            with tls.wrap_socket(self.request, server_side=True) if tls else self.request as peer:
                self._serve(peer)

    def _serve(self, peer):
        http, heads = H2Connection(H2Configuration(client_side=False, header_encoding="utf-8")), {}
        http.initiate_connection()
        if self.server.greets:
            peer.sendall(http.data_to_send())
        while data := peer.recv(65536):
            for event in http.receive_data(data):
                if isinstance(event, RequestReceived):
                    heads[event.stream_id] = dict(event.headers)
                elif isinstance(event, DataReceived):
                    http.acknowledge_received_data(event.flow_controlled_length, event.stream_id)
                elif isinstance(event, StreamEnded):
                    head = heads[event.stream_id]
                    self.server.requests.append(f"{head[':method']} {head[':path']}")
                    if head[":path"] == "/garbled":
                        peer.sendall(http.data_to_send() + b"\0\0\1\0\0\0\0\0\0x")
                        continue
                    http.send_headers(event.stream_id, [(":status", "200"), ("content-type", "application/json")])
                    http.send_data(event.stream_id, json.dumps({"path": head[":path"]}).encode(), end_stream=True)
            peer.sendall(http.data_to_send())
