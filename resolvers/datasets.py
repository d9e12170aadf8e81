"""Datasets and their columns."""

from datetime import datetime
from typing import Annotated

import strawberry

from lakegraph.model.capability import Capability
from lakegraph.model.governance import PersonalData, SuggestionBasis
from lakegraph.model.lineage import Period
from loaders.annotations import SuggestedTagsByColumnLoader
from loaders.catalog import ColumnByPathLoader, ColumnsByDatasetLoader
from loaders.lineage import AliasesByDatasetLoader, UsageByDatasetLoader
from resolvers.entities import Entity
from resolvers.fields import Guard, argument, batched_field, described
from resolvers.paging import Connection, page_arguments
from resolvers.traceable import Traceable


@strawberry.type(description="A name that a source gave a dataset.")
class Alias:
    name: str = described("The namespace and name, joined by a slash.")
    reason: str = described("Why this name is taken to be the same dataset.")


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
    suggested_tags: "list[TagSuggestion] | None" = batched_field(
        SuggestedTagsByColumnLoader,
        needs=Capability.CLASSIFY,
        description="Governed tags that nobody has confirmed or rejected for it.",
    )


@strawberry.type(description="A governed tag that is suggested for a column, and not yet applied.")
class TagSuggestion:
    column: Column = described("The column.")
    tag: str = described("The tag.")
    basis: SuggestionBasis = described("The first reason that applies.")
    personal_data: PersonalData | None = described("What it seems to hold, if that can be told.")
    origin: Column | None = described("For LINEAGE: the column whose values flow into it.")


@strawberry.type(description="How much a dataset is read, by the query logs that were loaded.")
class Usage:
    query_count: int = described("The queries that read it.")
    user_count: int = described("The different users who ran those.")
    last_queried_at: datetime | None = described("When the latest ran.")


def _period(
    since: Annotated[
        datetime | None,
        argument("Counts only from then on, and only what `retention.usage_days` keeps."),
    ] = None,
) -> Period:
    return Period(since)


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
    usage: Usage | None = batched_field(
        UsageByDatasetLoader,
        arguments=_period,
        needs=Capability.LINEAGE,
        description="Counted under all of its names, without the gateway's own statements. "
        "Null where no query log covers its engine in that period.",
    )


@strawberry.type(
    description="A dataset known only from a source: a topic, a file set, "
    "a table in a system that no engine serves."
)
class ExternalDataset(Dataset):
    pass
