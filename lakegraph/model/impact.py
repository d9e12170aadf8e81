"""What a change reaches, and what a planned one would break."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from enum import StrEnum

from lakegraph.model.annotations import Owner
from lakegraph.model.lineage import LineageNode, SourceWarning
from lakegraph.model.paging import Page

# How long a logged query speaks against a change.
RECENT = timedelta(days=30)


@dataclass(frozen=True, slots=True)
class Impact:
    node: LineageNode
    path: Sequence[LineageNode]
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
    node: LineageNode
    path: Sequence[LineageNode]
    columns: Sequence[str]
    owners: Sequence[Owner]


@dataclass(frozen=True, slots=True)
class UntracedUse:
    """A statement that names the dataset, and from which no edge could be drawn."""

    source: str
    # None where it would name something hidden.
    place: str | None
    cause: str


@dataclass(frozen=True, slots=True)
class ConsultedSource:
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
