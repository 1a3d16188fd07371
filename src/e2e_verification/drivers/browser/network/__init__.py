"""Puts the browser's requests and WebSockets before the guard, and records them."""
