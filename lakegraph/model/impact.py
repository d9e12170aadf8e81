"""What a change reaches, and what a planned one would break."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from lakegraph.model.annotations import Owner
from lakegraph.model.lineage import LineageNode, SourceWarning
from lakegraph.model.paging import Page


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
class ChangeCheck:
    breaks: Sequence[Breakage]
    may_break: Sequence[Breakage]
    truncated: bool
    warnings: Sequence[SourceWarning]
    doubts: Sequence[str]

    @property
    def owners(self) -> list[Owner]:
        reached = (*self.breaks, *self.may_break)
        return sorted({owner for each in reached for owner in each.owners}, key=str)

    @property
    def safe(self) -> bool:
        return not (self.breaks or self.may_break or self.truncated or self.warnings or self.doubts)
