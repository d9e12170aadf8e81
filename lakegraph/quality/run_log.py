"""Writes the start and the end of a run of a table's own rules."""

import secrets
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import Select, func, select

from lakegraph.identity.entity_resolver import EntityResolver
from lakegraph.model.entities import EntityKind
from lakegraph.model.errors import RateLimited
from lakegraph.model.limits import Limits
from lakegraph.model.quality import QualityStatus, QualityTrigger, Verdict
from lakegraph.quality.stored import AuthoredRule
from lakegraph.store.quality import RESULT, RUN, update_latest_results
from lakegraph.store.quality_events import log_quality_changes
from lakegraph.store.tables import names, quality_results, quality_runs
from lakegraph.store.transaction import Transaction

# What is allowed beyond a run's deadline for writing its end.
GRACE = timedelta(minutes=1)
INTERRUPTED = Verdict(QualityStatus.ERRORED, message="The gateway stopped before it ended.")


class RunPlan(NamedTuple):
    """The rules that one run evaluates."""

    workspace: str
    urn: str
    rules: Sequence[AuthoredRule]
    # None on a schedule.
    actor: str | None


class StartedRun(NamedTuple):
    """A run whose start is stored."""

    run_id: int
    token: str
    # False if the same rules were running already.
    is_new: bool


class RunLog:
    def __init__(self, entity_resolver: EntityResolver, limits: Limits) -> None:
        self._entity_resolver = entity_resolver
        self._limits = limits

    def begin(self, tx: Transaction, plan: RunPlan) -> StartedRun:
        def name_of(urn: str | None) -> int | None:
            kind = EntityKind.DATASET
            return self._entity_resolver.name_of(tx, plan.workspace, kind, urn) if urn else None

        name_id = name_of(plan.urn)
        theirs = RUN.ended_at.is_(None) & RUN.actor.is_not_distinct_from(plan.actor)
        for run in tx.db.execute(select(quality_runs).where(theirs, RUN.name_id == name_id)).all():
            keys = tx.db.scalars(select(RESULT.key).where(RESULT.run_id == run.id))
            if set(keys) == {each.key for each in plan.rules}:
                return StartedRun(run.id, run.token, is_new=False)
        pending = select(func.count()).join_from(quality_runs, names)
        pending = pending.where(theirs, names.c.workspace == plan.workspace)
        if plan.actor and tx.db.execute(pending).scalar_one() >= self._limits.pending_quality_runs:
            raise RateLimited("Too many of your runs have not ended (pending_quality_runs).")

        token = secrets.token_hex(12)
        new = {
            "name_id": name_id,
            "token": token,
            "source": "",
            "reporter": "",
            "trigger": QualityTrigger.REQUEST if plan.actor else QualityTrigger.SCHEDULE,
            "actor": plan.actor,
            "started_at": tx.now,
            "deadline_at": tx.now + timedelta(seconds=self._limits.quality_seconds) + GRACE,
            "is_exported": False,
        }
        (run_id,) = tx.insert_for_ids(quality_runs, [new])
        results = [
            {"run_id": run_id, "name_id": name_id, "key": each.key, "author": each.author.username}
            | {"rule_name": each.rule.name, "severity": each.rule.severity}
            | {"needs": [[name_of(urn), column] for urn, column in each.references.columns]}
            | {"status": QualityStatus.RUNNING, "observed_at": tx.now, "is_latest": False}
            for each in plan.rules
        ]
        tx.insert(quality_results, results)
        return StartedRun(run_id, token, is_new=True)

    def end(self, tx: Transaction, run_id: int, verdicts: Mapping[str, Verdict]) -> None:
        rows = tx.db.execute(select(RESULT.id, RESULT.rule_name).where(RESULT.run_id == run_id))
        ended = {id_: verdicts.get(name, INTERRUPTED)._asdict() for id_, name in rows}
        if ended:
            tx.update(quality_results, ended)
            tx.update(quality_runs, {run_id: {"ended_at": tx.now, "is_exported": False}})
            update_latest_results(tx, run_id, self._limits.kept_quality_runs, has_all_checks=False)
            log_quality_changes(
                tx, tx.db.scalars(select(RUN.name_id).where(RUN.id == run_id)).all()
            )

    def end_abandoned(self, tx: Transaction) -> None:
        for run_id in tx.db.scalars(abandoned_runs(tx.now)).all():
            self.end(tx, run_id, {})


def abandoned_runs(now: datetime) -> Select[Any]:
    """Select the ids of the runs whose process was killed."""
    return select(RUN.id).where(RUN.ended_at.is_(None), RUN.deadline_at < now)
