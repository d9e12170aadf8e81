"""The write transaction, which also records what to invalidate and what to reindex."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from enum import StrEnum
from operator import itemgetter
from typing import Any, TypeAlias

from sqlalchemy import Connection, Table, bindparam, delete, insert, select, update

from lakegraph.model.batches import batched, grouped
from lakegraph.store.column_types import among
from lakegraph.store.commits import log_commit
from lakegraph.store.tables import entities, entity_names, revisions, search_backlog, touches

# If a write touches more entities than this, or a process falls more writes behind than
# KEPT_TOUCHES, the process drops all its cached entities.
MOST_TOUCHED = 20_000
KEPT_TOUCHES = 1_000
# The search index processes this many subjects in one transaction.
SUBJECTS_PER_STEP = 500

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
    value: int = db.execute(
        select(revisions.c.value).where(revisions.c.name == revision)
    ).scalar_one()
    return value


class Transaction:
    """One write to the store. While it is open, no other writer runs."""

    def __init__(self, db: Connection) -> None:
        self.db = db
        self.now = datetime.now(UTC)
        self._advanced: dict[Revision, int] = {}
        self._touched: set[int | str] | None = set()
        self._noted: set[int] = set()
        self._to_reindex: dict[int | str, bool] = {}

    def touch(self, keys: Iterable[int | str]) -> None:
        """Invalidate, in every process, what is cached under these entities' ids or URNs."""
        if self._touched is not None:
            self._touched.update(keys)

    def touch_notes(self, name_ids: Iterable[int]) -> None:
        """Invalidate what is cached by URN for the entities with these names, and reindex them."""
        self._noted.update(name_ids)

    def touch_everything(self) -> None:
        """Invalidate every cached entity. A change of identity affects whatever names an entity."""
        self._touched = None

    def reindex(self, subjects: Iterable[int | str]) -> None:
        """Queue entities for search reindexing, each given by a URN or by the id of a name."""
        self._to_reindex.update(dict.fromkeys(subjects, False))

    def reindex_activity(self, name_ids: Iterable[int]) -> None:
        """Queue entities for reindexing if only their reads, writes or quality results changed."""
        self._to_reindex = dict.fromkeys(name_ids, True) | self._to_reindex

    def finish(self) -> bool:
        """Write the queued invalidations and reindexing. Returns whether any revision advanced."""
        self.reindex(self._noted)
        backlog = [
            {"is_activity": is_activity, "subjects": subjects}
            for is_activity, some in grouped(self._to_reindex, self._to_reindex.__getitem__).items()
            for subjects in batched(some, SUBJECTS_PER_STEP)
        ]
        self.insert(search_backlog, backlog)
        if self._noted and self._touched is not None:
            urns = select(entities.c.urn).join(entity_names)
            self._touched.update(
                self.db.scalars(urns.where(among(entity_names.c.name_id, self._noted)))
            )
        if self._touched is None or self._touched:
            revision = self.advance(Revision.ENTITIES)
            is_listed = self._touched is not None and len(self._touched) <= MOST_TOUCHED
            keys = list(self._touched or ()) if is_listed else None
            self.insert(touches, [{"revision": revision, "entity_keys": keys}])
            if revision % KEPT_TOUCHES == 0:
                self.db.execute(
                    delete(touches).where(touches.c.revision <= revision - KEPT_TOUCHES)
                )
        if self._advanced:
            log_commit(self.db)
        return bool(self._advanced)

    def advance(self, revision: Revision) -> int:
        """Advance a revision, once per transaction, and return its value after the commit."""
        if revision not in self._advanced:
            step = update(revisions).where(revisions.c.name == revision)
            step = step.values(value=revisions.c.value + 1)
            self._advanced[revision] = self.db.execute(
                step.returning(revisions.c.value)
            ).scalar_one()
        return self._advanced[revision]

    def insert(self, table: Table, rows: Sequence[Values]) -> None:
        if rows:
            self.db.execute(insert(table), rows, execution_options={"plain_rows_of": table.name})

    def insert_for_ids(self, table: Table, rows: Sequence[Values]) -> list[int]:
        """Insert rows, and return their new ids in the order of `rows`."""
        if not rows:
            return []
        # Ids rise in the order given. Asking SQLAlchemy to sort costs SQLite a statement a row.
        return sorted(self.db.execute(insert(table).returning(table.c.id), rows).scalars())

    def update(self, table: Table, rows: Mapping[int, Values]) -> None:
        """Update rows. `rows` maps each row's id to its new values."""
        # A statement sets the columns of its first row, and silently drops any others.
        given = ({"row_id": id_, **values} for id_, values in rows.items())
        for alike in grouped(given, tuple).values():
            self.db.execute(update(table).where(table.c.id == bindparam("row_id")), alike)

    def delete(self, table: Table, ids: Iterable[int]) -> None:
        if ids := list(ids):
            self.db.execute(delete(table).where(among(table.c.id, ids)))

    def reconcile(
        self, table: Table, key: Sequence[str], stored: Iterable[Any], wanted: Iterable[Values]
    ) -> "Difference":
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
        self.delete(table, (row.id for row in difference.removed))
        self.update(table, {row.id: values for row, values in difference.changed})
        self.insert(table, difference.added)
        return difference


class Difference:
    """The rows that `Transaction.reconcile` added, changed and removed."""

    def __init__(self) -> None:
        self.added: list[Values] = []
        self.changed: list[tuple[Any, Values]] = []
        self.removed: list[Any] = []

    @property
    def written(self) -> list[Values]:
        return [*self.added, *(values for _, values in self.changed)]

    def __bool__(self) -> bool:
        return bool(self.added or self.changed or self.removed)
