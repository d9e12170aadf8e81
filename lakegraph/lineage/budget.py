"""What one request may walk in all. A list of entities, or aliases, can ask for many walks."""

from collections.abc import Callable, Sized
from typing import Protocol, TypeVar

from lakegraph.model.caller import Caller
from lakegraph.model.limits import Limits


class Walked(Protocol):
    @property
    def graph_nodes(self) -> Sized: ...


W = TypeVar("W", bound=Walked | None)


def count_walk(caller: Caller, limits: Limits) -> None:
    if work := caller.work:
        work.walks += 1
        limits.check("walks", work.walks, "The number of walks of the graph")


def budgeted(caller: Caller, limits: Limits, walk: Callable[[], W]) -> W:
    """A walk that has begun ends by its own bounds."""
    if (work := caller.work) is None:
        return walk()
    limits.check("walked_nodes", work.walked_nodes, "The number of nodes walked")
    walked = walk()
    if walked is not None:
        work.walked_nodes += len(walked.graph_nodes)
    return walked
