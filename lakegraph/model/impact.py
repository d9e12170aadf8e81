"""Impact analysis: what a change affects downstream, and what a planned one would break."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from enum import StrEnum

from lakegraph.model.annotations import Owner
from lakegraph.model.lineage import LineageNode, SourceWarning
from lakegraph.model.paging import Page

# For this long, a logged query counts as evidence that a change is unsafe.
RECENT = timedelta(days=30)


@dataclass(frozen=True, slots=True)
class Impact:
    """Something downstream that a change affects, and the lineage path to it."""

    node: LineageNode
    path: Iterable[LineageNode]
    columns: Sequence[str] | None
    known_columns: Sequence[str]
    certain: bool
    whole: bool


@dataclass(eq=False)
class ImpactPage(Page[Impact]):
    truncated: bool
    warnings: Sequence[SourceWarning]


class PlannedChange(StrEnum):
    DROP = "DROP"
    RENAME = "RENAME"
    RETYPE = "RETYPE"


@dataclass(frozen=True, slots=True)
class Breakage:
    """A dataset, job or asset that depends on what is to change."""

    node: LineageNode
    path: Iterable[LineageNode]
    columns: Sequence[str]
    owners: Sequence[Owner]


@dataclass(frozen=True, slots=True)
class UntracedUse:
    """A statement that names the dataset, but from which no lineage edge could be built."""

    source: str
    # Where the statement is, or None if that would name something hidden from the caller.
    place: str | None
    cause: str


@dataclass(frozen=True, slots=True)
class ConsultedSource:
    """A source whose lineage a change check used."""

    name: str
    is_watching: bool


@dataclass(frozen=True, slots=True)
class ChangeCheck:
    breaks: Sequence[Breakage]
    may_break: Sequence[Breakage]
    truncated: bool
    warnings: Sequence[SourceWarning]
    doubts: Sequence[str]
    untraced: Sequence[UntracedUse]
    sources: Sequence[ConsultedSource]

    @property
    def owners(self) -> list[Owner]:
        reached = (*self.breaks, *self.may_break)
        return sorted({owner for each in reached for owner in each.owners}, key=str)

    @property
    def safe(self) -> bool:
        return not (self.breaks or self.may_break or self.truncated or self.warnings or self.doubts)
