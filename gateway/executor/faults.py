"""Field errors as they propagate up a reply.

An error gains its path on the way up, so a successful field never pays to build one.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from graphql import FieldNode, GraphQLError, SourceLocation, located_error


@dataclass(slots=True)
class FieldError:
    """One field error, with the part of its path that is known so far."""

    # The position of the value that holds the error, among the values being completed.
    index: int
    error: Exception
    nodes: list[FieldNode]
    # The steps of the path, innermost first.
    steps: list[str | int] = field(default_factory=list)
    # True until the error reaches a nullable position.
    is_propagating: bool = True

    def located(self) -> GraphQLError:
        error = located_error(self.error, None, self.steps[::-1])
        if not error.nodes:
            # If it were given the nodes, graphql-core would scan the query for each error to find
            # their lines.
            tokens = (node.loc.start_token for node in self.nodes if node.loc)
            error.nodes = list(self.nodes)
            error.locations = [SourceLocation(token.line, token.column) for token in tokens]
        return error


class Completed(NamedTuple):
    """A batch of completed values, and the errors found in them."""

    values: list[Any]
    faults: list[FieldError]

    def nulled(self) -> "Completed":
        """Set each value that has a propagating error to null, at a nullable position.

        One error is kept to explain each null. The others are dropped along with its data.
        """
        causes = {fault.index: fault for fault in reversed(self.faults) if fault.is_propagating}
        for index, fault in causes.items():
            self.values[index], fault.is_propagating = None, False
        return Completed(self.values, [f for f in self.faults if causes.get(f.index, f) is f])

    def scatter(self, positions: list[int], into: "Completed") -> None:
        for position, value in zip(positions, self.values, strict=True):
            into.values[position] = value
        for fault in self.faults:
            fault.index = positions[fault.index]
        into.faults.extend(self.faults)


def under(step: str | int, faults: Iterable[FieldError]) -> Iterable[FieldError]:
    for fault in faults:
        fault.steps.append(step)
        yield fault
