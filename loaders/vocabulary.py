"""DataLoaders for terms, domains and property definitions, and the links between them."""

from collections.abc import Callable, Sequence
from typing import Any

from lakegraph.model.vocabulary import Vocabulary
from loaders.base import CallerLoader, batch_loader


def _vocabulary_loader(read: Callable[[Vocabulary, Any], Any]) -> type[CallerLoader[Any, Any]]:
    class VocabularyLoader(CallerLoader[Any, Any]):
        async def fetch(self, keys: list[Any]) -> Sequence[Any]:
            vocabulary = await self.services.annotations.definitions.vocabulary(self.caller)
            return [read(vocabulary, key) for key in keys]

    return VocabularyLoader


ParentByDefinitionLoader = _vocabulary_loader(Vocabulary.parent_of)
AncestorsByDefinitionLoader = _vocabulary_loader(Vocabulary.ancestors_of)
RelatedByTermLoader = _vocabulary_loader(Vocabulary.related_to)
DefinitionByUrnLoader = _vocabulary_loader(Vocabulary.with_urn)
DefinitionByNameLoader = _vocabulary_loader(lambda vocabulary, key: vocabulary.find(*key))
ChildrenByDefinitionLoader = batch_loader(
    lambda services: services.annotations.definitions.children
)
