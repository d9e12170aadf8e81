"""The `Entity` interface, with the annotations that every entity has."""

from datetime import datetime
from typing import Annotated

import strawberry

from lakegraph.model.annotations import Attribute
from lakegraph.model.capability import Capability
from lakegraph.model.entities import EntityKind
from lakegraph.model.errors import ErrorCode
from lakegraph.model.governance import TagSyncState
from loaders.annotations import (
    ConfirmationByEntityLoader,
    ContractsByEntityLoader,
    DeprecationByEntityLoader,
    DescriptionByEntityLoader,
    DomainByEntityLoader,
    EffectiveOwnersByEntityLoader,
    FollowedByEntityLoader,
    PropertiesByEntityLoader,
    ProvenanceByEntityLoader,
    RejectedOwnersByEntityLoader,
    RejectedTagsByEntityLoader,
    SuggestedOwnersByEntityLoader,
    TagSyncsByEntityLoader,
    TermsByEntityLoader,
    annotation_loader,
)
from loaders.catalog import CapabilitiesByEntityLoader, CheckByCapabilityLoader
from resolvers.assets import SearchPage, assets_field
from resolvers.fields import Guard, argument, batched_field, described
from resolvers.nodes import Node
from resolvers.provenance import ContractPromise, Provenance
from resolvers.vocabulary import Domain, GlossaryTerm, Owner, PropertyDefinition


@strawberry.type(description="A label on an entity.")
class Tag:
    name: str = described("The label. Two that differ only by case are one tag.")
    assets: SearchPage | None = assets_field("What has it, itself or on a column that you see.")


@strawberry.type(description="How far one governed tag has reached the policy engine.")
class TagSync:
    tag: str = described("The name of the governed tag.")
    state: TagSyncState = described("As the last reconciliation found it.")
    is_removal: bool = described("It was removed here, and the policy engine may still have it.")
    problem: str | None = described("Why it is FAILED.")
    applied_at: datetime | None = described("When the policy engine was found to have taken it.")


@strawberry.type(description="A steward's statement that an entity can be relied on.")
class Certification:
    actor: str = described("The name of the steward who certified the entity.")
    at: datetime = described("When the entity was certified.")
    note: str | None = described("What it is fit for.")
    needs_review: bool = described(
        "True if the table was since rebuilt with other columns. Certifying it again ends that."
    )


@strawberry.type(description="A warning that an entity should no longer be used.")
class Deprecation:
    actor: str = described("The name of the user who deprecated the entity.")
    at: datetime = described("When the entity was deprecated.")
    note: str | None = described("Why, and what to do about it.")
    removal_at: datetime | None = described("When it is to go.")
    replacement: "Entity | None" = described("What to use in its place, if you see that.")


@strawberry.type(description="The last time that someone said its owners and metadata were right.")
class Confirmation:
    actor: str = described("Who confirmed it.")
    at: datetime = described("When it was confirmed.")
    due_at: datetime = described("From then on it is UNCONFIRMED again.")


@strawberry.type(description="An entity's values for one property.")
class Property:
    definition: PropertyDefinition = described("The property's name, type and allowed values.")
    values: list[str] = described("At least one, each spelt as its type says.")


@strawberry.type(description="An owner of an entity, and where that ownership comes from.")
class EffectiveOwner:
    owner: Owner = described("The user or group who owns it.")
    is_inherited: bool = described("They own the table, schema or catalog that holds the entity.")
    source_kind: EntityKind = described("The kind of entity that the ownership is recorded on.")
    source: "Entity | None" = described(
        "The entity that the ownership is recorded on. Null if you do not see it."
    )


@strawberry.type(description="Someone who may be an entity's owner. That gives them no rights.")
class OwnerSuggestion:
    owner: Owner = described("The user or group who is suggested.")
    reason: str = described("Why, as text for users.")


