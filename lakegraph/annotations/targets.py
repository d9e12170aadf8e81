"""Reads what the edits of one transaction need from the store, once for all their entities."""

from collections.abc import Collection, Sequence
from functools import cached_property

from lakegraph.identity.entity_resolver import EntityResolver
from lakegraph.model.annotations import Attribute
from lakegraph.model.entities import Entity, Reported, dataset_or_self
from lakegraph.model.vocabulary import Vocabulary
from lakegraph.store.annotation_rows import Annotation, AnnotationTarget
from lakegraph.store.annotations import read_annotations, read_vocabulary
from lakegraph.store.graph import vertices_by_any_urn
from lakegraph.store.transaction import Transaction


class EditTargets:
    """The entities that a transaction edits, with their annotations as they were before it.

    Each attribute is read once, so each entity's can be edited only once.
    """

    def __init__(
        self,
        tx: Transaction,
        entity_resolver: EntityResolver,
        workspace: str,
        entities: Collection[Entity],
    ) -> None:
        self._tx = tx
        self._entity_resolver = entity_resolver
        self._workspace = workspace
        self._wholes = {whole.urn: whole for whole in map(dataset_or_self, entities)}
        # One may have been merged into another entity since the caller looked it up.
        vertices = vertices_by_any_urn(tx.db, workspace, self._wholes)
        self._urns = {urn: vertices.get(urn, whole).urn for urn, whole in self._wholes.items()}
        self._stored: dict[Attribute, dict[AnnotationTarget, list[Annotation]]] = {}

    def subject(self, entity: Entity) -> AnnotationTarget:
        urn, column_path = AnnotationTarget.of(entity)
        return AnnotationTarget(self._urns[urn], column_path)

    def stored(self, subject: AnnotationTarget, attribute: Attribute) -> Sequence[Annotation]:
        if attribute not in self._stored:
            urns = self._urns.values()
            self._stored[attribute] = read_annotations(
                self._tx.db, self._workspace, attribute, urns
            )
        return self._stored[attribute].get(subject, ())

    @cached_property
    def vocabulary(self) -> Vocabulary:
        """The definitions, read inside the write so that none can be removed while it runs."""
        return read_vocabulary(self._tx.db, self._workspace)

    @cached_property
    def name_ids(self) -> dict[str, int]:
        """The name that each URN's edits are stored under. A catalog object's is made if new."""
        wholes = self._wholes.values()
        return stored_names(self._tx, self._entity_resolver, self._workspace, wholes)


def stored_names(
    tx: Transaction, entity_resolver: EntityResolver, workspace: str, entities: Collection[Entity]
) -> dict[str, int]:
    """Return the ids of the names under which users' edits of entities are stored, by URN."""
    ids = {each.urn: each.name_id for each in entities if isinstance(each, Reported)}
    kinds = {each.urn: each.kind for each in entities if each.urn not in ids}
    return ids | entity_resolver.names_of(tx, workspace, kinds) if kinds else ids


def stored_name(
    tx: Transaction, entity_resolver: EntityResolver, workspace: str, entity: Entity
) -> int:
    return stored_names(tx, entity_resolver, workspace, [entity])[entity.urn]
