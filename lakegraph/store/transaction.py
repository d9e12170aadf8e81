"""The write transaction. Each write applies its table's rule from `write_rules.py`."""

import secrets
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import StrEnum
from operator import itemgetter
from typing import Any, NamedTuple, TypeAlias

from sqlalchemy import (
    ColumnElement,
    Connection,
    Executable,
    Result,
    Table,
    bindparam,
    case,
    delete,
    false,
    select,
    update,
)

from lakegraph.model.batches import batched, grouped_pairs
from lakegraph.store.column_types import among
from lakegraph.store.invalidation import LATEST_COMMIT, StaleEntities, prune_commits
from lakegraph.store.row_writes import RowWrite, Shape, insert_returning_ids, write_rows
from lakegraph.store.tables import commits, revisions, search_backlog, touches

# A process that falls more writes behind than this drops all its cached entities.
KEPT_TOUCHES = 1_000
# One row of the search backlog has this many URNs at most.
SUBJECTS_PER_ROW = 500
# The execution option that marks a statement as one of `Transaction`'s own.
APPLIES_RULE = "applies_write_rule"

Values: TypeAlias = Mapping[str, Any]


class Revision(StrEnum):
    """The counters that writes advance to invalidate caches.

    They are separate so that a steady stream of events leaves the other caches alone.
    """

    SNAPSHOT = "snapshot"
    # Entities' names, annotations and edges. Each advance lists the entities that it touched.
    ENTITIES = "entities"
    # Which sources there are, and how their syncs went.
    SOURCES = "sources"
    VOCABULARY = "vocabulary"
    SEARCH = "search"
    # The gateway changed a policy engine, which invalidates what engines listed for callers.
    GRANTS = "grants"
    GOVERNED_TAGS = "governed_tags"
    # Connections, with their engines, catalogs, bindings, grants and targets.
    CONNECTIONS = "connections"


_NAME, _VALUE = revisions.c.name, revisions.c.value
_READ_REVISION = select(_VALUE).where(bindparam("revision") == _NAME)
_ADVANCE = (
    update(revisions)
    .where(among(_NAME))
    .values(
        value=case(
            (_NAME == LATEST_COMMIT, bindparam("token", type_=_VALUE.type)), else_=_VALUE + 1
        )
    )
    .returning(_NAME, _VALUE)
)


def current_revision(db: Connection, revision: Revision) -> int:
    return int(db.execute(_READ_REVISION, {"revision": revision}).scalar_one())


@dataclass
class Difference:
    """The rows that one write added, changed and removed."""

    added: list[Values] = field(default_factory=list)
    # Each is the row as it was, and the values that were set.
    changed: list[tuple[Any, Values]] = field(default_factory=list)
    removed: list[Any] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.added or self.changed or self.removed)

    @property
    def written(self) -> list[Values]:
        return [*self.added, *(values for _, values in self.changed)]

    def rows(self) -> Iterator[Values]:
        """Yield every row. A changed one comes twice: as it was, and as it is."""
        yield from self.added
        yield from (row._mapping for row in self.removed)
        for row, values in self.changed:
            yield (before := row._asdict())
            yield {**before, **values}

    def values(self, *columns: str) -> set[Any]:
        """Return the old and new values of these columns, without nulls."""
        found = set[Any]()
        for column in columns:
            found.update(map(itemgetter(column), self.added))
            found.update(getattr(row, column) for row in self.removed)
            for row, values in self.changed:
                found.update((getattr(row, column), values.get(column)))
        return found - {None}

    def affecting(self, column: str) -> "Difference":
        """Leave out the changed rows in which this column kept its value."""
        changed = [
            (row, values)
            for row, values in self.changed
            if column in values and values[column] != getattr(row, column)
        ]
        return Difference(self.added, changed, self.removed)


class WriteRule(NamedTuple):
    """What a write to one table invalidates and reindexes."""

    # The revision that it advances.
    revision: Revision | None = None
    # Queues the entities that the written rows affect, and the columns that it reads to do so.
    queue: Callable[["Transaction", Difference], None] | None = None
    reads: Sequence[str] = ()
    # An update of only these columns affects nothing.
    ignores: Collection[str] = ()


