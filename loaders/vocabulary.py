"""DataLoaders for the links between terms, and between domains."""

from collections.abc import Callable, Sequence
from typing import Any

from lakegraph.model.vocabulary import Definition, Vocabulary
from loaders.base import CallerLoader, batch_loader


def _link_loader(follow: Callable[[Vocabulary, Any], Any]) -> type[CallerLoader[Any, Any]]:
    class LinkLoader(CallerLoader[Definition, Any]):
        async def fetch(self, keys: list[Definition]) -> Sequence[Any]:
            vocabulary = await self.services.annotations.definitions.vocabulary(self.caller)
            return [follow(vocabulary, definition) for definition in keys]

    return LinkLoader


ParentByDefinitionLoader = _link_loader(Vocabulary.parent_of)
AncestorsByDefinitionLoader = _link_loader(Vocabulary.ancestors_of)
RelatedByTermLoader = _link_loader(Vocabulary.related_to)
ChildrenByDefinitionLoader = batch_loader(
    lambda services: services.annotations.definitions.children
)
