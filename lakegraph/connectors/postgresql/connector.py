"""The connector for one database of a PostgreSQL server."""

from urllib.parse import quote

from lakegraph.connectors.contract import Connector, TestedAgainst
from lakegraph.connectors.database.settings import jdbc_catalog
from lakegraph.connectors.postgresql.client import PostgresqlClient, PostgresqlSettings
from lakegraph.model.connections import ProviderRole


def _jdbc_url(settings: PostgresqlSettings) -> str:
    mode = {
        # Without the factory, the driver trusts only a file in the home folder of Trino's user.
        "verify": "verify-full&sslfactory=org.postgresql.ssl.DefaultJavaSSLFactory",
        "encrypt": "require",
        "off": "disable",
    }[settings.tls]
    database = quote(settings.database, safe="")
    return f"jdbc:postgresql://{settings.authority}/{database}?sslmode={mode}"


POSTGRESQL = Connector(
    kind="postgresql",
    title="PostgreSQL",
    platform="postgres",
    settings=PostgresqlSettings,
    role=ProviderRole.QUERY,
    connect=PostgresqlClient,
    drivers=["psycopg"],
    extra="postgresql",
    dialect="postgres",
    trino=jdbc_catalog("postgresql", _jdbc_url),
    tested_against=TestedAgainst.REAL,
)
