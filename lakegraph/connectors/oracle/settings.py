from typing import Annotated

from pydantic import Field, StringConstraints

from lakegraph.connectors.database.settings import Password, ServerSettings
from lakegraph.model.connections import DatabaseAddress
from lakegraph.model.reach import Port

# It goes into a connect descriptor, which has no way to escape a bracket.
Service = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_.$#-]{1,255}$")]


class OracleSettings(ServerSettings):
    port: Port = Field(1521, description="The listener's port. One for TLS is often 2484.")
    password: Password = Field(description="That user's password.")
    service: Service = Field(description="The service's name, such as that of a PDB. Not a SID.")

    @property
    def lineage_address(self) -> DatabaseAddress:
        return DatabaseAddress(f"oracle://{self.authority}", self.service)
