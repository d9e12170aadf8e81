"""The check of planned changes, and the list of what could go."""

from typing import Annotated

import strawberry

from lakegraph.model import impact as model
from lakegraph.model.capability import Capability
from lakegraph.model.impact import PlannedChange, TypeChange
from lakegraph.model.usage import UnusedPage
from resolvers.context import Info
from resolvers.datasets import Column, Dataset, ObservedPeriod
from resolvers.fields import argument, described, optional, root_field
from resolvers.impact import PATH, TRUNCATED, ColumnArgument
from resolvers.lineage import WARNINGS, LineageNode, SourceWarning
from resolvers.paging import DEFAULT_PAGE, After, First, ListWarning, Paged, page_request
from resolvers.paging import WARNINGS as LIST_WARNINGS
from resolvers.provenance import ContractPromise
from resolvers.refs import RefInput
from resolvers.vocabulary import Owner


@strawberry.type(description="A dataset, job or asset that depends on what is to change.")
class Breakage:
    node: LineageNode = described("What depends on it.")
    path: list[LineageNode] = described(PATH)
    columns: list[str] = described("Its columns that are known to be made from the changed one.")
    owners: list[Owner] = described("Its owners or, with none, its schema's or catalog's.")


@strawberry.type(
    description="A statement that names the dataset and gave no edge from it, so it may break."
)
class UntracedUse:
    source: str = described("The source that has it.")
    place: str | None = described(
        "Its file and line, or its job or model. Null where that would name something hidden."
    )
    cause: str = described("Why it gave no edge.")


@strawberry.type(description="A source that a change check consulted.")
class ConsultedSource:
    name: str = described("The source's name, as in `sources`.")
    is_watching: bool = described(
        "It has lineage out of the dataset's catalog, or has logged a query there in the last "
        "30 days. Unless one source is watching, the change is in doubt."
    )


@strawberry.type(description="What a planned change would do. Each list is nearest first.")
class ChangeCheck:
    safe: bool = described(
        "A source watches its catalog, nothing depends on it, the walk was complete, "
        "and nothing is stale or in doubt. A widening retype is safe unless it breaks a contract."
    )
    dataset: Dataset = described("The dataset that is to change.")
    column: Column | None = described(
        "The column, whose `usage` has its readers. Null too if no source has listed the columns."
    )
    type_change: TypeChange | None = described("Null unless the change is a RETYPE.")
    broken_contracts: list[ContractPromise] = described(
        "The data contracts that promise what is to be dropped or renamed, or its present type."
    )
    breaks: list[Breakage] = described("Known to depend on it, directly or through others.")
    may_break: list[Breakage] = described(
        "Reached only over a hop with no column lineage or, for RETYPE and LOGIC, reached at all."
    )
    affected: list[Breakage] = described("What a widening retype reaches. It breaks nothing.")
    owners: list[Owner] = described("The owners of everything that is listed.")
    truncated: bool = described(TRUNCATED)
    warnings: list[SourceWarning] = described(WARNINGS)
    doubts: list[str] = described("Why the lists may be incomplete, such as queries that read it.")
    untraced: list[UntracedUse] = described(
        "Statements that may break too, up to `limits.page_size`. `doubts` counts them all."
    )
    sources: list[ConsultedSource] = described("The sources that were consulted, by name.")


@strawberry.type(description="Governed tags that a proposed column would take from its origin.")
class CarriedTags:
    origin: Column = described("The column that has them, or that lineage brings them to.")
    into: str = described("The `into` of the proposed copy, unchanged.")
    tags: list[str] = described("The names of the governed tags that the copy would take.")


@strawberry.type(description="What several changes would do.")
class ChangeSetCheck:
    safe: bool = described("Every change was found and is safe, and no tag is carried.")
    checks: list[ChangeCheck | None] = described(
        "One for each change, in order. Null where its dataset or column was not found."
    )
    carried_tags: list[CarriedTags] = described("The copies that would carry a governed tag.")


