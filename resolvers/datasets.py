"""Datasets and their columns."""

from datetime import datetime
from typing import TYPE_CHECKING, Annotated

import strawberry

from lakegraph.model.capability import Capability
from lakegraph.model.governance import PersonalData, SuggestionBasis
from lakegraph.model.keys import KeyOrigin
from lakegraph.model.usage import Period
from loaders.annotations import SuggestedTagsByColumnLoader
from loaders.catalog import (
    ColumnByPathLoader,
    ColumnsByDatasetLoader,
    ForeignKeysByDatasetLoader,
    MetaByEntityLoader,
    PrimaryKeyByDatasetLoader,
)
from loaders.lineage import (
    AliasesByDatasetLoader,
    FrequentQueriesByUsageLoader,
    JoinedByUsageLoader,
    ReadersByUsageLoader,
    UsageByColumnLoader,
    UsageByDatasetLoader,
)
from loaders.monitors import HealthByDatasetLoader
from loaders.profiles import ProfileByColumnLoader
from resolvers.entities import Entity
from resolvers.fields import Guard, argument, batched_field, described
from resolvers.paging import Connection, First, page_arguments
from resolvers.profile_types import ColumnProfile
from resolvers.scalars import Json
from resolvers.traceable import Traceable

if TYPE_CHECKING:
    from resolvers.monitors import DatasetHealth


@strawberry.type(description="A name that a source gave a dataset.")
class Alias:
    name: str = described("The namespace and name, joined by a slash.")
    reason: str = described("Why this name is taken to be the same dataset.")


def _period(
    since: Annotated[
        datetime | None,
        argument(
            "Counts only from then on, and only what `retention.usage_days` keeps. An engine's "
            "events are totalled by day, so earlier ones of that day may count: see `observed`."
        ),
    ] = None,
) -> Period:
    return Period(since)


@strawberry.type(description="A column, or a field nested in one.")
class Column(Entity):
    dataset: "Dataset" = described("The dataset that has it.")
    path: str = described(
        "Dotted for a nested field, with SQL quoting where needed. "
        "Lineage and rules name columns this way."
    )
    position: int | None = described(
        "From 1, among those that you see. Null for a column seen only in lineage."
    )
    data_type: str | None = described("As the engine or source spells it.")
    is_nullable: bool | None = described("Null where the engine or source does not say.")
    fields: list["Column"] = described(
        "The members of a row type, also one inside an array or a map."
    )
    meta: Json | None = batched_field(
        MetaByEntityLoader,
        needs=Guard.VISIBLE,
        description="The `meta` object of the column in dbt. Null if it has none.",
    )
    suggested_tags: "list[TagSuggestion] | None" = batched_field(
        SuggestedTagsByColumnLoader,
        needs=Capability.CLASSIFY,
        description="Governed tags that nobody has confirmed or rejected for it.",
    )
    profile: ColumnProfile | None = batched_field(
        ProfileByColumnLoader,
        needs=Guard.VISIBLE,
        description="Its statistics, from the latest of its table's `profiles` that has it.",
    )
    usage: "Usage | None" = batched_field(
        UsageByColumnLoader,
        arguments=_period,
        needs=Capability.LINEAGE,
        description="The queries that select, filter or join by it, through views too. "
        "Null for a nested field, and where the columns that queries read are not known.",
    )


@strawberry.type(description="The columns whose values tell a dataset's rows apart.")
class PrimaryKey:
    columns: list[Column] = described("In the key's own order.")
    origin: KeyOrigin = described("Who declares it. That does not mean that it is enforced.")


@strawberry.type(description="Columns whose values are those of a row in another dataset.")
class ForeignKey:
    columns: list[Column] = described("The columns that refer, in the key's own order.")
    referenced_dataset: "Dataset" = described(
        "The dataset that they refer to. It may be their own."
    )
    referenced_columns: list[Column] = described("Its columns, in the order of `columns`.")
    origin: KeyOrigin = described("Who declares it. That does not mean that it is enforced.")


@strawberry.type(description="A governed tag that is suggested for a column, and not yet applied.")
class TagSuggestion:
    column: Column = described("The column that seems to need the tag.")
    tag: str = described("The name of the governed tag to confirm or reject.")
    basis: SuggestionBasis = described("The first reason that applies.")
    personal_data: PersonalData | None = described("What it seems to hold, if that can be told.")
    origin: Column | None = described("For LINEAGE: the column whose values flow into it.")


