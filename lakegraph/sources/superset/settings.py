"""The settings of the `superset` source, and the real database behind each dataset."""

from collections.abc import Iterator
from typing import Literal, Self
from urllib.parse import quote, urlsplit

from pydantic import Field, SecretStr, model_validator

from lakegraph.model.entities import EntityKind
from lakegraph.model.reach import Endpoint
from lakegraph.model.settings import LocalPath, Name, WebAddress
from lakegraph.runtime.http import WebSettings
from lakegraph.sources import coerce
from lakegraph.sources.databases import (
    ConnectionOverride,
    Database,
    apply_override,
    database_at,
    platform_named,
)
from lakegraph.sources.file_settings import FileSettings
from lakegraph.sources.records import AssetName
from lakegraph.sources.superset.content import Connection, Dataset
from lakegraph.sources.table_names import SettingText, TableNamer

PLATFORM = "superset"

# On these platforms, a table's name starts with a catalog.
_WITH_CATALOGS = frozenset(
    {"athena", "bigquery", "databricks", "mssql", "postgres", "presto", "redshift", "snowflake"}
    | {"trino"}
)
# On these platforms, the URI's path is an endpoint and names no database.
_WITH_ENDPOINTS = frozenset({"databricks", "dremio", "drill", "druid", "elasticsearch", "pinot"})
# On these platforms, Superset runs a virtual dataset's query in the login's own schema, whichever
# schema the dataset has.
_WITH_FIXED_SCHEMAS = frozenset({"bigquery", "mssql", "oracle", "redshift", "teradata"})
# These platforms name tables `database.table`, except in an external catalog.
_INTERNAL_CATALOGS = {"doris": "internal", "starrocks": "default_catalog"}


class SupersetSettings(FileSettings, WebSettings):
    url: WebAddress | None = None
    user: SettingText | None = None
    password: SecretStr | None = None
    provider: Literal["db", "ldap"] = "db"
    path: LocalPath | None = None
    public_url: WebAddress | None = None
    instance: Name | None = None
    connections: dict[str, ConnectionOverride] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _has_one_input(self) -> Self:
        if (self.url is None) == (self.path is None):
            raise ValueError("needs either url, for a server, or path, for an export")
        if self.url and not (self.user and self.password):
            raise ValueError("url needs user and password")
        return self

    def endpoints(self) -> Iterator[Endpoint]:
        """List the addresses that are called. `public_url` is only put into links."""
        return (each for each in super().endpoints() if each.key != "public_url")

    @property
    def server(self) -> str:
        """The prefix that sets ids apart, since an import copies UUIDs between servers."""
        address = urlsplit(self.public_url or self.url or "")
        host = address.netloc.lower().removesuffix(":443" if address.scheme == "https" else ":80")
        return self.instance or host + address.path.rstrip("/")

    def asset(self, kind: EntityKind, key: str) -> AssetName:
        return AssetName(kind, PLATFORM, f"{self.server}/{key}" if self.server else key)

    def link(self, path: str) -> str | None:
        address = self.public_url or self.url
        return coerce.link(address.rstrip("/") + path) if address else None


def locate(dataset: Dataset, settings: SupersetSettings) -> tuple[Database, str | None]:
    """Return a dataset's database, and what to set if its tables would join no other tool's."""
    connection = dataset.connection
    found = _declared_database(connection)
    database = apply_override(settings.connections, connection.name, found)
    key = f'connections."{connection.name}"'
    if database is None or (database is found and not _is_addressed(database)):
        host = quote(".".join(filter(None, (connection.name, settings.server))), safe="")
        naming = TableNamer(found.naming.platform if found else PLATFORM, f"{PLATFORM}://{host}")
        database = _within(Database(naming), dataset)
        return database, f"A database's address is not known. Set {key}.namespace."
    database = _within(database, dataset)
    warning = None
    if database.naming.platform in _WITH_CATALOGS and not database.database:
        warning = f"A dataset's catalog is not known. Set {key}.database."
    elif not dataset.sql and not (database.defaults and all(database.defaults)):
        warning = f"A dataset's schema is not known. Set {key}.schema."
    if found and found.naming.dialect and found.naming.dialect != database.naming.dialect:
        # The dataset's SQL is still in the dialect of the engine that Superset queries.
        namespace = database.naming.reported_namespace
        database = database._replace(naming=TableNamer(found.naming.platform, namespace))
    return database, warning


def _declared_database(connection: Connection) -> Database | None:
    found = database_at(connection.uri or "")
    if found is None:
        platform = platform_named(connection.backend or "")
        return Database(TableNamer(platform)) if platform else None
    if found.naming.platform == "athena":
        return found._replace(database="awsdatacatalog", schema=found.database)
    return Database(found.naming) if found.naming.platform in _WITH_ENDPOINTS else found


def _is_addressed(database: Database) -> bool:
    """Check whether the database's address is known. BigQuery needs none, as it has no hosts."""
    return database.naming.namespace is not None or database.naming.platform == "bigquery"


def _within(database: Database, dataset: Dataset) -> Database:
    naming, schema = database.naming, dataset.schema or database.schema
    if dataset.sql and naming.platform in _WITH_FIXED_SCHEMAS:
        schema = database.schema
    if len(naming.defaults("database", None)) > 1:
        return Database(naming, dataset.catalog or database.database, schema)
    # What these platforms call a database, Superset calls a schema.
    catalog, _, name = (database.database or "").rpartition(".")
    catalog = dataset.catalog or catalog
    is_external = catalog != _INTERNAL_CATALOGS.get(naming.platform, catalog)
    return Database(naming, catalog or None if is_external else None, schema or name or None)
