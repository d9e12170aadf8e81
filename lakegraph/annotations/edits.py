"""One person's change to one attribute, logged in the same transaction."""

import secrets
from collections.abc import Iterable
from typing import Any

from lakegraph.identity.derivation import Derivation
from lakegraph.model.annotations import Attribute, ChangeAction
from lakegraph.model.caller import Caller
from lakegraph.model.entities import Column, Entity, Reported
from lakegraph.store.annotations import EDITED, Note, Subject, read_notes
from lakegraph.store.graph import vertices_by_any_urn
from lakegraph.store.tables import annotations, changes
from lakegraph.store.transaction import Revision, Transaction

ACTIONS = {
    Attribute.DESCRIPTION: ChangeAction.DESCRIPTION_CHANGED,
    Attribute.TAGS: ChangeAction.TAGS_CHANGED,
    Attribute.OWNERS: ChangeAction.OWNERS_CHANGED,
    Attribute.QUALITY: ChangeAction.QUALITY_CONFIG_CHANGED,
}


class Edit:
    """It reads inside the write, so that two people's edits cannot lose each other."""

    def __init__(
        self,
        tx: Transaction,
        derivation: Derivation,
        caller: Caller,
        entity: Entity,
        attribute: Attribute,
    ) -> None:
        self._tx = tx
        self._caller = caller
        self._urn = entity.urn
        self._attribute = attribute
        whole = entity.dataset if isinstance(entity, Column) else entity
        if isinstance(whole, Reported):
            self._name_id = whole.name_id
        else:
            self._name_id = derivation.name_of(tx, caller.workspace, whole.kind, whole.urn)
        # It may have been merged into another entity since the caller looked it up.
        current = vertices_by_any_urn(tx.db, caller.workspace, [whole.urn]).get(whole.urn, whole)
        self._subject = Subject.of(entity)._replace(urn=current.urn)
        notes = read_notes(tx.db, caller.workspace, attribute, [current.urn])
        self.notes = notes.get(self._subject, [])
        edits = [note for note in self.notes if note.is_edit]
        self.own = next((note for note in edits if note.name_id == self._name_id), None)
        # Made under another of the entity's names. They stay there, so that a merge can be undone.
        self.others = [note for note in edits if note is not self.own]

    def write(self, value: Any) -> None:
        row = {"value": value, "observed_at": self._tx.now}
        if self.own:
            self._tx.update(annotations, {self.own.id: row})
        else:
            key = {"name_id": self._name_id, "column_path": self._subject.column_path}
            self._tx.insert(
                annotations, [{**key, "attribute": self._attribute, "source": EDITED, **row}]
            )

    def amend(self, note: Note, value: Any) -> None:
        self._tx.update(annotations, {note.id: {"value": value}})

    def withdraw(self, notes: Iterable[Note]) -> None:
        self._tx.delete(annotations, (note.id for note in notes))

    def log(self, before: Any, after: Any) -> None:
        self._tx.advance(Revision.ANNOTATIONS)
        change = {
            "workspace": self._caller.workspace,
            "name_id": self._name_id,
            "column_path": self._subject.column_path,
            "urn": self._urn,
            "action": ACTIONS[self._attribute],
            "actor": self._caller.username,
            "at": self._tx.now,
            "token": secrets.token_hex(16),
            "before": before,
            "after": after,
        }
        self._tx.insert(changes, [change])
