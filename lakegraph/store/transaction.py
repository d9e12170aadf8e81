"""The write transaction. Each write applies its table's rule from `write_rules.py`."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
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
    delete,
    false,
    insert,
    select,
    update,
)

from lakegraph.model.batches import batched, grouped
from lakegraph.store.column_types import among
from lakegraph.store.invalidation import StaleEntities, log_commit
from lakegraph.store.tables import revisions, search_backlog, touches

# A process that falls more writes behind than this drops all its cached entities.
KEPT_TOUCHES = 1_000
# The search index processes this many subjects in one transaction.
SUBJECTS_PER_STEP = 500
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


def current_revision(db: Connection, revision: Revision) -> int:
    return int(db.execute(select(revisions.c.value).filter_by(name=revision)).scalar_one())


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
        return {row[column] for row in self.rows() for column in columns} - {None}

    def affecting(self, column: str) -> "Difference":
        """Leave out the changed rows in which this column kept its value."""
        changed = [
            (row, values)
            for row, values in self.changed
            if column in values and values[column] != row._mapping[column]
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
        self._advanced: dict[Revision, int] = {}

    def insert(self, table: Table, rows: Sequence[Values]) -> None:
        self._insert(table, rows)
        self._apply_rule(table, Difference(added=list(rows)))

    def insert_for_ids(self, table: Table, rows: Sequence[Values]) -> list[int]:
        """Insert rows, and return their new ids in the order of `rows`."""
        if not rows:
            return []
        # Ids rise in the order given. Asking SQLAlchemy to sort costs SQLite a statement a row.
        ids = sorted(self._execute(insert(table).returning(table.c.id), rows).scalars())
        self._apply_rule(table, Difference(added=list(rows)))
        return ids

    def update(self, table: Table, rows: Mapping[int, Values]) -> None:
        """Update rows. `rows` maps each row's id to its new values."""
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
        self, table: Table, key: Sequence[str], stored: Iterable[Any], wanted: Iterable[Values]
    ) -> Difference:
        """Turn the `stored` rows into the `wanted` ones, writing only what differs."""
        key_of = itemgetter(*key)
        unmatched = {key_of(row._mapping): row for row in stored}
        difference = Difference()
        for values in wanted:
            row = unmatched.pop(key_of(values), None)
            if row is None:
                difference.added.append(values)
            elif not values.items() <= row._asdict().items():
                difference.changed.append((row, values))
        difference.removed = list(unmatched.values())
        if ids := [row.id for row in difference.removed]:
            self._execute(delete(table).where(among(table.c.id, ids)))
        self._update(table, {row.id: values for row, values in difference.changed})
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
            step = update(revisions).where(revisions.c.name == revision)
            step = step.values(value=revisions.c.value + 1).returning(revisions.c.value)
            self._advanced[revision] = self.db.execute(step).scalar_one()
        return self._advanced[revision]

    def invalidate_entities(self) -> None:
        """Drop every cached entity, for a change that no table shows."""
        self.stale.is_everything = True

    def reindex(self, urns: Iterable[str]) -> None:
        """Queue entities for search reindexing, for a change that no table shows."""
        self.stale.documents.update(urns)

    def finish(self) -> bool:
        """Write the queued invalidations and reindexing. Returns whether any revision advanced."""
        backlog = [
            {"is_activity": is_activity, "subjects": batch}
            for is_activity, subjects in self.stale.to_reindex().items()
            for batch in batched(subjects, SUBJECTS_PER_STEP)
        ]
        self._insert(search_backlog, backlog)
        keys = self.stale.cache_keys(self.db)
        if keys is None or keys:
            revision = self.advance(Revision.ENTITIES)
            self._insert(touches, [{"revision": revision, "entity_keys": keys}])
            if revision % KEPT_TOUCHES == 0:
                self.delete_where(touches, touches.c.revision <= revision - KEPT_TOUCHES)
        if self._advanced:
            log_commit(self.db)
        return bool(self._advanced)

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
            self._execute(insert(table), rows, plain_rows_of=table.name)

    def _update(self, table: Table, rows: Mapping[int, Values]) -> None:
        # A statement sets the columns of its first row, and silently drops any others.
        given = ({"row_id": id_, **values} for id_, values in rows.items())
        for same_columns in grouped(given, tuple).values():
            self._execute(update(table).where(table.c.id == bindparam("row_id")), same_columns)

    def _execute(
        self, statement: Executable, rows: Sequence[Values] | None = None, **options: Any
    ) -> Result[Any]:
        return self.db.execute(statement, rows, execution_options={APPLIES_RULE: True, **options})
