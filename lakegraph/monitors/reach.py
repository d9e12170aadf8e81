"""Reachability in a graph that is in memory."""

from collections.abc import Iterable, Mapping
from typing import TypeVar

T = TypeVar("T")


def reachable(starts: Iterable[T], edges: Mapping[T, Iterable[T]]) -> set[T]:
    """Return what one or more edges lead to. A start is among them only if it is reached."""
    found, queue = set[T](), list(starts)
    while queue:
        new = set(edges.get(queue.pop(), ())) - found
        found |= new
        queue += new
    return found
