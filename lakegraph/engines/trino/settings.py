"""The keys of a `trino` engine."""

from collections import Counter
from typing import Literal, Self

from pydantic import PositiveInt, SecretStr, model_validator

from lakegraph.engines.contract import EngineSettings, Metastore
from lakegraph.model.settings import (
    ConfidentialAddress,
    LocalPath,
    Settings,
    WebAddress,
    is_confidential,
)


class ClientCredentials(Settings):
    token_url: ConfidentialAddress
    client_id: str
    client_secret: SecretStr
    scope: str | None = None


class TrinoSettings(EngineSettings):
    url: WebAddress
    ca_file: LocalPath | None = None
    identity: Literal["forward", "impersonate"] = "forward"
    service_user: str = "lakegraph"
    service_token: SecretStr | None = None
    service_password: SecretStr | None = None
    service_client: ClientCredentials | None = None
    metastores: tuple[Metastore, ...] = ()
    max_concurrent_queries: PositiveInt = 16

    @property
    def forwards_tokens(self) -> bool:
        return self.identity == "forward"

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        credentials = [self.service_token, self.service_password, self.service_client]
        if len(list(filter(None, credentials))) > 1:
            raise ValueError("set only one of service_token, service_password and service_client")
        if (any(credentials) or self.forwards_tokens) and not is_confidential(self.url):
            raise ValueError("url must use https, since tokens or passwords are sent to it")
        if self.ca_file and not self.ca_file.is_file():
            raise ValueError(f"ca_file: there is no file {self.ca_file}")
        if not all(metastore.catalogs for metastore in self.metastores):
            raise ValueError("each of metastores needs at least one catalog")
        shared = Counter(name for metastore in self.metastores for name in metastore.catalogs)
        for name, times in shared.items():
            if times > 1 or name != name.lower():
                raise ValueError(f"metastores must name the catalog {name} once, in lower case")
        return self
