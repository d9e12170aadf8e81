"""Writes one user's change to one attribute, and logs it in the same transaction."""

from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import timedelta
from typing import Any, NamedTuple

from sqlalchemy import select

from lakegraph.identity.entity_resolver import EntityResolver
from lakegraph.model.annotations import Attribute
from lakegraph.model.caller import Caller
from lakegraph.model.changes import ChangeAction
from lakegraph.model.entities import Entity, Reported, catalog_of, whole_of
from lakegraph.model.expected import Expected, require_as_expected
from lakegraph.model.limits import Limits
from lakegraph.store.annotations import (
    CLEARED,
    EDITED,
    Annotation,
    Subject,
    edit_in_force,
    members,
    read_notes,
)
from lakegraph.store.change_log import Entry, append
from lakegraph.store.graph import vertices_by_any_urn
from lakegraph.store.names import Fact
from lakegraph.store.tables import annotations, name_facts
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
    Attribute.REJECTED_TAGS: ChangeAction.SUGGESTION_REJECTED,
}


class WriteBackReceipt(NamedTuple):
    """Records that a source has just accepted the same edit, and in which of its parts."""

    source: str
    part: str


class Edit:
    """One user's edit of one attribute of an entity.

    It reads the current annotations inside the write, so that concurrent edits cannot lose each
    other.
    """

    def __init__(
        self,
        tx: Transaction,
        entity_resolver: EntityResolver,
        caller: Caller,
        entity: Entity,
        attribute: Attribute,
        held: WriteBackReceipt | None = None,
    ) -> None:
        self.tx = tx
        self.held = held
        self._entity_resolver = entity_resolver
        self._caller = caller
        self._entity = entity
        self._attribute = attribute
        whole = whole_of(entity)
        self._name_id = stored_name(tx, entity_resolver, caller.workspace, whole)
        # It may have been merged into another entity since the caller looked it up.
        current = vertices_by_any_urn(tx.db, caller.workspace, [whole.urn]).get(whole.urn, whole)
        self._subject = Subject.of(entity)._replace(urn=current.urn)
        notes = read_notes(tx.db, caller.workspace, attribute, [current.urn])
        self.notes = notes.get(self._subject, [])
        self._edits = [note for note in self.notes if note.is_edit]
        # An edit never changes what was stored under another name, so that a merge can be undone.
        # It adds to its own annotation only if that is the latest, or its older keys would override
        # others.
        self._own = next((note for note in self._edits[-1:] if note.name_id == self._name_id), None)

    def require(self, expected: Expected | None, current: Any, *wanted: Any) -> None:
        """Call `require_as_expected`, unless this was checked before a source took the edit."""
        if not self.held:
            require_as_expected(expected, current, *wanted)

    def beside(self, attribute: Attribute) -> "Edit":
        """Start an edit of another attribute of the same entity, in the same transaction."""
        return Edit(self.tx, self._entity_resolver, self._caller, self._entity, attribute)

    def write(self, value: Any) -> None:
        # The new edit must sort after the earlier ones, even if replicas' clocks differ.
        at = max([self.tx.now, *(note.observed_at + timedelta.resolution for note in self._edits)])
        row = {"value": value, "observed_at": at}
        if self._own:
            self.tx.update(annotations, {self._own.id: row})
        else:
            key = {"name_id": self._name_id, "column_path": self._subject.column_path}
            self.tx.insert(
                annotations, [{**key, "attribute": self._attribute, "source": EDITED, **row}]
            )

    def clear(self) -> None:
        if all(note.name_id == self._name_id for note in self._edits):
            self.tx.delete(annotations, (note.id for note in self._edits))
        else:
            self.write(CLEARED)

    def merge(self, changed: Mapping[str, Any]) -> None:
        """Set some keys of an attribute whose value is a mapping, and keep the other keys."""
        self.write({**(self._own.value if self._own else {}), **changed})

    def mirror(self, changed: Mapping[str, Any]) -> None:
        """Store a written-back edit as the source's own annotation.

        The source's next sync of that part replaces it.
        """
        assert self.held
        tx, (source, part) = self.tx, self.held
        reported = [note for note in self.notes if note.source == source]
        before: Any = next((note.value for note in reported if note.name_id == self._name_id), {})
        value = (before if isinstance(before, dict) else {"original": before}) | dict(changed)
        at = max([tx.now, *(note.observed_at + timedelta.resolution for note in reported)])
        named = {"name_id": self._name_id, "source": source}
        note = named | {"column_path": self._subject.column_path, "attribute": self._attribute}
        fact = named | {"attribute": Fact.PART}
        if catalog_of(self._entity) is None:
            # A reported name keeps its own part, or a sync of another part would withdraw it.
            part = tx.db.scalar(select(name_facts.c.value).filter_by(**fact)) or part
        for table, key, values in ((annotations, note, value), (name_facts, fact, part)):
            stored = tx.db.execute(select(table).filter_by(**key))
            tx.reconcile(table, list(key), stored, [key | {"value": values, "observed_at": at}])

    def assign(self, wanted: Mapping[str, Any], held: Collection[str] | None = None) -> None:
        """Set keys as `merge` does, but store those that a source accepted as that source's.

        After a write-back that is all of the keys, unless `held` lists only some.
        """
        if self.held:
            theirs = {key: wanted[key] for key in (wanted if held is None else held)}
            self.mirror(theirs)
            self._forget(theirs)
            # A key is also stored as an edit if another source, or an edit under another name,
            # contradicts it.
            others = [
                note.value
                for note in self.notes
                if note.source != self.held.source and not self._is_own_edit(note)
            ]
            wanted = {
                key: value
                for key, value in wanted.items()
                if key not in theirs
                or any(reported.get(key, value) != value for reported in others)
            }
        if wanted:
            self.merge(wanted)

    def _is_own_edit(self, note: Annotation) -> bool:
        return note.is_edit and note.name_id == self._name_id

    def _forget(self, keys: Collection[str]) -> None:
        """Remove these keys from earlier edits, which would hide later changes in the source."""
        for note in filter(self._is_own_edit, self._edits):
            rest = {key: value for key, value in note.value.items() if key not in keys}
            if rest != note.value:
                self.tx.update(annotations, {note.id: {"value": rest}})
            if note is self._own:
                self._own = note._replace(value=rest)

    def withdraw(self, is_withdrawn: Callable[[str, Any], bool]) -> None:
        """Remove the matching keys from users' edits, under all of the entity's names."""
        for note in self._edits:
            rest = {key: value for key, value in note.value.items() if not is_withdrawn(key, value)}
            if rest != note.value:
                self.tx.update(annotations, {note.id: {"value": rest}})

    def replace(self, value: Any, logged: Callable[[Any], Any] = lambda value: value) -> None:
        """Replace the value of a single-valued attribute, or clear it with None, and log that."""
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
        restated: Collection[str] = (),
    ) -> None:
        """Add and remove members, such as tags or owners, and log the change.

        The `restated` members are stored as this user's edit, even if they are present already.
        """
        before = set(members(self.notes))
        changed = {item: wanted for item, wanted in asked.items() if wanted != (item in before)}
        if changed or restated:
            old, new = logged(list(before)), logged(list(before.symmetric_difference(changed)))
            if len(new) > len(old):
                limits.check(self._attribute, len(new), f"The number of {self._attribute}")
            self.log(old, new)
        self.assign(asked if self.held else changed | dict.fromkeys(restated, True))

    def log(self, before: Any, after: Any) -> None:
        action = ACTIONS[self._attribute]
        log_change(self.tx, self._caller, self._entity, self._name_id, action, before, after)


def stored_name(
    tx: Transaction, entity_resolver: EntityResolver, workspace: str, entity: Entity
) -> int:
    """Return the id of the name under which users' edits of an entity are stored."""
    if isinstance(entity, Reported):
        return entity.name_id
    return entity_resolver.name_of(tx, workspace, entity.kind, entity.urn)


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
