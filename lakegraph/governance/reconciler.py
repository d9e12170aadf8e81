"""Brings a policy engine's tags in line with the confirmed ones, or watches another tool do so."""

import asyncio
import json
import logging
import secrets
from collections.abc import Collection, Iterator, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import Connection, Text, cast, func, or_, select, true

from lakegraph.governance.enforcers import Enforcer
from lakegraph.governance.policy_engine import Resource, Tagging
from lakegraph.model.annotations import Attribute, GovernedTags
from lakegraph.model.batches import grouped, grouped_pairs
from lakegraph.model.errors import Conflict, LakegraphError, for_operator
from lakegraph.model.governance import DriftKind, TagSyncState
from lakegraph.model.health import SyncKey, SyncSubject
from lakegraph.model.paths import folded_path, overlap, qualified_name, split_name
from lakegraph.store.annotations import confirmed_members, read_annotations
from lakegraph.store.column_types import among
from lakegraph.store.graph import former_urns
from lakegraph.store.installation import leased, read_value, write_value
from lakegraph.store.likely_renames import read_possible_renames
from lakegraph.store.store import Store
from lakegraph.store.tables import (
    annotations,
    bindings,
    catalogs,
    engines,
    entities,
    entity_names,
    relations,
    schemas,
    syncs,
    tag_syncs,
)
from lakegraph.store.transaction import Revision, Transaction, Values, current_revision
from lakegraph.topology.engines import ConfiguredEngine

LEASE_SECONDS = 300
RETRY_SECONDS = 15
WAIT_SECONDS = 30
# How long another writer may take, and how long drift that was mended is still reported.
PATIENCE = timedelta(minutes=15)
MENDED_DRIFT_KEPT = timedelta(days=7)
_OVERDUE = "The tag sync that feeds the policy engine has not brought this change."

log = logging.getLogger(__name__)


class LastRun(NamedTuple):
    # What the wanted tags were worked out from.
    basis: str
    finished_at: float
    problem: str | None
    is_settled: bool


class _Comparison(NamedTuple):
    present: set[Tagging]
    added: Collection[Tagging] = ()
    removed: Collection[Tagging] = ()
    refused: Mapping[Tagging, LakegraphError] = {}


