"""The records that sources yield: plain values, under the names that their input used."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple, TypeAlias

from lakegraph.model.annotations import Owner
from lakegraph.model.entities import EntityKind, Field
from lakegraph.model.keys import DeclaredKeys
from lakegraph.model.lineage import (
    CodeLocation,
    Confidence,
    Lifecycle,
    LineageEdgeKind,
    RunState,
    Volume,
)
from lakegraph.model.paths import TablePath
from lakegraph.model.quality import QualityStatus, Severity
from lakegraph.model.vocabulary import PropertyDefinition

# A column, then the members inside it.
ColumnPath: TypeAlias = tuple[str, ...]


class ReportedName(NamedTuple):
    """A dataset's or job's name in OpenLineage's form. A namespace like `postgres` has no host."""

    namespace: str
    name: str


class AssetName(NamedTuple):
    """The name of a chart, dashboard or ML asset."""

    kind: EntityKind
    platform: str
    id: str
    # DataHub's type for an ML asset that is no model, such as `mlFeatureTable`.
    urn_type: str | None = None


class FlowName(NamedTuple):
    """The name of a flow that a tool defines. The three fields are the parts of its URN."""

    platform: str
    id: str
    # The server, deployment or environment that the id is unique in.
    cluster: str


class JobName(NamedTuple):
    """The name of a job that a tool defines. It is in `flow` only if that flow is defined too."""

    flow: FlowName
    id: str


class ContainerName(NamedTuple):
    """The name of an engine's catalog or schema."""

    kind: EntityKind
    urn: str


# Anything that can be at an end of an edge.
NodeName: TypeAlias = ReportedName | AssetName
AnyName: TypeAlias = NodeName | FlowName | JobName | ContainerName
# Property values, by the key of a `PropertyDefinition` that the same source has yielded.
Properties: TypeAlias = Mapping[str, Sequence[str]]


class Symlink(NamedTuple):
    """Another name for the same dataset."""

    target: ReportedName
    is_table: bool


class ColumnLink(NamedTuple):
    """One column-level edge, from an origin's column to a target's."""

    column: ColumnPath
    # None where the column is used by the whole target, as in a filter or a join.
    to: ColumnPath | None
    is_indirect: bool

    @property
    def names(self) -> tuple[str, ...]:
        return (*self.column, *(self.to or ()))


class ColumnExpression(NamedTuple):
    """How a link's target column is made from its source column. Both paths are in lower case."""

    column: ColumnPath
    to: ColumnPath
    # Empty for a plain copy.
    sql: str


class ColumnLineage(NamedTuple):
    """How the columns of one dataset feed one target."""

    links: frozenset[ColumnLink]
    # True if no other column of that dataset is used.
    is_complete: bool
    confidence: Confidence
    expressions: frozenset[ColumnExpression] = frozenset()


class Query(NamedTuple):
    """A job's SQL. It may hold literals, so it is never stored as it is."""

    text: str
    dialect: str | None = None


class Mentions(NamedTuple):
    """The names in some SQL that could be tables."""

    namespace: str
    # Each is lower-cased, and is `(schema, table)` or, with no known schema, `(table,)`.
    tables: frozenset[tuple[str, ...]]


class ModelDetails(NamedTuple):
    """The model that builds a dataset, in a project such as dbt's."""

    project: str
    name: str
    materialization: str | None
    layer: str | None


@dataclass(frozen=True, slots=True)
class DatasetRecord:
    """What a source reports about one dataset."""

    name: ReportedName
    at: datetime
    symlinks: Sequence[Symlink] = ()
    description: str | None = None
    # A column's `comment` is its description.
    columns: Sequence[Field] = ()
    # False where `columns` are only those that somebody documented.
    has_all_columns: bool = True
    # True if it also has columns whose names were taken from an engine's table. Those are left out,
    # and a full schema that the source gave earlier is withdrawn.
    has_inferred_columns: bool = False
    # None if the source said nothing about the dataset's lifecycle.
    lifecycle: Lifecycle | None = None
    renamed_from: ReportedName | None = None
    # The old and the new path of a column that was renamed at that time.
    renamed_column: tuple[ColumnPath, ColumnPath] | None = None
    # For a job's output: its column lineage, by input.
    fed_by: Mapping[ReportedName, ColumnLineage] = field(default_factory=dict)
    # For a run's input or output: how much the run read or wrote.
    volume: Volume | None = None
    # All the datasets that it is made from with no job between, if an event declares that.
    upstreams: Mapping[ReportedName, ColumnLineage] | None = None
    tags: Sequence[str] = ()
    column_tags: Mapping[ColumnPath, Sequence[str]] = field(default_factory=dict)
    column_owners: Mapping[ColumnPath, Sequence[Owner]] = field(default_factory=dict)
    column_properties: Mapping[ColumnPath, Properties] = field(default_factory=dict)
    owners: Sequence[Owner] = ()
    suggested_owners: Sequence[Owner] = ()
    model: ModelDetails | None = None
    keys: DeclaredKeys | None = None
    # Free-form JSON objects, by column. The dataset's own has the empty path.
    meta: Mapping[ColumnPath, Mapping[str, object]] = field(default_factory=dict)
    # The names of all the checks that its source has for it, where the source knows that.
    checks: Collection[str] | None = None
    properties: Properties = field(default_factory=dict)
    # True if its source lists all that exists, so the dataset is gone once it is left out.
    is_listed: bool = False
    # See `EdgeRecord.part`.
    part: str = ""


