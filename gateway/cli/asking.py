"""Runs a command's GraphQL on the store as a named caller, or on a server as a token's."""

import asyncio
import getpass
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, TypeVar
from uuid import uuid4

from gateway.cli.commands.options import load_existing
from lakegraph.model.caller import DEFAULT_WORKSPACE, Caller, Work
from lakegraph.model.errors import BadInput, LakegraphError, for_operator

if TYPE_CHECKING:
    from gateway.wiring import Installation
    from lakegraph.client import Client

T = TypeVar("T")
# Takes a query and its variables, and returns the data or raises the first error.
Ask: TypeAlias = Callable[[str, Mapping[str, object]], Awaitable[Mapping[str, Any]]]


class Asker(NamedTuple):
    """The flags that say where a command asks, and as whom."""

    url: str | None
    config: Path | None
    workspace: str
    user: str | None
    roles: Sequence[str] | None
    groups: Sequence[str] | None

    def run(
        self, work: Callable[[Ask], Awaitable[T]], seconds: float, own_roles: Sequence[str] = ()
    ) -> T:
        """Run some queries. On the store, the caller has `own_roles` too.

        Any failure is `BadInput`, since the exit status 1 is kept for what the command finds.
        """

        async def asking() -> T:
            async with self._opened(seconds, own_roles) as ask:
                return await work(ask)

        try:
            return asyncio.run(asking())
        except LakegraphError as error:
            raise BadInput(for_operator(error)) from None

    @contextmanager
    def connected(self, seconds: float) -> Iterator["Client"]:
        """Open a client of the server that `--url` names."""
        from gateway.cli.remote import connected

        is_named = self.config or self.user or self.roles or self.groups
        if is_named or self.workspace != DEFAULT_WORKSPACE:
            raise BadInput("With --url, the token says who is asking, and in which workspace.")
        with connected(self.url, seconds) as client:
            yield client

    @asynccontextmanager
    async def opened_store(
        self, own_roles: Sequence[str]
    ) -> AsyncIterator[tuple["Installation", Caller]]:
        """Open the installation of the config file, for the caller that the flags name."""
        from gateway.wiring import open_installation

        roles, groups = (*(self.roles or ()), *own_roles), tuple(self.groups or ())
        caller = Caller(self.user or getpass.getuser(), self.workspace, roles=roles, groups=groups)
        async with open_installation(load_existing(self.config)) as installation:
            yield installation, caller

    @asynccontextmanager
    async def _opened(self, seconds: float, own_roles: Sequence[str]) -> AsyncIterator[Ask]:
        if self.url:
            from gateway.cli.remote import translating_errors

            with self.connected(seconds) as client:

                async def ask_server(
                    query: str, variables: Mapping[str, object]
                ) -> Mapping[str, Any]:
                    with translating_errors():
                        return client.execute(query, variables).checked()

                yield ask_server
            return
        from gateway.execution import SCHEMA, RequestContext

        async with self.opened_store(own_roles) as (installation, caller):

            async def ask(query: str, variables: Mapping[str, object]) -> Mapping[str, Any]:
                context = RequestContext(installation, replace(caller, work=Work(uuid4().hex)))
                result = await SCHEMA.execute(query, dict(variables), context)
                for error in result.errors or ():
                    raise error.original_error or error
                return result.data or {}

            yield ask
