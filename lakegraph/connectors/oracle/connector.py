"""The connector for one service of an Oracle Database, 12.2 or later."""

from lakegraph.connectors.contract import Connector, TestedAgainst
from lakegraph.connectors.database.settings import jdbc_catalog
from lakegraph.connectors.oracle.client import OracleClient, OracleSettings
from lakegraph.model.connections import ProviderRole


def _jdbc_url(settings: OracleSettings) -> str:
    # The driver cannot be told to accept an untrusted certificate.
    protocol, security = {
        "verify": ("TCPS", "(SECURITY=(SSL_SERVER_DN_MATCH=TRUE))"),
        "encrypt": ("TCPS", "(SECURITY=(SSL_SERVER_DN_MATCH=FALSE))"),
        "off": ("TCP", ""),
    }[settings.tls]
    address = f"(ADDRESS=(PROTOCOL={protocol})(HOST={settings.host})(PORT={settings.port}))"
    service = f"(CONNECT_DATA=(SERVICE_NAME={settings.service}))"
    return f"jdbc:oracle:thin:@(DESCRIPTION={address}{service}{security})"


ORACLE = Connector(
    kind="oracle",
    title="Oracle Database",
    platform="oracle",
    settings=OracleSettings,
    role=ProviderRole.QUERY,
    connect=OracleClient,
    drivers=["oracledb"],
    extra="oracle",
    dialect="oracle",
    trino=jdbc_catalog("oracle", _jdbc_url),
    tested_against=TestedAgainst.NOTHING,
)