@strawberry.type(description="Whether one capability works.")
class CapabilityCheck:
    allowed: bool = described("True if you may use the capability on this entity now.")
    code: ErrorCode | None = described(
        "The code that the guarded field or mutation would fail with."
    )
    reason: str | None = described("Why not, as text for users.")


def _capability(
    capability: Annotated[Capability, argument("The capability to check, such as PREVIEW.")],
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
        needs=Guard.VISIBLE,
        description="The edited text if there is one, else the source's.",
    )
    tags: list[Tag] | None = batched_field(
        annotation_loader(Attribute.TAGS),
        needs=Guard.VISIBLE,
        description="Its own tags, in name order.",
    )
    rejected_tags: list[str] | None = batched_field(
        RejectedTagsByEntityLoader,
        needs=Guard.VISIBLE,
        description="The governed tags that a steward rejected for it, or removed.",
    )
    tag_syncs: list[TagSync] | None = batched_field(
        TagSyncsByEntityLoader,
        needs=Guard.VISIBLE,
        description="Whether the policy engine has each of its confirmed governed tags. "
        "Empty where no policy engine takes its tags.",
    )
    owners: list[Owner] | None = batched_field(
        annotation_loader(Attribute.OWNERS),
        needs=Guard.VISIBLE,
        description="Its own, without inherited ones.",
    )
    effective_owners: list[EffectiveOwner] | None = batched_field(
        EffectiveOwnersByEntityLoader,
        needs=Guard.VISIBLE,
        description="Its own owners, then those of the table, schema and catalog that hold it. "
        "All of them may edit it.",
    )
    suggested_owners: list[OwnerSuggestion] | None = batched_field(
        SuggestedOwnersByEntityLoader,
        needs=Guard.VISIBLE,
        description="From sources, the jobs that write it, and its domain.",
    )
    rejected_owners: list[Owner] | None = batched_field(
        RejectedOwnersByEntityLoader,
        needs=Guard.VISIBLE,
        description="The owners who were rejected, and so are not suggested.",
    )
    glossary_terms: list[GlossaryTerm] | None = batched_field(
        TermsByEntityLoader,
        needs=Guard.VISIBLE,
        description="The glossary terms that it is linked to, in name order.",
    )
    domain: Domain | None = batched_field(
        DomainByEntityLoader,
        needs=Guard.VISIBLE,
        description="Its own, or else that of its nearest parent that has one.",
    )
    properties: list[Property] | None = batched_field(
        PropertiesByEntityLoader,
        needs=Guard.VISIBLE,
        description="Those that have a value, in name order.",
    )
    certification: Certification | None = batched_field(
        annotation_loader(Attribute.CERTIFICATION),
        needs=Guard.VISIBLE,
        description="Null unless it is certified.",
    )
    deprecation: Deprecation | None = batched_field(
        DeprecationByEntityLoader, needs=Guard.VISIBLE, description="Null unless it is deprecated."
    )
    confirmation: Confirmation | None = batched_field(
        ConfirmationByEntityLoader,
        needs=Guard.VISIBLE,
        description="Null if nobody has confirmed it.",
    )
    provenance: Provenance | None = batched_field(
        ProvenanceByEntityLoader,
        needs=Guard.VISIBLE,
        description="Where its description, tags and owners came from.",
    )
    contracts: list[ContractPromise] | None = batched_field(
        ContractsByEntityLoader,
        needs=Guard.VISIBLE,
        description="The applied data contracts that name it, in the order of their ids.",
    )
    is_followed: bool | None = batched_field(
        FollowedByEntityLoader, needs=Guard.VISIBLE, description="You follow this very entity."
    )
    capabilities: list[Capability] | None = batched_field(
        CapabilitiesByEntityLoader,
        needs=Guard.VISIBLE,
        description="What the gateway lets you do with it. It costs no engine call per object.",
    )
    can: CapabilityCheck | None = batched_field(
        CheckByCapabilityLoader,
        arguments=_capability,
        needs=Guard.VISIBLE,
        description="Whether one capability works, and why not. "
        "For those that read data it also asks the engine.",
    )
