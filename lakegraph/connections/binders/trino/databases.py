"""The properties of a catalog that leads to a database, over JDBC."""

import re
from collections.abc import Callable
from typing import Any
from urllib.parse import quote

from lakegraph.connections.binders.trino.draft import Draft
from lakegraph.model.errors import BadInput
from lakegraph.model.reach import Endpoint


def _address(settings: Any) -> str:
    return str(Endpoint("host", settings.host, settings.port))


def _postgresql(settings: Any) -> str:
    mode = {
        # Without the factory, the driver trusts only a file in the home folder of Trino's user.
        "verify": "verify-full&sslfactory=org.postgresql.ssl.DefaultJavaSSLFactory",
        "encrypt": "require",
        "off": "disable",
    }[settings.tls]
    database = quote(settings.database, safe="")
    return f"jdbc:postgresql://{_address(settings)}/{database}?sslmode={mode}"


def _mysql(settings: Any) -> str:
    """Trino refuses a database here: each that the login may see is a schema."""
    mode = {
        "verify": "VERIFY_IDENTITY",
        "encrypt": "REQUIRED",
        # The server's default login needs either TLS or its key.
        "off": "DISABLED&allowPublicKeyRetrieval=true",
    }[settings.tls]
    return f"jdbc:mysql://{_address(settings)}?allowLoadLocalInfile=false&sslMode={mode}"


def _mariadb(settings: Any) -> str:
    mode = {"verify": "verify-full", "encrypt": "trust", "off": "disable"}[settings.tls]
    # By default this driver sends a server whichever of the coordinator's files it asks for.
    return f"jdbc:mariadb://{_address(settings)}?allowLocalInfile=false&sslMode={mode}"


def _sqlserver(settings: Any) -> str:
    mode = {
        "verify": "true;trustServerCertificate=false",
        "encrypt": "true;trustServerCertificate=true",
        "off": "false",
    }[settings.tls]
    # Only this form takes an IPv6 address.
    server = f"serverName={settings.host};portNumber={settings.port}"
    database = settings.database.replace("}", "}}")
    return f"jdbc:sqlserver://;{server};databaseName={{{database}}};encrypt={mode}"


def _oracle(settings: Any) -> str:
    """The driver has no way to escape a name, nor to accept a certificate that is not trusted."""
    if not re.fullmatch(r"[\w.$#-]+", settings.service, re.ASCII):
        raise BadInput("service: Trino takes only letters, digits and _ . $ # - here.", ["service"])
    protocol, security = {
        "verify": ("TCPS", "(SECURITY=(SSL_SERVER_DN_MATCH=TRUE))"),
        "encrypt": ("TCPS", "(SECURITY=(SSL_SERVER_DN_MATCH=FALSE))"),
        "off": ("TCP", ""),
    }[settings.tls]
    address = f"(ADDRESS=(PROTOCOL={protocol})(HOST={settings.host})(PORT={settings.port}))"
    service = f"(CONNECT_DATA=(SERVICE_NAME={settings.service}))"
    return f"jdbc:oracle:thin:@(DESCRIPTION={address}{service}{security})"


# Each provider has the name of its connector.
JDBC_URLS: dict[str, Callable[[Any], str]] = {
    "postgresql": _postgresql,
    "mysql": _mysql,
    "mariadb": _mariadb,
    "sqlserver": _sqlserver,
    "oracle": _oracle,
}


def database(draft: Draft, settings: Any) -> None:
    draft.add(
        {
            "connection-url": JDBC_URLS[draft.binding_request.provider](settings),
            "connection-user": settings.user,
            "connection-password": draft.secret("password"),
            # Otherwise a table with a capital in its name is listed, and cannot be opened.
            "case-insensitive-name-matching": "true",
        }
    )
