"""Builds table descriptions from the rows of a database's system catalog."""

from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from sqlglot import TokenType, tokenize
from sqlglot.errors import TokenError

from lakegraph.connectors.engine import ObjectIds, TableInfo
from lakegraph.model.batches import grouped, grouped_pairs
from lakegraph.model.entities import Field, Readability, RelationType, TableFormat
from lakegraph.model.keys import DeclaredForeignKey, DeclaredKeys

# With more table names than this, a statement reads the whole schema and does not list them.
MAX_NAMES = 200


class TableEntry(NamedTuple):
    """A table or view, without its columns."""

    name: str
    relation_type: RelationType
    comment: str | None = None
    definition: str | None = None
    # Whether the database should show columns for it, so that none means that it is broken.
    has_columns: bool = True
    # The id that it keeps through a rename.
    object_id: str | None = None


class KeyColumn(NamedTuple):
    """One column of a primary or foreign key."""

    table: str
    # Anything that tells a table's foreign keys apart.
    key: Hashable
    column: str
    # These are None for a primary key.
    referenced_schema: str | None = None
    referenced_table: str | None = None
    referenced_column: str | None = None


def table_infos(
    relations: Iterable[TableEntry],
    columns: Iterable[tuple[str, Field]],
    column_ids: Iterable[tuple[str, str, int]] = (),
    key_columns: Iterable[KeyColumn] | None = None,
) -> list[TableInfo]:
    """Join tables with their columns, which come in table order and with their table's name.

    Each of `column_ids` is a table's name, a column's, and the id that it keeps through a rename.
    `key_columns` come in each key's own order, and are None where keys are unknown.
    """
    keyed = None if key_columns is None else grouped(key_columns, lambda each: each.table)
    numbered = grouped_pairs((table, (str(id_), (column,))) for table, column, id_ in column_ids)
    fields = grouped_pairs(columns)
    return [
        TableInfo(
            name,
            Readability.BROKEN if has_columns and name not in fields else Readability.READABLE,
            None,
            relation_type,
            TableFormat.NATIVE if relation_type is RelationType.TABLE else None,
            comment,
            definition or None,
            tuple(fields.get(name, ())),
            ids=ObjectIds(id_, dict(numbered.get(name, ()))) if id_ else None,
            keys=None if keyed is None else _keys(keyed.get(name, ())),
        )
        for name, relation_type, comment, definition, has_columns, id_ in relations
    ]


def _keys(columns: Sequence[KeyColumn]) -> DeclaredKeys:
    referring = grouped((c for c in columns if c.referenced_table is not None), lambda c: c.key)
    foreign = {
        DeclaredForeignKey(
            tuple(each.column for each in key),
            (key[0].referenced_schema or "", key[0].referenced_table or ""),
            tuple(each.referenced_column or "" for each in key),
        )
        for key in referring.values()
    }
    primary = tuple((each.column,) for each in columns if each.referenced_table is None)
    return DeclaredKeys(primary, tuple(sorted(foreign)))


def view_body(create_view: str, dialect: str) -> str | None:
    """Return the query of a CREATE VIEW statement."""
    try:
        tokens = tokenize(create_view, dialect)
    except TokenError:
        return None
    ends = (token.end for token in tokens if token.token_type is TokenType.ALIAS)
    return next((create_view[end + 1 :].strip().removesuffix(";") for end in ends), None)
