"""Finds the statements that name a dataset and gave no edge from it."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, or_, select

from lakegraph.identity.name_resolver import Naming
from lakegraph.identity.parsing import read_address, read_name
from lakegraph.lineage.walker import Start
from lakegraph.lineage.writing.untraced import table_digest
from lakegraph.model.entities import Table
from lakegraph.model.paths import qualified_name
from lakegraph.sql.lineage.results import TableName, folded
from lakegraph.store.names import Name, NameKind
from lakegraph.store.tables import entities, entity_names, names, untraced_statements


def read_untraced(
    db: Connection, naming: Naming, workspace: str, start: Start, since: datetime
) -> Sequence[Any]:
    """The rows that name it, in the order of their files. Logged ones count from `since`."""
    spellings = _spellings(db, workspace, start)
    digests = {table_digest(parts[-size:]) for _, parts in spellings for size in (1, 2)}
    if not digests:
        return []
    u = untraced_statements.c
    query = select(untraced_statements).where(
        u.workspace == workspace,
        or_(*map(u.tables.contains, sorted(digests))),
        u.ran_at.is_(None) | (u.ran_at >= since),
    )
    rows = db.execute(query.order_by(u.source, u.part, u.id)).all()
    platforms = {platform for platform, _ in spellings}
    namespaces = {
        namespace
        for namespace in {row.namespace for row in rows}
        if read_address(namespace).platform in platforms or _leads_to(db, naming, namespace, start)
    }
    column = start.column and start.column[0].lower()
    return [
        row
        for row in rows
        if row.namespace in namespaces
        and (column is None or row.columns is None or column in row.columns)
    ]


def _spellings(db: Connection, workspace: str, start: Start) -> set[tuple[str, TableName]]:
    """The platform and the folded parts of each name that the dataset has as a table."""
    named = entities.join(entity_names).join(names, names.c.id == entity_names.c.name_id)
    query = select(names).select_from(named)
    spellings = [
        read_name(row.namespace, row.name, is_table=row.kind == NameKind.TABLE)
        for row in db.execute(query.where(entities.c.urn == start.root.urn))
        if row.workspace == workspace and row.kind != NameKind.URN
    ]
    found = {(each.address.platform, folded(each.parts)) for each in spellings if each.parts}
    if isinstance(table := start.root, Table):
        found.add((table.platform, folded(table.path)))
    return found


def _leads_to(db: Connection, naming: Naming, namespace: str, start: Start) -> bool:
    """Whether a statement there can mean this table, as one for Hive can mean a table of Trino."""
    if not isinstance(table := start.root, Table):
        return False
    path = table.named_path
    spelt = [Name(NameKind.DATASET, namespace, qualified_name(parts)) for parts in (path, path[1:])]
    return any(each.urn == table.urn for each in naming.place(db, dict(enumerate(spelt))).values())
