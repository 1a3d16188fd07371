"""A webhook receiver with one route for each signature scheme: python target.py --port 8081 [--fault NAME]."""

import argparse
import base64
import hmac
import json
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SECRET = "whsec_c2FtcGxlLXJlY2VpdmVyLWtleS0wMDAx"  # A sample; sample.env holds the same.
TOLERANCE_SECONDS = 300
FAULTS = ("no-check", "parsed-body", "hex-for-base64", "empty-secret", "old-timestamp")

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--port", type=int, default=8081)
parser.add_argument("--fault", choices=FAULTS)
options = parser.parse_args()
events = {}


def as_hex(key, message):
    return hmac.digest(key, message, "sha256").hex()


def as_base64(key, message):
    if options.fault == "hex-for-base64":
        return as_hex(key, message)
    return base64.b64encode(hmac.digest(key, message, "sha256")).decode()


def same(offered, right):
    return hmac.compare_digest((offered or "").encode(), right.encode())


def recent(timestamp):
    if not timestamp.isdecimal():
        return False
    return options.fault == "old-timestamp" or abs(time.time() - int(timestamp)) <= TOLERANCE_SECONDS


def standard(secret, headers, body):
    key, timestamp = base64.b64decode(secret.removeprefix("whsec_")), headers.get("webhook-timestamp", "")
    right = "v1," + as_base64(key, f"{headers.get('webhook-id')}.{timestamp}.".encode() + body)
    return recent(timestamp) and any(same(each, right) for each in headers.get("webhook-signature", "").split())


def github(secret, headers, body):
    return same(headers["X-Hub-Signature-256"], "sha256=" + as_hex(secret.encode(), body))


def stripe(secret, headers, body):
    parts = dict(part.partition("=")[::2] for part in headers.get("Stripe-Signature", "").split(","))
    timestamp = parts.get("t", "")
    return recent(timestamp) and same(parts.get("v1"), as_hex(secret.encode(), f"{timestamp}.".encode() + body))


def shopify(secret, headers, body):
    return same(headers["X-Shopify-Hmac-SHA256"], as_base64(secret.encode(), body))


def slack(secret, headers, body):
    timestamp = headers.get("X-Slack-Request-Timestamp", "")
    right = "v0=" + as_hex(secret.encode(), f"v0:{timestamp}:".encode() + body)
    return recent(timestamp) and same(headers["X-Slack-Signature"], right)


def own(secret, headers, body):
    return same(headers["X-Partner-Signature"], hmac.digest(secret.encode(), body, "sha512").hex())


SCHEMES = {"standard": standard, "github": github, "stripe": stripe, "shopify": shopify, "slack": slack, "hmac": own}


def is_genuine(scheme, headers, body):
    if options.fault == "no-check":
        return True
    if options.fault == "parsed-body":
        body = json.dumps(json.loads(body)).encode()
    # While a secret is rotated there are two. The fault leaves the old one unset.
    secrets = [SECRET, ""] if options.fault == "empty-secret" else [SECRET]
    return any(scheme(secret, headers, body) for secret in secrets)


class Receiver(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path == "/health":
            return self.reply(200, {"status": "ok"})
        event = events.get(self.path.removeprefix("/events/"))
        return self.reply(200, event) if event else self.reply(404, {"error": "no such event"})

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        scheme = SCHEMES.get(self.path.removeprefix("/hooks/"))
        if scheme is None:
            return self.reply(404, {"error": "no such hook"})
        if not is_genuine(scheme, self.headers, body):
            return self.reply(401, {"error": "bad signature"})
        event = json.loads(body)
        events[event["id"]] = event
        return self.reply(200, {"received": event["id"]})

    def do_DELETE(self):
        event = events.pop(self.path.removeprefix("/events/"), None)
        return self.reply(200, event) if event else self.reply(404, {"error": "no such event"})

    def reply(self, status, value):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(value).encode())

    def log_message(self, *_):
        pass


with ThreadingHTTPServer(("127.0.0.1", options.port), Receiver) as server:
    print(f"http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()
