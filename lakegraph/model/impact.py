"""Impact analysis: what a change affects downstream, and what a planned one would break."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from enum import StrEnum
from typing import NamedTuple

from lakegraph.model.annotations import Owner
from lakegraph.model.contracts import ContractPromise
from lakegraph.model.entities import Column, Dataset
from lakegraph.model.lineage import LineageNode, SourceWarning
from lakegraph.model.paging import Page
from lakegraph.model.urn import Ref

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
    LOGIC = "LOGIC"


class TypeChange(StrEnum):
    WIDENING = "WIDENING"
    NARROWING = "NARROWING"
    CONVERSION = "CONVERSION"
    UNKNOWN = "UNKNOWN"


class ProposedChange(NamedTuple):
    """A change to one dataset or column, as a caller describes it."""

    ref: Ref
    column: str | None
    change: PlannedChange
    # For a retype. The old type defaults to the column's present one.
    old_type: str | None = None
    new_type: str | None = None
    # The datasets that are changed with it, and then no longer use it.
    adapted: Sequence[Ref] = ()


class ProposedCopy(NamedTuple):
    """A column that is to take its values from one that exists."""

    ref: Ref
    column: str
    into: str


class CarriedTags(NamedTuple):
    """The governed tags that a proposed copy would take from its origin."""

    origin: Column
    into: str
    tags: Sequence[str]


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
    dataset: Dataset
    # None for a whole dataset, and for a column that no source has listed.
    column: Column | None
    type_change: TypeChange | None
    truncated: bool
    warnings: Sequence[SourceWarning]
    doubts: Sequence[str]
    untraced: Sequence[UntracedUse]
    sources: Sequence[ConsultedSource]
    broken_contracts: Sequence[ContractPromise]
    breaks: Sequence[Breakage] = ()
    may_break: Sequence[Breakage] = ()
    # What a widened column reaches.
    affected: Sequence[Breakage] = ()

    @property
    def owners(self) -> list[Owner]:
        reached = (*self.breaks, *self.may_break, *self.affected)
        return sorted({owner for each in reached for owner in each.owners}, key=str)

    @property
    def safe(self) -> bool:
        if self.broken_contracts:
            return False
        if self.type_change is TypeChange.WIDENING:
            return True
        return not (self.breaks or self.may_break or self.truncated or self.warnings or self.doubts)


@dataclass(frozen=True, slots=True)
class ChangeSetCheck:
    # One for each change, or None if its dataset or column was not found.
    checks: Sequence[ChangeCheck | None]
    carried_tags: Sequence[CarriedTags]

    @property
    def safe(self) -> bool:
        return not self.carried_tags and all(check and check.safe for check in self.checks)
