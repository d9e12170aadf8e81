"""Saves and reads the schedules of profiles, and starts those that are due."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any

from cronsim import CronSim
from sqlalchemy import Connection, select

from lakegraph.access.access import Access
from lakegraph.access.capabilities import refusal
from lakegraph.annotations.targets import stored_name
from lakegraph.identity.entity_resolver import EntityResolver
from lakegraph.model.caller import Caller
from lakegraph.model.capability import Capability
from lakegraph.model.entities import Table
from lakegraph.model.errors import Outcome, Unsupported, attempt, unwrap
from lakegraph.model.naming import pick_column
from lakegraph.model.paths import split_name
from lakegraph.model.profiles import ProfileOptions, ProfileSchedule
from lakegraph.model.quality import QualityTrigger
from lakegraph.model.urn import Ref
from lakegraph.quality.profiles.log import ProfilePlan, abandoned_profiles
from lakegraph.quality.profiles.runner import ProfileRunner
from lakegraph.quality.scheduling import (
    Start,
    engine_of,
    first_due,
    require_schedulable,
    scheduled_caller,
)
from lakegraph.quality.stored import Author
from lakegraph.quality.validation import checked_schedule
from lakegraph.store.column_renames import read_column_histories_by_urn
from lakegraph.store.quality import of_tables
from lakegraph.store.store import Store
from lakegraph.store.tables import profile_schedules
from lakegraph.store.transaction import Transaction

SCHEDULE = profile_schedules.c


@dataclass(eq=False)
class ProfileSchedules:
    """The schedules of profiles. A table has at most one."""

    _store: Store
    _access: Access
    _entity_resolver: EntityResolver
    _runner: ProfileRunner

    async def save(
        self, caller: Caller, ref: Ref, schedule: str | None, options: ProfileOptions
    ) -> Table:
        """Replace the table's schedule, or with None remove it."""
        table = await self._access.authorize_change(caller, ref, Capability.EDIT_QUALITY)
        assert isinstance(table, Table)
        if schedule is not None:
            schedule = checked_schedule(schedule)
            options = await self._runner.checked(caller, table, options)
            require_schedulable(self._access.reads.route(caller, table).engine)

        def write(tx: Transaction) -> None:
            old = of_tables(profile_schedules, caller.workspace, [table.urn])
            tx.delete(profile_schedules, tx.db.scalars(old.with_only_columns(SCHEDULE.id)).all())
            if schedule is not None:
                new = {
                    "name_id": stored_name(tx, self._entity_resolver, caller.workspace, table),
                    "schedule": schedule,
                    "options": options._asdict(),
                    "author": Author(caller.username, caller.roles, caller.groups)._asdict(),
                    "saved_at": tx.now,
                    "due_at": next(CronSim(schedule, tx.now), None),
                }
                tx.insert(profile_schedules, [new])

        await self._store.write(write)
        return table

    async def of(
        self, caller: Caller, tables: Sequence[Table]
    ) -> list[Outcome[ProfileSchedule | None]]:
        """Read each table's schedule. One whose columns are all hidden is None."""
        refusals = {table: refusal(caller, table, Capability.READ_QUALITY) for table in tables}
        urns = {table.urn for table in tables if not refusals[table]}
        stored = await self._store.read(_read, caller.workspace, urns)
        listed = await self._access.tree.columns(caller, [t for t in tables if t.urn in stored])

        def shown(table: Table) -> ProfileSchedule | None:
            if table.urn not in stored:
                return None
            row, options = stored[table.urn]
            if options.columns is not None:
                visible = unwrap(listed[table])
                paths = [each for each in options.columns if pick_column(visible, split_name(each))]
                if not paths:
                    return None
                options = options._replace(columns=paths)
            return ProfileSchedule(row.schedule, row.author["username"], row.due_at, *options)

        return [refusals[table] or attempt(shown, table) for table in tables]

    def has_work(self, db: Connection, now: datetime) -> bool:
        due = select(SCHEDULE.id).where(SCHEDULE.due_at <= now)
        return bool(db.scalar(select(due.exists() | abandoned_profiles(now).exists())))

    def claim(self, tx: Transaction) -> Start | None:
        """Begin the profile due first. Missed times make one, and a dropped table is skipped."""
        self._runner.log.end_abandoned(tx)
        if (due := first_due(tx, profile_schedules)) is None:
            return None
        row, options = _read(tx.db, due.workspace, [due.urn])[due.urn]
        if row.id != due.id:
            # Two tables were merged, and the later schedule holds.
            tx.delete(profile_schedules, [due.id])
            return None
        tx.update(
            profile_schedules, {row.id: {"due_at": next(CronSim(row.schedule, tx.now), None)}}
        )
        if (engine := engine_of(tx.db, self._access.router, due.workspace, due.urn)) is None:
            return None
        author = Author(row.author["username"], (*row.author["roles"],), (*row.author["groups"],))
        user = engine.config.options.quality_user or author.username
        origin = (QualityTrigger.SCHEDULE, author.username, user)
        plan = ProfilePlan(due.workspace, due.urn, options, *origin)
        started = self._runner.log.begin(tx, plan)
        try:
            who = scheduled_caller(engine, due.workspace, author)
        except Unsupported as error:
            self._runner.log.end(tx, started.run_id, error.message)
            return None
        return partial(self._runner.start, started.run_id, plan, who) if started.is_new else None


def _read(
    db: Connection, workspace: str, urns: Collection[str]
) -> dict[str, tuple[Any, ProfileOptions]]:
    """Read each table's latest schedule, with today's names for its columns."""
    query = of_tables(profile_schedules, workspace, urns).add_columns(profile_schedules)
    rows = db.execute(query.order_by(SCHEDULE.id)).all()
    histories = read_column_histories_by_urn(db, {row.urn for row in rows})

    def options_of(row: Any) -> ProfileOptions:
        options = ProfileOptions(**row.options)
        if options.columns and (history := histories.get((workspace, row.urn))):
            moved = (history.follow_text(path, row.saved_at)[0] for path in options.columns)
            return options._replace(columns=list(dict.fromkeys(moved)))
        return options

    return {row.urn: (row, options_of(row)) for row in rows}
