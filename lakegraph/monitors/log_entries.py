"""Decides what a caller is shown of the change log's entries about monitors and incidents."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from lakegraph.access.access import Access
from lakegraph.model.caller import Caller
from lakegraph.model.changes import ChangeAction
from lakegraph.model.entities import Entity
from lakegraph.model.errors import LakegraphError, Outcome, outcome_of
from lakegraph.monitors.incidents import IncidentService
from lakegraph.store.column_types import among
from lakegraph.store.tables import incidents

INCIDENT_ACTIONS = (
    ChangeAction.MONITOR_FIRED,
    ChangeAction.INCIDENT_OPENED,
    ChangeAction.INCIDENT_ACKNOWLEDGED,
    ChangeAction.INCIDENT_CLOSED,
)


@dataclass(eq=False)
class IncidentLog:
    _access: Access
    _incidents: IncidentService

    async def narrow(
        self, caller: Caller, entries: Sequence[tuple[Any, Entity]]
    ) -> list[Outcome[tuple[Any, Any] | None]]:
        """Add the names of the affected datasets that the caller sees. A poster sees no entry."""
        if await self._access.posters.applies_to(caller):
            return [None] * len(entries)
        rows = [row for row, _ in entries]
        tokens = {row.after["incident"] for row in rows if row.action != ChangeAction.MONITOR_FIRED}
        found = await outcome_of(self._incidents.matching(caller, among(incidents.c.token, tokens)))
        if isinstance(found, LakegraphError):
            return [found] * len(entries)
        names = {each.id: [it.dataset.qualified_name for it in each.affected] for each in found}
        return [
            (None, row.after)
            if row.action == ChangeAction.MONITOR_FIRED
            else (None, row.after | {"affected": names.get(row.after["incident"], [])})
            for row in rows
        ]
