"""Runs each table's rules and profile when its cron line comes due, on one replica."""

import asyncio
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from typing import Protocol

from sqlalchemy import Connection, select

from lakegraph.model.caller import Caller
from lakegraph.quality.run_log import RunPlan, abandoned_runs
from lakegraph.quality.runner import QualityRunner
from lakegraph.quality.scheduling import Start, engine_of, first_due, scheduled_caller
from lakegraph.quality.stored import AuthoredRule, read_config
from lakegraph.runtime.scheduler import run_periodically
from lakegraph.store.store import Store
from lakegraph.store.tables import quality_configs
from lakegraph.store.transaction import Transaction
from lakegraph.topology.router import Router

POLL_SECONDS = 15


class Schedules(Protocol):
    """The stored schedules of one kind of work."""

    def has_work(self, db: Connection, now: datetime) -> bool:
        """Tell whether anything is due, or was abandoned."""

    def claim(self, tx: Transaction) -> Start | None:
        """End what was abandoned, and store the beginning of what is due first, if it can run."""


class QualitySchedule:
    def __init__(self, store: Store, at_once: int, *kinds: Schedules) -> None:
        self._store = store
        self._kinds = kinds
        self._room = asyncio.Semaphore(at_once)

    async def keep_running(self) -> None:
        await run_periodically("The quality schedule", self.start_due, seconds=POLL_SECONDS)

    async def start_due(self) -> None:
        """Start each due run once there is room for it, so that none times out in a queue."""
        while kinds := await self._store.read(self._with_work):
            for kind in kinds:
                await self._start_next(kind)

    def _with_work(self, db: Connection) -> list[Schedules]:
        return [kind for kind in self._kinds if kind.has_work(db, datetime.now(UTC))]

    async def _start_next(self, kind: Schedules) -> None:
        await self._store.catch_up()
        await self._room.acquire()
        task = None
        try:
            if start := await self._store.write(kind.claim):
                task = start()
                task.add_done_callback(lambda _: self._room.release())
        finally:
            if task is None:
                self._room.release()


@dataclass(eq=False)
class RuleSchedules:
    """The schedules of tables' rules."""

    _runner: QualityRunner
    _router: Router

    def has_work(self, db: Connection, now: datetime) -> bool:
        due = select(quality_configs.c.id).where(quality_configs.c.due_at <= now)
        return bool(db.scalar(select(due.exists() | abandoned_runs(now).exists())))

    def claim(self, tx: Transaction) -> Start | None:
        """Begin the run due first. Missed times make one run, and a dropped table is skipped."""
        self._runner.run_log.end_abandoned(tx)
        if (due := first_due(tx, quality_configs)) is None:
            return None
        config = read_config(tx.db, due.workspace, due.urn)
        tx.update(quality_configs, {due.id: {"due_at": config.due_after(tx.now)}})
        engine = engine_of(tx.db, self._router, due.workspace, due.urn)
        if not config.is_scheduled or not engine:
            return None

        def runs_as(rule: AuthoredRule) -> Caller:
            return scheduled_caller(engine, due.workspace, rule.author)

        plan = RunPlan(due.workspace, due.urn, config.rules, actor=None)
        run = self._runner.run_log.begin(tx, plan)
        return partial(self._runner.start, run.run_id, plan, runs_as) if run.is_new else None
