"""The connector for one database of a SQL Server, 2016 or later, or of Azure SQL."""

from lakegraph.connectors.contract import Connector, TestedAgainst
from lakegraph.connectors.database.settings import jdbc_catalog
from lakegraph.connectors.sqlserver.client import SqlServerClient
from lakegraph.connectors.sqlserver.login import SqlServerSettings
from lakegraph.model.connections import ProviderRole


def _jdbc_url(settings: SqlServerSettings) -> str:
    mode = {
        "verify": "true;trustServerCertificate=false",
        "encrypt": "true;trustServerCertificate=true",
        "off": "false",
    }[settings.tls]
    # Only this form takes an IPv6 address.
    server = f"serverName={settings.host};portNumber={settings.port}"
    database = settings.database.replace("}", "}}")
    return f"jdbc:sqlserver://;{server};databaseName={{{database}}};encrypt={mode}"


SQLSERVER = Connector(
    kind="sqlserver",
    title="SQL Server",
    platform="mssql",
    settings=SqlServerSettings,
    role=ProviderRole.QUERY,
    connect=SqlServerClient,
    drivers=["pytds", "OpenSSL", "service_identity"],
    extra="sqlserver",
    dialect="tsql",
    trino=jdbc_catalog("sqlserver", _jdbc_url),
    # Its login has met a double, but no server has run its SQL.
    tested_against=TestedAgainst.NOTHING,
)
