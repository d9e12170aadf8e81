"""The connector for a SQLite file."""

from lakegraph.connectors.contract import Connector, TestedAgainst
from lakegraph.connectors.sqlite.client import SqliteClient, SqliteSettings
from lakegraph.model.connections import ProviderRole

SQLITE = Connector(
    kind="sqlite",
    title="SQLite",
    platform="sqlite",
    settings=SqliteSettings,
    role=ProviderRole.QUERY,
    connect=SqliteClient,
    dialect="sqlite",
    is_read_only=True,
    tested_against=TestedAgainst.REAL,
)
