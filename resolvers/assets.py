"""The `assets` field of terms, domains, tags and owners."""

from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

import strawberry

from lakegraph.model.entities import EntityKind
from lakegraph.model.search import AssetRequest, SearchOrder
from loaders.search import AssetsByHolderLoader
from resolvers.fields import Guard, argument, batched_field
from resolvers.paging import After, First, page_request

if TYPE_CHECKING:
    from resolvers.search import SearchConnection

HITS = 20
SearchPage: TypeAlias = Annotated["SearchConnection", strawberry.lazy("resolvers.search")]
OrderBy = Annotated[SearchOrder | None, argument("The order of the hits.")]
Kinds = Annotated[list[EntityKind] | None, argument("Keeps these kinds. Left out: all.")]


def _arguments(
    kinds: Kinds = None,
    order_by: OrderBy = SearchOrder.RELEVANCE,
    first: First = HITS,
    after: After = None,
) -> AssetRequest:
    page = page_request(first, after, default=HITS)
    return AssetRequest(page, tuple(kinds or ()), order_by or SearchOrder.RELEVANCE)


def _nested_arguments(
    include_nested: Annotated[
        bool | None, argument("Adds the assets of those under it, at any depth, each once.")
    ] = True,
    kinds: Kinds = None,
    order_by: OrderBy = SearchOrder.RELEVANCE,
    first: First = HITS,
    after: After = None,
) -> AssetRequest:
    request = _arguments(kinds, order_by, first, after)
    return request._replace(include_nested=include_nested is not False)


def assets_field(description: str, *, can_nest: bool = False) -> Any:
    return batched_field(
        AssetsByHolderLoader,
        arguments=_nested_arguments if can_nest else _arguments,
        needs=Guard.VISIBLE,
        description=f"{description} Only what you see is listed and counted.",
    )
