"""The database or bucket behind a dataset's connection."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from lakegraph.platforms import platform_mentioned_in
from lakegraph.sources import loose
from lakegraph.sources.databases import ConnectionNaming, Database, database_at, naming_of, resolved
from lakegraph.sources.dataiku.settings import PLATFORM, DataikuSettings
from lakegraph.sources.dataiku.variables import filled_params, has_unknown
from lakegraph.sources.records import ReportedName
from lakegraph.sources.table_names import Naming

_DATABASE_TYPES = (
    *("MySQL", "Vertica", "Snowflake", "Redshift", "Greenplum", "Teradata", "Trino", "Oracle"),
    *("Netezza", "BigQuery", "Athena", "Databricks", "ClickHouse", "PostgreSQL", "AlloyDB"),
    *("DatabricksLakebase", "SQLServer", "Synapse", "FabricWarehouse", "SAPHANA", "hiveserver2"),
)
# The platform of each type of dataset or connection that has tables. JDBC can be any.
SQL_PLATFORMS = {each: platform_mentioned_in(each) or each.lower() for each in _DATABASE_TYPES}
SQL_PLATFORMS["JDBC"] = ""
BUCKET_TYPES = frozenset({"S3", "GCS", "Azure", "HDFS"})
_SCHEMES = {"S3": "s3", "GCS": "gs"}


class Connections:
    """As one project sees them, since their parameters can hold its variables."""

    def __init__(
        self, settings: DataikuSettings, listed: Mapping[str, Any], variables: Mapping[str, Any]
    ) -> None:
        self._settings = settings
        self._listed = listed
        self._variables = variables

    def database(self, name: str, type_: str) -> Database | None:
        platform = SQL_PLATFORMS.get(type_, "")
        found = _database(platform, self._params(name)) if name in self._listed else None
        if not found and platform and self._setting(name):
            found = Database(Naming(platform, None))
        found = resolved(self._settings.connections, name, found)
        if found and has_unknown(found.database, found.schema):
            return None
        return found

    def stand_in(self, name: str, type_: str) -> Database:
        """Keeps the tables of a connection that leads nobody knows where apart from all others."""
        namespace = f"{PLATFORM}://{self._settings.instance_name}/{quote(name, safe='') or '-'}"
        return Database(Naming(SQL_PLATFORMS.get(type_) or PLATFORM, namespace))

    def path(self, name: str, type_: str, own: Mapping[str, str]) -> ReportedName | None:
        """`own` has the dataset's parameters."""
        setting = self._setting(name)
        root = (setting and setting.namespace) or _root(type_, self._params(name), own)
        scheme, separator, rest = (root or "").partition("://")
        host, _, folder = rest.partition("/")
        if not separator or not (host or scheme == "file") or has_unknown(root):
            return None
        path = "/".join(filter(None, f"{folder}/{own.get('path', '')}".split("/")))
        return Naming(scheme, f"{scheme}://{host}").reported(f"/{path}")

    def _setting(self, name: str) -> ConnectionNaming | None:
        return naming_of(self._settings.connections, name)

    def _params(self, name: str) -> dict[str, str]:
        params = loose.mapping(loose.mapping(self._listed.get(name)).get("params"))
        kept = filled_params(params, self._variables)
        # The form keeps a URL that has been switched off.
        return kept if params.get("useURL") else {k: v for k, v in kept.items() if k != "url"}


def _database(platform: str, params: Mapping[str, str]) -> Database | None:
    database = params.get("db") or params.get("defaultCatalog")
    schema = params.get("defaultSchema")
    if platform == "bigquery":
        project = database or params.get("projectId")
        return Database(Naming(platform, None), project, schema) if project else None
    if url := params.get("url") or params.get("jdbcurl"):
        found = database_at(url)
    else:
        host = params.get("host", "")
        if instance := params.get("instance"):
            host += f"\\{instance}"
        elif port := params.get("port"):
            host += f":{port}"
        found = Database.on_host(platform, host, database or params.get("sid"))
    if not found or not found.naming.platform:
        return None
    if not found.naming.namespace or has_unknown(found.naming.namespace):
        return None
    # In Oracle, a user's own tables are in the schema of that name.
    login = params.get("user") if found.naming.platform == "oracle" else None
    return found._replace(schema=found.schema or schema or login)


def _root(type_: str, params: Mapping[str, str], own: Mapping[str, str]) -> str | None:
    """A connection that is restricted to one bucket can also be to a folder in it."""
    folder = params.get("chroot", "")
    if type_ in _SCHEMES and (bucket := params.get("chbucket") or own.get("bucket")):
        return f"{_SCHEMES[type_]}://{bucket}/{folder}"
    container = params.get("chcontainer") or own.get("container")
    if type_ == "Azure" and container and (account := params.get("storageAccount")):
        return f"abfss://{container}@{account}.dfs.core.windows.net/{folder}"
    root = params.get("root", "") if type_ == "HDFS" else ""
    # Only Azure's addresses have an @ that is not after a login.
    return root if "@" not in root or root.startswith(("abfs", "wasb")) else None
