"""The connection types that every paged list uses, and their arguments."""

from collections.abc import Callable
from typing import Annotated, Generic, TypeVar

import strawberry

from lakegraph.model.paging import PageRequest, WarningCode
from loaders.catalog import ExactnessByPageLoader, TotalByPageLoader
from resolvers.fields import Guard, argument, batched_field, described

T = TypeVar("T")

DEFAULT_PAGE = 100
First = Annotated[int | None, argument("How many to return, at most.")]
After = Annotated[str | None, argument("The cursor to continue from.")]
NameContains = Annotated[str | None, argument("Keeps names that contain this text, in any case.")]


def page_request(
    first: int | None,
    after: str | None,
    name_contains: str | None = None,
    default: int = DEFAULT_PAGE,
) -> PageRequest:
    return PageRequest(default if first is None else first, after, name_contains)


def page_arguments(default: int = DEFAULT_PAGE) -> Callable[..., PageRequest]:
    def arguments(first: First = default, after: After = None) -> PageRequest:
        return page_request(first, after, default=default)

    return arguments


@strawberry.type(description="A page's position in its list.")
class PageInfo:
    has_next_page: bool = described("More follows `endCursor`.")
    has_previous_page: bool = described("The page was asked for with `after`.")
    start_cursor: str | None = described("The first item's cursor. Null on an empty page.")
    end_cursor: str | None = described("Pass it as `after` for the next page.")


@strawberry.type(description="One item of a page, with its cursor.")
class Edge(Generic[T]):
    cursor: str = described("Pass it as `after` to go on from this item.")
    node: T = described("The item at this cursor.")


@strawberry.type
class Paged(Generic[T]):
    nodes: list[T] = described("The page's items.")
    edges: list[Edge[T]] = described("The same items, each with its cursor.")
    page_info: PageInfo = described("The page's position in the list.")


@strawberry.type(description="A page of what you may see.")
class Connection(Paged[T]):
    total_count: int | None = described("How many you may see, on all pages.")


@strawberry.type(description="One reason why a list may be incomplete.")
class ListWarning:
    code: WarningCode = described("What failed.")
    message: str = described("What failed, as text for users.")
    catalog: str | None = described("The catalog that failed. It is one that you see.")
    names: list[str] = described(
        "The qualified names of the schemas or tables that failed, up to 20. "
        "Empty if the whole catalog did."
    )


WARNINGS = "Why the list may be incomplete. Empty if it is complete."
TOTAL_IS_EXACT = "False if `totalCount` is only a lower bound."


@strawberry.type(
    name="Connection", description="A page of what you may see, without what an engine fails on."
)
class PartialConnection(Connection[T]):
    total_is_exact: bool = described(TOTAL_IS_EXACT)
    warnings: list[ListWarning] = described(WARNINGS)


@strawberry.type
class Counted(Paged[T]):
    total_count: int | None = batched_field(
        TotalByPageLoader, needs=Guard.VISIBLE, description="How many you may see, on all pages."
    )


@strawberry.type(
    name="Connection", description="A page of what you may see, without what an engine fails on."
)
class CountedConnection(Counted[T]):
    total_is_exact: bool = batched_field(
        ExactnessByPageLoader, needs=Guard.VISIBLE, description=TOTAL_IS_EXACT
    )
    warnings: list[ListWarning] = described(WARNINGS)
