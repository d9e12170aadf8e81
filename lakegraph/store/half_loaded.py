"""Records the sources whose stored lineage is partly old and partly new.

A large snapshot takes several transactions. Between them, a dependency that has moved from one
model to another can be in neither.
"""

from sqlalchemy import Connection, select

from lakegraph.store.tables import workspace_values
from lakegraph.store.transaction import Revision, Transaction

_PREFIX = "half loaded "
_V = workspace_values.c


def mark_half_loaded(tx: Transaction, workspace: str, source: str) -> None:
    if source not in read_half_loaded(tx.db, workspace):
        row = {"workspace": workspace, "key": _PREFIX + source, "value": source}
        tx.insert(workspace_values, [row])
        tx.advance(Revision.SOURCES)


def mark_wholly_loaded(tx: Transaction, workspace: str, source: str) -> None:
    is_its_mark = (_V.workspace == workspace) & (_V.key == _PREFIX + source)
    if tx.delete_where(workspace_values, is_its_mark):
        tx.advance(Revision.SOURCES)


def read_half_loaded(db: Connection, workspace: str) -> list[str]:
    query = select(_V.value).where(_V.workspace == workspace, _V.key.startswith(_PREFIX))
    return sorted(db.scalars(query))
