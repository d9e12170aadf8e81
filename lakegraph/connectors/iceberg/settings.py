"""The settings of an Iceberg REST catalog, and each product's defaults for them."""

from typing import Annotated, ClassVar, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, SecretStr, StringConstraints, model_validator

from lakegraph.connectors.metastores import HttpsSettings, StorageSettings
from lakegraph.model.connections import DatabaseAddress
from lakegraph.model.settings import WebAddress
from lakegraph.runtime.oauth import OAuthClient

# What the protocol's clients ask for unless they are told otherwise.
USUAL_SCOPE = "catalog"
_DATABRICKS = (".databricks.com", ".azuredatabricks.net", ".databricks.us")


def _base(url: str) -> str:
    if "?" in url or "#" in url or " " in url or not url.isprintable():
        raise ValueError("must have no query, fragment or space")
    return url.rstrip("/")


BaseAddress = Annotated[WebAddress, AfterValidator(_base)]
Text = Annotated[str, StringConstraints(pattern=r"^[^\x00-\x1f\x7f]+$")]


class IcebergSettings(StorageSettings, HttpsSettings):
    has_token_endpoint: ClassVar[bool] = True

    url: BaseAddress = Field(description="The catalog's address, up to but without /v1.")
    warehouse: Text | None = Field(None, description="Which of the server's warehouses.")
    prefix: Text | None = Field(
        None, description="What follows /v1 in its paths, if the server does not say."
    )
    token: SecretStr | None = Field(None, description="A bearer token, in place of a client.")
    client_id: Text | None = Field(None, description="For OAuth2's client credentials flow.")
    client_secret: SecretStr | None = Field(None, description="The secret of client_id.")
    token_url: WebAddress | None = Field(
        None, description="Where the client gets its tokens, if not from the catalog itself."
    )
    scope: Text = Field(USUAL_SCOPE, description="What the client asks for.")

    @property
    def lineage_address(self) -> DatabaseAddress:
        """The address includes the warehouse, since one server holds many."""
        return DatabaseAddress(self.rest_url, self.warehouse or self.prefix)

    @property
    def rest_url(self) -> str:
        return self.url if urlsplit(self.url).path else self.url + self.usual_path

    @property
    def usual_path(self) -> str:
        return ""

    @property
    def usual_token_url(self) -> str:
        return f"{self.rest_url}/v1/oauth/tokens"

    @property
    def login_url(self) -> str:
        return self.token_url or self.usual_token_url

    @property
    def oauth_client(self) -> OAuthClient | None:
        """The client login. It goes to `login_url`, whichever endpoint the catalog recommends."""
        if not (self.client_id and self.client_secret):
            return None
        # These are checked already, and `allow_plain_http` may have let an http address through.
        return OAuthClient.model_construct(
            token_url=self.login_url,
            client_id=self.client_id,
            client_secret=self.client_secret,
            scope=self.scope,
            ca_file=self.ca_file,
        )

    @model_validator(mode="after")
    def _can_log_in(self) -> Self:
        if bool(self.client_id) != bool(self.client_secret):
            raise ValueError("client_id and client_secret go together")
        if self.token and self.client_id:
            raise ValueError("set only one of token and client_id")
        if self.token_url and not self.client_id:
            raise ValueError("token_url needs client_id and client_secret")
        if self.client_id and not (self.token_url or self.has_token_endpoint):
            raise ValueError("client_id needs token_url, since this catalog issues no tokens")
        if self.token or self.client_id:
            self.require_https("url", "token_url")
        return self


class PolarisSettings(IcebergSettings):
    usual_path: ClassVar[str] = "/api/catalog"
    url: BaseAddress = Field(description="The server. With no path, /api/catalog is added.")
    warehouse: Text = Field(description="The name of the Polaris catalog.")
    scope: Text = Field("PRINCIPAL_ROLE:ALL", description="The principal role to act in.")


class NessieSettings(IcebergSettings):
    usual_path: ClassVar[str] = "/iceberg"
    has_token_endpoint: ClassVar[bool] = False

    url: BaseAddress = Field(
        description="The server. With no path, /iceberg is added, which is the default branch. "
        "Another is /iceberg/<branch>."
    )


class LakekeeperSettings(IcebergSettings):
    usual_path: ClassVar[str] = "/catalog"
    has_token_endpoint: ClassVar[bool] = False

    url: BaseAddress = Field(description="The server. With no path, /catalog is added.")
    warehouse: Text = Field(description="Its name, or <project id>/<name>.")
    scope: Text = Field("lakekeeper", description="What the client asks for.")


class UnitySettings(IcebergSettings):
    url: BaseAddress = Field(
        description="The server or workspace. With no path, /api/2.1/unity-catalog/iceberg is "
        "added, or on Databricks /api/2.1/unity-catalog/iceberg-rest."
    )
    warehouse: Text = Field(description="The name of the Unity catalog.")
    scope: Text = Field("all-apis", description="What the client asks for.")

    @property
    def usual_path(self) -> str:
        is_databricks = (urlsplit(self.url).hostname or "").endswith(_DATABRICKS)
        return f"/api/2.1/unity-catalog/{'iceberg-rest' if is_databricks else 'iceberg'}"

    @property
    def usual_token_url(self) -> str:
        return urlsplit(self.url)._replace(path="/oidc/v1/token").geturl()
