"""Reads what engines and sources report about the entities that search indexes."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, select

from lakegraph.model.batches import grouped
from lakegraph.model.entities import PROCESS_KINDS, SYSTEM_SCHEMAS, EntityKind, Field
from lakegraph.model.urn import CONTAINER_PREFIX
from lakegraph.platforms import column_fold
from lakegraph.store.column_mentions import read_known_columns
from lakegraph.store.column_types import among
from lakegraph.store.graph import IS_PRESENT, VERTEX, Vertex
from lakegraph.store.search_index import Flag, Key, Range
from lakegraph.store.snapshot import IS_DATASET, read_columns
from lakegraph.store.tables import EVERY_WORKSPACE, catalogs, entities, relations, schemas

_R, _S, _C = relations.c, schemas.c, catalogs.c
_READ_TABLES = (
    select(_R.id, _R.urn, _R.name, _R.home, _R.comment, _R.schema_id, _S.catalog_id, _C.platform)
    .add_columns(_S.name.label("schema"), _C.name.label("catalog"))
    .select_from(relations.join(schemas).join(catalogs))
    .where(among(_R.urn), IS_DATASET)
)
_READ_REPORTED = select(*VERTEX).where(among(entities.c.urn), IS_PRESENT)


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
    # The names of the columns that only some callers may see, since the gateway inferred them.
    inferred: Collection[str] = ()


def read_documents(db: Connection, urns: Collection[str]) -> list[Document]:
    containers = [urn for urn in urns if urn.startswith(CONTAINER_PREFIX)]
    listed = [*_tables(db, urns), *(_containers(db, containers) if containers else ())]
    rest = set(urns).difference(document.urn for document in listed)
    vertices = list(map(Vertex._make, db.execute(_READ_REPORTED, {"keys": rest}))) if rest else []
    return [*listed, *_reported(db, vertices)]


def _tables(db: Connection, urns: Collection[str]) -> Iterator[Document]:
    found = db.execute(_READ_TABLES, {"keys": urns})
    rows = [row for row in found if row.schema.lower() not in SYSTEM_SCHEMAS]
    columns = read_columns(db, [row.id for row in rows]) if rows else {}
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
    known = read_known_columns(db, ids) if ids else {}
    for v in vertices:
        named = (v.kind, v.platform, v.name, v.qualified_name.removesuffix(v.name))
        terms = list(_visibility_terms(v))
        reported, mentions = known.get(v.id, ((), ()))
        # Of two spellings, `Dataset.columns` has the last.
        fold, stated = column_fold(v.platform), sorted(m.name for m in mentions if not m.origins)
        spelt = {fold(name): name for name in stated}
        inferred = {each.name for each in mentions if fold(each.name) not in spelt}
        if inferred:
            terms.append(Key.FLAG.term(Flag.COLUMNS_UNSURE))
        columns = [*reported, *(Field(name, None) for name in (*spelt.values(), *inferred))]
        yield Document(
            Range.ENTITIES + v.id, v.urn, *named, terms, None, columns, v.workspace, inferred
        )


def _visibility_terms(vertex: Vertex) -> Iterator[str]:
    if vertex.kind in PROCESS_KINDS:
        yield Key.FLAG.term(Flag.PROCESS)
    elif vertex.is_governed:
        yield Key.FLAG.term(Flag.UNMATCHED)
    else:
        yield Key.FLAG.term(Flag.UNGOVERNED)
        if vertex.schema_name:
            yield Key.REPORTED_IN.term(f"{vertex.catalog_name or ''}\n{vertex.schema_name}")
