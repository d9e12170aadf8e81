"""What every entity has."""

from typing import Annotated

import strawberry

from lakegraph.model.annotations import OwnerKind
from lakegraph.model.capability import Capability
from lakegraph.model.entities import EntityKind
from lakegraph.model.errors import ErrorCode
from loaders.annotations import DescriptionByEntityLoader, OwnersByEntityLoader, TagsByEntityLoader
from loaders.capabilities import CapabilitiesByEntityLoader, CheckByCapabilityLoader
from resolvers.fields import Guard, Modelled, batched_field, described


@strawberry.type(description="A label on an entity.")
class Tag:
    name: str = described("Its text.")


@strawberry.type(description="Who answers for an entity, and so may edit it and all that it holds.")
class Owner:
    kind: OwnerKind = described("Whether it is a user or a group.")
    name: str = described("As the token spells it.")


@strawberry.type(description="Whether one capability works.")
class CapabilityCheck:
    allowed: bool = described("It works.")
    code: ErrorCode | None = described(
        "The code that the guarded field or mutation would fail with."
    )
    reason: str | None = described("Why not, in words to show.")


@strawberry.interface(description="Anything that `node` can fetch again.")
class Node(Modelled):
    id: strawberry.ID = described("Opaque. It keeps resolving after a merge.")


def _capability(
    capability: Annotated[Capability, strawberry.argument(description="The one to check.")],
) -> Capability:
    return capability


@strawberry.interface(
    description="Anything that has a URN, and can be described, tagged and owned."
)
class Entity(Node):
    urn: str = described("In DataHub's URN grammar.")
    kind: EntityKind = described("What sort of thing it is.")
    name: str = described("The last part of its name.")
    qualified_name: str = described("Its dotted name, with no platform.")
    platform: str = described("The system that holds it, such as `trino` or `kafka`.")

    description: str | None = batched_field(
        DescriptionByEntityLoader,
        needs=Guard.SIGHT,
        description="The edited text if there is one, else the source's.",
    )
    tags: list[Tag] | None = batched_field(
        TagsByEntityLoader, needs=Guard.SIGHT, description="In name order."
    )
    owners: list[Owner] | None = batched_field(
        OwnersByEntityLoader, needs=Guard.SIGHT, description="Its own, not those of what holds it."
    )
    capabilities: list[Capability] | None = batched_field(
        CapabilitiesByEntityLoader,
        needs=Guard.SIGHT,
        description="What the gateway offers this caller here. Costs no engine call per object.",
    )
    can: CapabilityCheck | None = batched_field(
        CheckByCapabilityLoader,
        arguments=_capability,
        needs=Guard.SIGHT,
        description="Whether one capability works, and why not. "
        "For those that read data it also asks the engine.",
    )
