"""Search, suggestions, the curation report, and listings for pickers."""

from typing import Annotated, Any

import strawberry

from lakegraph.model import annotations
from lakegraph.model import search as model
from lakegraph.model.annotations import OwnerKind
from lakegraph.model.entities import EntityKind
from lakegraph.model.paging import Page
from lakegraph.model.quality import QualityStatus
from lakegraph.model.search import CurationGap, FacetField, SearchOrder
from lakegraph.search.service import SearchPage
from loaders.search import (
    ExactnessBySearchLoader,
    FacetsBySearchLoader,
    MatchedColumnsByHitLoader,
    OwnerByNameLoader,
    TagByNameLoader,
    TotalBySearchLoader,
)
from resolvers.assets import HITS, OrderBy
from resolvers.context import Info
from resolvers.datasets import Column
from resolvers.entities import Entity, Tag
from resolvers.fields import Guard, argument, batched_field, described, optional, root_field
from resolvers.paging import (
    DEFAULT_PAGE,
    TOTAL_IS_EXACT,
    WARNINGS,
    After,
    First,
    ListWarning,
    NameContains,
    Paged,
    PartialConnection,
    page_request,
)
from resolvers.refs import RefInput
from resolvers.vocabulary import Owner

SUGGESTIONS = 10
FACET_VALUES = 20


@strawberry.input(description="One value of one property.")
class PropertyFilter:
    name: str = described("The name of its definition.")
    value: str = described("As text, whatever its type.")


@strawberry.input(
    description="A hit passes every field that is given, by having any one of that field's values. "
    "An empty list is as if left out."
)
class SearchFilter:
    kinds: list[EntityKind] | None = optional("A column is never a hit of its own.")
    platforms: list[str] | None = optional("As in `Entity.platform`.")
    tags: list[str] | None = optional("Its own, or those of a column that you see, in any case.")
    owners: list[str] | None = optional(
        "Any of its `effectiveOwners`: `sales` or, to give the kind, `GROUP:sales`."
    )
    terms: list[str] | None = optional(
        "The names of its glossary terms, or those of a column that you see."
    )
    domains: list[str] | None = optional("The name of its domain, its own or inherited.")
    gaps: list[CurationGap] | None = optional("Keeps what has one of these gaps in its curation.")
    quality: list[QualityStatus] | None = optional("The status of its `qualitySummary`.")
    properties: list[PropertyFilter] | None = optional("It has every one of these.")
    within: RefInput | None = optional("A catalog or schema that holds it, or the table itself.")
    certified: bool | None = optional("Whether it is certified.")
    deprecated: bool | None = optional("Whether it is deprecated.")
    include_nested: bool | None = optional(
        "Whether `terms` and `domains` also match by those under them. Left out, they do not."
    )


@strawberry.type(description="Something that a search found.")
class SearchHit:
    entity: Entity = described("What was found. For a column that matches, its dataset.")
    reasons: list[str] = described("Why it ranks here: the matches and signals that counted.")
    matched_columns: list[Column] = batched_field(
        MatchedColumnsByHitLoader,
        needs=Guard.VISIBLE,
        description="Its columns that a word was found in, and those that have a tag or term of "
        "the filter.",
    )


@strawberry.type(description="One hit of a page, with its cursor.")
class SearchEdge:
    cursor: str = described("Pass it as `after`, with the same text, filter and order.")
    node: SearchHit = described("The hit at this cursor.")


@strawberry.type(description="One value that a search can be narrowed to.")
class FacetValue:
    value: str = described("As `SearchFilter` takes it.")
    count: int = described("How many of `totalCount` have it.")


@strawberry.type(description="How the matches divide by one field.")
class Facet:
    field: FacetField = described("The field whose values are counted.")
    values: list[FacetValue] = described("Its values with their counts, the commonest first.")
    has_more: bool = described("It has more values than were asked for.")
    is_exact: bool = described("False if its counts are only lower bounds.")


def _facet_arguments(
    fields: Annotated[list[FacetField] | None, argument("Left out: all but QUALITY.")] = None,
    first: Annotated[int | None, argument("How many values of each, at most.")] = FACET_VALUES,
) -> tuple[tuple[FacetField, ...] | None, int]:
    return None if fields is None else tuple(fields), FACET_VALUES if first is None else first


