"""Narrows the log's entries about failing rules to the results that a caller may learn."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from types import SimpleNamespace
from typing import Any

from lakegraph.access.capabilities import refusal
from lakegraph.changes.visibility import States
from lakegraph.model.batches import grouped_pairs
from lakegraph.model.caller import Caller
from lakegraph.model.capability import Capability
from lakegraph.model.changes import ChangeAction
from lakegraph.model.entities import Entity, Table
from lakegraph.model.errors import Outcome, attempt, unwrap
from lakegraph.model.quality import QualityResult, QualityStatus
from lakegraph.quality.results import ResultService
from lakegraph.store.quality import RESULTS

QUALITY_ACTIONS = (ChangeAction.QUALITY_FAILED, ChangeAction.QUALITY_RECOVERED)


async def narrow_quality(
    results: ResultService, caller: Caller, entries: Sequence[tuple[Any, Entity]]
) -> list[Outcome[States]]:
    """Show a failure that adds a rule which the caller sees, and a recovery that leaves none."""
    logged = grouped_pairs(
        (table, _as_result_row((row.id, side, rule), caller, table, result))
        for row, table in entries
        if isinstance(table, Table) and not refusal(caller, table, Capability.READ_QUALITY)
        for side in ("before", "after")
        for rule, result in getattr(row, side).items()
    )
    shown = await results.narrow_copies(caller, logged)

    def states(entry: tuple[Any, Entity]) -> States:
        row, table = entry
        seen = unwrap(shown.get(table, {})) if isinstance(table, Table) else {}
        before, after = (_failing(seen, row, side) for side in ("before", "after"))
        if row.action == ChangeAction.QUALITY_FAILED:
            is_news = any(before.get(rule) != result for rule, result in after.items())
        else:
            is_news = bool(before and not after)
        return ([*before.values()], [*after.values()]) if is_news else None

    return [attempt(states, entry) for entry in entries]


def _as_result_row(id_: object, caller: Caller, table: Table, logged: Mapping[str, Any]) -> Any:
    values = dict.fromkeys(RESULTS.selected_columns.keys()) | dict(logged)
    values |= {"id": id_, "workspace": caller.workspace, "urn": table.urn}
    return SimpleNamespace(**values | {"started_at": datetime.fromisoformat(logged["started_at"])})


def _failing(seen: Mapping[Any, QualityResult], row: Any, side: str) -> dict[str, Any]:
    return {
        rule: {"rule": it.rule_name, "status": it.status, "failedRowCount": it.failed_row_count}
        for rule in sorted(getattr(row, side))
        if (it := seen.get((row.id, side, rule))) and it.status is not QualityStatus.WITHHELD
    }
