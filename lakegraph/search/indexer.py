"""Indexes the entities that writes have queued in the backlog.

A write only queues what it changed, and so stays quick. A search first waits for the entries that
were queued when it began, and so finds every edit at once.
"""

import asyncio
import math
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache
from typing import Any

from sqlalchemy import Connection, func, select

from lakegraph.model.batches import grouped
from lakegraph.model.errors import DependencyUnavailable
from lakegraph.search.documents import read_documents
from lakegraph.search.fields import WorkspaceAnnotations
from lakegraph.search.signals import read_activity
from lakegraph.search.terms import annotation_terms, entity_terms
from lakegraph.store.annotations import ENTITY_ANNOTATIONS, read_vocabulary
from lakegraph.store.column_types import among
from lakegraph.store.graph import urns_of_names
from lakegraph.store.installation import read_value, write_value
from lakegraph.store.search_index import PostingChanges
from lakegraph.store.store import Store
from lakegraph.store.tables import (
    EVERY_WORKSPACE,
    catalogs,
    entities,
    relations,
    schemas,
    search_backlog,
    search_entries,
)
from lakegraph.store.transaction import SUBJECTS_PER_STEP, Transaction, Values

# Raise this when the same store would be indexed differently. Everything is then reindexed.
FORMAT = "2"
ROWS_PER_STEP = 100
_ENTRY_KEY = ("document", "workspace", "is_activity")
_E = search_entries.c
_LAST_IN_BACKLOG = select(func.max(search_backlog.c.id))


class Indexer:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._lock = asyncio.Lock()

    async def catch_up(self, seconds: float = math.inf) -> None:
        """Index everything that is in the backlog now, or fail after `seconds`."""
        deadline = time.monotonic() + seconds
        if (last := await self._store.read(_last_in_backlog)) is not None:
            while await self._step(last):
                if time.monotonic() > deadline:
                    message = "The search index is still taking in a large change. Try again soon."
                    raise DependencyUnavailable("search index", message)
        # Another process may have done the work.
        await self._store.catch_up()

    async def _step(self, last: int) -> bool:
        async with self._lock:
            return await self._store.write(_index_batch, last)


def follow_format(tx: Transaction) -> None:
    """Queue everything for reindexing, if the index was built in another format."""
    if read_value(tx.db, "search_format") != FORMAT:
        for table in (catalogs, schemas, relations, entities, search_entries):
            tx.reindex(tx.db.scalars(select(table.c.urn)))
        write_value(tx, "search_format", FORMAT)


def _last_in_backlog(db: Connection) -> int | None:
    last: int | None = db.scalar(_LAST_IN_BACKLOG)
    return last


def _index_batch(tx: Transaction, last: int) -> bool:
    """Index one batch of the backlog up to `last`. Returns whether more is left."""
    waiting = select(search_backlog).where(search_backlog.c.id <= last)
    rows, count = [], 0
    with tx.db.execute(waiting.order_by(search_backlog.c.id).limit(ROWS_PER_STEP)) as result:
        for row in result:
            rows.append(row)
            if (count := count + len(row.subjects)) >= SUBJECTS_PER_STEP:
                break
    changed = _urns(tx.db, [row for row in rows if not row.is_activity])
    active = _urns(tx.db, [row for row in rows if row.is_activity]) - changed
    _reindex(tx, changed, active)
    tx.delete(search_backlog, (row.id for row in rows))
    return bool(rows) and rows[-1].id < last


def _urns(db: Connection, rows: Sequence[Any]) -> set[str]:
    subjects = {subject for row in rows for subject in row.subjects}
    urns = {subject for subject in subjects if isinstance(subject, str)}
    return urns.union(urns_of_names(db, subjects - urns).values()) if subjects - urns else urns


def _reindex(tx: Transaction, changed: Collection[str], active: Collection[str]) -> None:
    wanted = list(_text_entries(tx.db, changed)) if changed else []
    # By document too, since a table's URN changes when it moves to another home.
    where = (among(_E.urn, {*changed, *active}), among(_E.document, _documents(wanted)))
    stored = {r.id: r for each in where for r in tx.db.execute(select(search_entries).where(each))}
    reindexed = set(_documents(wanted))
    wanted += [
        {key: value for key, value in row._mapping.items() if key != "id"}
        for row in stored.values()
        if row.urn in active and not row.is_activity and row.document not in reindexed
    ]
    wanted += list(_activity_entries(tx.db, wanted))
    difference = tx.reconcile(search_entries, _ENTRY_KEY, stored.values(), wanted)
    postings = PostingChanges()
    for row in difference.removed:
        postings.change(row.workspace, row.document, set(row.terms), set())
    for row, new in difference.changed:
        postings.change(row.workspace, row.document, set(row.terms), set(new["terms"]))
    for new in difference.added:
        postings.change(new["workspace"], new["document"], set(), set(new["terms"]))
    postings.save(tx)


def _documents(entries: Iterable[Values]) -> list[int]:
    return [entry["document"] for entry in entries]


def _text_entries(db: Connection, urns: Collection[str]) -> Iterator[Values]:
    stored = ENTITY_ANNOTATIONS.read(db, urns)
    vocabulary = cache(lambda workspace: read_vocabulary(db, workspace))
    for document in read_documents(db, urns):
        entries = stored[document.urn]
        terms = {document.workspace: set(entity_terms(document))}
        for workspace in {key[0] for key in entries}:
            if document.workspace in (EVERY_WORKSPACE, workspace):
                annotations = WorkspaceAnnotations(entries, workspace, vocabulary(workspace))
                terms.setdefault(workspace, set()).update(annotation_terms(document, annotations))
        for workspace, entry_terms in terms.items():
            yield _entry(document.id, workspace, document.urn, entry_terms, is_activity=False)


def _activity_entries(db: Connection, texts: Sequence[Values]) -> Iterator[Values]:
    by_urn = grouped(texts, lambda entry: entry["urn"])
    for (workspace, urn), terms in read_activity(db, by_urn.keys()).items():
        in_workspace = (e for e in by_urn[urn] if e["workspace"] in (EVERY_WORKSPACE, workspace))
        for document in set(_documents(in_workspace)):
            yield _entry(document, workspace, urn, terms, is_activity=True)


def _entry(
    document: int, workspace: str, urn: str, terms: Iterable[str], *, is_activity: bool
) -> Values:
    key = dict(zip(_ENTRY_KEY, (document, workspace, is_activity), strict=True))
    return key | {"urn": urn, "terms": sorted(terms)}
