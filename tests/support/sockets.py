"""A WebSocket server for browser tests."""

import base64
import hashlib
import re
import socketserver
import threading


class SocketServer(socketserver.ThreadingTCPServer):
    """Accepts WebSockets, greets each, and keeps the paths of those that sent a text frame."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), SocketHandler)
        self.url, self.written = f"http://127.0.0.1:{self.server_address[1]}", []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()


class SocketHandler(socketserver.BaseRequestHandler):
    def handle(self):
        head = self.request.recv(65536)
        if key := re.search(rb"Sec-WebSocket-Key: (\S+)", head):
            proof = base64.b64encode(hashlib.sha1(key[1] + b"258EAFA5-E914-47DA-95CA-C5AB0DC85B11").digest())
            upgrade = b"HTTP/1.1 101 OK\r\nUpgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Accept: "
            self.request.sendall(upgrade + proof + b"\r\n\r\n\x81\x05hello")
            if self.request.recv(65536).startswith(b"\x81"):
                self.server.written.append(head.split()[1].decode())
