"""The contract for a source that users' edits are written back to."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from lakegraph.model.annotations import Owner
from lakegraph.model.entities import EntityKind, Field
from lakegraph.model.health import ProbeResult
from lakegraph.model.urn import UrnScheme
from lakegraph.model.vocabulary import PropertyDefinition
from lakegraph.sources.records import ColumnPath, ReportedName


class Subject(NamedTuple):
    """The entity or column that an edit is about. It holds only what the editing user can see."""

    urn: str
    kind: EntityKind
    name: str
    qualified_name: str
    platform: str
    # Where an engine lists it: its catalog's scheme, and its path from that catalog down.
    scheme: UrnScheme | None
    path: Sequence[str]
    # The parts of this source that have reported it, under any of its names.
    parts: Sequence[str]
    # For a dataset that the source lacks: its names, and a test of whether a name resolves to it.
    names: Sequence[ReportedName]
    is_named: Callable[[ReportedName], bool]
    columns: Sequence[Field]
    # The column's path, which is empty for the entity itself.
    column: ColumnPath
    # The user who makes the edit.
    actor: str
    # As in `ReadContext`.
    engine_schemes: Collection[UrnScheme]
    checkpoint: Any


class WriteBackClient(Protocol):
    """Writes edits to a source. Each call blocks, changes nothing else, and raises on failure.

    An edit returns the part that holds the subject, or None if the source keeps no such thing.
    """

    def probe(self) -> ProbeResult: ...

    def describe(self, subject: Subject, text: str | None) -> str | None:
        """Set the subject's description. A `text` of None withdraws an earlier edit."""

    def tag(self, subject: Subject, wanted: Mapping[str, bool]) -> str | None: ...

    def set_owners(self, subject: Subject, wanted: Mapping[Owner, bool]) -> str | None: ...

    def set_properties(
        self, subject: Subject, wanted: Sequence[tuple[PropertyDefinition, Sequence[str]]]
    ) -> str | None:
        """Set properties, all of which this source defined. An empty list of values clears one."""