class Reconciler:
    def __init__(
        self, store: Store, enforcer: Enforcer, governed: GovernedTags, authority: str | None
    ) -> None:
        self.enforcer = enforcer
        self.is_watching = enforcer.settings.tags == "watch"
        self._store = store
        self._governed = governed
        self._authority = authority
        self._key = f"tags {enforcer.engine.name}"

    def last_run(self, db: Connection) -> LastRun | None:
        stored = read_value(db, self._key)
        return LastRun(*json.loads(stored)) if stored else None

    async def run_if_due(self) -> None:
        if await self._store.read(self._is_due):
            await self._run_unless_running()

    async def run(self) -> None:
        for _ in range(WAIT_SECONDS * 4):
            if await asyncio.shield(self._run_unless_running()):
                return
            await asyncio.sleep(0.25)
        raise Conflict("Another reconciliation is still running.")

    def _is_due(self, db: Connection) -> bool:
        last, pause = self.last_run(db), self.enforcer.settings.reconcile_seconds
        if last is None or last.basis != self._basis(db):
            return True
        pause = pause if last.is_settled else min(pause or RETRY_SECONDS, RETRY_SECONDS)
        return 0 < pause <= datetime.now(UTC).timestamp() - last.finished_at

    async def _run_unless_running(self) -> bool:
        holder = secrets.token_hex(8)
        async with leased(self._store, self._key, holder, LEASE_SECONDS) as is_ours:
            if not is_ours:
                return False
            basis, wanted = await self._store.read(self._wanted)
            # Stored first, so that no tag is pushed and then taken for someone else's.
            unwanted = await self._store.write(self._save_intent, wanted)
            try:
                found = await self.enforcer.threads.run(self._compare, wanted, unwanted)
            except LakegraphError as error:
                log.warning("The %s must wait: %s", self._key, for_operator(error))
                await self._store.write(self._save_failure, basis, error.message)
            else:
                await self._store.write(self._save_outcome, basis, found)
        return True

    def _basis(self, db: Connection) -> str:
        """Return a value that follows edits of tags, and syncs of the write-back source."""
        key = SyncKey(SyncSubject.SOURCE, self._authority or "", self.enforcer.settings.workspace)
        read_at = db.scalar(select(syncs.c.finished_at).filter_by(**key._asdict()))
        # A new binding, or another Ranger, needs the same tags.
        followed = (Revision.GOVERNED_TAGS, Revision.CONNECTIONS)
        return f"{[current_revision(db, revision) for revision in followed]} {read_at}"

    def _wanted(self, db: Connection) -> tuple[str, set[Tagging]]:
        basis = self._basis(db)
        engine, workspace = self.enforcer.engine, self.enforcer.settings.workspace
        return basis, wanted_taggings(db, engine, workspace, self._governed, self._authority)

    def _compare(self, wanted: set[Tagging], unwanted: set[Tagging]) -> _Comparison:
        client = self.enforcer.client
        present = client.taggings({*self._governed.all, *(each.tag for each in unwanted)})
        added, removed = wanted - present, unwanted & present
        if self.is_watching or not (added or removed):
            return _Comparison(present)
        refused = client.change_tags(added, removed)
        return _Comparison(present, added - refused.keys(), removed - refused.keys(), refused)

    def _save_intent(self, tx: Transaction, wanted: set[Tagging]) -> set[Tagging]:
        """Store the tags that are wanted. Returns those that are to be removed."""
        rows = self._rows(tx)
        ours = wanted | {each for each, row in rows.items() if row.is_wanted is not None}
        turned = [t for t in ours if t not in rows or rows[t].is_wanted != (t in wanted)]
        self._save(tx, rows, {each: _fresh(tx, each in wanted) for each in turned})
        return ours - wanted

    def _save_failure(self, tx: Transaction, basis: str, problem: str) -> None:
        """Mark every tag as failed, so that what cannot be checked is not shown as applied."""
        rows = self._rows(tx)
        self._save(tx, rows, dict.fromkeys(rows, _failed(problem)))
        run = LastRun(basis, tx.now.timestamp(), problem, is_settled=False)
        write_value(tx, self._key, json.dumps(run))

    def _save_outcome(self, tx: Transaction, basis: str, found: _Comparison) -> None:
        rows = self._rows(tx)
        tags = found.present.union(found.added).difference(found.removed)
        gone = {each for each, row in rows.items() if not row.is_wanted and each not in tags}
        tx.delete(tag_syncs, (rows.pop(each).id for each in gone))
        unexpected = {"drift": DriftKind.UNEXPECTED, "drifted_at": tx.now}
        states = {each: {**_fresh(tx, None), **unexpected} for each in tags - rows.keys()}
        ours = {
            each: _state(tx.now, row, each, tags, found)
            for each, row in rows.items()
            if row.is_wanted is not None
        }
        self._save(tx, rows, {**states, **ours})
        if found.added or found.removed:
            tx.advance(Revision.GRANTS)
        is_settled = all(each["state"] == TagSyncState.APPLIED for each in ours.values())
        write_value(tx, self._key, json.dumps(LastRun(basis, tx.now.timestamp(), None, is_settled)))

    def _rows(self, tx: Transaction) -> dict[Tagging, Any]:
        rows = tx.db.execute(select(tag_syncs).filter_by(engine=self.enforcer.engine.name))
        return {Tagging(split_name(row.resource), row.tag): row for row in rows}

    def _save(
        self, tx: Transaction, rows: Mapping[Tagging, Any], changed: Mapping[Tagging, Values]
    ) -> None:
        place = {"engine": self.enforcer.engine.name}
        wanted = [
            place | {"resource": qualified_name(each.resource), "tag": each.tag, **values}
            for each, values in changed.items()
        ]
        stored = [rows[each] for each in changed if each in rows]
        tx.reconcile(tag_syncs, ["resource", "tag"], stored, wanted)


