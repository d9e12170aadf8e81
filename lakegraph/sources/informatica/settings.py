"""The keys of an `informatica` source."""

from typing import Self

from pydantic import Field, PositiveFloat, SecretStr, model_validator

from lakegraph.model.settings import LocalPath, WebAddress
from lakegraph.runtime.http import WebSettings
from lakegraph.sources.databases import ConnectionNaming
from lakegraph.sources.file_settings import FileSettings
from lakegraph.sources.informatica.parameters import key_of


class InformaticaSettings(FileSettings, WebSettings):
    path: LocalPath | None = None
    url: WebAddress | None = None
    user: str | None = None
    password: SecretStr | None = None
    # For all the export jobs of one reading.
    export_seconds: PositiveFloat = 900
    connections: dict[str, ConnectionNaming] = Field(default_factory=dict)
    parameters: dict[str, str | int] = Field(default_factory=dict)

    @property
    def values(self) -> dict[str, str]:
        return {key_of(name): str(value) for name, value in self.parameters.items()}

    @model_validator(mode="after")
    def _has_one_input(self) -> Self:
        if (self.path is None) == (self.url is None):
            raise ValueError("set either path, for exported files, or url, for IICS")
        if self.url and not (self.user and self.password):
            raise ValueError("url needs user and password")
        return self
