"""One tool call's way to data: GraphQL operations, run in this process as the caller."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from gateway.execution import SCHEMA, RequestContext
from gateway.routes.errors import ErrorReport
from gateway.routes.operations import checked_operation, reply_of
from gateway.wiring import Installation
from lakegraph.access.capabilities import login_refusals
from lakegraph.model.caller import Caller

Json: TypeAlias = Mapping[str, Any]


class OperationFailed(Exception):
    """An operation's error, already as the caller may read it."""

    def __init__(self, entry: Json) -> None:
        super().__init__(entry["message"])
        self.entry = entry


class Session:
    """Runs a tool's operations, and collects every reason why their answers may be incomplete."""

    def __init__(self, installation: Installation, caller: Caller, errors: ErrorReport) -> None:
        self._installation = installation
        self._caller = caller
        self.errors = errors
        self.limits = installation.config.limits
        self.reply_bytes = installation.config.mcp.reply_bytes
        self.warnings: list[str] = []
        # False once a tool that writes has begun.
        self.may_be_abandoned = True

    async def begin(self) -> None:
        await self._installation.store.catch_up()
        # A list calls such an engine unavailable, and a graph its tables restricted.
        refusals = login_refusals(self._installation.router, self._caller)
        self.warn(f"Some tables are left out. {each}" for each in refusals)

    async def ask(self, query: str, variables: Json, optional: Collection[str] = ()) -> Json:
        """Return an operation's data, or raise its first error.

        An error at or below a field that is named in `optional` is a warning instead.
        """
        operation = checked_operation({"query": query, "variables": dict(variables)}, self.limits)
        context = RequestContext(self._installation, self._caller)
        result = await SCHEMA.execute(operation.query, operation.variables, context)
        reply = reply_of(result, context, self.errors)
        for error in reply.get("errors", ()):
            field = next((name for name in error.get("path", ()) if name in optional), None)
            if field is None:
                raise OperationFailed(error)
            self.warn([f"Not known ({field}): {error['message']}"])
        self.warn(each["message"] for each in reply.get("extensions", {}).get("warnings", ()))
        data: Json = reply["data"]
        return data

    async def every_node(
        self, query: str, variables: Json, path: Sequence[str], optional: Collection[str] = ()
    ) -> list[Json] | None:
        """Read all the pages of the connection at `path`. Returns None if that failed."""
        nodes: list[Json] = []
        paging = {"first": self.limits.page_size, "after": None}
        while True:
            page: Any = await self.ask(query, {**variables, **paging}, optional)
            for name in path:
                if (page := page.get(name)) is None:
                    return None
            nodes += page["nodes"]
            if not page["pageInfo"]["hasNextPage"]:
                return nodes
            paging["after"] = page["pageInfo"]["endCursor"]

    def warn(self, messages: Iterable[str]) -> None:
        self.warnings += [each for each in dict.fromkeys(messages) if each not in self.warnings]
