"""The entities that callers see: catalogs, schemas, tables, columns, jobs and assets.

An entity is handed out only after `access` has found it visible, so holding one proves that the
caller may see it. Entities compare by identity, which makes them cheap keys for a batch. They are
shared between requests, so never change one.
"""

import dataclasses
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import ClassVar, NamedTuple, TypeAlias

from lakegraph.model.paths import TablePath, column_path, qualified_name
from lakegraph.model.urn import DatasetUrn, UrnScheme, column_urn, public_id

SYSTEM_SCHEMAS = frozenset({"information_schema", "pg_catalog", "pg_toast", "performance_schema"})


class EntityKind(StrEnum):
    CATALOG = "CATALOG"
    SCHEMA = "SCHEMA"
    DATASET = "DATASET"
    COLUMN = "COLUMN"
    DATA_JOB = "DATA_JOB"
    DATA_FLOW = "DATA_FLOW"
    CHART = "CHART"
    DASHBOARD = "DASHBOARD"
    ML_ASSET = "ML_ASSET"


# The kinds that are visible only through their datasets.
PROCESS_KINDS = frozenset({EntityKind.DATA_JOB, EntityKind.DATA_FLOW})


class RelationType(StrEnum):
    TABLE = "TABLE"
    VIEW = "VIEW"
    MATERIALIZED_VIEW = "MATERIALIZED_VIEW"


class TableFormat(StrEnum):
    DELTA = "DELTA"
    ICEBERG = "ICEBERG"
    HIVE = "HIVE"
    HUDI = "HUDI"
    NATIVE = "NATIVE"
    UNKNOWN = "UNKNOWN"


class Readability(StrEnum):
    """Whether a catalog's connector can open a table that the catalog lists."""

    READABLE = "READABLE"
    # The catalog lists the name, but its connector cannot open that kind of table.
    FOREIGN = "FOREIGN"
    # The connector should be able to open it, and fails to.
    BROKEN = "BROKEN"


class Field(NamedTuple):
    """A column, or a member of one, as an engine or source describes it."""

    name: str
    data_type: str | None
    is_nullable: bool | None = None
    comment: str | None = None
    members: tuple["Field", ...] = ()


def has_column(fields: Sequence[Field], path: Sequence[str]) -> bool:
    """Tell whether these columns have one at that path, in any case."""
    named = (field for field in fields if field.name.lower() == path[0].lower())
    return any(not path[1:] or has_column(field.members, path[1:]) for field in named)


class Identified:
    """Gives an entity its public `id`, which is derived from its URN."""

    urn: str

    @cached_property
    def id(self) -> str:
        return public_id(self.urn)


class BindingMode(StrEnum):
    """Who created a bound catalog in its engine."""

    MANAGED = "MANAGED"
    ADOPTED = "ADOPTED"
    NATIVE = "NATIVE"


class Binding(NamedTuple):
    """A catalog's name and connector in one engine."""

    engine: str
    name_in_engine: str
    connector: str | None
    reads_rows: bool


class Target(NamedTuple):
    """The binding that one workspace uses, and the schema where its users start."""

    binding: Binding
    schema: str | None
    is_default: bool


@dataclass(eq=False)
class Catalog(Identified):
    """A catalog, the top level of the tree, with the bindings through which engines reach it."""

    kind: ClassVar = EntityKind.CATALOG
    row_id: int
    urn: str
    name: str
    scheme: UrnScheme
    revision: int
    # None for a catalog that an engine in the config file lists as its own.
    connection: str | None
    # The bindings that are ready, oldest first.
    bindings: Sequence[Binding]
    # Each workspace's target, by workspace name.
    targets: Mapping[str, Target]
    # The binding for workspaces that have no target, if the config file grants it with its engine.
    default_binding: Binding | None
    is_removed: bool = False

    def binding_for(self, workspace: str) -> Binding | None:
        """Return the binding that a workspace uses, if any."""
        target = self.targets.get(workspace)
        return target.binding if target else self.default_binding

    def name_in(self, engine: str) -> str | None:
        return next((b.name_in_engine for b in self.bindings if b.engine == engine), None)

    @property
    def connector(self) -> str | None:
        return self.bindings[0].connector if self.bindings else None

    @property
    def qualified_name(self) -> str:
        return qualified_name([self.name])

    @property
    def platform(self) -> str:
        return self.scheme.platform


@dataclass(eq=False)
class Schema(Identified):
    kind: ClassVar = EntityKind.SCHEMA
    row_id: int
    urn: str
    name: str
    catalog: Catalog
    revision: int

    @cached_property
    def qualified_name(self) -> str:
        return qualified_name([self.catalog.name, self.name])

    @property
    def platform(self) -> str:
        return self.catalog.platform

    @cached_property
    def is_system(self) -> bool:
        return self.name.lower() in SYSTEM_SCHEMAS


