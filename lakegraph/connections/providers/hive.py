"""A Hive Metastore. Its tables are read through an engine that hosts it."""

import socket

from pydantic import Field

from lakegraph.connections.providers.contract import (
    Call,
    ConnectorContext,
    Place,
    ProviderKind,
    TestedAgainst,
)
from lakegraph.connections.providers.database.deadline import by_deadline
from lakegraph.connections.providers.storage import StorageSettings
from lakegraph.model.connections import ProviderRole
from lakegraph.model.entities import TableFormat
from lakegraph.model.reach import Endpoint, Host, Port


class HiveSettings(StorageSettings):
    host: Host = Field(description="The metastore's name or address.")
    port: Port = Field(9083, description="Its Thrift port.")

    @property
    def address(self) -> str:
        return str(Endpoint("host", self.host, self.port))

    @property
    def place(self) -> Place:
        return Place(f"hive://{self.address}")


class HiveClient:
    def __init__(self, settings: HiveSettings, connector_context: ConnectorContext) -> None:
        self._settings = settings

    def test(self, call: Call) -> str:
        def test(call: Call) -> str:
            with socket.create_connection((self._settings.host, self._settings.port), call.seconds):
                return f"An open port at {self._settings.address}"

        return by_deadline(call, test)

    def close(self) -> None:
        pass


HIVE = ProviderKind(
    kind="hive",
    title="Hive Metastore",
    platform="hive",
    settings=HiveSettings,
    role=ProviderRole.REACHABILITY,
    connect=HiveClient,
    table_formats=(TableFormat.ICEBERG, TableFormat.HIVE, TableFormat.DELTA),
    tested_against=TestedAgainst.DOUBLE,
)