class Transaction:
    """One write to the store. While it is open, no other writer runs.

    Write with its methods, and read through `db`.
    """

    def __init__(self, db: Connection, rules: Mapping[Table, WriteRule]) -> None:
        self.db = db
        self.now = datetime.now(UTC)
        self.stale = StaleEntities()
        self._rules = rules
        self._advanced: dict[str, int] = {}
        self._held: list[RowWrite] | None = None
        self._held_updates: dict[Table, dict[int, Values]] = {}

    @contextmanager
    def together(self) -> Iterator[None]:
        """Hold back a block's inserts and updates, and send them at its end, as one statement.

        Reads in the block do not see them, and no two of them may touch the same row.
        """
        if self._held is not None:
            yield
            return
        self._held = held = list[RowWrite]()
        try:
            yield
            for table, rows in self._held_updates.items():
                self._update_by_rule(table, rows)
        finally:
            self._held, self._held_updates = None, {}
        by_shape = grouped_pairs((each.shape, row) for each in held for row in each.rows)
        write_rows(self.db, [RowWrite(shape, rows) for shape, rows in by_shape.items()])

    def insert(self, table: Table, rows: Sequence[Values]) -> None:
        self._insert(table, rows)
        self._apply_rule(table, Difference(added=list(rows)))

    def insert_for_ids(self, table: Table, rows: Sequence[Values]) -> list[int]:
        """Insert rows, and return their new ids in the order of `rows`."""
        if not rows:
            return []
        ids = insert_returning_ids(self.db, RowWrite(Shape(table, tuple(rows[0])), rows))
        self._apply_rule(table, Difference(added=list(rows)))
        return ids

    def update(self, table: Table, rows: Mapping[int, Values]) -> None:
        """Update rows. `rows` maps each row's id to its new values."""
        if self._held is None:
            self._update_by_rule(table, rows)
        else:
            self._held_updates.setdefault(table, {}).update(rows)

    def _update_by_rule(self, table: Table, rows: Mapping[int, Values]) -> None:
        rule = self._rules[table]
        ids = [id_ for id_, values in rows.items() if values.keys() - rule.ignores]
        # Only a rule that queues entities needs the rows as they were.
        before: dict[int, Any] = dict.fromkeys(ids)
        if ids and rule.queue:
            before = {row.id: row for row in self._read_for_rule(table, among(table.c.id, ids))}
        self._update(table, rows)
        self._apply_rule(table, Difference(changed=[(before[id_], rows[id_]) for id_ in before]))

    def update_where(self, table: Table, where: ColumnElement[bool], values: Values) -> None:
        """Set the same values in all the rows that match."""
        is_ignored = not values.keys() - self._rules[table].ignores
        before = [] if is_ignored else self._read_for_rule(table, where)
        self._execute(update(table).where(where).values(values))
        self._apply_rule(table, Difference(changed=[(row, values) for row in before]))

    def delete(self, table: Table, ids: Iterable[int]) -> None:
        if ids := list(ids):
            self.delete_where(table, among(table.c.id, ids))

    def delete_where(self, table: Table, where: ColumnElement[bool]) -> int:
        """Delete the rows that match, and return how many there were."""
        returned = table.c["id", *self._rules[table].reads]
        removed = list(self._execute(delete(table).where(where).returning(*returned)))
        self._apply_rule(table, Difference(removed=removed))
        return len(removed)

    def reconcile(
        self,
        table: Table,
        key: Sequence[str],
        stored: Iterable[Any],
        wanted: Iterable[Values],
        *,
        needs_ids: bool = False,
    ) -> Difference:
        """Turn the `stored` rows into the `wanted` ones, writing only what differs.

        With `needs_ids`, each added row of the result has its `id`.
        """
        key_of, stored = itemgetter(*key), list(stored)
        fields = stored[0]._fields if stored else ()
        olds = (dict(zip(fields, row, strict=True)) for row in stored)
        unmatched = {key_of(old): (row, old) for row, old in zip(stored, olds, strict=True)}
        difference, differing = Difference(), set[str]()
        for values in wanted:
            if (match := unmatched.pop(key_of(values), None)) is None:
                difference.added.append(values)
            elif not values.items() <= (old := match[1]).items():
                difference.changed.append((match[0], values))
                differing.update(n for n, v in values.items() if n not in old or old[n] != v)
        difference.removed = [row for row, _ in unmatched.values()]
        if ids := [row.id for row in difference.removed]:
            self._execute(delete(table).where(among(table.c.id, ids)))
        changes = {
            row.id: {name: value for name, value in values.items() if name in differing}
            for row, values in difference.changed
        }
        self._update(table, changes)
        if needs_ids and (added := difference.added):
            ids = insert_returning_ids(self.db, RowWrite(Shape(table, tuple(added[0])), added))
            difference.added = [{**row, "id": id_} for row, id_ in zip(added, ids, strict=True)]
        else:
            self._insert(table, difference.added)
        self._apply_rule(table, difference)
        return difference

    def upsert(self, table: Table, key: Values, values: Values) -> None:
        """Set values in the row that has this key, or insert that row."""
        stored = self.db.execute(select(table).filter_by(**key))
        self.reconcile(table, list(key), stored, [{**key, **values}])

    def require_writable(self) -> None:
        """Raise if the database is read-only, as a standby is. This changes no row."""
        self._execute(update(revisions).where(false()).values(value=0))

    def advance(self, revision: Revision) -> int:
        """Advance a revision, once per transaction, and return its value after the commit.

        The write rules do this. Call it only for a change that no table shows.
        """
        if revision not in self._advanced:
            self._advance([revision])
        return self._advanced[revision]

    def invalidate_entities(self) -> None:
        """Drop every cached entity, for a change that no table shows."""
        self.stale.is_everything = True

    def reindex(self, urns: Iterable[str]) -> None:
        """Queue entities for search reindexing, for a change that no table shows."""
        self.stale.documents.update(urns)

    def finish(self) -> bool:
        """Write the queued invalidations and reindexing. Returns whether any revision advanced."""
        keys, to_reindex = self.stale.resolve(self.db)
        backlog = [
            {"is_activity": is_activity, "subjects": batch}
            for is_activity, subjects in to_reindex.items()
            for batch in batched(subjects, SUBJECTS_PER_ROW)
        ]
        with self.together():
            self._insert(search_backlog, backlog)
            # A search reads the backlog only when a revision has advanced.
            if keys is None or keys or backlog:
                self._log_commit(Revision.ENTITIES)
                revision = self._advanced[Revision.ENTITIES]
                self._insert(touches, [{"revision": revision, "entity_keys": keys}])
                if revision % KEPT_TOUCHES == 0:
                    self.delete_where(touches, touches.c.revision <= revision - KEPT_TOUCHES)
            elif self._advanced:
                self._log_commit()
        return bool(self._advanced)

    def _advance(self, names: Sequence[str], token: int = 0) -> None:
        advanced = self.db.execute(_ADVANCE, {"keys": names, "token": token})
        self._advanced.update(advanced.all())

    def _log_commit(self, *advancing: Revision) -> None:
        token = secrets.randbits(63)
        self._advance([LATEST_COMMIT, *advancing], token)
        self._insert(commits, [{"token": token}])
        prune_commits(self.db, token)

    def _apply_rule(self, table: Table, difference: Difference) -> None:
        rule = self._rules[table]
        if difference and rule.revision:
            self.advance(rule.revision)
        if difference and rule.queue:
            rule.queue(self, difference)

    def _read_for_rule(self, table: Table, where: ColumnElement[bool]) -> Sequence[Any]:
        return self.db.execute(select(*table.c["id", *self._rules[table].reads]).where(where)).all()

    def _insert(self, table: Table, rows: Sequence[Values]) -> None:
        if rows:
            self._write(RowWrite(Shape(table, tuple(rows[0])), rows))

    def _update(self, table: Table, rows: Mapping[int, Values]) -> None:
        given = ((tuple(values), {**values, "id": id_}) for id_, values in rows.items())
        for columns, alike in grouped_pairs(given).items():
            self._write(RowWrite(Shape(table, columns, is_update=True), alike))

    def _write(self, write: RowWrite) -> None:
        if self._held is None:
            write_rows(self.db, [write])
        else:
            self._held.append(write)

    def _execute(self, statement: Executable) -> Result[Any]:
        return self.db.execute(statement, execution_options={APPLIES_RULE: True})
