"""Measure how deeply parsed JSON or TOML nests, with no recursion."""

from typing import Any


def is_deeper(value: Any, depth: int) -> bool:
    """Return whether dicts or lists nest more than `depth` deep in a value."""
    level = [value]
    for _ in range(depth + 1):
        containers = [item for item in level if isinstance(item, dict | list)]
        if not containers:
            return False
        level = []
        for container in containers:
            level += container.values() if isinstance(container, dict) else container
    return True
