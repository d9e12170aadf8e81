"""DataLoaders for classification and policies."""

from collections.abc import Sequence

from lakegraph.model.entities import Catalog, Column, Entity, Table
from lakegraph.model.errors import Outcome, outcome_of
from lakegraph.model.governance import TagSuggestion, TagSummary, TagSync
from lakegraph.model.permissions import Permissions
from loaders.base import CallerLoader


class SuggestedTagsByColumnLoader(CallerLoader[Column, list[TagSuggestion]]):
    async def fetch(self, keys: list[Column]) -> Sequence[Outcome[list[TagSuggestion]]]:
        return await self.services.governance.classification.suggestions(self.caller, keys)


class RejectedTagsByEntityLoader(CallerLoader[Entity, list[str]]):
    async def fetch(self, keys: list[Entity]) -> Sequence[Outcome[list[str]]]:
        return await self.services.annotations.tag_edits.rejected(self.caller, keys)


class TagSummaryByCatalogLoader(CallerLoader[Catalog, list[TagSummary]]):
    async def fetch(self, keys: list[Catalog]) -> Sequence[Outcome[list[TagSummary]]]:
        service = self.services.governance.classification
        return [await outcome_of(service.summary(self.caller, key)) for key in keys]


class TagSyncsByEntityLoader(CallerLoader[Entity, list[TagSync]]):
    async def fetch(self, keys: list[Entity]) -> Sequence[list[TagSync]]:
        return await self.services.governance.tag_states.states(self.caller, keys)


class PermissionsByTableLoader(CallerLoader[Table, Permissions]):
    async def fetch(self, keys: list[Table]) -> Sequence[Outcome[Permissions]]:
        return await self.services.governance.grants.permissions(self.caller, keys)
