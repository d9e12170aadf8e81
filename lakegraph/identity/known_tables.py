"""The tables that sources have named on one server, for wildcards. Never to be shown."""

from sqlalchemy import Connection, select

from lakegraph.identity.parsing import Form, read_address, read_name
from lakegraph.store.column_types import among
from lakegraph.store.names import NameKind
from lakegraph.store.tables import names


def known_tables(db: Connection, workspace: str, namespace: str) -> list[tuple[str, ...]]:
    """List the tables that sources have named on one server, under any spelling of it."""
    ours = (names.c.workspace == workspace) & among(
        names.c.kind, [NameKind.DATASET, NameKind.TABLE]
    )
    namespaces = db.scalars(select(names.c.namespace).where(ours).distinct())
    alike = [each for each in namespaces if read_address(each) == read_address(namespace)]
    reported = db.scalars(select(names.c.name).where(ours, among(names.c.namespace, alike)))
    spellings = (read_name(namespace, name, is_table=True) for name in reported)
    return sorted({each.parts for each in spellings if each.form is Form.TABLE})