def _fresh(tx: Transaction, is_wanted: bool | None) -> Values:
    cleared = dict.fromkeys(("problem", "applied_at", "drift", "drifted_at"))
    return {"is_wanted": is_wanted, "since": tx.now, "state": TagSyncState.PENDING, **cleared}


def _failed(problem: str) -> Values:
    return {"state": TagSyncState.FAILED, "problem": problem}


def _state(now: datetime, row: Any, it: Tagging, tags: set[Tagging], found: _Comparison) -> Values:
    drifted_at = row.drifted_at
    if row.applied_at and it not in found.present:
        drifted_at = now
    elif drifted_at and it in tags and now - drifted_at > MENDED_DRIFT_KEPT:
        drifted_at = None
    drift = {"drift": drifted_at and DriftKind.MISSING, "drifted_at": drifted_at}
    if row.is_wanted and it in tags:
        applied_at = now if it in found.added else row.applied_at or now
        return drift | {"state": TagSyncState.APPLIED, "problem": None, "applied_at": applied_at}
    state: Values = {"state": TagSyncState.PENDING, "problem": None}
    if it in found.refused:
        state = _failed(found.refused[it].message)
    elif drifted_at or now - row.since > PATIENCE:
        state = _failed(_OVERDUE)
    return {**drift, **state, "applied_at": None}


def wanted_taggings(
    db: Connection,
    engine: ConfiguredEngine,
    workspace: str,
    governed: GovernedTags,
    authority: str | None,
) -> set[Tagging]:
    """Return the wanted tags. A dropped table keeps its own, to be protected if it returns."""
    a = annotations.c
    text = func.lower(cast(a.value, Text))
    # This filter only saves reading. It skips tags whose characters JSON could escape.
    filters = (
        text.contains(t.lower()) if t.isascii() and t.isalnum() else true() for t in governed.all
    )
    tagged = select(entities.c.urn).join(entity_names)
    tagged = tagged.join(annotations, a.name_id == entity_names.c.name_id)
    urns = set(db.scalars(tagged.where(a.attribute == Attribute.TAGS, or_(*filters))))
    tags = [
        (urn, split_name(path) if path else (), tag)
        for (urn, path), stored in read_annotations(db, workspace, Attribute.TAGS, urns).items()
        for tag in governed.among(confirmed_members(stored, authority))
    ]
    # A user's claim may mask a preview, and never changes a policy.
    undecided = read_possible_renames(db, workspace, only_trusted=True)
    possible = grouped(undecided, lambda each: each.urn)
    tags += [
        (new_urn, new or path, tag)
        for urn, path, tag in tags
        for _, new_urn, old, new in possible.get(urn, ())
        if not old or (path and overlap(folded_path(path), folded_path(old)))
    ]
    # A former name keeps them too, since another build may be about to be swapped in.
    spellings = former_urns(db, workspace, {urn for urn, _, _ in tags})
    places = grouped_pairs(_engine_paths(db, engine, set().union(*spellings.values())))
    return {
        Tagging(tuple(map(str.lower, (*resource, *path[:1]))), tag)
        for urn, path, tag in tags
        for spelling in spellings[urn]
        for resource in places.get(spelling, ())
    }


def _engine_paths(
    db: Connection, engine: ConfiguredEngine, urns: set[str]
) -> Iterator[tuple[str, Resource]]:
    """Yield each URN with its path in the engine. A view on a shared metastore has several."""
    listed = catalogs.join(bindings).join(engines, engines.c.id == bindings.c.engine_id)
    parts = [bindings.c.name_in_engine]
    for table in (catalogs, schemas, relations):
        if table is not catalogs:
            listed, parts = listed.join(table), [*parts, table.c.name]
        query = select(table.c.urn, *parts).select_from(listed).where(engines.c.name == engine.name)
        for urn, *resource in db.execute(query.where(among(table.c.urn, urns))):
            yield urn, tuple(resource)
