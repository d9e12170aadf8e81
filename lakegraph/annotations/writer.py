"""Writes the rows of a user's edit, and logs it in the same transaction."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import select

from lakegraph.annotations.targets import EditTargets
from lakegraph.identity.entity_resolver import EntityResolver
from lakegraph.model.annotations import Attribute
from lakegraph.model.caller import Caller
from lakegraph.model.changes import ChangeAction
from lakegraph.model.entities import Entity, catalog_of, dataset_or_self
from lakegraph.model.limits import Limits
from lakegraph.store.annotation_rows import EDITED, Annotation, AnnotationTarget
from lakegraph.store.annotations import CLEARED, current_edit, members
from lakegraph.store.change_log import Entry, append
from lakegraph.store.names import Fact
from lakegraph.store.tables import annotations, name_facts
from lakegraph.store.transaction import Transaction

# Turns stored members into the sorted names that are counted and logged.
_ToNames = Callable[[Sequence[str]], Sequence[str]]


class WriteBackReceipt(NamedTuple):
    """Records that a source has just accepted the same edit, and in which of its parts."""

    source: str
    part: str


class AnnotationWriter:
    """Writes and logs one user's edit of one attribute of an entity.

    It reads the stored annotations inside the transaction, so that concurrent edits cannot lose
    each other. It changes nothing stored under another name, so that a merge can be undone.
    """

    def __init__(
        self,
        tx: Transaction,
        entity_resolver: EntityResolver,
        caller: Caller,
        entity: Entity,
        attribute: Attribute,
        receipt: WriteBackReceipt | None = None,
        targets: EditTargets | None = None,
    ) -> None:
        """Writers that share `targets` share their reads."""
        self.tx = tx
        self.caller = caller
        self.entity = entity
        self.receipt = receipt
        self.targets = targets or EditTargets(tx, entity_resolver, caller.workspace, [entity])
        self._entity_resolver = entity_resolver
        self._attribute = attribute
        self._subject = self.targets.subject(entity)
        # The annotations as they were before this edit.
        self.stored = self.targets.stored(self._subject, attribute)
        self._edits = [each for each in self.stored if each.is_edit]

    def for_attribute(self, attribute: Attribute) -> "AnnotationWriter":
        """Return a new writer for the same entity. One for the same attribute reads it again."""
        targets = None if attribute is self._attribute else self.targets
        return AnnotationWriter(
            self.tx, self._entity_resolver, self.caller, self.entity, attribute, targets=targets
        )

    def write(self, value: Any) -> None:
        """Store a value as the latest edit."""
        row = {"value": value, "observed_at": self._time_after(self._edits)}
        if latest := self._latest_edit():
            # The row may be from before its column was renamed.
            self.tx.update(annotations, {latest.id: self._row_key(EDITED) | row})
        else:
            self.tx.insert(annotations, [self._row_key(EDITED) | row])

    def clear(self) -> None:
        if all(map(self._is_under_this_name, self._edits)):
            self.tx.delete(annotations, (edit.id for edit in self._edits))
        else:
            self.write(CLEARED)

    def replace(self, value: Any, to_logged: Callable[[Any], Any] = lambda value: value) -> None:
        """Replace the value of a single-valued attribute, or clear it with None, and log that."""
        before = (edit := current_edit(self.stored)) and edit.value
        if value == before:
            return
        if value is None:
            self.clear()
        else:
            self.write(value)
        self.log(to_logged(before), to_logged(value))

    def merge(self, changed: Mapping[str, Any]) -> None:
        """Set some keys of an attribute whose value is a mapping, and keep the other keys."""
        latest = self._latest_edit()
        self.write({**(latest.value if latest else {}), **changed})

    def remove_keys(self, is_removed: Callable[[Annotation, str], bool]) -> None:
        """Remove the matching keys from users' edits, under any of the entity's names."""
        for index, edit in enumerate(self._edits):
            rest = {key: value for key, value in edit.value.items() if not is_removed(edit, key)}
            if rest != edit.value:
                self.tx.update(annotations, {edit.id: {"value": rest}})
                self._edits[index] = edit._replace(value=rest)

    def mirror(self, changed: Mapping[str, Any]) -> None:
        """Store a written-back edit as the source's annotation, until its next sync replaces it."""
        assert self.receipt
        tx, (source, part) = self.tx, self.receipt
        reported = [each for each in self.stored if each.source == source]
        before: Any = next((each.value for each in filter(self._is_under_this_name, reported)), {})
        value = (before if isinstance(before, dict) else {"original": before}) | dict(changed)
        fact_key = {"name_id": self._name_id, "source": source, "attribute": Fact.PART}
        if catalog_of(self.entity) is None:
            # A reported name keeps its part, or a sync of another part would withdraw it.
            part = tx.db.scalar(select(name_facts.c.value).filter_by(**fact_key)) or part
        at = self._time_after(reported)
        tx.upsert(annotations, self._row_key(source), {"value": value, "observed_at": at})
        tx.upsert(name_facts, fact_key, {"value": part, "observed_at": at})

    def assign(self, wanted: Mapping[str, Any], sent: Collection[str] | None = None) -> None:
        """Set keys as `merge` does, but store those that a source accepted as that source's.

        After a write-back that is all of the keys, unless `sent` lists only some.
        """
        if self.receipt:
            accepted = {key: wanted[key] for key in (wanted if sent is None else sent)}
            self.mirror(accepted)
            # Earlier edits of these keys would hide later changes in the source.
            self.remove_keys(lambda edit, key: key in accepted and self._is_under_this_name(edit))
            # A key is also stored as an edit if another source, or an edit under another name,
            # contradicts it.
            others = [
                each.value
                for each in self.stored
                if each.source != self.receipt.source
                and not (each.is_edit and self._is_under_this_name(each))
            ]
            wanted = {
                key: value
                for key, value in wanted.items()
                if key not in accepted or any(other.get(key, value) != value for other in others)
            }
        if wanted:
            self.merge(wanted)

    def check_members(
        self, wanted: Mapping[str, bool], limits: Limits, to_names: _ToNames = sorted
    ) -> None:
        """Raise if `change_members` would grow the set beyond the limit of the attribute's name."""
        before, after = map(to_names, self._members_before_and_after(wanted))
        if len(after) > len(before):
            limits.check(self._attribute, len(after), f"The number of {self._attribute}")

    def change_members(
        self, wanted: Mapping[str, bool], to_names: _ToNames = sorted, restated: Iterable[str] = ()
    ) -> None:
        """Add and remove members, such as tags or owners, and log the change.

        The `restated` members are stored as this user's edit, even if they are present already.
        """
        before, after = self._members_before_and_after(wanted)
        changed = {name: is_in for name, is_in in wanted.items() if is_in != (name in before)}
        if changed := changed | dict.fromkeys(restated, True):
            self.log(to_names(before), to_names(after))
        self.assign(wanted if self.receipt else changed)

    def log(self, before: Any, after: Any) -> None:
        action = ChangeAction(self._attribute.action)
        log_change(self.tx, self.caller, self.entity, self._name_id, action, before, after)

    @property
    def _name_id(self) -> int:
        return self.targets.name_ids[dataset_or_self(self.entity).urn]

    def _is_under_this_name(self, annotation: Annotation) -> bool:
        return annotation.name_id == self._name_id

    def _latest_edit(self) -> Annotation | None:
        """Return the row to write into. An older one would let its other keys override newer."""
        return next(filter(self._is_under_this_name, self._edits[-1:]), None)

    def _row_key(self, source: str) -> dict[str, Any]:
        target = {"name_id": self._name_id, "column_path": self._subject.column_path}
        return target | {"attribute": self._attribute, "source": source}

    def _time_after(self, earlier: Iterable[Annotation]) -> datetime:
        """Return now, or just after these annotations if another replica's clock is ahead."""
        return max([self.tx.now, *(each.observed_at + timedelta.resolution for each in earlier)])

    def _members_before_and_after(self, wanted: Mapping[str, bool]) -> tuple[list[str], list[str]]:
        before = members(self.stored)
        return before, [name for name in {*before, *wanted} if wanted.get(name, True)]


def log_change(
    tx: Transaction,
    caller: Caller,
    entity: Entity,
    name_id: int,
    action: ChangeAction,
    before: Any,
    after: Any,
) -> None:
    """Append a caller's change of an entity to the change log."""
    author, path = (caller.workspace, caller.username), AnnotationTarget.of(entity).column_path
    append(tx, [Entry(entity.urn, action, before, after, *author, name_id, path)])
