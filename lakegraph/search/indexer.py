"""Indexes the entities that writes have queued in the backlog.

A write only queues what it changed, and so stays quick. A search finds it at once all the same: it
works out what the backlog will change, and lays that over the stored index. It writes only if the
backlog is long.
"""

import asyncio
import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from operator import itemgetter
from typing import Any, NamedTuple, TypeAlias

from sqlalchemy import Connection, select, true

from lakegraph.model.annotations import Attribute
from lakegraph.model.batches import grouped
from lakegraph.model.errors import DependencyUnavailable
from lakegraph.model.vocabulary import Vocabulary
from lakegraph.runtime import scheduler
from lakegraph.search.backlog import Backlog, read_backlog
from lakegraph.search.documents import read_documents
from lakegraph.search.fields import WorkspaceAnnotations
from lakegraph.search.signals import read_activity
from lakegraph.search.terms import annotation_terms, entity_terms, spread
from lakegraph.store.annotations import ENTITY_ANNOTATIONS, EntityAnnotations, read_vocabulary
from lakegraph.store.column_types import among
from lakegraph.store.installation import read_value, write_value
from lakegraph.store.search_parts import PartChanges, PostingChanges, save_changes
from lakegraph.store.search_view import Unsaved
from lakegraph.store.store import Store
from lakegraph.store.tables import (
    EVERY_WORKSPACE,
    catalogs,
    entities,
    relations,
    schemas,
    search_backlog,
    search_entries,
    search_parts,
)
from lakegraph.store.transaction import Revision, Transaction, Values

# Raise this when the same store would be indexed differently. Everything is then reindexed.
FORMAT = "6"
# One transaction indexes this much of the backlog, so that other writers soon get their turn.
SUBJECTS_PER_STEP = 1_000
ROWS_PER_STEP = 1_000
# A search lays this many subjects over the index. With more, it first helps to store them.
MOST_UNSAVED = 2_000
# A server looks this often for a backlog of `SUBJECTS_PER_STEP`. A shorter one waits to grow.
LOOK_SECONDS = 1
# A search that has no time left still gives its step this long, so that retries get further.
SHORTEST_WAIT_SECONDS = 0.25

_ENTRY_KEY = ("document", "workspace", "is_activity")
_key_of = itemgetter(*_ENTRY_KEY)
_ENTRIES_BY_URN = select(search_entries).where(among(search_entries.c.urn))
_ENTRIES_BY_DOCUMENT = select(search_entries).where(among(search_entries.c.document))

# Rows of `search_entries` by their key. None is one that is to be removed.
_Entries: TypeAlias = Mapping[tuple[int, str, bool], Values | None]


@dataclass(frozen=True)
class _Overlay:
    """What the first rows of the backlog will change in the index, once they are stored."""

    # The search revision that it lies over.
    revision: int = -1
    # The id of the last row that it has, and how many subjects its rows have.
    last: int = 0
    subjects: int = 0
    entries: _Entries = field(default_factory=dict)
    # By the part's stored name.
    parts: Mapping[str, Unsaved] = field(default_factory=dict)


class _Reindexed(NamedTuple):
    """The entries of some entities, as they were and as they should be."""

    stored_rows: Sequence[Any]
    before: Mapping[tuple[int, str, bool], Values]
    after: Mapping[tuple[int, str, bool], Values]

    def changes(self) -> Mapping[tuple[str, int], PartChanges]:
        postings = PostingChanges()
        for key in {**self.before, **self.after}:
            old, new = (set(e[key]["terms"] if key in e else ()) for e in (self.before, self.after))
            postings.change(key[1], key[0], old, new)
        return postings.by_row(spread)


class Indexer:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._writing, self._reading = asyncio.Lock(), asyncio.Lock()
        self._overlay = _Overlay()
        # The last commit that the overlay is known to show, and that `keep_up` has looked at.
        self._overlaid_commit: int | None = None
        self._seen_commit: int | None = None
        self._caught_up_at = time.monotonic()
        store.on_restore.append(self._forget)

    async def unsaved(self, seconds: float) -> Mapping[str, Unsaved]:
        """Return the changes that bring the stored parts up to now, or fail after `seconds`."""
        deadline, last = time.monotonic() + seconds, None
        while (last := await self._extend_overlay(last)) is not None:
            step = asyncio.ensure_future(self._step(last))
            # Its error is nobody's once this search has stopped waiting.
            step.add_done_callback(lambda done: done.cancelled() or done.exception())
            await asyncio.wait(
                [step], timeout=max(deadline - time.monotonic(), SHORTEST_WAIT_SECONDS)
            )
            if not step.done() or (step.result() and time.monotonic() > deadline):
                message = "The search index is still taking in a large change. Try again soon."
                raise DependencyUnavailable("search index", message)
        return self._overlay.parts

    async def keep_up(self) -> None:
        """Index the backlog if it is long, or has waited. A server calls this again and again."""
        await self._store.catch_up()
        is_due = time.monotonic() - self._caught_up_at >= scheduler.PAUSE_SECONDS
        if not is_due and self._seen_commit != self._store.last_commit:
            self._seen_commit = self._store.last_commit
            backlog = await self._store.read(read_backlog, 0, SUBJECTS_PER_STEP, ROWS_PER_STEP)
            is_due = backlog.subjects >= SUBJECTS_PER_STEP
        if is_due:
            await self.catch_up()

    async def catch_up(self) -> None:
        """Index everything that is in the backlog now."""
        self._caught_up_at = time.monotonic()
        if last := (await self._store.read(read_backlog, 0, 1, 1)).last:
            while await self._step(last):
                pass

    async def _step(self, last: int) -> bool:
        async with self._writing:
            return await self._store.write(_index_batch, last)

    async def _extend_overlay(self, last: int | None) -> int | None:
        """Take the backlog into the overlay, at least up to the row `last` or else to its end.

        Returns None if that was done. If there is too much, returns the id that it must reach.
        """
        store = self._store
        commit = store.last_commit
        async with self._reading:
            known, revision = self._overlay, store.revision(Revision.SEARCH)
            if (self._overlaid_commit, known.revision) == (commit, revision):
                return None
            overlay, backlog = await store.read(_extended, known, last)
            if overlay is None:
                return last or backlog.last
            if overlay.revision != revision:
                # The cached parts must have what has left the backlog.
                await store.catch_up()
            if self._overlay is not known:
                return last or backlog.last
            self._overlay = overlay
            self._overlaid_commit = commit if overlay.last >= backlog.last else None
            return None

    def _forget(self) -> None:
        """Drop the overlay, whose rows a restore has taken away."""
        self._overlay, self._overlaid_commit = _Overlay(), None


