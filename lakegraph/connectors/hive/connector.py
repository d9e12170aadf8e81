"""The connector for a Hive Metastore. It only tests the connection: a binding reads the tables."""

import socket
import struct

from pydantic import Field

from lakegraph.connectors.contract import Connector, ConnectorContext, TestedAgainst
from lakegraph.connectors.hosting import CatalogProperties, TrinoCatalog
from lakegraph.connectors.metastores import (
    TRINO_CONNECTORS,
    StorageSettings,
    add_metastore,
    add_storage,
)
from lakegraph.model.connections import DatabaseAddress, ProviderRole
from lakegraph.model.entities import TableFormat
from lakegraph.model.reach import Endpoint, Host, Port
from lakegraph.runtime.deadline import Call, ends_by_deadline

_CALL, _REPLY, _LIST = 1, 2, 15
_NO_ARGUMENTS = b"\0"


def _message(kind: int) -> bytes:
    """Return the header of a message in Thrift's binary protocol: version, kind, method and id."""
    method = b"get_all_databases"
    return struct.pack(">HHI", 0x8001, kind, len(method)) + method + struct.pack(">I", 1)


# A result is the reply's field 0, and an exception a later one. The names themselves are not read.
_SUCCESS = _message(_REPLY) + struct.pack(">BH", _LIST, 0)


class HiveSettings(StorageSettings):
    host: Host = Field(description="The metastore's name or address.")
    port: Port = Field(9083, description="Its Thrift port.")

    @property
    def authority(self) -> str:
        return str(Endpoint("host", self.host, self.port))

    @property
    def lineage_address(self) -> DatabaseAddress:
        return DatabaseAddress(f"hive://{self.authority}")


class HiveClient:
    """Tests a metastore with one Thrift call, whose few fixed bytes need no Thrift library."""

    def __init__(self, settings: HiveSettings, context: ConnectorContext) -> None:
        self._settings = settings

    @ends_by_deadline
    def test(self, call: Call) -> str:
        address = (self._settings.host, self._settings.port)
        with socket.create_connection(address, call.seconds) as connection:
            connection.sendall(_message(_CALL) + _NO_ARGUMENTS)
            with connection.makefile("rb") as reply:
                if reply.read(len(_SUCCESS)) != _SUCCESS:
                    raise ConnectionError(
                        "The server did not list its databases. It must be a Hive Metastore that "
                        "takes plain Thrift, without Kerberos or TLS."
                    )
        return f"A Hive Metastore at {self._settings.authority}"

    def close(self) -> None:
        """Each test has a connection of its own."""


def _add_trino_properties(settings: HiveSettings, properties: CatalogProperties) -> None:
    add_metastore(properties, for_iceberg="hive_metastore", for_others="thrift")
    properties.add({"hive.metastore.uri": f"thrift://{settings.authority}"})
    add_storage(settings, properties)


HIVE = Connector(
    kind="hive",
    title="Hive Metastore",
    platform="hive",
    settings=HiveSettings,
    role=ProviderRole.REACHABILITY,
    connect=HiveClient,
    table_formats=(TableFormat.ICEBERG, TableFormat.HIVE, TableFormat.DELTA),
    trino=TrinoCatalog(TRINO_CONNECTORS, _add_trino_properties),
    tested_against=TestedAgainst.REAL,
)
