"""Builds table descriptions from the rows of a database's system catalog."""

from collections.abc import Iterable
from typing import NamedTuple

from sqlglot import TokenType, tokenize
from sqlglot.errors import TokenError

from lakegraph.connectors.engine import ObjectIds, TableInfo
from lakegraph.model.batches import grouped_pairs
from lakegraph.model.entities import Field, Readability, RelationType, TableFormat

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


def table_infos(
    relations: Iterable[TableEntry],
    columns: Iterable[tuple[str, Field]],
    column_ids: Iterable[tuple[str, str, int]] = (),
) -> list[TableInfo]:
    """Join tables with their columns, which come in table order and with their table's name.

    Each of `column_ids` is a table's name, a column's, and the id that it keeps through a rename.
    """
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
        )
        for name, relation_type, comment, definition, has_columns, id_ in relations
    ]


def view_body(create_view: str, dialect: str) -> str | None:
    """Return the query of a CREATE VIEW statement."""
    try:
        tokens = tokenize(create_view, dialect)
    except TokenError:
        return None
    ends = (token.end for token in tokens if token.token_type is TokenType.ALIAS)
    return next((create_view[end + 1 :].strip().removesuffix(";") for end in ends), None)
