"""Reads what engines and sources report about the entities that search indexes."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, select

from lakegraph.model.batches import grouped
from lakegraph.model.entities import PROCESS_KINDS, SYSTEM_SCHEMAS, EntityKind, Field
from lakegraph.model.urn import CONTAINER_PREFIX
from lakegraph.store.column_mentions import read_mentions
from lakegraph.store.column_types import among
from lakegraph.store.graph import IS_PRESENT, Vertex, read_vertices
from lakegraph.store.names import Fact, read_reported_columns
from lakegraph.store.search_index import Flag, Key, Range
from lakegraph.store.snapshot import IS_DATASET, read_columns
from lakegraph.store.tables import EVERY_WORKSPACE, catalogs, entities, relations, schemas


@dataclass(frozen=True)
class Document:
    """One entity as the index takes it."""

    id: int
    urn: str
    kind: str
    platform: str
    name: str
    container: str = ""
    # The terms that say where it is, and how its visibility is decided.
    terms: Sequence[str] = ()
    comment: str | None = None
    columns: Sequence[Field] = ()
    workspace: str = EVERY_WORKSPACE


def read_documents(db: Connection, urns: Collection[str]) -> list[Document]:
    containers = [urn for urn in urns if urn.startswith(CONTAINER_PREFIX)]
    listed = [*_tables(db, urns), *(_containers(db, containers) if containers else ())]
    rest = set(urns).difference(document.urn for document in listed)
    vertices = read_vertices(db, among(entities.c.urn, rest) & IS_PRESENT)
    return [*listed, *_reported(db, vertices)]


def _tables(db: Connection, urns: Collection[str]) -> Iterator[Document]:
    r, s, c = relations.c, schemas.c, catalogs.c
    query = select(r.id, r.urn, r.name, r.home, r.comment, r.schema_id, s.catalog_id, c.platform)
    query = query.add_columns(s.name.label("schema"), c.name.label("catalog"))
    query = query.select_from(relations.join(schemas).join(catalogs))
    query = query.where(among(r.urn, urns), IS_DATASET)
    rows = [row for row in db.execute(query) if row.schema.lower() not in SYSTEM_SCHEMAS]
    columns = read_columns(db, [row.id for row in rows])
    for listings in grouped(rows, lambda row: row.urn).values():
        at_home = [row for row in listings if row.home in (None, row.catalog)]
        terms = [*_container_terms(Key.WITHIN, listings), *_container_terms(Key.INHERITS, at_home)]
        for row in listings:
            container = f"{row.home or row.catalog}.{row.schema}"
            fields = [column.field for column in columns[row.id]]
            named = (EntityKind.DATASET, row.platform, row.name, container)
            yield Document(Range.TABLES + row.id, row.urn, *named, terms, row.comment, fields)


def _container_terms(key: Key, tables: Iterable[Any]) -> Iterator[str]:
    for row in tables:
        yield key.term(Range.SCHEMAS + row.schema_id)
        yield key.term(Range.CATALOGS + row.catalog_id)


def _containers(db: Connection, urns: Collection[str]) -> Iterator[Document]:
    for row in db.execute(select(catalogs).where(among(catalogs.c.urn, urns))):
        yield Document(Range.CATALOGS + row.id, row.urn, EntityKind.CATALOG, row.platform, row.name)
    query = select(schemas, catalogs.c.platform, catalogs.c.name.label("catalog")).join(catalogs)
    for row in db.execute(query.where(among(schemas.c.urn, urns))):
        terms = [key.term(Range.CATALOGS + row.catalog_id) for key in (Key.WITHIN, Key.INHERITS)]
        named = (EntityKind.SCHEMA, row.platform, row.name, row.catalog)
        yield Document(Range.SCHEMAS + row.id, row.urn, *named, terms)


def _reported(db: Connection, vertices: Sequence[Vertex]) -> Iterator[Document]:
    ids = [vertex.id for vertex in vertices if vertex.kind == EntityKind.DATASET]
    columns = read_reported_columns(db, ids, Fact.SOME_COLUMNS) if ids else {}
    full_schemas = read_reported_columns(db, ids) if ids else {}
    # As in `Dataset.columns`, one with no full schema also has the columns that lineage names.
    unknown = set(ids) - full_schemas.keys()
    mentions = read_mentions(db, unknown) if unknown else {}
    for id_, found in mentions.items():
        named_fields = (Field(name, None) for name in {each.name for each in found})
        columns[id_] = (*columns.get(id_, ()), *named_fields)
    columns |= full_schemas
    for v in vertices:
        named = (v.kind, v.platform, v.name, v.qualified_name.removesuffix(v.name))
        terms = list(_visibility_terms(v))
        if any(each.origins for each in mentions.get(v.id, ())):
            terms.append(Key.FLAG.term(Flag.COLUMNS_UNSURE))
        details = (terms, None, columns.get(v.id, ()), v.workspace)
        yield Document(Range.ENTITIES + v.id, v.urn, *named, *details)


def _visibility_terms(vertex: Vertex) -> Iterator[str]:
    if vertex.kind in PROCESS_KINDS:
        yield Key.FLAG.term(Flag.PROCESS)
    elif vertex.is_governed:
        yield Key.FLAG.term(Flag.UNMATCHED)
    else:
        yield Key.FLAG.term(Flag.UNGOVERNED)
        if vertex.schema_name:
            yield Key.REPORTED_IN.term(f"{vertex.catalog_name or ''}\n{vertex.schema_name}")
