"""The connector for Trino."""

from lakegraph.connectors.contract import Connector, TestedAgainst
from lakegraph.connectors.trino.engine import SYSTEM_CATALOG, TrinoEngine
from lakegraph.connectors.trino.settings import TrinoSettings
from lakegraph.model.connections import ProviderRole
from lakegraph.model.paths import TablePath


def _table_behind(path: TablePath) -> TablePath | None:
    table = path.table.partition("$")[0] or path.table
    return None if path.catalog == SYSTEM_CATALOG else path._replace(table=table)


TRINO = Connector(
    kind="trino",
    title="Trino",
    platform="trino",
    settings=TrinoSettings,
    role=ProviderRole.FEDERATED,
    connect=TrinoEngine,
    is_engine=True,
    dialect="trino",
    fold=str.lower,
    table_behind=_table_behind,
    tested_against=TestedAgainst.REAL,
)
