"""Finds which sources observe a catalog's reads. If none does, their absence proves nothing."""

import re
from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

import orjson
from sqlalchemy import ColumnElement, Connection, Select, Text, and_, cast, select

from lakegraph.model.entities import Table, Traceable
from lakegraph.model.lineage import BUILT_IN_SOURCES
from lakegraph.store.column_types import among
from lakegraph.store.snapshot import read_catalogs
from lakegraph.store.tables import edges, entities, entity_names, reads

# A dataset's URN, up to the end of the first part of its name if it has several.
_SYSTEM_IN_URN = re.compile(r"[^,]*,(?:/?[^.,/]*[./])?")


class DataArea(NamedTuple):
    """Some catalogs or, outside any engine, one host, database or bucket of a platform."""

    catalogs: frozenset[str] = frozenset()
    urn_prefix: str = ""

    @classmethod
    def of(cls, dataset: Traceable) -> "DataArea":
        if isinstance(dataset, Table):
            return cls(frozenset([dataset.named_path.catalog]))
        system = _SYSTEM_IN_URN.match(dataset.urn)
        return cls(urn_prefix=system[0] if system else dataset.urn)

    def contains_entity(self, workspace: str) -> ColumnElement[bool]:
        """Build the condition that a row of `entities` is in this area."""
        e = entities.c
        if self.catalogs:
            return and_(e.workspace == workspace, among(e.catalog_name, self.catalogs))
        return and_(e.workspace == workspace, e.urn.startswith(self.urn_prefix, autoescape=True))


def watching_sources(db: Connection, workspace: str, area: DataArea, since: datetime) -> set[str]:
    """Return the sources with a current edge out of the area, or a recent logged read in it.

    Views and manual edits do not count: they say nothing of the jobs that fill tables.
    """
    inside = area.contains_entity(workspace)
    of_edges = select(cast(edges.c.sources, Text)).join(entities, entities.c.id == edges.c.from_id)
    listed = db.scalars(of_edges.where(edges.c.is_current, inside).distinct())
    found = {source for sources in listed for source in orjson.loads(sources)}
    found.update(db.scalars(_reads_in(inside, since).distinct()))
    return found - BUILT_IN_SOURCES


def logged_areas(
    db: Connection, workspace: str, areas: Collection[DataArea], since: datetime | None
) -> set[DataArea]:
    """Return the areas that a query log covers. An engine's log covers all its catalogs."""
    engines = {c.name: c.binding_for(workspace) for c in read_catalogs(db) if not c.connection}
    engine_of = {name: binding.engine for name, binding in engines.items() if binding}

    def is_logged(area: DataArea) -> bool:
        area_engines = {engine_of.get(name) for name in area.catalogs}
        siblings = {name for name, engine in engine_of.items() if engine in area_engines}
        inside = area._replace(catalogs=area.catalogs | siblings).contains_entity(workspace)
        return db.scalar(_reads_in(inside, since).limit(1)) is not None

    return set(filter(is_logged, areas))


def _reads_in(inside: ColumnElement[bool], since: datetime | None) -> Select[str]:
    query = select(reads.c.source).join(entity_names, entity_names.c.name_id == reads.c.name_id)
    query = query.join(entities, entities.c.id == entity_names.c.entity_id).where(inside)
    return query.where(reads.c.at >= since) if since else query
