"""What scheduled rules and profiles share: finding what is due, and whom it runs as."""

import asyncio
from collections.abc import Callable
from typing import Any, TypeAlias

from sqlalchemy import Connection, Table, select

from lakegraph.model.caller import Caller
from lakegraph.model.errors import Unsupported
from lakegraph.quality.stored import Author
from lakegraph.store.column_types import among
from lakegraph.store.snapshot import read_catalogs, read_listings
from lakegraph.store.tables import entities, entity_names, relations
from lakegraph.store.transaction import Transaction
from lakegraph.topology.engines import ConfiguredEngine
from lakegraph.topology.router import Router

# Starts work whose beginning has been stored.
Start: TypeAlias = Callable[[], asyncio.Task[None]]


def first_due(tx: Transaction, schedules: Table) -> Any:
    """Read the id, workspace and URN of the schedule that has been due longest, or None."""
    c = schedules.c
    query = select(c.id, entities.c.workspace, entities.c.urn).select_from(schedules)
    query = query.join(entity_names, entity_names.c.name_id == c.name_id)
    query = query.join(entities, entities.c.id == entity_names.c.entity_id)
    return tx.db.execute(query.where(c.due_at <= tx.now).order_by(c.due_at).limit(1)).first()


def engine_of(db: Connection, router: Router, workspace: str, urn: str) -> ConfiguredEngine | None:
    """Find the engine that serves a table to a workspace. A dropped table has none."""
    listings = read_listings(db, among(relations.c.urn, [urn]))
    listed = {listing.path.catalog for listing in listings if not listing.is_removed}
    catalogs = (catalog for catalog in read_catalogs(db) if catalog.name in listed)
    return next(filter(None, (router.serving(workspace, c) for c in catalogs)), None)


def require_schedulable(engine: ConfiguredEngine) -> None:
    if not (engine.config.settings.acts_for_absent_users or engine.config.options.quality_user):
        raise Unsupported(
            f"The engine {engine.name} cannot run rules or profiles on a schedule: "
            "it neither impersonates their authors nor has a quality_user."
        )


def scheduled_caller(engine: ConfiguredEngine, workspace: str, author: Author) -> Caller:
    require_schedulable(engine)
    if user := engine.config.options.quality_user:
        return Caller(user, workspace, is_impersonated=True)
    return author.in_absence(workspace)
