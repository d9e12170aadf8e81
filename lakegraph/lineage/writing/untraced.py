"""Writes the statements that name tables and give no edge, for `checkChange` to find."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import select

from lakegraph.lineage.writing.direct_edges import ReadScope
from lakegraph.lineage.writing.stored_forms import digest_of, node_name
from lakegraph.model.impact import RECENT
from lakegraph.model.text import made_storable
from lakegraph.sources.records import UntracedStatement
from lakegraph.sql.lineage.results import TableName
from lakegraph.store.names import Name
from lakegraph.store.tables import untraced_statements
from lakegraph.store.transaction import Transaction, Values

_KEY = ("part", "place", "namespace", "tables")
_DIGEST_CHARACTERS = 12


def table_digest(table: TableName) -> str:
    """Hash a table name. Any word of a statement may be a secret, so only digests are stored."""
    return digest_of(list(map(made_storable, table)))[:_DIGEST_CHARACTERS]


def write_untraced(
    tx: Transaction,
    workspace: str,
    source: str,
    statements: Sequence[UntracedStatement],
    ids: Mapping[Name, int],
    scope: ReadScope,
) -> None:
    """Replace the statements of each part that was read, even if it was read with a warning."""
    parts = {each.part for each in statements}
    rows = tx.db.execute(select(untraced_statements).filter_by(workspace=workspace, source=source))
    wanted = [{"workspace": workspace, "source": source, **_row(each, ids)} for each in statements]
    distinct = {tuple(row[name] for name in _KEY): row for row in wanted}
    stored = [
        row
        for row in rows
        if (row.part in parts or scope.has_part(row.part))
        and (tuple(row._mapping[name] for name in _KEY) in distinct or not _is_recent(row, scope))
    ]
    tx.reconcile(untraced_statements, _KEY, stored, distinct.values())


def _is_recent(row: Any, scope: ReadScope) -> bool:
    """Check whether a query is recent enough to outlast its log. Removing its source ends that."""
    return bool(row.ran_at and scope.began_at and row.ran_at > scope.began_at - RECENT)


def _row(statement: UntracedStatement, ids: Mapping[Name, int]) -> Values:
    columns = statement.columns
    return {
        "part": statement.part,
        "place": made_storable(statement.place),
        "namespace": statement.mentions.namespace,
        "tables": " ".join(sorted(map(table_digest, statement.mentions.tables))),
        "columns": None if columns is None else sorted(map(made_storable, columns)),
        "cause": statement.cause,
        "within_id": statement.within and ids[node_name(statement.within)],
        "ran_at": statement.ran_at,
    }
