"""Outgoing webhooks, signed as the Standard Webhooks specification says."""

import base64
import hmac
import secrets
import time

from e2e_verification.demo.accounts import WEBHOOK_SECRET

TIMEOUT_SECONDS = 3


def signature(secret: str, message_id: str, timestamp: int, body: str) -> str:
    """Sign a webhook as the Standard Webhooks specification says."""
    key = base64.b64decode(secret.removeprefix("whsec_"))
    digest = hmac.digest(key, f"{message_id}.{timestamp}.{body}".encode(), "sha256")
    return f"v1,{base64.b64encode(digest).decode()}"


def deliver(url: str, body: str) -> bool:
    """Send the event once, and say whether the receiver accepted it."""
    import httpx  # Most runs of the shop send nothing.

    message_id, timestamp = f"msg_{secrets.token_hex(12)}", int(time.time())
    headers = {
        "content-type": "application/json",
        "webhook-id": message_id,
        "webhook-timestamp": str(timestamp),
        "webhook-signature": signature(WEBHOOK_SECRET, message_id, timestamp, body),
    }
    try:
        return httpx.post(url, content=body, headers=headers, timeout=TIMEOUT_SECONDS, trust_env=False).is_success
    except (httpx.HTTPError, httpx.InvalidURL):
        return False
