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
from lakegraph.store.transaction import Transaction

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
        self._entity = entity
        self._attribute = attribute
        whole = entity.dataset if isinstance(entity, Column) else entity
        self._name_id = stored_name(tx, derivation, caller.workspace, whole)
        tx.touch_notes([self._name_id])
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
        action = ACTIONS[self._attribute]
        log_change(self._tx, self._caller, self._entity, self._name_id, action, before, after)


def stored_name(tx: Transaction, derivation: Derivation, workspace: str, entity: Entity) -> int:
    """The name that people's changes to an entity are kept under."""
    if isinstance(entity, Reported):
        return entity.name_id
    return derivation.name_of(tx, workspace, entity.kind, entity.urn)


def log_change(
    tx: Transaction,
    caller: Caller,
    entity: Entity,
    name_id: int,
    action: ChangeAction,
    before: Any,
    after: Any,
) -> None:
    change = {
        "workspace": caller.workspace,
        "name_id": name_id,
        "column_path": Subject.of(entity).column_path,
        "urn": entity.urn,
        "action": action,
        "actor": caller.username,
        "at": tx.now,
        "token": secrets.token_hex(16),
        "before": before,
        "after": after,
    }
    tx.insert(changes, [change])
