"""What a kind of source provides: plain records, under the names that its input used."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple, TypeAlias

from pydantic import NonNegativeFloat

from lakegraph.model.caller import DEFAULT_WORKSPACE
from lakegraph.model.entities import Field
from lakegraph.model.limits import Limits
from lakegraph.model.lineage import RunState
from lakegraph.model.settings import Settings


class ReportedName(NamedTuple):
    namespace: str
    name: str


class Symlink(NamedTuple):
    """Another name for the same dataset."""

    target: ReportedName
    is_table: bool


@dataclass(frozen=True, slots=True)
class DatasetRecord:
    name: ReportedName
    at: datetime
    symlinks: Sequence[Symlink] = ()
    description: str | None = None
    columns: Sequence[Field] = ()
    # None where nothing was said about its lifecycle.
    is_dropped: bool | None = None


@dataclass(frozen=True, slots=True)
class JobRecord:
    """One event of a run or, with no `run_id`, the job's own declaration."""

    name: ReportedName
    at: datetime
    run_id: str | None = None
    state: RunState = RunState.UNKNOWN
    is_start: bool = False
    inputs: Sequence[DatasetRecord] = ()
    outputs: Sequence[DatasetRecord] = ()
    parent: ReportedName | None = None
    root: ReportedName | None = None
    platform: str | None = None
    description: str | None = None
    sql: str | None = None


Record: TypeAlias = DatasetRecord | JobRecord


class Problem(NamedTuple):
    """A part of the input that was refused. The rest still loads."""

    place: str
    cause: str

    def __str__(self) -> str:
        return f"{self.place}: {self.cause}"


class SourceSettings(Settings):
    """The keys that every kind has. Secrets are declared as SecretStr."""

    kind: str
    workspace: str = DEFAULT_WORKSPACE
    sync_interval_seconds: NonNegativeFloat = 900


@dataclass(frozen=True)
class SourceKind:
    """Registered under the entry-point group `lakegraph.sources`."""

    kind: str
    # A kind that reads files takes them as `path`, which is where `lakegraph ingest` puts them.
    settings: type[SourceSettings]
    # Runs on a thread, and may block.
    read: Callable[[Any, Limits], Iterator[Record | Problem]]
