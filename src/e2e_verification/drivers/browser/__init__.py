"""Chromium under the guard. Only `locate` may be imported where Playwright might be missing."""
