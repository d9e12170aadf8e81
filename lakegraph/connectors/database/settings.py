"""The settings of a database server. A driver gets them one by one, and never as a URL."""

import ssl
from collections.abc import Callable
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, SecretStr, StringConstraints, model_validator

from lakegraph.connectors.contract import ConnectorSettings
from lakegraph.connectors.hosting import CatalogProperties, TrinoCatalog
from lakegraph.model.reach import Endpoint, Host, Port
from lakegraph.model.settings import LocalPath


def _without_nul(secret: SecretStr) -> SecretStr:
    if "\0" in secret.get_secret_value():
        raise ValueError("must not hold a NUL character")
    return secret


# Wire protocols end a value at a NUL, and would read what follows as another setting.
Text = Annotated[str, StringConstraints(pattern=r"^[^\x00-\x1f\x7f]+$", max_length=256)]
Password = Annotated[SecretStr, AfterValidator(_without_nul)]


class ServerSettings(ConnectorSettings):
    """A server's address, login and TLS mode. Each connector gives `port` its default."""

    host: Host = Field(description="The server's name or address.")
    port: Port = Field(description="The server's port.")
    user: Text = Field(description="Who the gateway logs in as.")
    password: Password | None = Field(None, description="That user's password.")
    tls: Literal["verify", "encrypt", "off"] = Field(
        "verify",
        description="`verify` checks the server's certificate and name. `encrypt` takes any "
        "certificate. `off` sends everything in the clear.",
    )
    ca_file: LocalPath | None = Field(
        None, description="The authorities that `verify` trusts, as PEM, instead of the system's."
    )

    @model_validator(mode="after")
    def _authorities_are_used(self) -> Self:
        if self.ca_file and self.tls != "verify":
            raise ValueError('ca_file is used only with tls = "verify"')
        return self

    @property
    def authority(self) -> str:
        """`host:port`, as a URL has it."""
        return str(Endpoint("host", self.host, self.port))

    @property
    def plain_password(self) -> str:
        return self.password.get_secret_value() if self.password else ""

    def tls_context(self) -> ssl.SSLContext | None:
        if self.tls == "off":
            return None
        if self.tls == "verify":
            return ssl.create_default_context(cafile=self.ca_file)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        return context


def jdbc_catalog(connector: str, url_of: Callable[[Any], str]) -> TrinoCatalog:
    """Describe the Trino catalog of a database, given a function from settings to a JDBC URL."""

    def add_properties(settings: ServerSettings, properties: CatalogProperties) -> None:
        properties.add(
            {
                "connection-url": url_of(settings),
                "connection-user": settings.user,
                "connection-password": properties.secret("password"),
                # Otherwise a table with a capital in its name is listed, and cannot be opened.
                "case-insensitive-name-matching": "true",
            }
        )

    return TrinoCatalog({None: connector}, add_properties)