@strawberry.type
class QueryTotals:
    query_count: int = described("How many queries ran in the period.")
    user_count: int = described("The different users who ran those.")
    last_queried_at: datetime | None = described("When the latest ran.")


@strawberry.type(description="Queries that differ only in their literals.")
class FrequentQuery(QueryTotals):
    sql: str = described("Their text, with `?` for each literal and no comments.")


@strawberry.type(description="A dataset that queries join with another.")
class JoinedDataset(QueryTotals):
    dataset: "Dataset" = described("The dataset on the other side of the joins.")


@strawberry.type(description="A user who queried a dataset.")
class Reader:
    name: str = described("As the engine knows them.")
    query_count: int = described("How many of the queries were theirs.")
    last_queried_at: datetime = described("When their latest ran.")


@strawberry.type(description="When queries were being recorded. Nothing is known outside it.")
class ObservedPeriod:
    start: datetime = described("The first query seen in the engine, or `since` if that is later.")
    end: datetime = described("The last query seen in the engine.")
    days: int = described("The UTC days on which any was seen. It is lower if there are gaps.")


def _first(first: First = 10) -> int:
    return 10 if first is None else first


@strawberry.type(
    description="The queries that read a dataset or a column, from engines' events and query logs."
)
class Usage(QueryTotals):
    observed: ObservedPeriod = described("The period that all of these figures are for.")
    uncertain_count: int = described(
        "For a column: the other queries that read its dataset, by columns that are not known."
    )
    frequent_queries: list[FrequentQuery] | None = batched_field(
        FrequentQueriesByUsageLoader,
        arguments=_first,
        needs=Guard.VISIBLE,
        description="The queries that name the dataset and only read, most frequent first. "
        "One that names a table or column which you do not see is left out.",
    )
    joined_with: list[JoinedDataset] | None = batched_field(
        JoinedByUsageLoader,
        arguments=_first,
        needs=Guard.VISIBLE,
        description="The datasets that you see and that these queries join with it, most first.",
    )
    readers: list[Reader] | None = batched_field(
        ReadersByUsageLoader,
        arguments=_first,
        needs=Capability.LIST_READERS,
        description="Who ran the queries, most first.",
    )


def _path(path: Annotated[str, argument("As in `Column.path`.")]) -> str:
    return path


@strawberry.interface(
    description="Anything that holds data. One physical table is one Dataset, "
    "whatever its producers call it."
)
class Dataset(Traceable):
    aliases: list[Alias] | None = batched_field(
        AliasesByDatasetLoader, needs=Guard.VISIBLE, description="What sources have called it."
    )
    column: Column | None = batched_field(
        ColumnByPathLoader,
        arguments=_path,
        needs=Capability.COLUMNS,
        description="One column or nested field.",
    )
    columns: Connection[Column] | None = batched_field(
        ColumnsByDatasetLoader,
        arguments=page_arguments(200),
        needs=Capability.COLUMNS,
        description="The columns that you may see, in table order.",
    )
    primary_key: PrimaryKey | None = batched_field(
        PrimaryKeyByDatasetLoader,
        needs=Capability.COLUMNS,
        description="Its engine's, or else dbt's. Null unless one is known, and you see all of its "
        "columns.",
    )
    foreign_keys: list[ForeignKey] | None = batched_field(
        ForeignKeysByDatasetLoader,
        needs=Capability.COLUMNS,
        description="Those that its engine or dbt declares, and of which you see both datasets and "
        "every column.",
    )
    meta: Json | None = batched_field(
        MetaByEntityLoader,
        needs=Guard.VISIBLE,
        description="The `meta` object of its dbt model or source. Null if it has none.",
    )
    usage: Usage | None = batched_field(
        UsageByDatasetLoader,
        arguments=_period,
        needs=Capability.LINEAGE,
        description="Counted under all of its names, without the gateway's own statements. "
        "Null where neither events nor a query log cover its engine in that period.",
    )
    health: Annotated["DatasetHealth", strawberry.lazy("resolvers.monitors")] | None = (
        batched_field(
            HealthByDatasetLoader,
            needs=Guard.VISIBLE,
            description="Its monitors' results, and the incidents at it and upstream of it.",
        )
    )


@strawberry.type(
    description="A dataset known only from a source: a topic, a file set, "
    "a table in a system that no engine serves."
)
class ExternalDataset(Dataset):
    host: str | None = described(
        "The server or account of a table or topic, which tells it from others of its name. "
        "Null if none was reported, and for a path, whose `qualifiedName` has it."
    )
