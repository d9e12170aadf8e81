"""One person's change to one attribute, logged in the same transaction."""

from collections.abc import Callable, Mapping, Sequence
from datetime import timedelta
from typing import Any

from lakegraph.identity.derivation import Derivation
from lakegraph.model.annotations import Attribute
from lakegraph.model.caller import Caller
from lakegraph.model.changes import ChangeAction
from lakegraph.model.entities import Column, Entity, Reported
from lakegraph.model.limits import Limits
from lakegraph.store.annotations import CLEARED, EDITED, Subject, edit_in_force, members, read_notes
from lakegraph.store.change_log import Entry, append
from lakegraph.store.graph import vertices_by_any_urn
from lakegraph.store.tables import annotations
from lakegraph.store.transaction import Transaction

ACTIONS = {
    Attribute.DESCRIPTION: ChangeAction.DESCRIPTION_CHANGED,
    Attribute.TAGS: ChangeAction.TAGS_CHANGED,
    Attribute.OWNERS: ChangeAction.OWNERS_CHANGED,
    Attribute.QUALITY: ChangeAction.QUALITY_CONFIG_CHANGED,
    Attribute.TERMS: ChangeAction.TERMS_CHANGED,
    Attribute.DOMAIN: ChangeAction.DOMAIN_CHANGED,
    Attribute.CERTIFICATION: ChangeAction.CERTIFICATION_CHANGED,
    Attribute.DEPRECATION: ChangeAction.DEPRECATION_CHANGED,
    Attribute.PROPERTIES: ChangeAction.PROPERTIES_CHANGED,
    Attribute.CONFIRMATION: ChangeAction.CONFIRMED,
    Attribute.SUGGESTED_OWNERS: ChangeAction.SUGGESTION_REJECTED,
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
        self._edits = [note for note in self.notes if note.is_edit]
        # An edit never changes what was said under another name, so that a merge can be undone.
        # It adds to its own note only if that is the latest, or older parts would overtake others.
        self._own = next((note for note in self._edits[-1:] if note.name_id == self._name_id), None)

    def write(self, value: Any) -> None:
        # Replicas' clocks differ.
        at = max([self._tx.now, *(note.observed_at + timedelta.resolution for note in self._edits)])
        row = {"value": value, "observed_at": at}
        if self._own:
            self._tx.update(annotations, {self._own.id: row})
        else:
            key = {"name_id": self._name_id, "column_path": self._subject.column_path}
            self._tx.insert(
                annotations, [{**key, "attribute": self._attribute, "source": EDITED, **row}]
            )

    def clear(self) -> None:
        if all(note.name_id == self._name_id for note in self._edits):
            self._tx.delete(annotations, (note.id for note in self._edits))
        else:
            self.write(CLEARED)

    def merge(self, changed: Mapping[str, Any]) -> None:
        """For an attribute whose value is a mapping. Its other keys stay."""
        self.write({**(self._own.value if self._own else {}), **changed})

    def replace(self, value: Any, logged: Callable[[Any], Any] = lambda value: value) -> None:
        """For an attribute with one value, or None."""
        before = (edit := edit_in_force(self.notes)) and edit.value
        if value == before:
            return
        if value is None:
            self.clear()
        else:
            self.write(value)
        self.log(logged(before), logged(value))

    def change_members(
        self,
        asked: Mapping[str, bool],
        limits: Limits,
        logged: Callable[[Sequence[str]], Sequence[str]] = sorted,
    ) -> None:
        before = set(members(self.notes))
        if changed := {
            item: wanted for item, wanted in asked.items() if wanted != (item in before)
        }:
            old, new = logged(list(before)), logged(list(before.symmetric_difference(changed)))
            if len(new) > len(old):
                limits.check(self._attribute, len(new), f"The number of {self._attribute}")
            self.merge(changed)
            self.log(old, new)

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
    path = Subject.of(entity).column_path
    by = (caller.workspace, caller.username)
    append(tx, [Entry(entity.urn, action, before, after, *by, name_id, path)])
