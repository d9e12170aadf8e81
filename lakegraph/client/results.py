"""A list that is fetched a page at a time, as it is read."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any, Generic, TypeVar

from lakegraph.client.errors import BadInput, NotFound, warn_incomplete
from lakegraph.client.transport import Json, Transport

T = TypeVar("T")
CUT_SHORT = "The server reached a limit, so some results are left out."


class Results(Generic[T]):
    """The nodes of a GraphQL connection. Each iteration asks the server again, from the start."""

    def __init__(
        self,
        transport: Transport,
        query: str,
        variables: Json,
        path: Sequence[str],
        parse: Callable[[Json], T],
    ) -> None:
        self._transport = transport
        self._query = query
        self._variables = variables
        self._path = path
        self._parse = parse
        # Why the pages that were read may be incomplete.
        self.warnings: list[str] = []

    def __iter__(self) -> Iterator[T]:
        return self._nodes(self._transport.page_size)

    def first(self, count: int) -> list[T]:
        """Return the first `count`, and fetch no more than those."""
        return list(islice(self._nodes(min(count, self._transport.page_size)), count))

    def count(self) -> int:
        """Ask how many there are. If that is only a lower bound, a warning says so."""
        page = self._page(1, None, counted=True)
        if page.get("totalCount") is None:
            return sum(1 for _ in self)
        if page.get("totalIsExact") is False:
            self._warn(["The count is only a lower bound."])
        return int(page["totalCount"])

    def _nodes(self, size: int) -> Iterator[T]:
        after = None
        while True:
            page = self._page(size, after)
            yield from map(self._parse, page["nodes"])
            if not page["pageInfo"]["hasNextPage"]:
                return
            if page["pageInfo"]["endCursor"] in (None, after):
                raise BadInput("The pages do not advance. Pass `after: $after` to the list.")
            after = page["pageInfo"]["endCursor"]

    def _page(self, first: int, after: str | None, *, counted: bool = False) -> Json:
        variables = {**self._variables, "first": first, "after": after, "counted": counted}
        reply = self._transport.execute(self._query, variables)
        page: Any = reply.checked()
        for name in self._path:
            if name not in page:
                raise BadInput(f"The reply has no `{name}`. Check the path to the list.")
            if (page := page[name]) is None:
                raise NotFound(f"`{name}` is nothing that you can see.")
        if "nodes" not in page or not {"hasNextPage", "endCursor"} <= {*page.get("pageInfo", ())}:
            raise BadInput("The list must select `nodes` and `pageInfo { hasNextPage endCursor }`.")
        self._warn([*reply.warnings, *gaps_in(page)])
        return page  # type: ignore[no-any-return]

    def _warn(self, messages: Sequence[str]) -> None:
        new = [each for each in dict.fromkeys(messages) if each not in self.warnings]
        self.warnings += new
        warn_incomplete(new)


def gaps_in(answer: Json, cut_short: str = CUT_SHORT) -> list[str]:
    """List what a connection, a graph or a check says of its own incompleteness."""
    warnings = (
        f"{each['source']}: {each['message']}" if "source" in each else each["message"]
        for each in answer.get("warnings", ())
        if "message" in each
    )
    return [*([cut_short] if answer.get("truncated") else ()), *warnings]
