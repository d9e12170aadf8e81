"""Matches a name that a user typed to a listed one."""

from collections.abc import Iterable, Sequence
from typing import Protocol, TypeVar

from lakegraph.model.entities import Column


class Named(Protocol):
    @property
    def name(self) -> str: ...


N = TypeVar("N", bound=Named)


def pick(candidates: Iterable[N], name: str) -> N | None:
    """Return the candidate with exactly this name, or else the only one that differs by case."""
    folded = name.lower()
    alike = [candidate for candidate in candidates if candidate.name.lower() == folded]
    if len(alike) == 1:
        return alike[0]
    return next((candidate for candidate in alike if candidate.name == name), None)


def pick_column(columns: Sequence[Column], parts: Sequence[str]) -> Column | None:
    column = pick(columns, parts[0])
    if column is None or len(parts) == 1:
        return column
    return pick_column(column.fields, parts[1:])