@dataclass(eq=False, slots=True)
class Table:
    """A table or view that a schema lists. `home` is the catalog where its dataset lives.

    A readable table takes its URN from its home, so that a view shared by several catalogs is one
    dataset. A foreign one keeps a URN of its own, and only points to its home.
    """

    kind: ClassVar = EntityKind.DATASET
    row_id: int
    urn: str
    name: str
    schema: Schema
    home: str | None
    relation_type: RelationType | None
    table_format: TableFormat | None
    readability: Readability
    comment: str | None
    revision: int
    # These are stored and not computed, since a graph reads them from thousands of tables.
    id: str = dataclasses.field(init=False)
    qualified_name: str = dataclasses.field(init=False)

    def __post_init__(self) -> None:
        self.id, self.qualified_name = public_id(self.urn), qualified_name(self.named_path)

    @property
    def is_foreign(self) -> bool:
        return self.readability is Readability.FOREIGN

    @property
    def path(self) -> TablePath:
        """The catalog, schema and name under which the table is listed."""
        return TablePath(self.schema.catalog.name, self.schema.name, self.name)

    @property
    def named_path(self) -> TablePath:
        """The catalog, schema and name in the table's URN."""
        if self.home and not self.is_foreign:
            return TablePath(self.home, self.schema.name, self.name)
        return self.path

    @property
    def real_path(self) -> TablePath | None:
        return self.path._replace(catalog=self.home) if self.home and self.is_foreign else None

    @property
    def platform(self) -> str:
        return self.schema.platform


@dataclass(eq=False)
class Reported(Identified):
    """An entity known only from what sources reported."""

    kind: ClassVar[EntityKind]
    row_id: int
    name_id: int
    urn: str
    name: str
    qualified_name: str
    platform: str


@dataclass(eq=False)
class ExternalDataset(Reported):
    """A dataset that only sources report, and that no engine lists."""

    kind: ClassVar = EntityKind.DATASET

    @property
    def host(self) -> str | None:
        """The server or account that its URN has before its name, if any."""
        host, *rest = urn.parts if (urn := DatasetUrn.parse(self.urn)) else ("",)
        name = self.qualified_name.replace('"', "").lower()
        return host if ".".join(rest).replace('"', "").lower() == name else None


@dataclass(eq=False)
class DataJob(Reported):
    kind: ClassVar = EntityKind.DATA_JOB
    flow_id: int | None


@dataclass(eq=False)
class DataFlow(Reported):
    kind: ClassVar = EntityKind.DATA_FLOW


@dataclass(eq=False)
class Asset(Reported):
    """Something in another tool that is built on datasets.

    Each subclass is one kind of asset. Its URNs, visibility, listing and GraphQL type follow.
    """

    # The entity type in its URN.
    urn_type: ClassVar[str]
    # Its description in the GraphQL schema.
    summary: ClassVar[str]


class Chart(Asset):
    kind, urn_type = EntityKind.CHART, "chart"
    summary = "One visualization."


class Dashboard(Asset):
    kind, urn_type = EntityKind.DASHBOARD, "dashboard"
    summary = "A dashboard, or another thing that people read, such as a notebook."


class MlAsset(Asset):
    kind, urn_type = EntityKind.ML_ASSET, "mlModel"
    summary = "A model, or a set of features for one."


ASSET_TYPES = {type_.kind: type_ for type_ in Asset.__subclasses__()}
# The class of each kind that sources report, in the order of the `entities` list.
REPORTED_TYPES: Mapping[EntityKind, type[Reported]] = {
    **{type_.kind: type_ for type_ in (ExternalDataset, DataJob, DataFlow)},
    **ASSET_TYPES,
}
Dataset: TypeAlias = Table | ExternalDataset


@dataclass(eq=False)
class Column:
    """A column of a dataset, or a member nested inside one."""

    kind: ClassVar = EntityKind.COLUMN
    dataset: Dataset
    parts: tuple[str, ...]
    name: str
    # None for a column that only lineage names.
    position: int | None
    data_type: str | None
    is_nullable: bool | None
    comment: str | None
    members: tuple[Field, ...]

    @classmethod
    def of(
        cls, dataset: Dataset, field: Field, position: int | None, within: tuple[str, ...] = ()
    ) -> "Column":
        return cls(dataset, (*within, field.name), field.name, position, *field[1:])

    @property
    def fields(self) -> list["Column"]:
        return [
            Column.of(self.dataset, member, position, self.parts)
            for position, member in enumerate(self.members, 1)
        ]

    @cached_property
    def path(self) -> str:
        return column_path(self.parts)

    @property
    def urn(self) -> str:
        return column_urn(self.dataset.urn, self.parts)

    @cached_property
    def id(self) -> str:
        return public_id(self.urn)

    @property
    def qualified_name(self) -> str:
        return f"{self.dataset.qualified_name}.{self.path}"

    @property
    def platform(self) -> str:
        return self.dataset.platform


Traceable: TypeAlias = Dataset | DataJob | Asset
Entity: TypeAlias = Catalog | Schema | Traceable | Column | DataFlow


def catalog_of(entity: Entity) -> Catalog | None:
    """Return the catalog that an entity belongs to, or None if no engine lists the entity."""
    match entity:
        case Column():
            return catalog_of(entity.dataset)
        case Table():
            return entity.schema.catalog
        case Schema():
            return entity.catalog
    return entity if isinstance(entity, Catalog) else None


def comment_of(entity: Entity | None) -> str | None:
    """Return the comment that a table or column was described with, if any."""
    return entity.comment if isinstance(entity, Table | Column) else None


def dataset_or_self(entity: Entity) -> Entity:
    """Return a column's dataset, or any other entity unchanged."""
    return entity.dataset if isinstance(entity, Column) else entity


def with_members(columns: Iterable[Column]) -> Iterator[Column]:
    for column in columns:
        yield column
        if column.members:
            yield from with_members(column.fields)
