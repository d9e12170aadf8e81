"""Which instance or folder is read, and what it does not say itself."""

from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import Field, SecretStr, StringConstraints, model_validator

from lakegraph.model.settings import LocalPath, Name, WebAddress
from lakegraph.runtime.http import WebSettings
from lakegraph.sources.databases import ConnectionNaming
from lakegraph.sources.file_settings import FileSettings

PLATFORM = "dataiku"
ProjectKey = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_]+$")]


class DataikuSettings(FileSettings, WebSettings):
    url: WebAddress | None = None
    api_key: SecretStr | None = None
    path: LocalPath | None = None
    projects: tuple[ProjectKey, ...] = ()
    project_key: ProjectKey | None = None
    instance: Name | None = None
    connections: dict[str, ConnectionNaming] = Field(default_factory=dict)
    variables: dict[str, str] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _has_one_input(self) -> Self:
        if (self.url is None) == (self.path is None):
            raise ValueError("give either url or path")
        if bool(self.url) != bool(self.api_key):
            raise ValueError("url and api_key go together")
        if self.url and self.project_key:
            raise ValueError("project_key is for a path. To choose projects, set projects")
        return self

    @property
    def instance_name(self) -> str:
        return self.instance or urlsplit(self.url or "").netloc.lower() or "default"