@strawberry.type(description="A page of the matches that you may see, by default the best first.")
class SearchConnection(Paged[SearchHit]):
    edges: list[SearchEdge] = described("The same hits, each with its cursor.")  # type: ignore[assignment]
    truncated: bool = described(
        "More jobs and column matches that you see belong on this page than "
        "`limits.search_checks` allows, so some are left out."
    )
    warnings: list[ListWarning] = described(WARNINGS)
    total_count: int | None = batched_field(
        TotalBySearchLoader,
        key="counts",
        needs=Guard.VISIBLE,
        description="How many you may see, on all pages. Counting may stop: see `totalIsExact`.",
    )
    total_is_exact: bool = batched_field(
        ExactnessBySearchLoader, key="counts", needs=Guard.VISIBLE, description=TOTAL_IS_EXACT
    )
    facets: list[Facet] | None = batched_field(
        FacetsBySearchLoader,
        key="counts",
        arguments=_facet_arguments,
        needs=Guard.VISIBLE,
        description="Of the matches on all pages, after the filter.",
    )


@strawberry.type(description="A name that begins like what was typed.")
class Suggestion:
    text: str = described("Its qualified name.")
    entity: Entity = described("The entity that has this name.")


Text = Annotated[str, argument("Words. Nothing in it is an operator. Blank matches all.")]
Filter = Annotated[SearchFilter | None, argument("Narrows the matches.")]


@strawberry.type
class SearchQuery:
    @root_field(SearchConnection | None, needs=Guard.VISIBLE)
    async def search(
        self,
        info: Info,
        text: Text,
        filter: Filter = None,
        order_by: OrderBy = SearchOrder.RELEVANCE,
        first: First = HITS,
        after: After = None,
    ) -> SearchPage:
        """Finds what has every word in its name, description, columns, tags, terms or owners."""
        service, request = info.services.search.queries, page_request(first, after, default=HITS)
        order = order_by or SearchOrder.RELEVANCE
        return await service.search(info.caller, text, to_filter(filter), request, order)

    @root_field(list[Suggestion] | None, needs=Guard.VISIBLE)
    async def suggestions(
        self, info: Info, text: Text, filter: Filter = None, first: First = SUGGESTIONS
    ) -> list[model.Suggestion]:
        """For a search box, while one types.

        Only qualified names are matched. A catalog that is down is left out, and `catalogWarnings`
        names it.
        """
        service, count = info.services.search.queries, SUGGESTIONS if first is None else first
        return await service.suggestions(info.caller, text, to_filter(filter), count)

    @root_field(SearchConnection | None, needs=Guard.VISIBLE)
    async def curation_report(
        self,
        info: Info,
        gap: Annotated[CurationGap, argument("The gap in curation to list the entities of.")],
        filter: Filter = None,
        first: First = DEFAULT_PAGE,
        after: After = None,
    ) -> SearchPage:
        """The entities that need curation, the most trusted and used first.

        Only datasets, unless the filter names other kinds.
        """
        service, request = info.services.search.queries, page_request(first, after)
        return await service.report(info.caller, gap, to_filter(filter), request)

    @root_field(PartialConnection[Tag] | None, needs=Guard.VISIBLE)
    async def tags(
        self,
        info: Info,
        name_contains: NameContains = None,
        first: First = DEFAULT_PAGE,
        after: After = None,
    ) -> Page[annotations.Tag]:
        """The tags on anything that you see, columns included, in name order."""
        request = page_request(first, after, name_contains)
        return await info.services.search.pickers.tags(info.caller, request)

    @root_field(PartialConnection[Owner] | None, needs=Guard.VISIBLE)
    async def owners(
        self,
        info: Info,
        name_contains: NameContains = None,
        first: First = DEFAULT_PAGE,
        after: After = None,
    ) -> Page[annotations.Owner]:
        """The owners who have contacts or own something that you see, other than a column, in name
        order.
        """
        request = page_request(first, after, name_contains)
        return await info.services.search.pickers.owners(info.caller, request)

    @root_field(Tag | None, needs=Guard.VISIBLE)
    async def tag(
        self, info: Info, name: Annotated[str, argument("Its name, in any case.")]
    ) -> annotations.Tag | None:
        """One of `tags`. Null if nothing that you see has it."""
        return await info.context.loaders[TagByNameLoader].load(name)

    @root_field(Owner | None, needs=Guard.VISIBLE)
    async def owner(
        self,
        info: Info,
        kind: Annotated[OwnerKind, argument("Whether it is a user or a group.")],
        name: Annotated[str, argument("Its name, spelt exactly.")],
    ) -> annotations.Owner | None:
        """One of `owners`, or a steward of a term or domain. Null for anyone else."""
        return await info.context.loaders[OwnerByNameLoader].load(annotations.Owner(kind, name))


def to_filter(given: SearchFilter | None) -> model.SearchFilter:
    if given is None:
        return model.SearchFilter()
    converted: dict[str, Any] = {
        "properties": [(each.name, each.value) for each in given.properties or ()],
        "within": given.within.to_model() if given.within else None,
    }
    return model.SearchFilter(**vars(given) | converted)
