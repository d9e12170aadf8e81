"""Column lineage, both as it is stored and as one caller is shown it."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from itertools import repeat
from typing import NamedTuple, TypeAlias

from lakegraph.model.entities import Entity


class Hop(NamedTuple):
    """One hop of lineage, from an origin to a target, either through a job or directly."""

    origin: int
    job: int | None
    target: int


# A plain tuple equals its `Hop`, and is made in a tenth of the time.
HopKey: TypeAlias = tuple[int, int | None, int]


class ColumnEdge(NamedTuple):
    """One stored column-level edge of a hop."""

    column: tuple[str, ...]
    to: tuple[str, ...] | None
    is_indirect: bool
    confidence: str


class ColumnEdgeIndex:
    """Finds links by the dotted path at one of their ends."""

    __slots__ = ("_links", "_texts")

    def __init__(self, links: Sequence[ColumnEdge], *, by_target: bool, keeps_case: bool) -> None:
        paths = (link.to or () if by_target else link.column for link in links)
        texts = list(map(dotted, paths, repeat(keeps_case)))
        order = sorted(range(len(links)), key=texts.__getitem__)
        self._texts, self._links = [texts[at] for at in order], [links[at] for at in order]

    def overlapping(self, wanted: Iterable[str]) -> list[ColumnEdge]:
        """Return the links whose path is a wanted one, is inside one, or contains one.

        So a struct matches when a member does, and each member when the struct does.
        """
        texts, links = self._texts, self._links
        # A link that filters the whole target has no path, and affects each of its columns.
        found = [] if not texts or texts[0] else links[: bisect_right(texts, "")]
        for text in wanted:
            for at in range(bisect_left(texts, text), len(texts)):
                if (other := texts[at]) == text or other.startswith(f"{text}."):
                    found.append(links[at])
                elif not other.startswith(text):
                    break
            while "." in text:
                text = text.rpartition(".")[0]
                found += links[bisect_left(texts, text) : bisect_right(texts, text)]
        return found


@lru_cache(maxsize=1 << 14)
def dotted(path: tuple[str, ...], keeps_case: bool) -> str:
    """Return the form in which column paths are compared.

    It is dotted text, since producers do not say whether a dot is part of a name.
    """
    return ".".join(path) if keeps_case else ".".join(path).lower()


class HopColumns:
    """One hop's stored column lineage. A walk needs few links, so they are decoded on first use."""

    __slots__ = ("_indexes", "_links", "is_complete", "lacks_filters", "size_bytes")

    def __init__(
        self,
        read: Callable[[], Iterable[ColumnEdge]],
        size_bytes: int,
        is_complete: bool,
        *,
        lacks_filters: bool = False,
    ) -> None:
        self.size_bytes = size_bytes
        self.is_complete = is_complete
        # True if it has every column whose values flow, but others may still filter or join.
        self.lacks_filters = lacks_filters
        self._links: Callable[[], Iterable[ColumnEdge]] | tuple[ColumnEdge, ...] = read
        self._indexes: list[ColumnEdgeIndex | None] = [None] * 4

    @property
    def links(self) -> Sequence[ColumnEdge]:
        if not isinstance(links := self._links, tuple):
            links = self._links = tuple(links())
        return links

    def index(self, by_target: bool, keeps_case: bool) -> ColumnEdgeIndex:
        at = by_target * 2 + keeps_case
        if (index := self._indexes[at]) is None:
            index = ColumnEdgeIndex(self.links, by_target=by_target, keeps_case=keeps_case)
            self._indexes[at] = index
        return index


@dataclass(slots=True, eq=False)
class EdgeColumnsKey:
    """The key for loading an edge's column lineage on demand, since that costs engine calls."""

    target: Entity
    # The value is None where the origin, or the job between, is hidden.
    origins: Mapping[Hop, Entity | None]
    at: datetime | None
    # For a graph of one column: the only mappings to show.
    taken: Mapping[HopKey, Collection[ColumnEdge]] | None


class ExpressionKey(NamedTuple):
    """The key for loading a mapping's expression on demand."""

    edge: EdgeColumnsKey
    from_key: str
    from_column: str
    to_column: str


@dataclass(slots=True)
class ColumnMapping:
    from_key: str
    from_column: str
    to_column: str | None
    indirect: bool
    confidence: str
    edge: EdgeColumnsKey = field(compare=False, repr=False)

    @property
    def expression_key(self) -> ExpressionKey | None:
        if self.to_column is None:
            return None
        return ExpressionKey(self.edge, self.from_key, self.from_column, self.to_column)


class EdgeColumns(NamedTuple):
    """An edge's column mappings, and whether they are all that it has."""

    # None if the mappings are unknown.
    mappings: Sequence[ColumnMapping] | None
    is_complete: bool
