"""Job runs, and the lineage graph as one caller sees it."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import IntEnum, StrEnum
from operator import attrgetter
from typing import NamedTuple, Protocol, TypeVar

from lakegraph.model.entities import Entity, EntityKind, ExternalDataset, Table
from lakegraph.model.mappings import EdgeColumnsKey
from lakegraph.model.urn import Ref

# The built-in sources, which need no configuration: users' edits, and engines' view definitions.
MANUAL_SOURCE = "manual"
VIEWS_SOURCE = "views"
# The source of the renames that an engine's own ids show.
SNAPSHOT_SOURCE = "engine snapshot"
BUILT_IN_SOURCES = frozenset({MANUAL_SOURCE, VIEWS_SOURCE})
# The source of what Trino's event listener posts. No configured source can have this name.
TRINO_EVENTS_SOURCE = "trino listener"


class Lifecycle(IntEnum):
    """What a statement did to a dataset as a whole. Runs store the numbers."""

    KEPT = 0
    DROPPED = 1
    OVERWRITTEN = 2
    # It was created anew, so nothing that wrote it before does so any more.
    RECREATED = 3


class Absence(StrEnum):
    """Why an entity is left out of lists and of search."""

    # It still opens by its name, with the jobs that go on reading it.
    DROPPED = "dropped"
    DELETED = "deleted"


class RunState(StrEnum):
    RUNNING = "RUNNING"
    COMPLETED = "COMPLETED"
    FAILED = "FAILED"
    ABORTED = "ABORTED"
    UNKNOWN = "UNKNOWN"


class LineageDirection(StrEnum):
    UPSTREAM = "UPSTREAM"
    DOWNSTREAM = "DOWNSTREAM"
    BOTH = "BOTH"


class LineageEdgeKind(StrEnum):
    INPUT = "INPUT"
    OUTPUT = "OUTPUT"
    DERIVES = "DERIVES"
    REPLICATES = "REPLICATES"
    FEEDS = "FEEDS"


EDGES_OF_JOBS = (LineageEdgeKind.INPUT, LineageEdgeKind.OUTPUT)


class Confidence(StrEnum):
    """How an edge is known. The members are in order, strongest first."""

    OBSERVED = "OBSERVED"
    DECLARED = "DECLARED"
    PARSED = "PARSED"


_BY_STRENGTH = list(Confidence)
_STRENGTH_RANKS = {each.value: rank for rank, each in enumerate(_BY_STRENGTH)}


def strongest(confidences: Iterable[str]) -> Confidence:
    return _BY_STRENGTH[min(map(_STRENGTH_RANKS.__getitem__, confidences))]


@dataclass(frozen=True, slots=True)
class Run:
    """One run of a job or flow."""

    row_id: int
    # The id of its job's name.
    job_id: int
    run_id: str
    state: RunState
    started_at: datetime | None
    ended_at: datetime | None
    first_event_at: datetime

    @property
    def duration_seconds(self) -> float | None:
        if self.started_at and self.ended_at and self.started_at <= self.ended_at:
            return (self.ended_at - self.started_at).total_seconds()
        return None


class RunDetail(StrEnum):
    """The keys under which a run's details are stored."""

    ERROR = "error"
    # The id of the parent job's name, and the parent run's own id.
    PARENT = "parent"
    NOMINAL_TIMES = "nominal times"
    TAGS = "tags"
    # These two are followed by the id of a dataset's name.
    READ = "read "
    WRITTEN = "written "


class Volume(NamedTuple):
    """How much of one dataset a run read or wrote."""

    row_count: int | None = None
    byte_count: int | None = None


@dataclass(frozen=True, slots=True)
class RunDataset:
    """An input or output of one run."""

    dataset: Entity
    # Nobody has decided yet whether the caller may be told this.
    volume: Volume
    # All the datasets of its run, with None for each that is hidden.
    beside: tuple[Entity | None, ...]


class RunFilter(NamedTuple):
    states: frozenset[RunState] | None = None
    since: datetime | None = None
    until: datetime | None = None
    flow: Ref | None = None
    platforms: frozenset[str] | None = None


@dataclass(frozen=True, slots=True)
class Alias:
    """A name that a source gave a dataset."""

    name: str
    reason: str


class UnmatchedReason(StrEnum):
    NOT_LISTED = "NOT_LISTED"
    OTHER_SYSTEM = "OTHER_SYSTEM"


@dataclass(frozen=True, slots=True)
class UnmatchedName:
    """A name that a source reported, and that matches no engine's table."""

    dataset: ExternalDataset
    reason: UnmatchedReason
    candidates: Sequence[Table]


