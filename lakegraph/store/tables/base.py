"""The metadata of all tables, and the shorthand that declares them."""

from typing import Any

from sqlalchemy import Boolean, Column, ForeignKey, Index, MetaData, Table
from sqlalchemy.schema import SchemaItem

from lakegraph.store.column_types import Id, Instant, SortedText

# The `workspace` value of a row that belongs to the whole installation.
EVERY_WORKSPACE = ""

metadata = MetaData(
    naming_convention={
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "pk": "pk_%(table_name)s",
    }
)


def define_table(name: str, *items: SchemaItem) -> Table:
    # Without AUTOINCREMENT SQLite reuses an id, and a cached visibility would show the newcomer.
    return Table(
        name, metadata, Column("id", Id, primary_key=True), *items, sqlite_autoincrement=True
    )


def required(name: str, type_: Any = SortedText) -> Column[Any]:
    return Column(name, type_, nullable=False)


def optional(name: str, type_: Any = SortedText) -> Column[Any]:
    return Column(name, type_)


def reference(name: str, table: str, *, index: bool = False, cascade: bool = False) -> Column[Any]:
    key = ForeignKey(f"{table}.id", ondelete="CASCADE" if cascade else None)
    return Column(name, Id, key, nullable=False, index=index)


def hash_index(column: str) -> Index:
    # A PostgreSQL B-tree refuses values over about 2,700 bytes, and reported names can be longer.
    return Index(None, column, postgresql_using="hash")


def snapshot_columns() -> list[Column[Any]]:
    return [
        # The snapshot revision at which the row, or the list of its children, last changed.
        required("revision", Id),
        # False for what was listed only for callers: its absence from a sync then proves nothing.
        required("seen_by_service", Boolean),
        optional("removed_at", Instant),
    ]
