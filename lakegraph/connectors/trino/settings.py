"""The settings of a Trino, in the config file or over the API."""

from collections import Counter
from typing import Annotated, ClassVar, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, PositiveInt, SecretStr, StringConstraints, model_validator

from lakegraph.connectors.contract import ConnectorSettings, RangerSettings
from lakegraph.connectors.engine import Metastore
from lakegraph.model.connections import DatabaseAddress
from lakegraph.model.settings import LocalPath, Settings, WebAddress, is_confidential
from lakegraph.runtime.oauth import OAuthClient

Folded = Annotated[str, StringConstraints(to_lower=True, min_length=1)]


class QualityStorageSettings(Settings):
    catalog: Folded
    schema_name: Folded = Field("cogrion_system", alias="schema")
    # The folder for the tables' files. Default: the schema's.
    location: str | None = None
    user: str
    token: SecretStr | None = None
    password: SecretStr | None = None
    client: OAuthClient | None = None

    @property
    def credentials(self) -> list[object]:
        return list(filter(None, [self.token, self.password, self.client]))


class TrinoSettings(ConnectorSettings):
    # The catalogs of an added Trino are registered on connections, which say what they share.
    file_only_keys: ClassVar = ["metastores"]
    file_defaults: ClassVar = {"identity": "forward"}

    url: WebAddress = Field(description="Its coordinator.")
    ca_file: LocalPath | None = Field(None, description="For a private CA, on the gateway's host.")
    identity: Literal["impersonate", "forward", "exchange"] = Field(
        "impersonate",
        description="How it learns who is asking. `forward` sends callers' tokens, and `exchange` "
        "tokens that the issuer gives for those.",
    )
    exchange_client: OAuthClient | None = Field(None, description="The client for `exchange`.")
    service_user: str = Field(
        "lakegraph", min_length=1, description="For the snapshot, bindings and impersonation."
    )
    service_token: SecretStr | None = Field(None, description="That user's token.")
    service_password: SecretStr | None = Field(None, description="Or that user's password.")
    service_client: OAuthClient | None = Field(
        None, description="Or the OAuth client that gets that user's tokens."
    )
    metastores: tuple[Metastore, ...] = Field((), description="Catalogs that share their tables.")
    max_concurrent_queries: PositiveInt = Field(
        16, description="How many metadata statements run at once."
    )
    quality_storage: QualityStorageSettings | None = Field(
        None, description="Where a copy of quality rules and results is kept."
    )
    ranger: RangerSettings | None = Field(None, description="The Ranger that guards it.")

    @property
    def lineage_address(self) -> DatabaseAddress:
        return DatabaseAddress(f"trino://{urlsplit(self.url).netloc}")

    @property
    def policy_engine(self) -> RangerSettings | None:
        return self.ranger

    @property
    def needs_issuer(self) -> bool:
        return self.identity != "impersonate"

    @property
    def forwards_tokens(self) -> bool:
        return self.identity == "forward"

    @property
    def acts_for_absent_users(self) -> bool:
        return self.identity == "impersonate"

    @property
    def storage_users(self) -> list[str]:
        return [self.quality_storage.user] if self.quality_storage else []

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        credentials = [self.service_token, self.service_password, self.service_client]
        if len(list(filter(None, credentials))) > 1:
            raise ValueError("set only one of service_token, service_password and service_client")
        storage = self.quality_storage
        if storage and (storage.user == self.service_user or len(storage.credentials) > 1):
            raise ValueError(
                "quality_storage needs a user of its own, with at most one of token, "
                "password and client"
            )
        sends_secrets = any(credentials) or (storage and storage.credentials) or self.needs_issuer
        if sends_secrets and not is_confidential(self.url):
            raise ValueError("url must use https, since tokens or passwords are sent to it")
        if (self.identity == "exchange") != bool(self.exchange_client):
            raise ValueError('identity = "exchange" and exchange_client go together')
        if self.ca_file and not self.ca_file.is_file():
            raise ValueError(f"ca_file: there is no file {self.ca_file}")
        if not all(metastore.catalogs for metastore in self.metastores):
            raise ValueError("each of metastores needs at least one catalog")
        shared = Counter(name for metastore in self.metastores for name in metastore.catalogs)
        for name, times in shared.items():
            if times > 1 or name != name.lower():
                raise ValueError(f"metastores must name the catalog {name} once, in lower case")
        return self
