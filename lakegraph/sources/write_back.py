"""What a kind of source provides if people's edits are to be kept in it."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from lakegraph.model.annotations import Owner
from lakegraph.model.entities import EntityKind, Field
from lakegraph.model.findings import ProbeResult
from lakegraph.model.urn import UrnScheme
from lakegraph.model.vocabulary import PropertyDefinition
from lakegraph.sources.records import ColumnPath, ReportedName


class Subject(NamedTuple):
    """An entity that the caller may edit, or one of its columns. It has only what they see."""

    urn: str
    kind: EntityKind
    name: str
    qualified_name: str
    platform: str
    # Where an engine lists it: its catalog's scheme, and its path from that catalog down.
    scheme: UrnScheme | None
    path: Sequence[str]
    # The parts of this source that have spoken of it, under any of its names.
    parts: Sequence[str]
    # For a dataset that the source lacks: its names, and whether a name would be read as it.
    names: Sequence[ReportedName]
    is_named: Callable[[ReportedName], bool]
    columns: Sequence[Field]
    # Empty for the entity itself.
    column: ColumnPath
    # Who edits it.
    actor: str
    # As in `ReadContext`.
    engine_schemes: Collection[UrnScheme]
    checkpoint: Any


class Authority(Protocol):
    """Each call blocks, changes nothing else, and raises if the change was not made.

    It answers the part that holds the subject, or None if the source keeps no such thing.
    """

    def probe(self) -> ProbeResult: ...

    def describe(self, subject: Subject, text: str | None) -> str | None:
        """None takes back an earlier edit."""

    def tag(self, subject: Subject, wanted: Mapping[str, bool]) -> str | None: ...

    def own(self, subject: Subject, wanted: Mapping[Owner, bool]) -> str | None: ...

    def set_properties(
        self, subject: Subject, wanted: Sequence[tuple[PropertyDefinition, Sequence[str]]]
    ) -> str | None:
        """They are all ones that this source defined. No values clears one."""
