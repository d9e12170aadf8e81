"""Stores quality runs and their results, under the name of the table that they ran on."""

from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import Select, Table, select

from lakegraph.model.batches import grouped
from lakegraph.store.column_types import among
from lakegraph.store.snapshot import IS_LISTED
from lakegraph.store.tables import (
    entities,
    entity_names,
    profiles,
    quality_results,
    quality_runs,
    relations,
)
from lakegraph.store.transaction import Transaction

RUN, RESULT = quality_runs.c, quality_results.c


# Results with their runs, under any name of the entities whose URNs are `keys`, in rule order.
RESULTS = (
    select(entities.c.workspace, entities.c.urn, quality_results)
    .add_columns(RUN.token, RUN.trigger, RUN.source, RUN.actor, RUN.started_at, RUN.ended_at)
    .select_from(entities.join(entity_names))
    .join(quality_results, RESULT.name_id == entity_names.c.name_id)
    .join(quality_runs, RUN.id == RESULT.run_id)
    .where(among(entities.c.urn))
    .order_by(RESULT.id)
)


def of_tables(rows: Table, workspace: str, urns: Collection[str]) -> Select[Any]:
    """Select the URN of each row that is stored under any name of these tables."""
    query = select(entities.c.urn).select_from(entities.join(entity_names))
    query = query.join(rows, rows.c.name_id == entity_names.c.name_id)
    return query.where(entities.c.workspace == workspace, among(entities.c.urn, urns))


def update_latest_results(tx: Transaction, run_id: int, kept: int, *, has_all_checks: bool) -> None:
    """Mark which results are now the latest, and delete the oldest runs.

    With `has_all_checks`, a run has every check of its reporter, and those that it lacks are gone.
    """
    run = tx.db.execute(select(quality_runs).where(RUN.id == run_id)).one()
    same_source = (RUN.name_id == run.name_id) & (RUN.source == run.source)
    query = select(RESULT.id, RESULT.key, RESULT.is_latest, RESULT.was_restricted)
    query = query.add_columns(RUN.ended_at, RUN.token)
    query = query.join_from(quality_results, quality_runs).where(same_source)
    query = query.where(RUN.reporter == run.reporter, RESULT.is_latest | (RUN.id == run_id))

    def group_of(row: Any) -> object:
        """Group the results that replace each other. A masked one never replaces a true one."""
        return None if has_all_checks else (row.key, bool(row.was_restricted))

    for competing in grouped(tx.db.execute(query), group_of).values():
        _mark_latest(tx, competing)

    ended = select(RUN.id).where(same_source, RUN.ended_at.is_not(None))
    old = tx.db.scalars(ended.order_by(RUN.started_at.desc(), RUN.token.desc()).offset(kept)).all()
    in_use = select(RESULT.run_id).where(among(RESULT.run_id, old), RESULT.is_latest)
    tx.delete(quality_runs, set(old).difference(tx.db.scalars(in_use)) if old else ())


def retire_old_rules(tx: Transaction, workspace: str, urn: str, keys: Collection[str]) -> None:
    """Unmark the latest results of changed or removed rules, so that their runs can go."""
    query = RESULTS.where(entities.c.workspace == workspace, RESULT.is_latest, RUN.source == "")
    rows = tx.db.execute(query, {"keys": [urn]})
    tx.update(quality_results, {r.id: {"is_latest": False} for r in rows if r.key not in keys})


def retire_dropped(tx: Transaction, urns: Collection[str]) -> None:
    """Unmark dropped tables' latest results, and delete their profiles.

    Neither says anything of a new table of that name.
    """
    is_listed = select(relations.c.id).where(relations.c.urn == entities.c.urn, IS_LISTED).exists()
    names = select(entity_names.c.name_id).join(entities)
    names = names.where(among(entities.c.urn, urns), ~is_listed)
    latest = tx.db.scalars(select(RESULT.id).where(RESULT.name_id.in_(names), RESULT.is_latest))
    tx.update(quality_results, {id_: {"is_latest": False} for id_ in latest})
    tx.delete_where(profiles, profiles.c.name_id.in_(names))


def _mark_latest(tx: Transaction, competing: Sequence[Any]) -> None:
    latest = max((row.ended_at, row.token) for row in competing)
    wrong = (row for row in competing if row.is_latest != ((row.ended_at, row.token) == latest))
    tx.update(quality_results, {row.id: {"is_latest": not row.is_latest} for row in wrong})
