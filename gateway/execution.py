"""The schema with its executor, and the context of each request."""

from functools import cache
from typing import Any

from strawberry import Schema

from gateway.executor.cost import Cost
from gateway.executor.documents import CachedDocuments, Document
from gateway.executor.planned import PlannedExecutor
from gateway.wiring import Installation
from lakegraph.model.caller import Caller
from resolvers.context import Context
from resolvers.schema import build_schema, build_subgraph

_EXECUTION: dict[str, Any] = {
    "extensions": [CachedDocuments],
    "execution_context_class": PlannedExecutor,
}
SCHEMA = build_schema(**_EXECUTION)


@cache
def subgraph_schema() -> Schema:
    """Return the schema for federation routers. Most servers never need to build it."""
    return build_subgraph(**_EXECUTION)


class RequestContext(Context):
    """The resolvers' context, with what the executor keeps for one request."""

    def __init__(self, installation: Installation, caller: Caller) -> None:
        super().__init__(installation.services, caller, installation.config.limits)
        self.documents = installation.documents
        self.document: Document | None = None
        # Set once the operation begins to run.
        self.cost: Cost | None = None
        # True once the operation is known to write nothing.
        self.may_be_abandoned = False
