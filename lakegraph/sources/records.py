"""What sources say: plain records, under the names that their input used."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple, TypeAlias

from lakegraph.model.annotations import Owner
from lakegraph.model.entities import EntityKind, Field
from lakegraph.model.lineage import CodeLocation, Confidence, LineageEdgeKind, RunState
from lakegraph.model.quality import Severity
from lakegraph.model.quality_runs import QualityStatus
from lakegraph.model.vocabulary import PropertyDefinition

# A column, then the members inside it.
ColumnPath: TypeAlias = tuple[str, ...]


class ReportedName(NamedTuple):
    """As in OpenLineage. A namespace that is only a platform, such as `postgres`, has no host."""

    namespace: str
    name: str


class AssetName(NamedTuple):
    """A chart, dashboard or ML asset."""

    kind: EntityKind
    platform: str
    id: str
    # DataHub's type for an ML asset that is no model, such as `mlFeatureTable`.
    urn_type: str | None = None


class FlowName(NamedTuple):
    """A flow that a tool defines. The three are the parts of its URN."""

    platform: str
    id: str
    # The server, deployment or environment that the id is unique in.
    cluster: str


class JobName(NamedTuple):
    """A job that a tool defines. It is in that flow only if a FlowDefinition has the name."""

    flow: FlowName
    id: str


class ContainerName(NamedTuple):
    """An engine's catalog or schema."""

    kind: EntityKind
    urn: str


# What can stand at an end of an edge.
NodeName: TypeAlias = ReportedName | AssetName
AnyName: TypeAlias = NodeName | FlowName | JobName | ContainerName
# Values, by the key of a PropertyDefinition that the same source has given.
Properties: TypeAlias = Mapping[str, Sequence[str]]


class Symlink(NamedTuple):
    """Another name for the same dataset."""

    target: ReportedName
    is_table: bool


class ColumnLink(NamedTuple):
    column: ColumnPath
    # None where the column is used by the whole target, as in a filter or a join.
    to: ColumnPath | None
    is_indirect: bool

    @property
    def names(self) -> tuple[str, ...]:
        return (*self.column, *(self.to or ()))


class ColumnLineage(NamedTuple):
    """How the columns of one dataset feed one target."""

    links: frozenset[ColumnLink]
    # No other column of that dataset is used.
    is_complete: bool
    confidence: Confidence


class Query(NamedTuple):
    """SQL that is never stored as it is, so it may hold literals."""

    text: str
    dialect: str | None = None


class Mentions(NamedTuple):
    """The names in some SQL that could be tables'."""

    namespace: str
    # Each is folded, and is `(schema, table)` or, with no known schema, `(table,)`.
    tables: frozenset[tuple[str, ...]]


class ModelDetails(NamedTuple):
    """Says that a dataset is built by a project's model."""

    project: str
    name: str
    materialization: str | None
    layer: str | None


@dataclass(frozen=True, slots=True)
class DatasetRecord:
    name: ReportedName
    at: datetime
    symlinks: Sequence[Symlink] = ()
    description: str | None = None
    # A column's `comment` is its description.
    columns: Sequence[Field] = ()
    # False where `columns` are only those that somebody documented.
    has_all_columns: bool = True
    # None where nothing was said about its lifecycle.
    is_dropped: bool | None = None
    # For a job's output.
    fed_by: Mapping[ReportedName, ColumnLineage] = field(default_factory=dict)
    # All that it is made from with no job between, where an event declares that.
    upstreams: Mapping[ReportedName, ColumnLineage] | None = None
    tags: Sequence[str] = ()
    column_tags: Mapping[ColumnPath, Sequence[str]] = field(default_factory=dict)
    column_owners: Mapping[ColumnPath, Sequence[Owner]] = field(default_factory=dict)
    column_properties: Mapping[ColumnPath, Properties] = field(default_factory=dict)
    owners: Sequence[Owner] = ()
    suggested_owners: Sequence[Owner] = ()
    model: ModelDetails | None = None
    # The names of all the checks that its source has for it, where the source knows that.
    checks: Collection[str] | None = None
    properties: Properties = field(default_factory=dict)
    # Its source lists what exists, so it is gone once that source leaves it out.
    is_listed: bool = False
    # As for an edge.
    part: str = ""


@dataclass(frozen=True, slots=True)
class AssetRecord:
    name: AssetName
    at: datetime
    title: str
    # In its own tool's words, such as `notebook`.
    subtype: str | None = None
    url: str | None = None
    description: str | None = None
    tags: Sequence[str] = ()
    owners: Sequence[Owner] = ()
    properties: Properties = field(default_factory=dict)
    part: str = ""


@dataclass(frozen=True, slots=True)
class ContainerRecord:
    name: ContainerName
    at: datetime
    description: str | None = None
    tags: Sequence[str] = ()
    owners: Sequence[Owner] = ()
    properties: Properties = field(default_factory=dict)
    part: str = ""


