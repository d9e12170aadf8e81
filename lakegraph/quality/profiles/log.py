"""Writes the start and the end of a profile, and keeps a table's history within its limit."""

import secrets
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import Select, select

from lakegraph.identity.entity_resolver import EntityResolver
from lakegraph.model.entities import EntityKind
from lakegraph.model.errors import RateLimited
from lakegraph.model.limits import Limits
from lakegraph.model.profiles import ProfileOptions, ProfileStatus
from lakegraph.model.quality import QualityTrigger
from lakegraph.quality.profiles.measuring import Measurement
from lakegraph.quality.profiles.statistics import to_json
from lakegraph.quality.run_log import GRACE, INTERRUPTED, StartedRun
from lakegraph.store.tables import names, profiles
from lakegraph.store.transaction import Transaction

PROFILE = profiles.c


class ProfilePlan(NamedTuple):
    """What one profile reads, and as whom."""

    workspace: str
    urn: str
    options: ProfileOptions
    trigger: QualityTrigger
    # Who asked for it, or saved its schedule.
    author: str
    ran_as: str


@dataclass(eq=False)
class ProfileLog:
    """The store's record of profiles."""

    _entity_resolver: EntityResolver
    _limits: Limits

    def begin(self, tx: Transaction, plan: ProfilePlan) -> StartedRun:
        """Store a profile's start, unless its author has the same one running."""
        name_id = self._entity_resolver.name_of(tx, plan.workspace, EntityKind.DATASET, plan.urn)
        query = select(PROFILE.id, PROFILE.token, PROFILE.name_id, PROFILE.options).join(names)
        query = query.where(PROFILE.ended_at.is_(None), names.c.workspace == plan.workspace)
        query = query.where(PROFILE.author == plan.author, PROFILE.trigger == plan.trigger)
        running, options = tx.db.execute(query).all(), plan.options._asdict()
        for each in running:
            if (each.name_id, each.options) == (name_id, options):
                return StartedRun(each.id, each.token, is_new=False)
        is_request = plan.trigger is QualityTrigger.REQUEST
        if is_request and len(running) >= self._limits.pending_quality_runs:
            raise RateLimited("Too many of your profiles have not ended (pending_quality_runs).")
        token = secrets.token_hex(12)
        new = {
            "name_id": name_id,
            "token": token,
            "trigger": plan.trigger,
            "author": plan.author,
            "ran_as": plan.ran_as,
            "options": options,
            "status": ProfileStatus.RUNNING,
            "started_at": tx.now,
            "deadline_at": tx.now + timedelta(seconds=self._limits.quality_seconds) + GRACE,
            "truncated": False,
            "columns": [],
            "statistics": [],
        }
        (profile_id,) = tx.insert_for_ids(profiles, [new])
        return StartedRun(profile_id, token, is_new=True)

    def end(self, tx: Transaction, profile_id: int, result: Measurement | str | None) -> None:
        """Store a measurement, or the message of a failure. None is an interruption."""
        if isinstance(result, Measurement):
            statistics = list(map(to_json, result.statistics))
            values = result._asdict() | {"statistics": statistics}
            values["status"] = ProfileStatus.COMPLETED
        else:
            values = {"status": ProfileStatus.ERRORED, "message": result or INTERRUPTED.message}
        mine = select(PROFILE.name_id, PROFILE.ran_as).where(PROFILE.id == profile_id)
        if (row := tx.db.execute(mine).first()) is None:
            return
        tx.update(profiles, {profile_id: values | {"ended_at": tx.now}})
        # Neither failures nor another person's profiles push anyone's history out.
        alike = select(PROFILE.id).filter_by(**row._asdict(), status=values["status"])
        old = alike.order_by(PROFILE.id.desc()).offset(self._limits.kept_profiles)
        tx.delete(profiles, tx.db.scalars(old).all())

    def end_abandoned(self, tx: Transaction) -> None:
        for profile_id in tx.db.scalars(abandoned_profiles(tx.now)).all():
            self.end(tx, profile_id, None)


def abandoned_profiles(now: datetime) -> Select[Any]:
    """Select the ids of the profiles whose process was killed."""
    return select(PROFILE.id).where(PROFILE.ended_at.is_(None), PROFILE.deadline_at < now)
