"""Reads what is known of single runs: their jobs, datasets, errors and parents."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, select

from lakegraph.access.access import Access
from lakegraph.access.paths import Found
from lakegraph.lineage.run_pages import IS_REPEAT, RUN_COLUMNS, run_of
from lakegraph.model.batches import grouped
from lakegraph.model.caller import Caller
from lakegraph.model.entities import Entity
from lakegraph.model.errors import Outcome, attempt, outcome_of, unwrap
from lakegraph.model.lineage import TRINO_EVENTS_SOURCE, Run, RunDataset, RunDetail, Volume
from lakegraph.store.column_types import among
from lakegraph.store.store import Store
from lakegraph.store.tables import names, runs

_R = runs.c
_STORED = select(*_R["id", "source", "inputs", "outputs", "details"]).where(among(_R.id))


class RunDetailService:
    """Each method takes runs that the caller sees, and answers in their order."""

    def __init__(self, store: Store, access: Access) -> None:
        self._store = store
        self._access = access

    async def jobs(self, caller: Caller, wanted: Sequence[Run]) -> list[Found]:
        found = await self._access.graph.by_name_ids(caller, {run.job_id for run in wanted})
        return [found.get(run.job_id) for run in wanted]

    async def parents(self, caller: Caller, wanted: Sequence[Run]) -> list[Outcome[Run | None]]:
        keys = [key and tuple(key) for key in await self._details(wanted, RunDetail.PARENT)]
        stored = await self._store.read(_read_by_key, caller.workspace, set(filter(None, keys)))
        jobs = await self._access.graph.by_name_ids(caller, {run.job_id for run in stored.values()})

        def if_visible(key: Any) -> Run | None:
            run = stored.get(key)
            return run if run and unwrap(jobs.get(run.job_id)) else None

        return [attempt(if_visible, key) for key in keys]

    async def nominal_times(self, wanted: Sequence[Run], end: int) -> list[datetime | None]:
        """Return the start (0) or the end (1) of the interval that each was scheduled for."""
        texts = [it and it[end] for it in await self._details(wanted, RunDetail.NOMINAL_TIMES)]
        return [datetime.fromisoformat(text) if text else None for text in texts]

    async def tags(self, _: Caller, wanted: Sequence[Run]) -> list[list[str]]:
        return [tags or [] for tags in await self._details(wanted, RunDetail.TAGS)]

    async def datasets(
        self, caller: Caller, wanted: Sequence[Run], side: RunDetail
    ) -> list[Outcome[list[RunDataset]]]:
        """List what each run read or wrote, as far as the caller sees it."""
        rows = await self._store.read(_read_stored, wanted)
        found = await self._access.graph.by_name_ids(
            caller, {id_ for row in rows for id_ in _names_in(row)}
        )

        def listed(row: Any) -> list[RunDataset]:
            involved = tuple(unwrap(found.get(id_)) for id_ in _names_in(row))
            shown: dict[Entity, RunDataset] = {}
            for id_ in (row.inputs if side is RunDetail.READ else row.outputs) if row else ():
                volume = _detail(row, f"{side}{id_}")
                if (dataset := unwrap(found.get(id_))) and (volume or dataset not in shown):
                    shown[dataset] = RunDataset(dataset, Volume(*volume or ()), involved)
            return sorted(shown.values(), key=lambda each: each.dataset.qualified_name)

        return [attempt(listed, row) for row in rows]

    async def counts(
        self, caller: Caller, keys: Sequence[RunDataset], figure: str
    ) -> list[Outcome[int | None]]:
        """Return one figure of each volume, or None where the caller may not be told it."""
        known = [each for each in keys if getattr(each.volume, figure) is not None]
        allowed = dict(zip(known, await self._access.runs.shows_counts(caller, known), strict=True))

        def if_allowed(each: RunDataset) -> int | None:
            return getattr(each.volume, figure) if unwrap(allowed.get(each)) else None

        return [attempt(if_allowed, each) for each in keys]

    async def has_errors(self, _: Caller, wanted: Sequence[Run]) -> list[bool]:
        return list(map(bool, await self._details(wanted, RunDetail.ERROR)))

    async def errors(self, caller: Caller, wanted: Sequence[Run]) -> list[Outcome[str | None]]:
        rows = await self._store.read(_read_stored, wanted)
        return [
            await outcome_of(self._error(caller, *each)) for each in zip(wanted, rows, strict=True)
        ]

    async def _error(self, caller: Caller, run: Run, row: Any) -> str | None:
        text: str | None = _detail(row, RunDetail.ERROR)
        # Of Trino's own events only the name of the error code is stored, which reveals nothing.
        if text and row.source != TRINO_EVENTS_SOURCE:
            await self._access.runs.require_error_visible(caller, run, _names_in(row), text)
        return text

    async def _details(self, wanted: Sequence[Run], key: RunDetail) -> list[Any]:
        return [_detail(row, key) for row in await self._store.read(_read_stored, wanted)]


def _read_stored(db: Connection, wanted: Sequence[Run]) -> list[Any]:
    """Read each run's row, or None if it has just been pruned."""
    rows = {row.id: row for row in db.execute(_STORED, {"keys": {run.row_id for run in wanted}})}
    return [rows.get(run.row_id) for run in wanted]


def _read_by_key(
    db: Connection, workspace: str, keys: Collection[tuple[int, str]]
) -> dict[Any, Run]:
    query = select(*_R[*RUN_COLUMNS]).where(among(_R.run_id, {id_ for _, id_ in keys}), ~IS_REPEAT)
    query = query.where(names.c.id == _R.job_id, names.c.workspace == workspace)
    by_id = grouped(map(run_of, db.execute(query)), lambda run: run.run_id)
    # A producer may call the parent's job by another name. The run's id still tells which it is.
    return {
        (job_id, run_id): min(by_id[run_id], key=lambda run: run.job_id != job_id)
        for job_id, run_id in keys
        if run_id in by_id
    }


def _names_in(row: Any) -> list[int]:
    return [*row.inputs, *row.outputs] if row else []


def _detail(row: Any, key: str) -> Any:
    return row.details[key][1] if row and row.details and key in row.details else None
