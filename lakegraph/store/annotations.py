"""Reads annotations, gathering those stored under any of an entity's names."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple, TypeAlias

from sqlalchemy import Connection, select

from lakegraph.model.annotations import Attribute
from lakegraph.model.batches import grouped
from lakegraph.model.entities import Column, Entity
from lakegraph.model.paths import folded_path
from lakegraph.store.column_types import among
from lakegraph.store.records import Shelf
from lakegraph.store.tables import annotations, entities, entity_names
from lakegraph.store.transaction import Revision

EDITED = ""


class Subject(NamedTuple):
    """What an annotation is about: an entity, or one of its columns."""

    urn: str
    column_path: str = ""

    @classmethod
    def of(cls, entity: Entity) -> "Subject":
        if isinstance(entity, Column):
            return cls(entity.dataset.urn, folded_path(entity.parts))
        return cls(entity.urn)


class Note(NamedTuple):
    subject: Subject
    id: int
    name_id: int
    source: str
    value: Any
    observed_at: datetime

    @property
    def is_edit(self) -> bool:
        return self.source == EDITED


def read_notes(
    db: Connection, workspace: str, attribute: Attribute, urns: Iterable[str]
) -> dict[Subject, list[Note]]:
    """Weakest first: sources before edits, and each oldest first."""
    a = annotations.c
    query = (
        select(entities.c.workspace, entities.c.urn, a.column_path)
        .add_columns(a.id, a.name_id, a.source, a.value, a.observed_at)
        .select_from(
            entities.join(entity_names).join(annotations, a.name_id == entity_names.c.name_id)
        )
        .where(among(entities.c.urn, set(urns)), a.attribute == attribute)
    )
    notes = [Note(Subject(*row[1:3]), *row[3:]) for row in db.execute(query) if row[0] == workspace]
    notes.sort(key=lambda note: (note.is_edit, note.observed_at, str(note.value)))
    return grouped(notes, lambda note: note.subject)


NotesKey: TypeAlias = tuple[str, Attribute, str]


def _notes_by_path(
    db: Connection, keys: Collection[NotesKey]
) -> Mapping[NotesKey, Mapping[str, Sequence[Note]]]:
    found: dict[NotesKey, dict[str, Sequence[Note]]] = {key: {} for key in keys}
    for (workspace, attribute), alike in grouped(keys, lambda key: key[:2]).items():
        notes = read_notes(db, workspace, attribute, [urn for _, _, urn in alike])
        for (urn, path), said in notes.items():
            found[workspace, attribute, urn][path] = said
    return found


def _weigh(by_path: Mapping[str, Sequence[Note]]) -> int:
    return 300 + sum(600 + len(str(note.value)) for said in by_path.values() for note in said)


# For a workspace, an attribute and a URN: the notes on that entity and each of its columns.
NOTES = Shelf(Revision.ANNOTATIONS, _notes_by_path, _weigh)


def members(notes: Sequence[Note]) -> list[str]:
    """The tags or owners in force. A value maps each to true, or to false where one was removed."""
    merged = {item: is_present for note in notes for item, is_present in note.value.items()}
    return sorted(item for item, is_present in merged.items() if is_present)
