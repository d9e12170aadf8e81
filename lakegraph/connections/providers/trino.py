"""A Trino that is not in the config file. It serves only the catalogs that are bound to it."""

import asyncio
from contextlib import closing
from typing import Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, SecretStr, ValidationError, model_validator

from lakegraph.connections.providers.contract import (
    Call,
    ConnectionSettings,
    ConnectorContext,
    Place,
    ProviderKind,
    TestedAgainst,
)
from lakegraph.engines.contract import Service
from lakegraph.engines.registry import ConfiguredEngine
from lakegraph.engines.trino.settings import TrinoSettings
from lakegraph.model.connections import ProviderRole
from lakegraph.model.settings import LocalPath, WebAddress


class TrinoConnectionSettings(ConnectionSettings):
    url: WebAddress = Field(description="Its coordinator.")
    ca_file: LocalPath | None = Field(None, description="For a private CA, on the gateway's host.")
    identity: Literal["impersonate", "forward"] = Field(
        "impersonate", description="How it learns who is asking. `forward` sends callers' tokens."
    )
    service_user: str = Field(
        "lakegraph", min_length=1, description="For the snapshot, bindings and impersonation."
    )
    service_token: SecretStr | None = Field(None, description="That user's token.")
    service_password: SecretStr | None = Field(None, description="Or that user's password.")

    @property
    def place(self) -> Place:
        return Place(f"trino://{urlsplit(self.url).netloc}")

    def of_engine(self) -> TrinoSettings:
        return TrinoSettings(kind="trino", **dict(self))

    @model_validator(mode="after")
    def _suits_an_engine(self) -> Self:
        try:
            self.of_engine()
        except ValidationError as error:
            raise ValueError(error.errors()[0]["msg"].removeprefix("Value error, ")) from None
        return self


class TrinoProbe:
    def __init__(
        self, settings: TrinoConnectionSettings, connector_context: ConnectorContext
    ) -> None:
        self._settings = settings
        self._name = connector_context.name

    def test(self, call: Call) -> str:
        engine = ConfiguredEngine.connect(self._name, self._settings.of_engine())
        with closing(engine.client) as client:
            asyncio.run(engine.within(call.seconds, client.list_catalogs(Service.IDENTITY)))
        return f"Trino, as {self._settings.service_user}"

    def close(self) -> None:
        """It keeps nothing open."""


TRINO = ProviderKind(
    kind="trino",
    title="Trino",
    platform="trino",
    settings=TrinoConnectionSettings,
    role=ProviderRole.FEDERATED,
    connect=TrinoProbe,
    tested_against=TestedAgainst.REAL,
    engine_settings=TrinoConnectionSettings.of_engine,
)
