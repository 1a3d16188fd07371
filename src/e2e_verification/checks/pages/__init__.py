"""The parts of a page action. Only `roles` may be imported where Playwright might be missing."""
