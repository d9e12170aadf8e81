"""Runs, and the graph as one caller sees it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from lakegraph.model.entities import Entity, EntityKind
from lakegraph.model.paging import Page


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


class Confidence(StrEnum):
    """Strongest first."""

    OBSERVED = "OBSERVED"
    DECLARED = "DECLARED"
    PARSED = "PARSED"


@dataclass(frozen=True, slots=True)
class Run:
    run_id: str
    state: RunState
    started_at: datetime | None
    ended_at: datetime | None
    first_event_at: datetime


@dataclass(frozen=True, slots=True)
class Alias:
    name: str
    reason: str


@dataclass(frozen=True, slots=True)
class LineageRequest:
    direction: LineageDirection = LineageDirection.BOTH
    depth: int | None = 3
    max_nodes: int = 1000


@dataclass(frozen=True, slots=True)
class LineageNode:
    key: str
    kind: EntityKind
    entity: Entity | None
    hops: int
    has_more_upstream: bool
    has_more_downstream: bool


@dataclass(frozen=True, slots=True)
class LineageEdge:
    key: str
    from_key: str
    to_key: str
    kind: LineageEdgeKind
    sources: Sequence[str]
    confidence: Confidence
    last_seen_at: datetime | None


@dataclass(frozen=True, slots=True)
class SourceWarning:
    source: str
    message: str


@dataclass(frozen=True, slots=True)
class LineageGraph:
    nodes: Sequence[LineageNode]
    edges: Sequence[LineageEdge]
    truncated: bool
    warnings: Sequence[SourceWarning]


@dataclass(frozen=True, slots=True)
class Impact:
    node: LineageNode
    path: Sequence[LineageNode]


@dataclass(eq=False)
class ImpactPage(Page[Impact]):
    truncated: bool
    warnings: Sequence[SourceWarning]
