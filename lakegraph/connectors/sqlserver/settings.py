from pydantic import Field

from lakegraph.connectors.database.settings import ServerSettings, Text
from lakegraph.model.connections import DatabaseAddress
from lakegraph.model.reach import Port


class SqlServerSettings(ServerSettings):
    port: Port = Field(1433, description="The server's port. A named instance has one of its own.")
    database: Text = Field(description="The database whose schemas are listed.")

    @property
    def lineage_address(self) -> DatabaseAddress:
        return DatabaseAddress(f"mssql://{self.authority}", self.database)
