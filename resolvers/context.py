"""The context of a request, and the `info` through which resolvers reach it."""

import strawberry

from lakegraph.model.caller import Caller
from lakegraph.model.limits import Limits
from lakegraph.model.paging import Omissions
from lakegraph.services import Services
from loaders.base import Loaders


class Context:
    """The services, the caller and the loaders of one request."""

    def __init__(self, services: Services, caller: Caller, limits: Limits) -> None:
        self.services = services
        self.caller = caller
        self.limits = limits
        self.loaders = Loaders(services, caller)

    def reset(self) -> None:
        """Drop cached results and reset the limits, for each event of a subscription."""
        self.loaders.clear()
        if work := self.caller.work:
            work.reads = work.searches = work.walks = work.walked_nodes = 0
            work.omissions = Omissions()


class Info(strawberry.Info[Context, None]):
    """Strawberry's resolver info, with shortcuts to the request's context."""

    @property
    def services(self) -> Services:
        return self.context.services

    @property
    def caller(self) -> Caller:
        return self.context.caller
