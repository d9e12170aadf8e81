"""Logs the columns that may have gained a tag suggestion, and shows stewards those that have one.

A suggestion is worked out for each caller. So an entry lists the columns that were newly flagged,
and its reader is shown the suggestions that wait on them.
"""

import secrets
import time
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, select

from lakegraph.access.capabilities import refusal
from lakegraph.changes.visibility import States
from lakegraph.governance.candidates import CandidateFinder
from lakegraph.governance.classifier import ColumnClassifier
from lakegraph.governance.copies import top_name
from lakegraph.model.batches import batched
from lakegraph.model.caller import DEFAULT_WORKSPACE, Caller
from lakegraph.model.capability import Capability
from lakegraph.model.changes import ChangeAction
from lakegraph.model.entities import Entity, Table
from lakegraph.model.errors import LakegraphError, Outcome, outcome_of
from lakegraph.runtime.scheduler import run_periodically
from lakegraph.store.change_log import Entry, append
from lakegraph.store.installation import read_workspace_values, take_lease, write_workspace_value
from lakegraph.store.logged_states import LoggedStates, StateKind
from lakegraph.store.mirrors import Mirrors
from lakegraph.store.store import Store
from lakegraph.store.tables import seen_memberships
from lakegraph.store.transaction import Revision, Transaction

POLL_SECONDS = 30
# A pass is followed by a rest of this many times its duration.
REST = 20
LEASE_SECONDS = 90
TABLES_PER_WRITE = 1_000
_HAS_BASELINE = "has logged suggestions"


@dataclass(eq=False)
class SuggestionLog:
    _store: Store
    _classifier: ColumnClassifier
    _finders: Mirrors[str, CandidateFinder]

    def __post_init__(self) -> None:
        self._holder = secrets.token_hex(8)
        self._due_at = 0.0
        self._looked_at: object = None

    async def keep_up(self) -> None:
        await run_periodically("Logging tag suggestions", self._log_if_due, seconds=POLL_SECONDS)

    async def log_changes(self) -> None:
        """Log what is newly flagged. What a workspace has at its first pass is not logged."""
        await self._store.catch_up()
        has_baseline = await self._store.read(read_workspace_values, _HAS_BASELINE)
        for workspace in await self._store.read(_read_workspaces):
            flagged = await self._finders.read(workspace, CandidateFinder.flagged_columns)
            if flagged is None:
                continue
            new = await self._store.read(lambda db, *of: _unlogged(db, *of)[1], workspace, flagged)
            for batch in batched(new.items(), TABLES_PER_WRITE):
                await self._store.write(_log, workspace, dict(batch), workspace in has_baseline)
            if workspace not in has_baseline:
                await self._store.write(write_workspace_value, workspace, _HAS_BASELINE, "yes")

    async def narrow(
        self, caller: Caller, entries: Sequence[tuple[Any, Entity]]
    ) -> list[Outcome[States]]:
        tables = {
            table
            for _, table in entries
            if isinstance(table, Table) and not refusal(caller, table, Capability.CLASSIFY)
        }
        classified = await outcome_of(self._classifier.of(caller, tables))
        if isinstance(classified, LakegraphError):
            if len(entries) == 1:
                return [classified]
            # One table's outage must not hold back the others.
            return [(await self.narrow(caller, [entry]))[0] for entry in entries]

        def states(row: Any, table: Entity) -> States:
            suggested = [
                {"column": state.column.path, "tag": tag, "basis": suggestion.basis}
                for state in classified.states.get(table.urn, {}).values()
                if top_name(state.column.parts[0]) in row.after
                for tag, suggestion in state.suggested.items()
            ]
            return (None, suggested) if suggested else None

        return [states(*entry) for entry in entries]

    async def _log_if_due(self) -> None:
        store, began = self._store, time.monotonic()
        await store.catch_up()
        revisions = [store.revision(each) for each in (Revision.ENTITIES, Revision.SNAPSHOT)]
        if began < self._due_at or revisions == self._looked_at:
            return
        # The lease stays with one replica, so that the others need not keep the mirrors.
        if await store.write(take_lease, "tag suggestions", self._holder, LEASE_SECONDS):
            await self.log_changes()
            self._looked_at = revisions
            self._due_at = began + REST * (time.monotonic() - began)


def _read_workspaces(db: Connection) -> set[str]:
    return {DEFAULT_WORKSPACE, *db.scalars(select(seen_memberships.c.workspace).distinct())}


def _unlogged(
    db: Connection, workspace: str, flagged: Mapping[str, Set[str]]
) -> tuple[LoggedStates, dict[str, Set[str]]]:
    states = LoggedStates(db, workspace, StateKind.FLAGGED_COLUMNS, flagged)
    new = ((urn, columns - set(states.get(urn) or ())) for urn, columns in flagged.items())
    return states, {urn: columns for urn, columns in new if columns}


def _log(tx: Transaction, workspace: str, flagged: Mapping[str, Set[str]], is_news: bool) -> None:
    states, new = _unlogged(tx.db, workspace, flagged)
    states.save(tx, {urn: sorted([*(states.get(urn) or ()), *new[urn]]) for urn in new})
    if is_news:
        action = ChangeAction.TAG_SUGGESTED
        append(tx, (Entry(urn, action, None, sorted(new[urn]), workspace) for urn in sorted(new)))
