"""Column lineage: as it is known, and as one caller is shown it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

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