@dataclass(frozen=True, slots=True)
class AssetRecord:
    """What a source reports about one chart, dashboard or ML asset."""

    name: AssetName
    at: datetime
    title: str
    # The asset's type in its own tool's words, such as `notebook`.
    subtype: str | None = None
    url: str | None = None
    description: str | None = None
    tags: Sequence[str] = ()
    owners: Sequence[Owner] = ()
    properties: Properties = field(default_factory=dict)
    part: str = ""


@dataclass(frozen=True, slots=True)
class ContainerRecord:
    """What a source reports about one catalog or schema."""

    name: ContainerName
    at: datetime
    description: str | None = None
    tags: Sequence[str] = ()
    owners: Sequence[Owner] = ()
    properties: Properties = field(default_factory=dict)
    part: str = ""


@dataclass(frozen=True, slots=True)
class FlowDefinition:
    """A pipeline as its tool defines it. It is kept until a later `Snapshot` leaves it out."""

    name: FlowName
    at: datetime
    title: str
    # The default is made from `name`.
    qualified_name: str | None = None
    description: str | None = None
    schedule: str | None = None
    code: CodeLocation | None = None
    tags: Sequence[str] = ()
    owners: Sequence[Owner] = ()
    suggested_owners: Sequence[Owner] = ()
    properties: Properties = field(default_factory=dict)
    part: str = ""


class Transfer(NamedTuple):
    """A job's edge from one of its inputs to one of its outputs."""

    origin: NodeName
    target: NodeName
    # None if the column lineage is unknown.
    columns: ColumnLineage | None = None


@dataclass(frozen=True, slots=True)
class JobDefinition:
    """A job as its tool defines it, with no runs. Its edges last as an `EdgeRecord` does."""

    name: JobName
    at: datetime
    title: str
    # The ends of `transfers` also count as inputs and outputs.
    inputs: Collection[NodeName] = ()
    outputs: Collection[NodeName] = ()
    # An output with no transfer is assumed to be made from every input, unless it is in `unfed`.
    transfers: Sequence[Transfer] = ()
    # Outputs that no input of any transfer feeds.
    unfed: Collection[NodeName] = ()
    confidence: Confidence = Confidence.DECLARED
    # It is stored without its literals and comments.
    query: Query | None = None
    # The names in its SQL that may be tables which it depends on beyond `inputs`.
    untraced: Sequence[Mentions] = ()
    # The default is made from `name`.
    qualified_name: str | None = None
    calls: Sequence[JobName] = ()
    called_by: Sequence[JobName] = ()
    # See `EdgeRecord.definition`.
    definition: str = ""
    description: str | None = None
    schedule: str | None = None
    code: CodeLocation | None = None
    tags: Sequence[str] = ()
    owners: Sequence[Owner] = ()
    suggested_owners: Sequence[Owner] = ()
    properties: Properties = field(default_factory=dict)
    part: str = ""

    @property
    def all_inputs(self) -> set[NodeName]:
        return {*self.inputs, *(each.origin for each in self.transfers)}

    @property
    def all_outputs(self) -> set[NodeName]:
        return {*self.outputs, *self.unfed, *(each.target for each in self.transfers)}

    @property
    def untraced_statements(self) -> list["UntracedStatement"]:
        cause = "The job has SQL that was not understood, or that gives no lineage."
        return [
            UntracedStatement(each, self.title, cause, self.part, within=self.name)
            for each in self.untraced
        ]


class ReportedCheck(NamedTuple):
    """The result of one quality check that another tool ran."""

    # The name is unique for its dataset and reporter.
    name: str
    status: QualityStatus
    severity: Severity = Severity.ERROR
    failed_rows: int | None = None
    # What the check reads, as pairs of a dataset (None for its own) and a top-level column (None
    # for the whole dataset).
    reads: Sequence[tuple[ReportedName | None, str | None]] = ()


