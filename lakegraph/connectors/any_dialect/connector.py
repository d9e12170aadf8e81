"""The connector for any other database that an installed SQLAlchemy dialect can reflect."""

from lakegraph.connectors.any_dialect.client import DialectClient
from lakegraph.connectors.any_dialect.settings import DialectSettings
from lakegraph.connectors.contract import Connector, TestedAgainst
from lakegraph.model.connections import ProviderRole

SQLALCHEMY = Connector(
    kind="sqlalchemy",
    title="Another database, through SQLAlchemy",
    platform=lambda settings: settings.platform,
    settings=DialectSettings,
    role=ProviderRole.METADATA,
    connect=DialectClient,
    tested_against=TestedAgainst.DOUBLE,
)
