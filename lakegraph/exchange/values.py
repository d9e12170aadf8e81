"""An entity's metadata, with what people entered told apart from what sources gave."""

from collections.abc import Sequence
from typing import NamedTuple

from lakegraph.annotations.contracts import promises_in
from lakegraph.annotations.metadata_edits import term_names, values_by_name
from lakegraph.model.annotations import Attribute
from lakegraph.model.bulk_edits import Certified
from lakegraph.model.contracts import ContractPromise
from lakegraph.model.entities import Entity, comment_of
from lakegraph.model.provenance import OriginKind
from lakegraph.model.vocabulary import Vocabulary
from lakegraph.store.annotation_rows import EDITED, Annotation, AnnotationTarget
from lakegraph.store.annotations import (
    ENTITY_ANNOTATIONS,
    EntityAnnotations,
    chosen_description,
    confirmed_members,
    current_edit,
    members,
    nearest_domain,
    property_values,
)
from lakegraph.store.store import Store


class WorkspaceView(NamedTuple):
    """What is needed to read one workspace's annotations."""

    name: str
    vocabulary: Vocabulary
    # The source that edits are written back to. What it holds counts as entered by people.
    authority: str | None


class EntityValues:
    """The metadata of one entity that the caller sees."""

    __slots__ = ("_annotations", "_path", "_workspace", "entity")

    def __init__(
        self, entity: Entity, path: str, annotations: EntityAnnotations, workspace: WorkspaceView
    ) -> None:
        self.entity = entity
        self._path = path
        self._annotations = annotations
        self._workspace = workspace

    @property
    def description(self) -> str | None:
        return chosen_description(comment_of(self.entity), self._stored(Attribute.DESCRIPTION)).text

    @property
    def entered_description(self) -> str | None:
        text, kind, _ = chosen_description(None, self._stored(Attribute.DESCRIPTION))
        return text if kind in (OriginKind.EDIT, OriginKind.SOURCE_EDIT) else None

    def members(self, attribute: Attribute) -> list[str]:
        return members(self._stored(attribute))

    def entered_members(self, attribute: Attribute) -> list[str]:
        return confirmed_members(self._stored(attribute), self._workspace.authority)

    def removed_members(self, attribute: Attribute) -> list[str]:
        """List what a source gives, and someone has removed."""
        stored = self._stored(attribute)
        reported = members([each for each in stored if not each.is_edit])
        return sorted(set(reported).difference(members(stored)))

    @property
    def terms(self) -> list[str]:
        return term_names(self._workspace.vocabulary, self.members(Attribute.TERMS))

    @property
    def domain(self) -> str | None:
        """The name of its own domain."""
        domain = nearest_domain(self._workspace.vocabulary, [self._stored(Attribute.DOMAIN)])
        return domain.name if domain else None

    def properties(self, *, is_entered: bool = False) -> dict[str, list[str]]:
        stored = self._stored(Attribute.PROPERTIES)
        if is_entered:
            stored = [each for each in stored if each.source in (EDITED, self._workspace.authority)]
        return values_by_name(self._workspace.vocabulary, property_values(stored)) if stored else {}

    @property
    def certification(self) -> Certified | None:
        edit = current_edit(self._stored(Attribute.CERTIFICATION))
        return Certified(edit.value["note"] or None) if edit else None

    @property
    def contracts(self) -> dict[str, ContractPromise]:
        return promises_in(self._stored(Attribute.CONTRACTS))

    @property
    def is_annotated(self) -> bool:
        return any(self._path in by_path for by_path in self._annotations.values())

    @property
    def has_quality_config(self) -> bool:
        return bool(self._stored(Attribute.QUALITY))

    @property
    def has_edited_columns(self) -> bool:
        """Whether anyone edited one of its columns, hidden or not. Never show this."""
        name, _, authority = self._workspace
        return any(
            each.source in (EDITED, authority)
            for (workspace, attribute), by_path in self._annotations.items()
            if workspace == name and attribute != Attribute.SAMPLED
            for path, stored in by_path.items()
            if path
            for each in stored
        )

    def _stored(self, attribute: Attribute) -> Sequence[Annotation]:
        by_path = self._annotations.get((self._workspace.name, attribute))
        return by_path.get(self._path, ()) if by_path else ()


async def read_values(
    store: Store, workspace: WorkspaceView, entities: Sequence[Entity]
) -> list[EntityValues]:
    subjects = list(map(AnnotationTarget.of, entities))
    stored = await store.cached(ENTITY_ANNOTATIONS, {subject.urn for subject in subjects})
    return [
        EntityValues(entity, path, stored[urn], workspace)
        for entity, (urn, path) in zip(entities, subjects, strict=True)
    ]
