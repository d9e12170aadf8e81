"""Owners, glossary terms, domains and property definitions."""

from functools import partial

import strawberry

from lakegraph.model import annotations as model
from lakegraph.model.annotations import OwnerKind, OwnerStatus
from lakegraph.model.vocabulary import ContactKind, PropertyType
from loaders.annotations import ContactsByOwnerLoader, StatusByOwnerLoader
from loaders.vocabulary import (
    AncestorsByDefinitionLoader,
    ChildrenByDefinitionLoader,
    ParentByDefinitionLoader,
    RelatedByTermLoader,
)
from resolvers.assets import SearchPage, assets_field
from resolvers.fields import Guard, batched_field, described
from resolvers.nodes import Node
from resolvers.paging import Connection, page_arguments

NAME = "Unique in any case. Edits and filters refer to it by this."
URN = "It stays the same when it is renamed."
STEWARDS = "They may change and remove it, without the `steward` role."


@strawberry.type(description="A way to reach an owner.")
class Contact:
    kind: ContactKind = described(
        "Whether it is an email address, a chat channel, a rota or a page."
    )
    value: str = described("The address, channel or rota. For WEBSITE, an http(s) link.")


@strawberry.type(
    description="Who is responsible for an entity, and so may edit it and its contents."
)
class Owner:
    kind: OwnerKind = described("Whether it is a user or a group.")
    name: str = described("The user's or group's name, as tokens spell it.")
    contacts: list[Contact] | None = batched_field(
        ContactsByOwnerLoader, needs=Guard.VISIBLE, description="How to reach them."
    )
    status: OwnerStatus | None = batched_field(
        StatusByOwnerLoader, needs=Guard.VISIBLE, description="Whether they are still there."
    )
    assets: SearchPage | None = assets_field(
        "What they own, itself or through its schema or catalog, apart from columns."
    )


@strawberry.input(description="A user or a group.")
class OwnerInput:
    kind: OwnerKind = described("Whether `name` is a user's or a group's.")
    name: str = described("The user's or group's name, as tokens spell it.")

    def to_model(self) -> model.Owner:
        return model.Owner(self.kind, self.name)


_parent = partial(
    batched_field,
    ParentByDefinitionLoader,
    needs=Guard.VISIBLE,
    description="The one that it is under. Null at the top, and while that one is removed.",
)
_ancestors = partial(
    batched_field,
    AncestorsByDefinitionLoader,
    needs=Guard.VISIBLE,
    description="Its parent, then that one's parent, and so on to the top.",
)
_children = partial(
    batched_field,
    ChildrenByDefinitionLoader,
    arguments=page_arguments(),
    needs=Guard.VISIBLE,
    description="Those directly under it, in name order.",
)


@strawberry.type(description="A business term, and what it means here.")
class GlossaryTerm(Node):
    urn: str = described(URN)
    name: str = described(NAME)
    description: str | None = described("What the term means in this workspace.")
    synonyms: list[str] = described("Search finds what has the term by these too.")
    stewards: list[Owner] = described(STEWARDS)
    parent: "GlossaryTerm | None" = _parent()
    ancestors: "list[GlossaryTerm] | None" = _ancestors()
    children: "Connection[GlossaryTerm] | None" = _children()
    related_terms: "list[GlossaryTerm] | None" = batched_field(
        RelatedByTermLoader,
        needs=Guard.VISIBLE,
        description="The terms that it points to, in name order. They need not point back.",
    )
    assets: SearchPage | None = assets_field(
        "What has it, itself or on a column that you see.", can_nest=True
    )


@strawberry.type(description="A part of the business that entities belong to.")
class Domain(Node):
    urn: str = described(URN)
    name: str = described(NAME)
    description: str | None = described("What belongs in it.")
    stewards: list[Owner] = described(STEWARDS)
    parent: "Domain | None" = _parent()
    ancestors: "list[Domain] | None" = _ancestors()
    children: "Connection[Domain] | None" = _children()
    assets: SearchPage | None = assets_field(
        "What is in it, itself or through its schema or catalog.", can_nest=True
    )


@strawberry.type(description="A typed field that any entity can have.")
class PropertyDefinition(Node):
    urn: str = described(URN)
    name: str = described(NAME)
    description: str | None = described("What it records.")
    type: PropertyType = described("The type that its values are checked against.")
    is_multiple: bool = described("An entity can have several values.", name="multiple")
    allowed_values: list[str] = described("Empty where any value of its type will do.")
