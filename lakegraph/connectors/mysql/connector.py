"""The connector for a MySQL or MariaDB server."""

from dataclasses import replace

from lakegraph.connectors.contract import Connector, TestedAgainst
from lakegraph.connectors.database.settings import jdbc_catalog
from lakegraph.connectors.mysql.client import (
    MariadbClient,
    MariadbSettings,
    MysqlClient,
    MysqlSettings,
)
from lakegraph.model.connections import ProviderRole


def _mysql_url(settings: MysqlSettings) -> str:
    # Trino refuses a database here: each one that the login may see becomes a schema.
    mode = {
        "verify": "VERIFY_IDENTITY",
        "encrypt": "REQUIRED",
        # The server's default login needs either TLS or its key.
        "off": "DISABLED&allowPublicKeyRetrieval=true",
    }[settings.tls]
    return f"jdbc:mysql://{settings.authority}?allowLoadLocalInfile=false&sslMode={mode}"


def _mariadb_url(settings: MariadbSettings) -> str:
    mode = {"verify": "verify-full", "encrypt": "trust", "off": "disable"}[settings.tls]
    # By default this driver sends a server whichever of the coordinator's files it asks for.
    return f"jdbc:mariadb://{settings.authority}?allowLocalInfile=false&sslMode={mode}"


MYSQL = Connector(
    kind="mysql",
    title="MySQL",
    platform="mysql",
    settings=MysqlSettings,
    role=ProviderRole.QUERY,
    connect=MysqlClient,
    drivers=["pymysql"],
    extra="mysql",
    dialect="mysql",
    trino=jdbc_catalog("mysql", _mysql_url),
    tested_against=TestedAgainst.REAL,
)
MARIADB = replace(
    MYSQL,
    kind="mariadb",
    title="MariaDB",
    platform="mariadb",
    settings=MariadbSettings,
    connect=MariadbClient,
    extra="mariadb",
    trino=jdbc_catalog("mariadb", _mariadb_url),
)
