"""Finds what may break in a planned change besides the graph's edges, and who would notice.

If no source observes a catalog's reads, their absence proves nothing.
"""

import re
from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from functools import cache
from typing import Any, NamedTuple

import orjson
from sqlalchemy import ColumnElement, Connection, Select, Text, and_, cast, exists, or_, select

from lakegraph.identity.name_resolver import NameResolver
from lakegraph.identity.parsing import parse_address, parse_name
from lakegraph.lineage.column_usage import tallies_by_column
from lakegraph.lineage.walker import WalkStart
from lakegraph.lineage.writing.untraced import table_digest
from lakegraph.model.entities import Table, Traceable
from lakegraph.model.impact import RECENT
from lakegraph.model.lineage import BUILT_IN_SOURCES
from lakegraph.model.paths import qualified_name
from lakegraph.model.usage import Tally, count_of
from lakegraph.sql.lineage.results import TableName, folded
from lakegraph.store.column_types import among
from lakegraph.store.names import Name, NameKind
from lakegraph.store.snapshot import read_catalogs
from lakegraph.store.tables import edges, entities, entity_names, names, reads, untraced_statements
from lakegraph.store.usage import read_shapes, read_tallies

# A dataset's URN, up to the end of the first part of its name if it has several.
_SYSTEM_IN_URN = re.compile(r"[^,]*,(?:/?[^.,/]*[./])?")


class ChangeRisks(NamedTuple):
    """The evidence against a change that the graph's edges do not show."""

    reasons: list[str]
    # Rows of `untraced_statements`, before anyone has decided what the caller is shown of them.
    untraced: Sequence[Any]
    watching_sources: set[str]


def read_change_risks(
    db: Connection, name_resolver: NameResolver, workspace: str, start: WalkStart
) -> ChangeRisks:
    """Collect the reasons why a change may be unsafe even if nothing is downstream."""
    since = datetime.now(UTC) - RECENT
    reasons = []
    if not (watching := watching_sources(db, workspace, DataArea.of(start.root), since)):
        area = "catalog" if isinstance(start.root, Table) else "system"
        reasons.append(
            f"No source is known to watch its {area}: apart from views and edits, there is no "
            f"lineage out of it, and no query on it was logged in the last {RECENT.days} days."
        )
    if start.is_unverified:
        reasons.append("No source gave the dataset's columns, so the name could not be checked.")
    reasons += _logged_reads(db, workspace, start, since)
    if is_matched(start.root, read_wildcards(db, workspace, DataArea.of(start.root))):
        reasons.append("Something reads it through a name with a wildcard, such as `events_*`.")
    untraced = read_untraced(db, name_resolver, workspace, start.root, since)
    using = [row for row in untraced if not start.column or may_use(row, start.column[0])]
    return ChangeRisks(reasons, using, watching)


def _logged_reads(db: Connection, workspace: str, start: WalkStart, since: datetime) -> list[str]:
    """Count the recent queries that read it, apart from those that build an adapted dataset."""
    urn, logged = start.root.urn, f"Logged queries in the last {RECENT.days} days read"
    tallies = read_tallies(db, workspace, [urn], since).get(urn, [])
    if tallies and start.adapted:
        building = _shapes_that_build(db, {t.shape_id for t in tallies if t.shape_id}, start)
        tallies = [each for each in tallies if each.shape_id not in building]
    groups: dict[str, Sequence[Tally]] = {"it": tallies}
    if start.column and tallies:
        (by_column,) = tallies_by_column(db, workspace, {urn: (urn, tallies)}).values()
        groups["it"] = [] if start.is_withheld else by_column.get(start.column[0].lower(), [])
        groups["its table, by columns that are not known"] = by_column.get(None, [])
    return [f"{logged} {what}: {count_of(its):,}." for what, its in groups.items() if its]


def _shapes_that_build(db: Connection, shape_ids: Collection[int], start: WalkStart) -> set[int]:
    adapted = among(entities.c.urn, {dataset.urn for dataset in start.adapted})
    name_ids = set(db.scalars(select(entity_names.c.name_id).join(entities).where(adapted)))
    shapes = read_shapes(db, shape_ids).items()
    return {id_ for id_, shape in shapes if shape.writes and name_ids.issuperset(shape.writes)}


def read_wildcards(db: Connection, workspace: str, area: "DataArea") -> Sequence[str]:
    """Read the URNs of the patterns by which something reads the datasets of an area.

    Paths and BigQuery's tables can be read by a pattern, which is a dataset of its own.
    """
    is_read = exists().where(edges.c.from_id == entities.c.id, edges.c.is_current)
    is_pattern = entities.c.urn.contains("*")
    query = select(entities.c.urn).where(area.contains_entity(workspace), is_pattern, is_read)
    return db.scalars(query).all()


