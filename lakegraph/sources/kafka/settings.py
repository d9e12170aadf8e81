"""The settings of the `kafka` source."""

import re
from typing import Self

from pydantic import Field, SecretStr, field_validator, model_validator

from lakegraph.model.limits import Limits
from lakegraph.model.settings import LocalPath, WebAddress
from lakegraph.runtime.http import WebApi, WebSettings
from lakegraph.sources.databases import ConnectionNaming
from lakegraph.sources.file_settings import FileSettings
from lakegraph.sources.table_names import Namespace

_TOOLS = {"registry": "Schema Registry", "connect": "Kafka Connect"}


class KafkaSettings(FileSettings, WebSettings):
    namespace: Namespace = "kafka"
    path: LocalPath | None = None
    registry_url: WebAddress | None = None
    registry_user: str | None = None
    registry_password: SecretStr | None = None
    registry_token: SecretStr | None = None
    connect_url: WebAddress | None = None
    connect_user: str | None = None
    connect_password: SecretStr | None = None
    connect_token: SecretStr | None = None
    connections: dict[str, ConnectionNaming] = Field(default_factory=dict)
    non_routing_transforms: tuple[str, ...] = ()

    @field_validator("namespace")
    @classmethod
    def _names_one_broker(cls, text: str) -> str:
        if not re.fullmatch(r"kafka(://[^,/]+)?", text):
            raise ValueError("must look like kafka://broker:9092, with one broker")
        return text

    @model_validator(mode="after")
    def _has_something_to_read(self) -> Self:
        if not (self.path or self.registry_url or self.connect_url):
            raise ValueError("set path, registry_url or connect_url")
        for server in _TOOLS:
            url, user, password, token = self._access(server)
            if (user or password or token) and not url:
                raise ValueError(f"{server}_url is missing")
            if bool(user) != bool(password) or (user and token):
                raise ValueError(f"set {server}_user with {server}_password, or {server}_token")
        return self

    def api(self, server: str, limits: Limits) -> WebApi:
        """For `registry` or `connect`."""
        url, user, password, token = self._access(server)
        headers = {"Authorization": f"Bearer {token.get_secret_value()}"} if token else None
        auth = (user, password.get_secret_value()) if user and password else None
        return WebApi(_TOOLS[server], url, self, limits, headers=headers, auth=auth)

    def _access(self, server: str) -> tuple[str, str | None, SecretStr | None, SecretStr | None]:
        keys = ("url", "user", "password", "token")
        url, user, password, token = (getattr(self, f"{server}_{key}") for key in keys)
        return url or "", user, password, token