@dataclass(frozen=True, slots=True)
class Coverage:
    """How many of one platform's datasets have lineage, and how many have column lineage."""

    platform: str
    dataset_count: int
    with_lineage_count: int
    with_column_lineage_count: int

    @property
    def lineage_share(self) -> float:
        return self.with_lineage_count / self.dataset_count

    @property
    def column_lineage_share(self) -> float:
        return self.with_column_lineage_count / self.dataset_count


@dataclass(frozen=True, slots=True)
class LineageRequest:
    direction: LineageDirection = LineageDirection.BOTH
    depth: int | None = 3
    max_nodes: int = 1000
    column: str | None = None
    platforms: frozenset[str] | None = None
    collapse_jobs: bool = False
    as_of: datetime | None = None


@dataclass(frozen=True, slots=True)
class ProjectRequest:
    """The arguments for the graph of a whole workspace, or of one source."""

    source: str | None
    max_nodes: int
    collapse_jobs: bool
    as_of: datetime | None


# Nodes are created by the thousand, and a frozen class takes three times as long.
@dataclass(slots=True, eq=False)
class LineageNode:
    """A node of a lineage graph. `entity` is None if it is hidden from the caller."""

    key: str
    kind: EntityKind
    entity: Entity | None
    hops: int
    has_more_upstream: bool
    has_more_downstream: bool


class StoredEdge(NamedTuple):
    """An edge between two entity ids, before any check of who may see them."""

    from_id: int
    to_id: int
    kind: str
    is_current: bool
    sources: Sequence[str]
    confidence: str
    last_seen_at: datetime


class EdgeDetails(Protocol):
    """Looks up the parts of an edge that are worked out only when they are asked for."""

    def via_jobs(self, stored: StoredEdge) -> Sequence[LineageNode]: ...

    def columns_key(self, stored: StoredEdge) -> EdgeColumnsKey | None: ...


@dataclass(slots=True, eq=False)
class LineageEdge:
    from_key: str
    to_key: str
    kind: str
    stored: StoredEdge
    details: EdgeDetails

    sources = property(attrgetter("stored.sources"))
    confidence = property(attrgetter("stored.confidence"))
    last_seen_at = property(attrgetter("stored.last_seen_at"))

    @property
    def key(self) -> str:
        ends = f"{self.from_key} {self.stored.kind} {self.to_key}"
        return hashlib.blake2b(ends.encode(), digest_size=16).hexdigest()

    @property
    def via_jobs(self) -> Sequence[LineageNode]:
        return self.details.via_jobs(self.stored)

    @property
    def columns_key(self) -> EdgeColumnsKey | None:
        """What is needed to load the edge's column lineage, or None if it can show none."""
        return self.details.columns_key(self.stored)


@dataclass(frozen=True, slots=True)
class SourceWarning:
    """Says that a source's lineage may be stale or incomplete."""

    source: str
    message: str


@dataclass(frozen=True, slots=True)
class LineageGraph:
    nodes: Sequence[LineageNode]
    edges: Sequence[LineageEdge]
    truncated: bool
    warnings: Sequence[SourceWarning]


@dataclass(frozen=True, slots=True)
class EdgeChange:
    """An edge whose columns differ between two dates."""

    before: LineageEdge
    after: LineageEdge


@dataclass(frozen=True, slots=True)
class LineageDiff:
    """The same lineage graph at two times, and what differs between them."""

    before: LineageGraph
    after: LineageGraph
    changed_edges: Sequence[EdgeChange]

    @property
    def added_nodes(self) -> list[LineageNode]:
        return _only_in(self.after.nodes, self.before.nodes)

    @property
    def removed_nodes(self) -> list[LineageNode]:
        return _only_in(self.before.nodes, self.after.nodes)

    @property
    def added_edges(self) -> list[LineageEdge]:
        return _only_in(self.after.edges, self.before.edges)

    @property
    def removed_edges(self) -> list[LineageEdge]:
        return _only_in(self.before.edges, self.after.edges)

    @property
    def truncated(self) -> bool:
        return self.before.truncated or self.after.truncated


_Keyed = TypeVar("_Keyed", LineageNode, LineageEdge)


def _only_in(these: Sequence[_Keyed], those: Sequence[_Keyed]) -> list[_Keyed]:
    keys = {each.key for each in those}
    return [each for each in these if each.key not in keys]


class CodeLocation(NamedTuple):
    url: str | None
    repository: str | None
    path: str | None
    revision: str | None