def is_matched(dataset: Traceable, wildcards: Collection[str]) -> bool:
    urn = dataset.urn
    return any(each != urn and fnmatchcase(urn, each.replace("[", "[[]")) for each in wildcards)


def may_use(statement: Any, column: str) -> bool:
    """Tell whether a row of `untraced_statements` may use a top-level column of its table."""
    return statement.columns is None or column.lower() in statement.columns


def read_untraced(
    db: Connection, name_resolver: NameResolver, workspace: str, dataset: Traceable, since: datetime
) -> Sequence[Any]:
    """Read the edgeless statements that name the dataset. Logged ones count from `since`."""
    spellings = _spellings(db, workspace, dataset)
    digests = {table_digest(parts[-size:]) for _, parts in spellings for size in (1, 2)}
    if not digests:
        return []
    u = untraced_statements.c
    query = select(untraced_statements).where(
        u.workspace == workspace,
        or_(*map(u.tables.contains, sorted(digests))),
        u.ran_at.is_(None) | (u.ran_at >= since),
    )
    rows = sorted(db.execute(query), key=_reading_order)
    platforms = {platform for platform, _ in spellings}
    namespaces = {
        namespace
        for namespace in {row.namespace for row in rows}
        if parse_address(namespace).platform in platforms
        or _can_mean_table(db, name_resolver, namespace, dataset)
    }
    return [row for row in rows if row.namespace in namespaces]


def _reading_order(statement: Any) -> tuple[str, str, str]:
    """Return a sort key under which line 9 comes before line 10."""
    place = re.sub(r"\d+", lambda number: number[0].zfill(12), statement.place)
    return statement.source, statement.part, place


def _spellings(db: Connection, workspace: str, dataset: Traceable) -> set[tuple[str, TableName]]:
    """Read the platform and the lower-cased parts of each table name that the dataset has."""
    named = entities.join(entity_names).join(names, names.c.id == entity_names.c.name_id)
    query = select(names).select_from(named)
    spellings = [
        parse_name(row.namespace, row.name, is_table=row.kind == NameKind.TABLE)
        for row in db.execute(query.where(entities.c.urn == dataset.urn))
        if row.workspace == workspace and row.kind != NameKind.URN
    ]
    found = {(each.address.platform, folded(each.parts)) for each in spellings if each.parts}
    if isinstance(table := dataset, Table):
        found.add((table.platform, folded(table.path)))
    return found


def _can_mean_table(
    db: Connection, name_resolver: NameResolver, namespace: str, dataset: Traceable
) -> bool:
    """Check whether a statement in that namespace can mean this table, as Hive's can Trino's."""
    if not isinstance(table := dataset, Table):
        return False
    path = table.named_path
    forms = [Name(NameKind.DATASET, namespace, qualified_name(parts)) for parts in (path, path[1:])]
    resolved = name_resolver.resolve(db, dict(enumerate(forms)))
    return any(each.urn == table.urn for each in resolved.values())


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
    found.update(db.scalars(_reads_in(inside).where(reads.c.at >= since).distinct()))
    return found - BUILT_IN_SOURCES


def logs_covering(
    db: Connection, workspace: str, areas: Collection[DataArea], logs: Collection[tuple[str, str]]
) -> dict[DataArea, list[tuple[str, str]]]:
    """Find which logs, each a source and a namespace, cover each area.

    An engine's log covers all its catalogs.
    """
    engines = {c.name: c.binding_for(workspace) for c in read_catalogs(db) if not c.connection}
    engine_of = {name: binding.engine for name, binding in engines.items() if binding}

    def widened(area: DataArea) -> DataArea:
        area_engines = {engine_of.get(name) for name in area.catalogs}
        siblings = {name for name, engine in engine_of.items() if engine in area_engines}
        return area._replace(catalogs=area.catalogs | siblings)

    @cache
    def covers(area: DataArea, source: str, namespace: str) -> bool:
        query = _reads_in(area.contains_entity(workspace)).where(reads.c.source == source)
        query = query.join(names, names.c.id == reads.c.name_id)
        return db.scalar(query.where(names.c.namespace == namespace).limit(1)) is not None

    return {area: [log for log in logs if covers(widened(area), *log)] for area in areas}


def _reads_in(inside: ColumnElement[bool]) -> Select[str]:
    query = select(reads.c.source).join(entity_names, entity_names.c.name_id == reads.c.name_id)
    return query.join(entities, entities.c.id == entity_names.c.entity_id).where(inside)
