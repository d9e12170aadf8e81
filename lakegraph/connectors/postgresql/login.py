"""Logs in with the connection's settings, and with nothing that libpq finds on this machine."""

import math
import os
import ssl
from typing import Any

from lakegraph.connectors.postgresql.settings import PostgresqlSettings

# An empty path would mean the one in the home folder.
_NO_FILE = f"{os.devnull}/none"
_SSL_MODES = {"verify": "verify-full", "encrypt": "require", "off": "disable"}


def log_in(settings: PostgresqlSettings, seconds: float) -> Any:
    import psycopg

    # Whatever is left unsaid comes from the PG variables, or from the service that they name.
    given: dict[str, Any] = {
        option.keyword.decode(): (option.compiled or b"").decode()
        for option in psycopg.pq.Conninfo.get_defaults()
        if option.val != option.compiled and option.keyword != b"service"
    }
    authorities = settings.ca_file or ssl.get_default_verify_paths().cafile or "system"
    given |= {
        "host": settings.host,
        "hostaddr": "",
        "port": settings.port,
        "dbname": settings.database,
        "user": settings.user,
        "password": settings.plain_password,
        "passfile": _NO_FILE,
        "require_auth": "!gss,!sspi",
        "gssencmode": "disable",
        "sslmode": _SSL_MODES[settings.tls],
        "sslrootcert": str(authorities) if settings.tls == "verify" else _NO_FILE,
        "sslcrl": _NO_FILE,
        "sslcertmode": "disable",
        "ssl_min_protocol_version": "TLSv1.2",
        "application_name": "lakegraph",
        "client_encoding": "UTF8",
        "connect_timeout": math.ceil(seconds),
    }
    # A pooler in front of the server may not keep prepared statements.
    connection = psycopg.connect(prepare_threshold=None, **given)
    connection.read_only = True
    return connection
