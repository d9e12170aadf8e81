"""The settings of the `informatica` source, and the names of what each connection leads to."""

import re
from typing import NamedTuple, Self
from urllib.parse import quote

from pydantic import Field, PositiveFloat, SecretStr, model_validator

from lakegraph.model.settings import LocalPath, WebAddress
from lakegraph.platforms import FILE_SYSTEMS, canonical_platform, platform_mentioned_in
from lakegraph.runtime.http import WebSettings
from lakegraph.sources.databases import (
    ConnectionOverride,
    Database,
    Overrides,
    apply_override,
    find_override,
)
from lakegraph.sources.file_settings import FileSettings
from lakegraph.sources.informatica.syntax import UNBOUND, key_of
from lakegraph.sources.records import ReportedName
from lakegraph.sources.table_names import TableNamer

PLATFORM = "informatica"


class InformaticaSettings(FileSettings, WebSettings):
    path: LocalPath | None = None
    url: WebAddress | None = None
    user: str | None = None
    password: SecretStr | None = None
    # The time allowed for all the export jobs of one sync.
    export_seconds: PositiveFloat = 900
    connections: dict[str, ConnectionOverride] = Field(default_factory=dict)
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


class _BoundNamer(TableNamer):
    """Gives no name to a table whose name holds an unbound parameter."""

    def reported(self, name: str) -> ReportedName | None:
        return None if UNBOUND in name.lower() else super().reported(name)


class _InternalNamer(_BoundNamer):
    """Folds case itself, since the gateway does that only for the platforms that it knows."""

    def reported(self, name: str) -> ReportedName | None:
        keeps_case = self.platform in ("mysql", "bigquery")
        return super().reported(name if keeps_case else name.upper())


class Connection(NamedTuple):
    """A connection, by its name in Informatica, and the database that it leads to."""

    name: str
    database: Database
    # False where its datasets are in a namespace of Informatica's own.
    is_resolved: bool

    @property
    def holds_files(self) -> bool:
        return canonical_platform(self.database.naming.platform) in FILE_SYSTEMS

    def file(self, path: str) -> ReportedName | None:
        return TableNamer(*self.database.naming).reported(re.sub(r"[\\/]+", "/", path))


def internal_namespace(*parts: str) -> str:
    return f"{PLATFORM}://{'.'.join(quote(part, safe='$') for part in parts)}"


def connection(
    named: Overrides, name: str, kind: str, found: Database | None = None, scope: str | None = None
) -> Connection:
    """Resolve a connection. `scope` sets apart a name that can mean another one elsewhere."""
    platform = platform_mentioned_in(kind)
    hint = Database(TableNamer(platform)) if platform else None
    is_named = find_override(named, name) is not None
    if database := apply_override(named, name, found or (hint if is_named else None)):
        return Connection(name, database._replace(naming=_BoundNamer(*database.naming)), True)
    namespace = internal_namespace(name, scope) if scope else internal_namespace(name)
    return Connection(name, Database(_InternalNamer(platform or PLATFORM, namespace)), False)
