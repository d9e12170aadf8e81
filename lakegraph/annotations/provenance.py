"""Tells where an entity's description, tags and owners came from."""

from collections.abc import Sequence

from lakegraph.access.access import Access
from lakegraph.annotations.service import AnnotationReader
from lakegraph.model.annotations import Attribute, Owner
from lakegraph.model.caller import Caller
from lakegraph.model.entities import Entity, comment_of
from lakegraph.model.errors import Outcome, attempt, unwrap
from lakegraph.model.provenance import Origin, OriginKind, OwnerOrigins, Provenance, TagOrigins
from lakegraph.model.text import distinct_names
from lakegraph.store.annotation_rows import Annotation
from lakegraph.store.annotations import chosen_description, members
from lakegraph.store.store import Store


class ProvenanceService:
    def __init__(self, store: Store, access: Access) -> None:
        self._reader = AnnotationReader(store, access)

    async def of(self, caller: Caller, entities: Sequence[Entity]) -> list[Outcome[Provenance]]:
        read = self._reader.read
        descriptions = await read(caller, entities, Attribute.DESCRIPTION, _description_origin)
        tags = await read(caller, entities, Attribute.TAGS, _tag_origins)
        owners = await read(caller, entities, Attribute.OWNERS, _owner_origins)

        def provenance(at: int) -> Provenance:
            return Provenance(unwrap(descriptions[at]), unwrap(tags[at]), unwrap(owners[at]))

        return [attempt(provenance, at) for at in range(len(entities))]


def _description_origin(entity: Entity | None, stored: Sequence[Annotation]) -> Origin | None:
    text, kind, annotation = chosen_description(comment_of(entity), stored)
    return None if text is None else Origin(kind, (annotation and annotation.source) or None)


def _tag_origins(_: object, stored: Sequence[Annotation]) -> list[TagOrigins]:
    present = members(stored)
    return [
        TagOrigins(tag, _origins(stored, [it for it in present if it.casefold() == tag.casefold()]))
        for tag in distinct_names(present)
    ]


def _owner_origins(_: object, stored: Sequence[Annotation]) -> list[OwnerOrigins]:
    return [OwnerOrigins(Owner.parse(name), _origins(stored, [name])) for name in members(stored)]


def _origins(stored: Sequence[Annotation], spellings: Sequence[str]) -> list[Origin]:
    sources = {each.source for each in stored if any(map(each.value.get, spellings))}
    return [
        Origin(OriginKind.SOURCE, source) if source else Origin(OriginKind.EDIT)
        for source in sorted(sources)
    ]
