from pydantic import Field, field_validator

from lakegraph.connectors.database.settings import ServerSettings
from lakegraph.model.connections import DatabaseAddress
from lakegraph.model.reach import Port


class ClickhouseSettings(ServerSettings):
    """The whole server is one catalog, and its databases are the schemas."""

    port: Port = Field(
        8443, description="The port of the HTTP interface, which is usually 8123 without TLS."
    )

    @field_validator("user")
    @classmethod
    def _fits_basic_authentication(cls, user: str) -> str:
        if ":" in user:
            raise ValueError("must not hold a colon")
        return user

    @property
    def lineage_address(self) -> DatabaseAddress:
        return DatabaseAddress(f"clickhouse://{self.authority}")
