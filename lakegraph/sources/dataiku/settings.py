"""The settings of the `dataiku` source, and the database or bucket behind each connection."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Self
from urllib.parse import quote, urlsplit

from pydantic import Field, SecretStr, StringConstraints, model_validator

from lakegraph.model.settings import LocalPath, Name, WebAddress
from lakegraph.platforms import platform_mentioned_in
from lakegraph.runtime.http import WebSettings
from lakegraph.sources import coerce
from lakegraph.sources.databases import (
    ConnectionOverride,
    Database,
    apply_override,
    database_at,
    find_override,
)
from lakegraph.sources.dataiku.documents import filled_params, has_unknown
from lakegraph.sources.file_settings import FileSettings
from lakegraph.sources.records import ReportedName
from lakegraph.sources.table_names import TableNamer

PLATFORM = "dataiku"
ProjectKey = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_]+$")]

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


class DataikuSettings(FileSettings, WebSettings):
    url: WebAddress | None = None
    api_key: SecretStr | None = None
    path: LocalPath | None = None
    projects: tuple[ProjectKey, ...] = ()
    project_key: ProjectKey | None = None
    instance: Name | None = None
    connections: dict[str, ConnectionOverride] = Field(default_factory=dict)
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


@dataclass
class Connections:
    """An instance's connections as one project sees them, since they can use its variables."""

    settings: DataikuSettings
    # The connections that DSS lists, by name.
    listed: Mapping[str, Any]
    variables: Mapping[str, Any]

    def database(self, name: str, type_: str) -> Database | None:
        platform = SQL_PLATFORMS.get(type_, "")
        found = _database(platform, self._params(name)) if name in self.listed else None
        if not found and platform and find_override(self.settings.connections, name):
            found = Database(TableNamer(platform))
        found = apply_override(self.settings.connections, name, found)
        return None if found and has_unknown(found.database, found.schema) else found

    def placeholder(self, name: str, type_: str) -> Database:
        """Return a database that keeps an unknown connection's tables apart from all others."""
        namespace = f"{PLATFORM}://{self.settings.instance_name}/{quote(name, safe='') or '-'}"
        return Database(TableNamer(SQL_PLATFORMS.get(type_) or PLATFORM, namespace))

    def path(self, name: str, type_: str, dataset: Mapping[str, str]) -> ReportedName | None:
        """Return the folder of a dataset with these parameters, or None if it is unknown."""
        setting = find_override(self.settings.connections, name)
        root = (setting and setting.namespace) or _root(type_, self._params(name), dataset)
        scheme, separator, rest = (root or "").partition("://")
        host, _, folder = rest.partition("/")
        if not separator or not (host or scheme == "file") or has_unknown(root):
            return None
        path = "/".join(filter(None, f"{folder}/{dataset.get('path', '')}".split("/")))
        return TableNamer(scheme, f"{scheme}://{host}").reported(f"/{path}")

    def _params(self, name: str) -> dict[str, str]:
        params = coerce.mapping(coerce.mapping(self.listed.get(name)).get("params"))
        kept = filled_params(params, self.variables)
        # The form keeps a URL that has been switched off.
        return kept if params.get("useURL") else {k: v for k, v in kept.items() if k != "url"}


def _database(platform: str, params: Mapping[str, str]) -> Database | None:
    database = params.get("db") or params.get("defaultCatalog")
    schema = params.get("defaultSchema")
    if platform == "bigquery":
        project = database or params.get("projectId")
        return Database(TableNamer(platform), project, schema) if project else None
    if url := params.get("url") or params.get("jdbcurl"):
        found = database_at(url)
    else:
        host = params.get("host", "")
        if instance := params.get("instance"):
            host += f"\\{instance}"
        elif port := params.get("port"):
            host += f":{port}"
        found = Database.on_host(platform, host, database or params.get("sid"))
    if not found or not all(found.naming) or has_unknown(found.naming.namespace):
        return None
    # In Oracle, a user's own tables are in the schema of that name.
    login = params.get("user") if found.naming.platform == "oracle" else None
    return found._replace(schema=found.schema or schema or login)


def _root(type_: str, params: Mapping[str, str], dataset: Mapping[str, str]) -> str | None:
    """Return a connection's address. One that is restricted to a bucket can add a folder in it."""
    folder = params.get("chroot", "")
    if type_ in _SCHEMES and (bucket := params.get("chbucket") or dataset.get("bucket")):
        return f"{_SCHEMES[type_]}://{bucket}/{folder}"
    container = params.get("chcontainer") or dataset.get("container")
    if type_ == "Azure" and container and (account := params.get("storageAccount")):
        return f"abfss://{container}@{account}.dfs.core.windows.net/{folder}"
    root = params.get("root", "") if type_ == "HDFS" else ""
    # Only Azure's addresses have an @ that is not after a login.
    return root if "@" not in root or root.startswith(("abfs", "wasb")) else None
