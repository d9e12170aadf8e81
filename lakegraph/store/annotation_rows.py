"""One stored annotation, and what it is about."""

from datetime import datetime
from typing import Any, NamedTuple, TypeAlias

from lakegraph.model.entities import Column, Entity
from lakegraph.model.paths import folded_path

# The `source` of a user's edit.
EDITED = ""


class AnnotationTarget(NamedTuple):
    """What an annotation is about: an entity, or one of its columns."""

    urn: str
    column_path: str = ""

    @classmethod
    def of(cls, entity: Entity) -> "AnnotationTarget":
        if isinstance(entity, Column):
            return cls(entity.dataset.urn, folded_path(entity.parts))
        return cls(entity.urn)


class Annotation(NamedTuple):
    """One stored value of one attribute, from a source or from a user's edit."""

    subject: AnnotationTarget
    id: int
    name_id: int
    source: str
    value: Any
    observed_at: datetime
    # When a rename brought it to its subject, if one did.
    renamed_at: datetime | None = None

    @property
    def is_edit(self) -> bool:
        return self.source == EDITED


# An annotation, after its workspace and its attribute.
Located: TypeAlias = tuple[str, str, Annotation]
