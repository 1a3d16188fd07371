"""Mappings and lists that remember where a document wrote them."""

from typing import Any, TypeAlias

Key: TypeAlias = str | int
# The way from the top of the file, linked backwards so that siblings share it: (the parent's trail, the key).
Trail: TypeAlias = "tuple[Trail, Key] | None"


class MappingNode(dict[str, Any]):
    __slots__ = ("file", "line", "lines", "trail")
    file: str
    line: int
    lines: dict[str, int]
    trail: Trail


class ListNode(list[Any]):
    __slots__ = ("file", "line", "lines", "trail")
    file: str
    line: int
    lines: list[int]
    trail: Trail


Node: TypeAlias = MappingNode | ListNode


def holds(value: object, key: Key) -> bool:
    if isinstance(value, list):
        return isinstance(key, int) and 0 <= key < len(value)
    return isinstance(value, dict) and key in value


def keys_to(trail: Trail) -> list[Key]:
    keys = []
    while trail is not None:
        trail, key = trail
        keys.append(key)
    return keys[::-1]


def key_path(keys: list[Key]) -> str:
    """`steps[1].args.only`"""
    return "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in keys if key != "").removeprefix(".")


def plain(value: Any) -> Any:
    """The same value, made of ordinary dicts and lists."""
    if type(value) is MappingNode:
        return {key: plain(item) for key, item in value.items()}
    if type(value) is ListNode:
        return [plain(item) for item in value]
    return value
