"""The form in which two versions of a project's tables are compared."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from lakegraph.sources.records import ColumnLineage, ReportedName
from lakegraph.sql.lineage.results import TableName


class DefinedColumn(NamedTuple):
    name: str
    # As a CREATE TABLE, a contract or the documentation gives it.
    declared_type: str | None = None
    # As the warehouse listed it, which may have been before the change was built.
    listed_type: str | None = None
    # Its name in the old version, in lower case, if a statement renames it.
    former_name: str | None = None
    # True if a statement gives it `declared_type` in place of one that is not known.
    is_retyped: bool = False


class Statement(NamedTuple):
    """Some SQL that has a part in filling a table."""

    sql: str
    name_of: Callable[[TableName], ReportedName | None]
    # For an UPDATE: the columns that it sets, in lower case.
    updated: Collection[str] = ()


@dataclass(frozen=True)
class Definition:
    """One table as one version defines it."""

    name: ReportedName
    # By lower-case name.
    columns: Mapping[str, DefinedColumn]
    has_all_columns: bool
    statements: Sequence[Statement] = ()
    # The tables that it is made from, each with its column lineage if that is known.
    inputs: Mapping[ReportedName, ColumnLineage | None] = field(default_factory=dict)
    # The columns that a statement drops, where the others are not all known.
    dropped: Collection[str] = ()
    # Stands for whatever else makes its rows, such as a seed's file.
    other_logic: object = None
    # Why a change to it may go unnoticed.
    doubt: str | None = None
    # The inputs that its SQL calls by their old names, and so loses if they are renamed.
    named_outright: Collection[ReportedName] = ()
    # True if only migrations fill it, which never run again.
    is_filled_once: bool = False
    # True if its database keeps it working when what it reads is renamed.
    follows_renames: bool = False


class Versions(Protocol):
    """An old and a new version. A table that both have goes by its old name in both."""

    @property
    def dialect(self) -> str | None: ...

    @property
    def parents(self) -> Mapping[ReportedName, Collection[ReportedName]]:
        """Each table, with those that either version makes it from."""

    @property
    def edited(self) -> Collection[ReportedName]:
        """The tables that were added, removed or edited."""

    @property
    def doubts(self) -> Sequence[str]:
        """Why a change may go unnoticed."""

    def old(self, name: ReportedName) -> Definition | None: ...

    def new(self, name: ReportedName) -> Definition | None: ...
