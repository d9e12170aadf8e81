"""The `Node` interface."""

import strawberry

from resolvers.fields import Modelled, described


@strawberry.interface(description="Anything that `node` can fetch again.")
class Node(Modelled):
    id: strawberry.ID = described("Opaque. It keeps resolving after a rename or a merge.")
