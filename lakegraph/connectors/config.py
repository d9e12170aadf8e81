"""A connection's checked configuration, whether it comes from the config file or the API."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated
from urllib.parse import quote, quote_plus

from pydantic import PositiveInt, SecretBytes, SecretStr, StringConstraints

from lakegraph.connectors.contract import (
    Connector,
    ConnectorContext,
    ConnectorSettings,
    RangerSettings,
)
from lakegraph.model.connections import DatabaseAddress
from lakegraph.model.entities import TableFormat
from lakegraph.model.grants import Grant
from lakegraph.model.reach import leaves
from lakegraph.model.settings import Name, Settings, WebAddress
from lakegraph.model.text import made_storable
from lakegraph.model.urn import DEFAULT_ENV, UrnScheme

CAUSE_CHARACTERS = 500


class Superset(Settings):
    url: WebAddress
    # Superset's own id for its connection to this engine.
    database_id: PositiveInt


class EngineOptions(Settings):
    """The keys that every `[engines.NAME]` section has, besides its connector's settings."""

    kind: str
    exclude_catalogs: tuple[str, ...] = ()
    catalog_prefix: Annotated[str, StringConstraints(pattern=r"^[a-z0-9_-]*$")] = ""
    workspaces: tuple[str, ...] | None = None
    env: Annotated[str, StringConstraints(to_upper=True, pattern=r"^[A-Za-z_]+$")] = DEFAULT_ENV
    platform_instance: Name | None = None
    superset: Superset | None = None
    # Scheduled rules run as this user, and not as their authors.
    quality_user: Annotated[str, StringConstraints(pattern=r"^\S(.*\S)?$")] | None = None

    def excludes(self, catalog: str) -> bool:
        return catalog.lower() in map(str.lower, self.exclude_catalogs)


class DirectEngineOptions(EngineOptions):
    """The options of a section whose connector gives a client, to which the gateway adds grants."""

    grants: tuple[Grant, ...] = ()


@dataclass(frozen=True, eq=False)
class ConnectionConfig:
    """A connector with the settings of one connection, secrets included."""

    connector: Connector
    settings: ConnectorSettings
    context: ConnectorContext
    # A connection that was added over the API has the defaults.
    options: EngineOptions
    ranger: RangerSettings | None = None

    @property
    def scheme(self) -> UrnScheme:
        platform = self.connector.platform
        platform = platform if isinstance(platform, str) else platform(self.settings)
        return UrnScheme(platform, self.options.env, self.options.platform_instance)

    @property
    def addresses(self) -> list[DatabaseAddress]:
        """Its own address, followed by those in `namespaces`."""
        address = self.settings.lineage_address
        database = address and address.database
        others = (DatabaseAddress(each, database) for each in self.settings.namespaces)
        return list(dict.fromkeys(filter(None, [address, *others])))

    @property
    def takes_grants(self) -> bool:
        """Whether the gateway's grants decide who sees its catalogs through a direct engine."""
        return self.connector.reads_metadata and not self.settings.acts_as_caller

    @property
    def declared_grants(self) -> tuple[Grant, ...]:
        return self.options.grants if isinstance(self.options, DirectEngineOptions) else ()

    @property
    def declared_catalogs(self) -> Mapping[str, TableFormat | None]:
        """The catalogs that a section of the config file registers. An engine lists its own."""
        name, formats = self.context.name, self.connector.table_formats
        named: Mapping[str, TableFormat | None]
        named = {f"{name}_{each.lower()}": each for each in formats} or {name: None}
        return {
            self.options.catalog_prefix + catalog: table_format
            for catalog, table_format in named.items()
            if not (self.connector.is_engine or self.options.excludes(catalog))
        }

    @property
    def secret_keys(self) -> set[str]:
        fields = type(self.settings).model_fields
        return {fields[key].alias or key for key, value in self.settings if [*secrets_in(value)]}

    def redact(self, text: str) -> str:
        """Take this connection's secrets out of another system's message, and shorten it."""
        for secret in sorted(filter(None, secrets_in(self.settings)), key=len, reverse=True):
            in_sql, in_python = secret.replace("'", "''"), repr(secret)[1:-1]
            for spelling in (in_sql, in_python, quote(secret, safe=""), quote_plus(secret), secret):
                text = text.replace(spelling, "***")
        return made_storable(" ".join(text.split())[:CAUSE_CHARACTERS])


def secrets_in(settings: object) -> Iterator[str]:
    for _, value in leaves(settings):
        if isinstance(value, SecretStr):
            yield value.get_secret_value()
        elif isinstance(value, SecretBytes):
            yield value.get_secret_value().decode(errors="replace")
