"""Column lineage: as it is known, and as one caller is shown it."""

import sys
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from lakegraph.model.batches import grouped
from lakegraph.model.entities import Entity


class Crossing(NamedTuple):
    """From one entity to the next, by way of a job or directly."""

    origin: int
    job: int | None
    target: int


class StoredLink(NamedTuple):
    column: tuple[str, ...]
    to: tuple[str, ...] | None
    is_indirect: bool
    confidence: str


class LinkIndex:
    """Finds links by the dotted path at one of their ends."""

    def __init__(self, links: Iterable[StoredLink], *, by_target: bool, keeps_case: bool) -> None:
        self._fold = str if keeps_case else str.lower
        texts = grouped(
            links, lambda k: self._fold(".".join((k.to if by_target else k.column) or ()))
        )
        # What filters the whole target bears on each of its columns.
        self._always = texts.pop("", [])
        self._exact = {sys.intern(text): tuple(alike) for text, alike in texts.items()}
        self._nested = [text for text in texts if "." in text]

    def overlapping(self, texts: Iterable[str]) -> list[StoredLink]:
        """A struct is hit when a member is, and each member when the struct is."""
        found = self._always.copy()
        for text in map(self._fold, texts):
            found += self._exact.get(text, ())
            for member in self._nested:
                found += self._exact[member] if member.startswith(f"{text}.") else ()
            while "." in text:
                text = text.rpartition(".")[0]
                found += self._exact.get(text, ())
        return found


class KnownColumns:
    """All that is known of one crossing."""

    __slots__ = ("_indexes", "is_complete", "links")

    def __init__(self, links: Iterable[StoredLink], is_complete: bool) -> None:
        self.links = tuple(links)
        self.is_complete = is_complete
        self._indexes: list[LinkIndex | None] = [None] * 4

    def index(self, *, by_target: bool, keeps_case: bool) -> LinkIndex:
        at = by_target * 2 + keeps_case
        if (index := self._indexes[at]) is None:
            index = LinkIndex(self.links, by_target=by_target, keeps_case=keeps_case)
            self._indexes[at] = index
        return index


@dataclass(slots=True, eq=False)
class Feed:
    """What finds an edge's columns. That costs engine calls, and so waits to be asked for."""

    target: Entity
    # None where the origin, or the job between, is hidden.
    origins: Mapping[Crossing, Entity | None]
    at: datetime | None
    # With a column: the only mappings to show.
    taken: Mapping[Crossing, Collection[StoredLink]] | None


@dataclass(frozen=True, slots=True)
class ColumnMapping:
    from_key: str
    from_column: str
    to_column: str | None
    indirect: bool
    confidence: str


class EdgeColumns(NamedTuple):
    # None is unknown.
    mappings: Sequence[ColumnMapping] | None
    is_complete: bool
