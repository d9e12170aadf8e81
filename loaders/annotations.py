"""DataLoaders for annotations, such as tags and owners, and for classification and policies."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from lakegraph.model.annotations import Attribute
from lakegraph.model.entities import Catalog, Entity
from lakegraph.model.errors import Outcome, outcome_of
from lakegraph.model.governance import TagSummary
from loaders.base import CallerLoader, batch_loader

DescriptionByEntityLoader = batch_loader(lambda services: services.annotations.service.descriptions)
EffectiveOwnersByEntityLoader = batch_loader(
    lambda services: services.annotations.curation.effective_owners
)
ProvenanceByEntityLoader = batch_loader(lambda services: services.annotations.provenance.of)
ContractsByEntityLoader = batch_loader(lambda services: services.annotations.contracts.promises)
TermsByEntityLoader = batch_loader(lambda services: services.annotations.curation.terms)
DomainByEntityLoader = batch_loader(lambda services: services.annotations.curation.domains)
PropertiesByEntityLoader = batch_loader(lambda services: services.annotations.curation.properties)
DeprecationByEntityLoader = batch_loader(
    lambda services: services.annotations.curation.deprecations
)
ConfirmationByEntityLoader = batch_loader(
    lambda services: services.annotations.curation.confirmations
)
SuggestedOwnersByEntityLoader = batch_loader(
    lambda services: services.annotations.suggestions.owners
)
RejectedOwnersByEntityLoader = batch_loader(
    lambda services: services.annotations.service.rejected_owners
)
ContactsByOwnerLoader = batch_loader(lambda services: services.annotations.contacts.of)
StatusByOwnerLoader = batch_loader(lambda services: services.workspaces.people.statuses)
SuggestedTagsByColumnLoader = batch_loader(
    lambda services: services.governance.classification.suggestions
)
FollowedByEntityLoader = batch_loader(lambda services: services.changes.follows.are_followed)
RejectedTagsByEntityLoader = batch_loader(lambda services: services.annotations.tag_edits.rejected)
TagSyncsByEntityLoader = batch_loader(lambda services: services.governance.tag_states.states)
PermissionsByTableLoader = batch_loader(lambda services: services.governance.grants.permissions)


@cache
def annotation_loader(attribute: Attribute) -> type[CallerLoader[Entity, Any]]:
    """Return the loader for a kind of annotation that declares its shape."""

    class AnnotationByEntityLoader(CallerLoader[Entity, Any]):
        async def fetch(self, keys: list[Entity]) -> Sequence[Outcome[Any]]:
            return await self.services.annotations.service.values(self.caller, keys, attribute)

    return AnnotationByEntityLoader


class TagSummaryByCatalogLoader(CallerLoader[Catalog, list[TagSummary]]):
    async def fetch(self, keys: list[Catalog]) -> Sequence[Outcome[list[TagSummary]]]:
        service = self.services.governance.classification
        return [await outcome_of(service.summary(self.caller, key)) for key in keys]
