"""The settings for SQL Server, and its login through python-tds.

The driver's own `connect` cannot encrypt without verifying, cannot read the names in a certificate
with today's pyOpenSSL, and follows a server's redirect to any host. So the login is put together
here.
"""

import ipaddress
import logging
import socket
import ssl
from contextlib import ExitStack
from typing import Any

from pydantic import Field

from lakegraph.connectors.contract import ConnectorContext
from lakegraph.connectors.database.settings import ServerSettings, Text
from lakegraph.model.connections import DatabaseAddress
from lakegraph.model.reach import Endpoint, Port

# At INFO it logs the start of every statement, which can hold a caller's values.
logging.getLogger("pytds").setLevel(logging.WARNING)


class SqlServerSettings(ServerSettings):
    port: Port = Field(1433, description="The server's port. A named instance has one of its own.")
    database: Text = Field(description="The database whose schemas are listed.")

    @property
    def lineage_address(self) -> DatabaseAddress:
        return DatabaseAddress(f"mssql://{self.authority}", self.database)


def log_in(settings: SqlServerSettings, context: ConnectorContext) -> Any:
    """Log in, and return the driver's connection, with its socket added as `sock`."""
    from pytds.connection import NonMarsConnection
    from pytds.tds_socket import _TdsSocket

    host, port = settings.host, settings.port
    # Azure SQL, and a group's listener, send a client on to another server, once.
    for _ in range(2):
        with ExitStack() as unless_kept:
            sock = socket.create_connection((host, port), context.limits.engine_seconds)
            unless_kept.enter_context(sock)
            sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            tds = _TdsSocket(sock, _request(settings, host))
            if not (route := tds.login()):
                tds.main_session.begin_tran()
                connection = NonMarsConnection(pooling=False, key=None, tds_socket=tds)
                connection.sock = sock
                unless_kept.pop_all()
                return connection
        host, port = route["server"].partition("\\")[0], route["port"]
        authority = str(Endpoint("host", host, port))
        context.reach.check_endpoint(Endpoint.of_url("host", f"tds://{authority}"))
    raise ConnectionError("The server redirected the login twice.")


def _request(settings: SqlServerSettings, host: str) -> Any:
    from pytds import lcid, tds_base, tz

    login, modes = tds_base._TdsLogin(), tds_base.PreLoginEnc
    login.server_name, login.database = host, settings.database
    login.user_name, login.password = settings.user, settings.plain_password
    login.app_name = login.library = "lakegraph"
    login.tds_version, login.option_flag2 = tds_base.TDS74, tds_base.TDS_ODBC_ON
    login.client_lcid, login.client_tz = lcid.LANGID_ENGLISH_US, tz.utc
    login.blocksize, login.bytes_to_unicode = 4096, True
    login.enc_flag = modes.ENCRYPT_NOT_SUP if settings.tls == "off" else modes.ENCRYPT_ON
    login.tls_ctx = None if settings.tls == "off" else _tls_context(settings, host)
    login.validate_host = False
    return login


def _tls_context(settings: SqlServerSettings, host: str) -> Any:
    from OpenSSL import SSL

    def is_trusted(_: Any, certificate: Any, error: int, depth: int, is_signed: int) -> bool:
        return bool(is_signed) and (depth > 0 or _names(certificate.to_cryptography(), host))

    context = SSL.Context(SSL.TLS_CLIENT_METHOD)
    # TDS 7 carries the handshake in packets of its own, which TLS 1.3 does not fit.
    context.set_min_proto_version(SSL.TLS1_2_VERSION)
    context.set_max_proto_version(SSL.TLS1_2_VERSION)
    if settings.tls == "verify":
        system = ssl.get_default_verify_paths()
        places = (settings.ca_file, None) if settings.ca_file else (system.cafile, system.capath)
        context.load_verify_locations(*places)
        context.set_verify(SSL.VERIFY_PEER, is_trusted)
    return context


def _names(certificate: Any, host: str) -> bool:
    from service_identity import CertificateError, VerificationError, cryptography

    try:
        ipaddress.ip_address(host)
        verify = cryptography.verify_certificate_ip_address
    except ValueError:
        verify = cryptography.verify_certificate_hostname  # type: ignore[assignment]
    try:
        verify(certificate, host)
    except (CertificateError, VerificationError):
        return False
    return True
