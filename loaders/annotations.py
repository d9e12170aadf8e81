"""DataLoaders for descriptions, inherited owners, and any kind of annotation with a shape."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from lakegraph.model.annotations import Attribute
from lakegraph.model.curation import EffectiveOwner
from lakegraph.model.entities import Entity
from lakegraph.model.errors import Outcome
from loaders.base import CallerLoader


@cache
def annotation_loader(attribute: Attribute) -> type[CallerLoader[Entity, Any]]:
    """Return the loader for a kind of annotation that declares its shape."""

    class AnnotationByEntityLoader(CallerLoader[Entity, Any]):
        async def fetch(self, keys: list[Entity]) -> Sequence[Outcome[Any]]:
            return await self.services.annotations.service.values(self.caller, keys, attribute)

    return AnnotationByEntityLoader


class DescriptionByEntityLoader(CallerLoader[Entity, str | None]):
    async def fetch(self, keys: list[Entity]) -> Sequence[Outcome[str | None]]:
        return await self.services.annotations.service.descriptions(self.caller, keys)


class EffectiveOwnersByEntityLoader(CallerLoader[Entity, list[EffectiveOwner]]):
    async def fetch(self, keys: list[Entity]) -> Sequence[Outcome[list[EffectiveOwner]]]:
        return await self.services.annotations.curation.effective_owners(self.caller, keys)
