"""Writes the statements that name tables and give no edge, for `checkChange` to find."""

from collections.abc import Mapping, Sequence
from operator import attrgetter
from typing import Any

from sqlalchemy import select

from lakegraph.lineage.writing.direct_edges import ReadScope
from lakegraph.lineage.writing.stored_forms import digest_of, node_name
from lakegraph.model.impact import RECENT
from lakegraph.model.text import made_storable
from lakegraph.sources.records import UntracedStatement
from lakegraph.sql.lineage.results import TableName
from lakegraph.store.column_types import among
from lakegraph.store.names import Name
from lakegraph.store.tables import untraced_statements
from lakegraph.store.transaction import Transaction, Values

_KEY = ("part", "place", "namespace", "tables")
_stored_key = attrgetter(*_KEY)
_U = untraced_statements.c
_DIGEST_CHARACTERS = 12


def table_digest(table: TableName) -> str:
    """Hash a table name. Any word of a statement may be a secret, so only digests are stored."""
    return digest_of(list(map(made_storable, table)))[:_DIGEST_CHARACTERS]


def add_untraced(
    tx: Transaction,
    workspace: str,
    source: str,
    statements: Sequence[UntracedStatement],
    ids: Mapping[Name, int],
) -> None:
    wanted = {
        _key(each): {"workspace": workspace, "source": source, **_row(each, ids)}
        for each in statements
    }
    query = select(untraced_statements).filter_by(workspace=workspace, source=source)
    rows = tx.db.execute(query.where(among(_U.place, {key[1] for key in wanted})))
    stored = [row for row in rows if _stored_key(row) in wanted]
    tx.reconcile(untraced_statements, _KEY, stored, wanted.values())


def withdraw_untraced(
    tx: Transaction,
    workspace: str,
    source: str,
    statements: Sequence[UntracedStatement],
    scope: ReadScope,
) -> None:
    """Delete the other statements of each part that was read, even if it had a warning."""
    parts, kept = {each.part for each in statements}, set(map(_key, statements))
    rows = tx.db.execute(select(untraced_statements).filter_by(workspace=workspace, source=source))
    gone = [
        row.id
        for row in rows
        if (row.part in parts or scope.has_part(row.part))
        and _stored_key(row) not in kept
        and not _is_recent(row, scope)
    ]
    tx.delete(untraced_statements, gone)


def _key(statement: UntracedStatement) -> tuple[str, ...]:
    tables = " ".join(sorted(map(table_digest, statement.mentions.tables)))
    return statement.part, made_storable(statement.place), statement.mentions.namespace, tables


def _is_recent(row: Any, scope: ReadScope) -> bool:
    """Check whether a query is recent enough to outlast its log. Removing its source ends that."""
    return bool(row.ran_at and scope.began_at and row.ran_at > scope.began_at - RECENT)


def _row(statement: UntracedStatement, ids: Mapping[Name, int]) -> Values:
    columns = statement.columns
    return {
        **dict(zip(_KEY, _key(statement), strict=True)),
        "columns": None if columns is None else sorted(map(made_storable, columns)),
        "cause": statement.cause,
        "within_id": statement.within and ids[node_name(statement.within)],
        "ran_at": statement.ran_at,
    }
