"""The settings of a Flight SQL server."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, SecretStr, model_validator

from lakegraph.connectors.database.settings import Password, ServerSettings, Text
from lakegraph.model.connections import DatabaseAddress


def _fits_a_header(token: SecretStr) -> SecretStr:
    text = token.get_secret_value()
    if not (text.isascii() and text.isprintable()):
        raise ValueError("must be printable ASCII")
    return token


class FlightSqlSettings(ServerSettings):
    user: Text | None = Field(None, description="Who the gateway logs in as.")  # type: ignore[assignment]
    password: Password | None = Field(None, description="That user's password.")
    token: Annotated[SecretStr, AfterValidator(_fits_a_header)] | None = Field(
        None, description="A bearer token, in place of a user."
    )
    catalog: Text | None = Field(
        None, description="The catalog whose schemas are listed, if the server has catalogs."
    )
    dialect: Literal["standard", "duckdb", "datafusion"] = Field(
        "standard",
        description="The engine behind the server, which the protocol does not tell. With "
        "`standard` there are no samples, pattern rules or definitions of views.",
    )

    @property
    def lineage_address(self) -> DatabaseAddress:
        return DatabaseAddress(f"flightsql://{self.authority}", self.catalog)

    @model_validator(mode="after")
    def _has_one_login(self) -> Self:
        if bool(self.user) != bool(self.password):
            raise ValueError("user and password go together")
        if self.user and self.token:
            raise ValueError("set only one of user and token")
        return self