@strawberry.input(description="A change to one dataset or column.")
class ProposedChange:
    ref: RefInput = described("A dataset, or a column.")
    change: PlannedChange = described("The kind of change to check.")
    column: str | None = optional("One of the dataset's columns, as in `Column.path`.")
    old_type: str | None = optional("For a RETYPE. Default: the column's present type.")
    new_type: str | None = optional("For a RETYPE, in the SQL of the dataset's platform.")
    adapted: list[RefInput] | None = optional(
        "Datasets that are changed too, and then no longer use it. They are not reached from it."
    )

    def to_model(self) -> model.ProposedChange:
        adapted = [each.to_model() for each in self.adapted or ()]
        return model.ProposedChange(
            self.ref.to_model(), self.column, self.change, self.old_type, self.new_type, adapted
        )


@strawberry.input(description="A column that is to take its values from one that exists.")
class ProposedCopy:
    ref: RefInput = described("The dataset of the one that exists.")
    column: str = described("The column to copy from, as in `Column.path`.")
    into: str = described("The other's name. It is only given back.")


@strawberry.type(description="A table that nothing uses, or that has columns which nothing uses.")
class UnusedDataset:
    dataset: Dataset = described("The table that is unused, or that has unused columns.")
    is_whole: bool = described("No query read the table, and it feeds nothing.")
    columns: list[Column] = described("Its top-level columns that are unread and feed nothing.")
    observed: ObservedPeriod = described("When its engine's queries were being recorded.")


@strawberry.type(description="A page of unused tables and columns.")
class UnusedDatasetConnection(Paged[UnusedDataset]):
    unobserved_catalogs: list[str] = described(
        "Left out, since their queries were not recorded throughout the period."
    )
    warnings: list[ListWarning] = described(LIST_WARNINGS)
    source_warnings: list[SourceWarning] = described(WARNINGS)


@strawberry.type
class ChangeCheckQuery:
    @root_field(ChangeCheck | None, needs=Capability.LINEAGE)
    async def check_change(
        self,
        info: Info,
        ref: Annotated[RefInput, argument("A dataset, or a column.")],
        change: Annotated[PlannedChange, argument("The kind of change to check.")],
        column: ColumnArgument = None,
    ) -> model.ChangeCheck | None:
        """What a change to a table or column would break.

        Nothing is changed. Null where `ref` finds nothing.
        """
        proposed = model.ProposedChange(ref.to_model(), column, change)
        return await info.services.lineage.checks.check(info.caller, proposed)

    @root_field(ChangeSetCheck | None, needs=Capability.LINEAGE)
    async def check_changes(
        self,
        info: Info,
        changes: Annotated[list[ProposedChange], argument("Up to `limits.page_size` changes.")],
        copies: Annotated[
            list[ProposedCopy] | None, argument("The columns that get values from existing ones.")
        ] = None,
    ) -> model.ChangeSetCheck:
        """What several changes that are made together, as in a pull request, would break.

        Nothing is changed.
        """
        services, caller = info.services, info.caller
        copied = [model.ProposedCopy(c.ref.to_model(), c.column, c.into) for c in copies or ()]
        return model.ChangeSetCheck(
            await services.lineage.checks.check_all(caller, [each.to_model() for each in changes]),
            await services.governance.carried_tags.find(caller, copied),
        )

    @root_field(UnusedDatasetConnection | None, needs=Capability.LINEAGE)
    async def unused_datasets(
        self,
        info: Info,
        days: Annotated[int, argument("The period, which ends now.")] = 90,
        within: Annotated[
            RefInput | None, argument("Keeps the tables of this catalog or schema.")
        ] = None,
        first: First = DEFAULT_PAGE,
        after: After = None,
    ) -> UnusedPage | None:
        """The tables and columns that no query read in a period, and that feed nothing, by URN.

        It covers only catalogs whose queries were recorded throughout. Null if `within` finds
        nothing.
        """
        ref, request = within.to_model() if within else None, page_request(first, after)
        return await info.services.lineage.unused.page(info.caller, days, ref, request)
