"""Reads the snapshot. Nothing here knows who is asking: `access` narrows it."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, select

from lakegraph.model.entities import (
    Catalog,
    Field,
    Readability,
    RelationType,
    Schema,
    Table,
    TableFormat,
)
from lakegraph.model.paths import TablePath
from lakegraph.model.urn import UrnScheme
from lakegraph.store.column_types import among
from lakegraph.store.tables import bindings, catalogs, columns, engines, relations, schemas

TABLE_COLUMNS = [
    column for column in relations.c if column.name not in ("view_definition", "digest")
]
IS_LISTED = relations.c.removed_at.is_(None)


class StoredColumn(NamedTuple):
    id: int
    field: Field


class Listing(NamedTuple):
    """A table's name, and where the dataset behind it lives."""

    path: TablePath
    urn: str
    home: str | None
    is_foreign: bool
    is_removed: bool


def read_catalogs(db: Connection, *, with_removed: bool = False) -> list[Catalog]:
    query = (
        select(
            catalogs,
            bindings.c.name_in_engine,
            bindings.c.connector,
            engines.c.name.label("engine"),
        )
        .select_from(catalogs.join(bindings).join(engines))
        .order_by(catalogs.c.name)
    )
    return [
        Catalog(
            row.id,
            row.urn,
            row.name,
            UrnScheme(row.platform, row.env, row.platform_instance),
            row.engine,
            row.name_in_engine,
            row.connector,
            row.revision,
        )
        for row in db.execute(
            query if with_removed else query.where(catalogs.c.removed_at.is_(None))
        )
    ]


def read_schemas(db: Connection, parents: Iterable[Catalog]) -> list[Schema]:
    by_id = {catalog.row_id: catalog for catalog in parents}
    query = select(schemas).where(
        among(schemas.c.catalog_id, by_id), schemas.c.removed_at.is_(None)
    )
    return [
        Schema(row.id, row.urn, row.name, by_id[row.catalog_id], row.revision)
        for row in db.execute(query.order_by(schemas.c.name))
    ]


def container_paths(db: Connection, urns: Sequence[str]) -> dict[str, tuple[str, ...]]:
    """A container's URN is a hash, so only the snapshot can say what it names."""
    of_catalogs = select(catalogs.c.urn, catalogs.c.name).where(among(catalogs.c.urn, urns))
    of_schemas = select(schemas.c.urn, catalogs.c.name, schemas.c.name).join(catalogs)
    rows = [*db.execute(of_catalogs), *db.execute(of_schemas.where(among(schemas.c.urn, urns)))]
    return {row[0]: tuple(row[1:]) for row in rows}


def table_of(row: Any, schema: Schema) -> Table:
    return Table(
        row.id,
        row.urn,
        row.name,
        schema,
        row.home,
        row.relation_type and RelationType(row.relation_type),
        row.table_format and TableFormat(row.table_format),
        Readability(row.readability),
        row.comment,
        row.revision,
    )


def read_listings(db: Connection, where: ColumnElement[bool]) -> list[Listing]:
    path = (catalogs.c.name, schemas.c.name, relations.c.name)
    details = (relations.c.urn, relations.c.home, relations.c.readability, relations.c.removed_at)
    query = select(*path, *details).select_from(relations.join(schemas).join(catalogs))
    return [
        Listing(
            TablePath(*row[:3]),
            row.urn,
            row.home,
            row.readability == Readability.FOREIGN,
            row.removed_at is not None,
        )
        for row in db.execute(query.where(where).order_by(*path))
    ]


def read_columns(db: Connection, table_ids: Iterable[int]) -> dict[int, list[StoredColumn]]:
    found: dict[int, list[StoredColumn]] = {id_: [] for id_ in table_ids}
    c = columns.c
    query = select(c.id, c.relation_id, c.name, c.data_type, c.is_nullable, c.comment, c.members)
    rows = db.execute(query.where(among(c.relation_id, found)).order_by(c.position, c.id))
    for id_, table_id, name, data_type, is_nullable, comment, members in rows.all():
        inner = fields_from_json(members) if members else ()
        field = Field(name, data_type, is_nullable, comment, inner)
        found[table_id].append(StoredColumn(id_, field))
    return found


def read_view_definitions(db: Connection, table_ids: Iterable[int]) -> dict[int, str | None]:
    query = select(relations.c.id, relations.c.view_definition)
    return {row[0]: row[1] for row in db.execute(query.where(among(relations.c.id, table_ids)))}


def fields_to_json(fields: Iterable[Field]) -> list[dict[str, Any]]:
    return [{**field._asdict(), "members": fields_to_json(field.members)} for field in fields]


def fields_from_json(stored: list[dict[str, Any]] | None) -> tuple[Field, ...]:
    return tuple(
        Field(**each)._replace(members=fields_from_json(each["members"])) for each in stored or ()
    )
