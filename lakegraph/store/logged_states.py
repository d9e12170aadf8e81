"""The states that the change log last reported, which make each change of state one entry."""

from collections.abc import Iterable, Mapping
from enum import StrEnum
from typing import Any

from sqlalchemy import Connection, select

from lakegraph.store.column_types import among
from lakegraph.store.tables import logged_states
from lakegraph.store.transaction import Transaction

_BY_SUBJECT = select(logged_states).where(among(logged_states.c.subject))


class StateKind(StrEnum):
    # By the id of a job's name: when it last failed. A job that is not failing has no state.
    FAILING_JOB = "failing job"
    # By the id of a table's name: the results of its failing rules.
    FAILING_RULES = "failing rules"
    # By a sync's URN: why it is stale.
    STALE_SYNC = "stale sync"
    # By a table's URN: the columns that may have had a tag suggested.
    FLAGGED_COLUMNS = "flagged columns"


class LoggedStates:
    """The stored states of some subjects of one kind, in one workspace."""

    def __init__(
        self, db: Connection, workspace: str, kind: StateKind, subjects: Iterable[int | str]
    ) -> None:
        self._key = {"workspace": workspace, "kind": kind}
        rows = db.execute(_BY_SUBJECT, {"keys": [str(each) for each in subjects]})
        self._rows = {r.subject: r for r in rows if (r.workspace, r.kind) == (workspace, kind)}

    def get(self, subject: int | str) -> Any:
        """Return a subject's state as it was read, or None."""
        row = self._rows.get(str(subject))
        return row and row.value

    def save(self, tx: Transaction, states: Mapping[Any, Any]) -> None:
        """Replace the states of some of the subjects. An empty state is deleted."""
        stored = [self._rows[str(each)] for each in states if str(each) in self._rows]
        wanted = [self._key | {"subject": str(s), "value": v} for s, v in states.items() if v]
        tx.reconcile(logged_states, ["subject"], stored, wanted)
