"""A Hive Metastore. Its tables are read through an engine that hosts it."""

import socket

from pydantic import Field

from lakegraph.connectors.contract import ConnectorContext
from lakegraph.connectors.metastores import StorageSettings
from lakegraph.model.connections import DatabaseAddress
from lakegraph.model.reach import Endpoint, Host, Port
from lakegraph.runtime.deadline import Call, run_by_deadline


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
    def __init__(self, settings: HiveSettings, context: ConnectorContext) -> None:
        self._settings = settings

    def test(self, call: Call) -> str:
        def test(call: Call) -> str:
            with socket.create_connection((self._settings.host, self._settings.port), call.seconds):
                return f"An open port at {self._settings.authority}"

        return run_by_deadline(call, test)

    def close(self) -> None:
        pass