def follow_format(tx: Transaction) -> None:
    """Empty the index and queue everything for it, if it was built in another format."""
    if read_value(tx.db, "search_format") != FORMAT:
        for table in (search_backlog, search_entries, search_parts):
            tx.delete_where(table, true())
        for table in (catalogs, schemas, relations, entities):
            tx.reindex(tx.db.scalars(select(table.c.urn)))
        write_value(tx, "search_format", FORMAT)


def _extended(db: Connection, known: _Overlay, last: int | None) -> tuple[_Overlay | None, Backlog]:
    """Add the backlog's new rows to an overlay. It is None if those up to `last` are too many."""
    backlog = read_backlog(db, known.last, MOST_UNSAVED - known.subjects, ROWS_PER_STEP)
    if backlog.revision != known.revision:
        if known.last:
            backlog = read_backlog(db, 0, MOST_UNSAVED, ROWS_PER_STEP)
        known = _Overlay(backlog.revision)
    if not backlog.rows or backlog.rows[0].id > (last or backlog.last):
        return known, backlog
    if known.subjects >= MOST_UNSAVED or not backlog.reaches(last or backlog.last):
        return None, backlog
    reindexed = _reindex(db, backlog, known.entries)
    added = defaultdict[str, list[PartChanges]](list)
    for (name, _), changes in reindexed.changes().items():
        added[name].append(changes)
    parts = {
        name: Unsaved([*known.parts.get(name, Unsaved()).changes, *changes])
        for name, changes in added.items()
    }
    entries = {**known.entries, **dict.fromkeys(reindexed.before), **reindexed.after}
    reached = (backlog.rows[-1].id, known.subjects + backlog.subjects)
    return _Overlay(known.revision, *reached, entries, {**known.parts, **parts}), backlog


def _index_batch(tx: Transaction, last: int) -> bool:
    """Index the first rows of the backlog. Returns whether any row up to `last` is left."""
    backlog = read_backlog(tx.db, 0, SUBJECTS_PER_STEP, ROWS_PER_STEP)
    if not backlog.rows or backlog.rows[0].id > last:
        return False
    reindexed = _reindex(tx.db, backlog, {})
    tx.reconcile(search_entries, _ENTRY_KEY, reindexed.stored_rows, reindexed.after.values())
    save_changes(tx, reindexed.changes())
    tx.delete(search_backlog, (row.id for row in backlog.rows))
    return not backlog.reaches(last)


def _reindex(db: Connection, backlog: Backlog, unsaved: _Entries) -> _Reindexed:
    """Work out the entries of the backlog's entities. `unsaved` replaces those that are stored."""
    changed = backlog.urns(is_activity=False)
    active = backlog.urns(is_activity=True) - changed
    urns = changed | active
    texts = list(_text_entries(db, changed)) if changed else []
    documents = set(_documents(texts))
    rows = list(db.execute(_ENTRIES_BY_URN, {"keys": urns}))
    # By document too, since a table's URN changes when it moves to another home.
    if moved_or_new := documents.difference(row.document for row in rows):
        rows += db.execute(_ENTRIES_BY_DOCUMENT, {"keys": moved_or_new})
    stored = (
        _entry(r.document, r.workspace, r.urn, r.terms, is_activity=r.is_activity) for r in rows
    )
    before = {
        key: entry
        for key, entry in {**{_key_of(each): each for each in stored}, **unsaved}.items()
        if entry and (entry["urn"] in urns or entry["document"] in documents)
    }
    texts += [
        entry
        for (document, _, is_activity), entry in before.items()
        if entry["urn"] in active and not is_activity and document not in documents
    ]
    after = {_key_of(entry): entry for entry in (*texts, *_activity_entries(db, texts))}
    return _Reindexed(rows, before, after)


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
                defined = vocabulary(workspace) if _uses_vocabulary(entries) else Vocabulary({}, {})
                annotations = WorkspaceAnnotations(entries, workspace, defined)
                terms.setdefault(workspace, set()).update(annotation_terms(document, annotations))
        for workspace, entry_terms in terms.items():
            yield _entry(document.id, workspace, document.urn, entry_terms, is_activity=False)


def _uses_vocabulary(stored: EntityAnnotations) -> bool:
    return any(attribute in (Attribute.TERMS, Attribute.DOMAIN) for _, attribute in stored)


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
