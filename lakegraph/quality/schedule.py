"""Runs each table's rules when its cron line comes due, on one replica."""

import asyncio
from datetime import UTC, datetime
from functools import partial

from sqlalchemy import Connection, select

from lakegraph.model.caller import Caller
from lakegraph.quality.run_log import RunPlan, StartedRun, abandoned_runs
from lakegraph.quality.runner import QualityRunner
from lakegraph.quality.service import require_schedulable
from lakegraph.quality.stored import AuthoredRule, read_config
from lakegraph.runtime.scheduler import run_periodically
from lakegraph.store.column_types import among
from lakegraph.store.snapshot import read_catalogs, read_listings
from lakegraph.store.store import Store
from lakegraph.store.tables import entities, entity_names, quality_configs, relations
from lakegraph.store.transaction import Transaction
from lakegraph.topology.engines import ConfiguredEngine
from lakegraph.topology.router import Router

POLL_SECONDS = 15


class QualitySchedule:
    def __init__(self, store: Store, runner: QualityRunner, router: Router, at_once: int) -> None:
        self._store = store
        self._runner = runner
        self._router = router
        self._room = asyncio.Semaphore(at_once)

    async def keep_running(self) -> None:
        await run_periodically("The quality schedule", self.start_due, seconds=POLL_SECONDS)

    async def start_due(self) -> None:
        """Start each due run once there is room for it, so that none times out in a queue."""
        while await self._store.read(_has_work):
            await self._store.catch_up()
            await self._room.acquire()
            task = None
            try:
                if claimed := await self._store.write(self._claim):
                    started, plan, engine = claimed
                    task = self._runner.start(started.run_id, plan, partial(_runs_as, engine, plan))
                    task.add_done_callback(lambda _: self._room.release())
            finally:
                if task is None:
                    self._room.release()

    def _claim(self, tx: Transaction) -> tuple[StartedRun, RunPlan, ConfiguredEngine] | None:
        """Begin the run due first. Missed times make one run, and a dropped table is skipped."""
        self._runner.run_log.end_abandoned(tx)
        c = quality_configs.c
        query = select(c.id, entities.c.workspace, entities.c.urn).select_from(quality_configs)
        query = query.join(entity_names, entity_names.c.name_id == c.name_id)
        query = query.join(entities, entities.c.id == entity_names.c.entity_id)
        due = tx.db.execute(query.where(c.due_at <= tx.now).order_by(c.due_at).limit(1)).first()
        if due is None:
            return None
        config = read_config(tx.db, due.workspace, due.urn)
        tx.update(quality_configs, {due.id: {"due_at": config.due_after(tx.now)}})
        engine = self._engine_of(tx.db, due.workspace, due.urn)
        if not config.is_scheduled or not engine:
            return None
        plan = RunPlan(due.workspace, due.urn, config.rules, actor=None)
        started = self._runner.run_log.begin(tx, plan)
        return (started, plan, engine) if started.is_new else None

    def _engine_of(self, db: Connection, workspace: str, urn: str) -> ConfiguredEngine | None:
        listings = read_listings(db, among(relations.c.urn, [urn]))
        listed = {listing.path.catalog for listing in listings if not listing.is_removed}
        catalogs = (catalog for catalog in read_catalogs(db) if catalog.name in listed)
        return next(filter(None, (self._router.serving(workspace, c) for c in catalogs)), None)


def _has_work(db: Connection) -> bool:
    now = datetime.now(UTC)
    due = select(quality_configs.c.id).where(quality_configs.c.due_at <= now)
    return bool(db.scalar(select(due.exists() | abandoned_runs(now).exists())))


def _runs_as(engine: ConfiguredEngine, plan: RunPlan, rule: AuthoredRule) -> Caller:
    require_schedulable(engine)
    if user := engine.config.options.quality_user:
        return Caller(user, plan.workspace, is_impersonated=True)
    return rule.author.in_absence(plan.workspace)
