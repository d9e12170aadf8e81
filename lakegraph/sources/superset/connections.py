"""Finds the real database, catalog and schema behind a Superset dataset."""

from typing import NamedTuple
from urllib.parse import quote

from lakegraph.sources.databases import (
    Database,
    database_at,
    platform_named,
    resolved,
)
from lakegraph.sources.superset.content import Connection, Dataset
from lakegraph.sources.superset.settings import PLATFORM, SupersetSettings
from lakegraph.sources.table_names import Naming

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


class Location(NamedTuple):
    """The database behind a dataset, and any warning about it."""

    database: Database
    # What the user must set so that its tables match those that other tools name.
    complaint: str | None = None


def locate(dataset: Dataset, settings: SupersetSettings) -> Location:
    connection = dataset.connection
    found = _declared_database(connection)
    database = resolved(settings.connections, connection.name, found)
    key = f'connections."{connection.name}"'
    if database is None or (database is found and not _is_addressed(database)):
        own = quote(".".join(filter(None, (connection.name, settings.server))), safe="")
        naming = Naming(found.naming.platform if found else PLATFORM, f"{PLATFORM}://{own}")
        database = _within(Database(naming), dataset)
        return Location(database, f"A database's address is not known. Set {key}.namespace.")
    database = _within(database, dataset)
    complaint = None
    if database.naming.platform in _WITH_CATALOGS and not database.database:
        complaint = f"A dataset's catalog is not known. Set {key}.database."
    elif not dataset.sql and not (database.defaults and all(database.defaults)):
        complaint = f"A dataset's schema is not known. Set {key}.schema."
    if found and found.naming.dialect and found.naming.dialect != database.naming.dialect:
        # The dataset's SQL is still in the dialect of the engine that Superset queries.
        namespace = database.naming.reported_namespace
        database = database._replace(naming=Naming(found.naming.platform, namespace))
    return Location(database, complaint)


def _declared_database(connection: Connection) -> Database | None:
    found = database_at(connection.uri or "")
    if found is None:
        platform = platform_named(connection.backend or "")
        return Database(Naming(platform, None)) if platform else None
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
    catalog, _, own = (database.database or "").rpartition(".")
    catalog = dataset.catalog or catalog
    is_external = catalog != _INTERNAL_CATALOGS.get(naming.platform, catalog)
    return Database(naming, catalog or None if is_external else None, schema or own or None)
