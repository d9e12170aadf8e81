"""The settings of the `superset` source, and the ids and links that follow from them."""

from collections.abc import Iterator
from typing import Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, SecretStr, model_validator

from lakegraph.model.entities import EntityKind
from lakegraph.model.reach import Endpoint
from lakegraph.model.settings import LocalPath, Name, WebAddress
from lakegraph.runtime.http import WebSettings
from lakegraph.sources import loose
from lakegraph.sources.databases import ConnectionNaming
from lakegraph.sources.file_settings import FileSettings
from lakegraph.sources.records import AssetName
from lakegraph.sources.table_names import SettingText

PLATFORM = "superset"


class SupersetSettings(FileSettings, WebSettings):
    url: WebAddress | None = None
    user: SettingText | None = None
    password: SecretStr | None = None
    provider: Literal["db", "ldap"] = "db"
    path: LocalPath | None = None
    public_url: WebAddress | None = None
    instance: Name | None = None
    connections: dict[str, ConnectionNaming] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _has_one_input(self) -> Self:
        if (self.url is None) == (self.path is None):
            raise ValueError("needs either url, for a server, or path, for an export")
        if self.url and not (self.user and self.password):
            raise ValueError("url needs user and password")
        return self

    def endpoints(self) -> Iterator[Endpoint]:
        """`public_url` is only put into links, and is never called."""
        return (each for each in super().endpoints() if each.key != "public_url")

    @property
    def server(self) -> str:
        """Sets ids apart, since an import copies UUIDs from one server to another."""
        address = urlsplit(self.public_url or self.url or "")
        host = address.netloc.lower().removesuffix(":443" if address.scheme == "https" else ":80")
        return self.instance or host + address.path.rstrip("/")

    def asset(self, kind: EntityKind, key: str) -> AssetName:
        return AssetName(kind, PLATFORM, f"{self.server}/{key}" if self.server else key)

    def link(self, path: str) -> str | None:
        address = self.public_url or self.url
        return loose.link(address.rstrip("/") + path) if address else None
