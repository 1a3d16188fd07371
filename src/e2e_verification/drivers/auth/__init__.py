"""Logs roles in, and confirms that their sessions are alive."""
