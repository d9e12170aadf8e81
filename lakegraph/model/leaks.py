"""Leaks: columns that a user is denied, paired with the copies of them that the user can read."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from lakegraph.model.annotations import Owner, OwnerStatus
from lakegraph.model.entities import Column, Entity, Table
from lakegraph.model.lineage import SourceWarning
from lakegraph.model.paging import Page
from lakegraph.model.paths import TablePath, qualified_name

_CONDITIONAL_MASK = "The copy has a mask that depends on who reads it."


class Restriction(StrEnum):
    """How an engine keeps a column's values from a user."""

    COLUMN_DENIED = "COLUMN_DENIED"
    MASKED = "MASKED"
    TABLE_DENIED = "TABLE_DENIED"


@dataclass(eq=False)
class TableRights:
    """What one user may read of one table, as one catalog lists it."""

    is_denied: bool = False
    # False if the user is denied the table's whole catalog.
    has_catalog: bool = True
    denied: set[str] = field(default_factory=set)
    masked: set[str] = field(default_factory=set)
    # Those of `masked` whose mask may let this user's values through.
    conditional: set[str] = field(default_factory=set)
    # For a view: the columns behind it that reach the user masked, in the engine's spelling.
    masked_behind: set[tuple[TablePath, str]] = field(default_factory=set)
    # Why the other columns are not known to be readable.
    doubt: str | None = None
    is_confirmed: bool = False

    @property
    def restricts_any(self) -> bool:
        return bool(self.is_denied or self.denied or self.masked)

    def restriction(self, column: str) -> Restriction | None:
        if self.is_denied:
            return Restriction.TABLE_DENIED
        if column in self.denied:
            return Restriction.COLUMN_DENIED
        return Restriction.MASKED if column in self.masked else None

    def may_read(self, column: str) -> bool:
        return self.restriction(column) is None or column in self.conditional

    def doubt_about(self, column: str) -> str | None:
        return _CONDITIONAL_MASK if column in self.conditional else self.doubt


class ValueFlow(StrEnum):
    """How much of a column's values a copy keeps. The members go from the most to the least."""

    COPIED = "COPIED"
    HASHED = "HASHED"
    AGGREGATED = "AGGREGATED"

    @property
    def weakness(self) -> int:
        return _WEAKNESS[self]


_WEAKNESS = {flow: index for index, flow in enumerate(ValueFlow)}


class LeakGapCode(StrEnum):
    """Why a report may lack some leaks."""

    CANNOT_ASK = "CANNOT_ASK"
    GROUPS_UNKNOWN = "GROUPS_UNKNOWN"
    MASKS_UNKNOWN = "MASKS_UNKNOWN"
    UNAVAILABLE = "UNAVAILABLE"
    NO_ACCESS = "NO_ACCESS"
    NO_LINEAGE = "NO_LINEAGE"
    NO_COLUMN_LINEAGE = "NO_COLUMN_LINEAGE"
    UNSEEN_STEP = "UNSEEN_STEP"


class LeakGap(NamedTuple):
    """One thing that a report could not check. It names only what the caller sees."""

    code: LeakGapCode
    message: str
    # The first few of the catalogs, tables or hops that it is about, and how many those are.
    names: Sequence[str]
    name_count: int


class TableColumn(NamedTuple):
    """A top-level column, as one catalog lists it."""

    table: Table
    column: Column

    @property
    def name(self) -> str:
        return f"{qualified_name(self.table.path)}.{self.column.path}"


class LeakStep(NamedTuple):
    """One column on the path of a leak, with how it is made from the one before."""

    column: Column
    job: Entity | None
    sources: Sequence[str]
    flow: ValueFlow


class Trail(NamedTuple):
    """A path to a copy, as a linked list. The paths into one copy share their ends."""

    step: LeakStep
    rest: "Trail | None"
    # That of its weakest step.
    flow: ValueFlow


class LeakAcceptance(NamedTuple):
    """A steward's decision that the leaks from one place into another are intended."""

    origin: Entity
    copy: Entity
    # None stands for every user.
    user: str | None
    reason: str
    actor: str
    at: datetime


@dataclass(eq=False)
class Leak:
    """A column that is kept from a user, and a copy of it that they can read."""

    denied: TableColumn
    readable: TableColumn
    restriction: Restriction
    # From the column after the origin to the copy. It is None for a second catalog.
    trail: Trail | None
    # Why the engine has not confirmed it.
    doubt: str | None
    tags: Sequence[str] = ()
    acceptance: LeakAcceptance | None = None
    owners: Sequence[Owner] = ()
    # None if that is not known.
    has_read: bool | None = None
    last_read_at: datetime | None = None

    @property
    def origin(self) -> Column:
        return self.denied.column

    @property
    def copy(self) -> Column:
        return self.readable.column

    @property
    def origin_name(self) -> str:
        return self.denied.name

    @property
    def copy_name(self) -> str:
        return self.readable.name

    @property
    def is_second_catalog(self) -> bool:
        return self.trail is None

    @property
    def flow(self) -> ValueFlow:
        return self.trail.flow if self.trail else ValueFlow.COPIED

    @property
    def path(self) -> list[LeakStep]:
        steps, trail = [], self.trail
        while trail:
            steps.append(trail.step)
            trail = trail.rest
        return steps

    @property
    def job(self) -> Entity | None:
        return self.path[-1].job if self.trail else None


class LeakSubject(NamedTuple):
    """The user whom a report is about, with what is assumed of their token."""

    name: str
    status: OwnerStatus
    # Both are None if no token has told them, and the caller did not.
    roles: Sequence[str] | None
    groups: Sequence[str] | None


@dataclass(eq=False)
class LeakReport(Page[Leak]):
    """One page of a user's leaks, with what holds for all the pages."""

    user: LeakSubject
    restricted_column_count: int
    accepted_count: int
    gaps: Sequence[LeakGap]
    warnings: Sequence[SourceWarning]

    @property
    def is_complete(self) -> bool:
        return not (self.gaps or self.warnings)
