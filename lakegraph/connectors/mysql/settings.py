from pydantic import Field

from lakegraph.connectors.database.settings import ServerSettings
from lakegraph.model.connections import DatabaseAddress
from lakegraph.model.reach import Port


class MysqlSettings(ServerSettings):
    """The whole server is one catalog, and its databases are the schemas."""

    port: Port = Field(3306, description="The server's port.")

    @property
    def lineage_address(self) -> DatabaseAddress:
        return DatabaseAddress(f"mysql://{self.authority}")


class MariadbSettings(MysqlSettings):
    @property
    def lineage_address(self) -> DatabaseAddress:
        return DatabaseAddress(f"mariadb://{self.authority}")
