"""Reads one attribute of many entities, under whichever of their names it was stored."""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

from lakegraph.access.access import Access
from lakegraph.model.annotations import Attribute
from lakegraph.model.caller import Caller
from lakegraph.model.entities import Column, Entity
from lakegraph.model.errors import LakegraphError, Outcome
from lakegraph.store.annotations import ENTITY_ANNOTATIONS, Annotation, AnnotationTarget
from lakegraph.store.store import Store

T = TypeVar("T")


class AnnotationReader:
    """Reads the caller's workspace's annotations of a batch of entities, through the cache."""

    def __init__(self, store: Store, access: Access) -> None:
        self._store = store
        self._access = access

    async def read(
        self,
        caller: Caller,
        entities: Sequence[Entity],
        attribute: Attribute,
        convert: Callable[[Entity | None, Sequence[Annotation]], T],
    ) -> list[Outcome[T]]:
        """Return `convert(entity, annotations)` for each.

        A foreign name reads as its real table.
        """
        real = await self._access.resolve_foreign(caller, entities)
        wholes = [each.dataset if isinstance(each, Column) else each for each in real]
        urns = {w: w.urn for w in set(wholes) if w and not isinstance(w, LakegraphError)}
        stored = await self._store.cached(ENTITY_ANNOTATIONS, urns.values())
        by_whole: dict[object, Mapping[str, Sequence[Annotation]] | None] = {
            whole: stored[urn].get((caller.workspace, attribute)) for whole, urn in urns.items()
        }
        found: list[Outcome[T]] = []
        for each, whole in zip(real, wholes, strict=True):
            if isinstance(each, LakegraphError):
                found.append(each)
            elif each and (by_path := by_whole[whole]):
                found.append(convert(each, by_path.get(AnnotationTarget.of(each).column_path, ())))
            else:
                found.append(convert(each, ()))
        return found

    async def stored(
        self, caller: Caller, entities: Sequence[Entity], attribute: Attribute
    ) -> list[Outcome[Sequence[Annotation]]]:
        return await self.read(caller, entities, attribute, lambda _, stored: stored)
