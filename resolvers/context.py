"""What a resolver knows of its request."""

from collections.abc import Awaitable
from typing import TypeAlias, TypeVar

import strawberry

from lakegraph.model.caller import Caller
from lakegraph.model.limits import Limits
from lakegraph.model.omissions import Omissions
from lakegraph.services import Services
from loaders.base import Loaders

T = TypeVar("T")


class Context:
    def __init__(self, services: Services, caller: Caller, limits: Limits) -> None:
        self.services = services
        self.caller = caller
        self.limits = limits
        self.loaders = Loaders(services, caller)

    def begin_anew(self) -> None:
        """Each event of a subscription reads afresh, and has a request's limits."""
        self.loaders.clear()
        if work := self.caller.work:
            work.reads = work.walks = work.walked_nodes = 0
            work.omissions = Omissions()

    async def written(self, write: Awaitable[T]) -> T:
        """Every mutation goes through here, so that the rest of the request reads its result."""
        try:
            return await write
        finally:
            self.loaders.clear()


Info: TypeAlias = strawberry.Info[Context, None]
