from typing import Literal

from pydantic import Field

from lakegraph.connectors.database.settings import ServerSettings, Text
from lakegraph.model.connections import DatabaseAddress
from lakegraph.model.reach import Port


class PostgresqlSettings(ServerSettings):
    port: Port = Field(5432, description="The server's port.")
    database: Text = Field(description="The database whose schemas are listed.")
    identity: Literal["shared", "impersonate"] = Field(
        "shared",
        description="With `shared`, everyone reads as `user`. With `impersonate`, each caller "
        "reads as the role of their own name, which must be granted to `user`.",
    )

    @property
    def lineage_address(self) -> DatabaseAddress:
        return DatabaseAddress(f"postgres://{self.authority}", self.database)

    @property
    def acts_as_caller(self) -> bool:
        return self.identity == "impersonate"