@dataclass(frozen=True, slots=True)
class ChecksRecord:
    """The results of one run of another tool's checks on one dataset. There is at least one."""

    name: ReportedName
    at: datetime
    # The job or project that runs them.
    reporter: str
    run_id: str
    checks: Sequence[ReportedCheck]
    # True if the reporter has no other checks for this dataset.
    has_all_checks: bool = True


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
    # Empty if the job is reported to have no schedule.
    schedule: str | None = None
    code: CodeLocation | None = None
    # The owners that its tool names. They are only suggestions.
    owners: Sequence[Owner] = ()
    # True if its inputs and outputs were parsed from its SQL, and not reported by what ran it.
    is_parsed: bool = False
    # SQL to parse for the column lineage that its outputs lack.
    query: Query | None = None
    checks: Sequence[ChecksRecord] = ()
    # A name to show in place of one that people cannot read.
    title: str | None = None
    tags: Sequence[str] = ()
    # The rest is about the run.
    parent_run_id: str | None = None
    root_run_id: str | None = None
    error: str | None = None
    # The start and end of the interval that the run was scheduled for.
    nominal_times: tuple[datetime, datetime | None] | None = None
    run_tags: Sequence[str] = ()


class TableRead(NamedTuple):
    """One query's use of one table."""

    name: ReportedName
    # The top-level columns that it uses, in lower case. None if they are not all known.
    columns: frozenset[str] | None = None
    # False if the query does not name it, and reads it through a view.
    is_direct: bool = True


@dataclass(frozen=True, slots=True)
class QueryRecord:
    """One query that ran. A repeat of its `query_id` is not counted again."""

    # The system that ran it, which is then known to have been observed at that time.
    namespace: str
    at: datetime
    query_id: str
    user: str | None = None
    reads: Sequence[TableRead] = ()
    # The pairs of tables that it joins.
    joins: Collection[tuple[ReportedName, ReportedName]] = ()
    # Its text without literals, if it only reads. That of a write is its job's.
    query: Query | None = None
    # True if it is stored only as part of a daily total for its shape and user.
    is_tallied: bool = False
    # The tables that it fills from those that it reads.
    writes: Collection[ReportedName] = ()


@dataclass(frozen=True, slots=True)
class EdgeRecord:
    """A lineage edge with no job. It lasts until a later `Snapshot` of its source omits it."""

    origin: NodeName
    target: NodeName
    kind: LineageEdgeKind
    confidence: Confidence
    # None keeps the stored column lineage, which stays complete only while `definition` is the
    # same.
    columns: ColumnLineage | None = None
    # The text that defines the target, or a digest of it. It is never stored as it is.
    definition: str = ""
    # The file or project that declares the edge, where one can be read without the others.
    part: str = ""


# The cause of an `UntracedStatement` that was understood.
NOT_FOLLOWED = "The statement names it in a way that gives no lineage."


@dataclass(frozen=True, slots=True)
class UntracedStatement:
    """SQL that may depend on tables but yields no edge from them. It lasts as an edge does."""

    mentions: Mentions
    # Where the SQL is, such as a file and a line. Callers are shown this, so it must name none of
    # the server's folders.
    place: str
    # Why it was not traced. This never quotes the SQL.
    cause: str
    part: str
    # The job or model that it is in. Only callers who can see that are shown the place.
    within: AnyName | None = None
    # If it mentions one table: the lower-cased top-level columns that it uses, if they are known.
    columns: Collection[str] | None = None
    # When a statement from a query log ran. It counts only while it is recent.
    ran_at: datetime | None = None


@dataclass(frozen=True, slots=True)
class Snapshot:
    """Ends a full sync, whose records replace all that the source reported before."""

    # The time that the input describes, if it gives one.
    at: datetime | None = None
    # The part, or folder of parts, that was read, if the sync is of one path among several.
    covers: str = ""


@dataclass(frozen=True, slots=True)
class Changes:
    """Ends an incremental sync, whose records replace those of these parts and no others."""

    parts: Collection[str]


@dataclass(frozen=True, slots=True)
class Checkpoint:
    """JSON to hand to the next sync, if this one succeeds and the settings do not change."""

    value: object


Record: TypeAlias = (
    DatasetRecord
    | AssetRecord
    | ContainerRecord
    | FlowDefinition
    | JobDefinition
    | PropertyDefinition
    | JobRecord
    | QueryRecord
    | ChecksRecord
    | EdgeRecord
    | UntracedStatement
    | Snapshot
    | Changes
    | Checkpoint
)


class EngineEvent(NamedTuple):
    """What an engine reported of one finished query."""

    query: QueryRecord
    # The runs and edges that it made.
    lineage: Sequence[Record] = ()
    # The tables that it created, changed or dropped, under the engine's names.
    redefined: Collection[TablePath] = ()


def query_job_name(target: str | None, fingerprint: str) -> str:
    """Return the job name that is shared by all queries which differ only in their literals."""
    return f"{target or 'query'}#{fingerprint}"


def is_query_job(name: str) -> bool:
    return re.search(r"#[0-9a-f]{12}$", name) is not None