@dataclass(frozen=True, slots=True)
class FlowDefinition:
    """A pipeline as its tool defines it. It stands until a later Snapshot leaves it out."""

    name: FlowName
    at: datetime
    title: str
    description: str | None = None
    schedule: str | None = None
    code: CodeLocation | None = None
    tags: Sequence[str] = ()
    owners: Sequence[Owner] = ()
    suggested_owners: Sequence[Owner] = ()
    properties: Properties = field(default_factory=dict)
    part: str = ""


class Transfer(NamedTuple):
    """Says that a job makes this output from this input."""

    origin: NodeName
    target: NodeName
    # None is unknown.
    columns: ColumnLineage | None = None


@dataclass(frozen=True, slots=True)
class JobDefinition:
    """A job as its tool defines it, with no runs. Its edges hold as an EdgeRecord does."""

    name: JobName
    at: datetime
    title: str
    # Both also take in the ends of `transfers`.
    inputs: Collection[NodeName] = ()
    outputs: Collection[NodeName] = ()
    # An output with none is taken to be made from every input, unless it is among `unfed`.
    transfers: Sequence[Transfer] = ()
    # Outputs that no input of any transfer feeds.
    unfed: Collection[NodeName] = ()
    confidence: Confidence = Confidence.DECLARED
    # It is stored without its literals and comments.
    query: Query | None = None
    # Of its SQL that was not understood, and so may read more than `inputs`.
    untraced: Sequence[Mentions] = ()
    # As for an edge.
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
        cause = "The job has SQL that was not understood."
        return [
            UntracedStatement(each, self.title, cause, self.part, within=self.name)
            for each in self.untraced
        ]


class ReportedCheck(NamedTuple):
    # Unique for its dataset and reporter.
    name: str
    status: QualityStatus
    severity: Severity = Severity.ERROR
    failed_rows: int | None = None
    # Each is another dataset or None for its own, and a top-level column or None for the whole.
    reads: Sequence[tuple[ReportedName | None, str | None]] = ()


@dataclass(frozen=True, slots=True)
class ChecksRecord:
    """What one run of another tool found of one dataset. It has at least one check."""

    name: ReportedName
    at: datetime
    # The job or project that runs them.
    reporter: str
    run_id: str
    checks: Sequence[ReportedCheck]
    # The reporter has no others for this dataset.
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
    # Empty where it is said to have none.
    schedule: str | None = None
    code: CodeLocation | None = None
    # As its tool has them. They are only suggested.
    owners: Sequence[Owner] = ()
    # Its inputs and outputs were read from its SQL, and not reported by what ran it.
    is_parsed: bool = False
    # Parsed for the column lineage that its outputs lack.
    query: Query | None = None
    checks: Sequence[ChecksRecord] = ()


@dataclass(frozen=True, slots=True)
class ReadRecord:
    """One query's use of one dataset. A repeat of its `query_id` is not counted again."""

    name: ReportedName
    at: datetime
    query_id: str
    user: str | None = None


@dataclass(frozen=True, slots=True)
class EdgeRecord:
    """An edge with no job on it. It holds until a later Snapshot of its source leaves it out."""

    origin: NodeName
    target: NodeName
    kind: LineageEdgeKind
    confidence: Confidence
    # None keeps what was known: as complete only while `definition` is the same.
    columns: ColumnLineage | None = None
    # The text that defines the target, or a digest of it. It is never stored as it is.
    definition: str = ""
    # The file or project that asserts it, where one can be read without the others.
    part: str = ""


@dataclass(frozen=True, slots=True)
class UntracedStatement:
    """SQL that may depend on tables and gives no edge from them. It holds as an EdgeRecord does."""

    mentions: Mentions
    # Such as a file and a line. Callers are shown it, so it has no folder of the server's.
    place: str
    # It never quotes the SQL.
    cause: str
    part: str
    # The job or model that it is in. Only those who see that are shown the place.
    within: AnyName | None = None
    # Where it mentions one table: the folded top-level columns that it uses, if they are known.
    columns: Collection[str] | None = None
    # For one from a query log, which counts only while it is recent.
    ran_at: datetime | None = None


@dataclass(frozen=True, slots=True)
class Snapshot:
    """Ends a reading that lists all that the source says, and so replaces what it said before."""

    # When it was so, if the input tells.
    at: datetime | None = None
    # For a reading of one path among several under one name: the part, or folder of parts, read.
    covers: str = ""


@dataclass(frozen=True, slots=True)
class Changes:
    """Ends a reading of only what changed. It replaces what these parts said, and no others."""

    parts: Collection[str]


@dataclass(frozen=True, slots=True)
class Checkpoint:
    """JSON that the next reading is given, if this one succeeds and the settings stay."""

    value: object


Record: TypeAlias = (
    DatasetRecord
    | AssetRecord
    | ContainerRecord
    | FlowDefinition
    | JobDefinition
    | PropertyDefinition
    | JobRecord
    | ReadRecord
    | ChecksRecord
    | EdgeRecord
    | UntracedStatement
    | Snapshot
    | Changes
    | Checkpoint
)
