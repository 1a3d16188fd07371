"""Servers that stand in for what the target calls: a webhook's receiver, another API, a language model."""
