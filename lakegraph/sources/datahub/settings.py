"""The settings of the `datahub` source, and the checkpoint that it keeps between syncs."""

import re
from collections.abc import Collection
from contextlib import suppress
from typing import Annotated, Any, NamedTuple, Self

from pydantic import (
    BaseModel,
    Field,
    SecretStr,
    StringConstraints,
    ValidationError,
    model_validator,
)

from lakegraph.model.settings import Interval, LocalPath, WebAddress
from lakegraph.model.urn import DEFAULT_ENV, UrnScheme
from lakegraph.runtime.http import WebSettings
from lakegraph.sources.file_settings import FileSettings
from lakegraph.sources.table_names import Namespace

_KEY = re.compile(r"([^/@\s]+)(?:/([^@]+))?(?:@([A-Za-z_]+))?")


class Deployment(NamedTuple):
    """One system of a platform, as DataHub tells it from the others."""

    platform: str
    # This is empty if it has no platform instance.
    instance: str
    env: str

    @property
    def folded(self) -> "Deployment":
        return self._replace(instance=self.instance.lower())


class DataHubSettings(FileSettings, WebSettings):
    url: WebAddress | None = None
    token: SecretStr | None = None
    path: LocalPath | None = None
    env: Annotated[str, StringConstraints(to_upper=True, pattern=r"^[A-Za-z_]+$")] = DEFAULT_ENV
    namespaces: dict[str, Namespace] = Field(default_factory=dict)
    # With 0, every sync reads everything.
    full_read_interval_seconds: Interval = 86_400
    write_back: bool = False

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        if (self.url is None) == (self.path is None):
            raise ValueError("needs either url or path")
        if self.write_back and self.url is None:
            raise ValueError("write_back needs url")
        if not all(map(_KEY.fullmatch, self.namespaces)):
            raise ValueError("namespaces: a key must look like mysql, mysql/eu or mysql/eu@DEV")
        envs: dict[str, str] = {}
        for deployment, namespace in self.mapped.items():
            if envs.setdefault(namespace.lower(), deployment.env) != deployment.env:
                raise ValueError("namespaces: two environments cannot have one namespace")
        return self

    def beside(self, engines: Collection[UrnScheme]) -> Self:
        """Return the settings with the one `env` that all the engines have, unless it is set."""
        envs = {engine.env for engine in engines}
        if "env" in self.model_fields_set or len(envs) != 1:
            return self
        return self.model_copy(update={"env": envs.pop()})

    @property
    def mapped(self) -> dict[Deployment, str]:
        return {
            Deployment(key[1], key[2] or "", (key[3] or self.env).upper()): namespace
            for text, namespace in self.namespaces.items()
            if (key := _KEY.fullmatch(text))
        }


class SyncState(BaseModel):
    """The checkpoint that one sync leaves for the next."""

    # Times and offsets in the change log, back to one that the search index has caught up with.
    trail: list[tuple[float, str]] = []
    full_read_at: float = 0
    deployments: list[Deployment] = []
    engines: list[Deployment] = []
    entangled: list[str] = []
    had_entities: bool = False

    @classmethod
    def of(cls, checkpoint: Any) -> Self:
        with suppress(ValidationError):
            return cls.model_validate(checkpoint)
        return cls()
