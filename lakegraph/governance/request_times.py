"""Measures how long access requests wait for a decision."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from datetime import datetime
from statistics import median
from typing import Any

from sqlalchemy import Connection, select

from lakegraph.access.access import Access
from lakegraph.access.capabilities import require_role
from lakegraph.access.partial import PartialList
from lakegraph.governance.request_writer import find_requested, is_requestable
from lakegraph.governance.requests import SCAN_BATCH
from lakegraph.model.adoption import AccessRequestTimes, period_start
from lakegraph.model.batches import batched
from lakegraph.model.caller import Caller, Role
from lakegraph.model.governance import AccessRequestState
from lakegraph.model.urn import Ref
from lakegraph.store.store import Store
from lakegraph.store.tables import access_requests

_R = access_requests.c


@dataclass(eq=False)
class RequestTimeService:
    _store: Store
    _access: Access

    async def times(self, caller: Caller, days: int) -> AccessRequestTimes:
        """Measure the requests for what the caller sees. Any other would show that it exists."""
        require_role(caller, Role.STEWARD)
        rows = await self._store.read(_read, caller.workspace, period_start(days))
        partial_list = PartialList(self._access, caller)
        await partial_list.whole_tree()
        # One person's requests for one thing are decided as one, which waits from the first.
        first: dict[Hashable, Any] = {}
        for batch in batched([row for row in rows if row.ref], SCAN_BATCH):
            refs = [Ref(**row.ref) for row in batch]
            outcomes = await find_requested(self._access, caller, refs, recheck=False)
            for index, entity in partial_list.drop_failures(dict(enumerate(outcomes))).items():
                if entity and is_requestable(entity):
                    row = batch[index]
                    first.setdefault((row.person, entity.urn, row.decided_at), row)
        partial_list.raise_if_unavailable(first)
        counted = first.values()
        waits = [(r.decided_at - r.requested_at).total_seconds() for r in counted if r.decided_at]
        waiting = [row.requested_at for row in counted if not row.decided_at]
        return AccessRequestTimes(
            decided_count=len(waits),
            median_seconds=median(waits) if waits else None,
            longest_seconds=max(waits, default=None),
            open_count=len(waiting),
            oldest_open_at=min(waiting, default=None),
            is_exact=not partial_list.warnings,
        )


def _read(db: Connection, workspace: str, start: datetime) -> Sequence[Any]:
    """Read the open requests and those decided since `start`, oldest first."""
    is_decided = (_R.state != AccessRequestState.WITHDRAWN) & (_R.decided_at >= start)
    query = select(*_R["person", "ref", "requested_at", "decided_at"])
    query = query.where(_R.workspace == workspace, is_decided | _R.decided_at.is_(None))
    return db.execute(query.order_by(_R.id)).all()
