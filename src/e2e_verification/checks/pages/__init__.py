"""The parts of a page action. Only `role_checks` may be imported where Playwright might be missing."""
