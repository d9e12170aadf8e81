"""Names the tables and files that a connection leads to."""

import re
from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import quote

from lakegraph.sources.databases import ConnectionNaming, Database, naming_of, resolved
from lakegraph.sources.informatica.parameters import UNBOUND
from lakegraph.sources.records import ReportedName
from lakegraph.sources.table_names import Naming

PLATFORM = "informatica"
# By a word in Informatica's name for a kind of connection, without its spaces.
_PLATFORMS = {
    "sqlserver": "mssql",
    "azuresql": "mssql",
    "synapse": "mssql",
    "mariadb": "mysql",
    **{name: name for name in ("oracle", "mysql", "postgres", "snowflake", "redshift", "db2")},
    **{name: name for name in ("teradata", "bigquery", "databricks", "hive")},
}
_KEEPS_CASE = ("mysql", "bigquery")
_FILE_SYSTEMS = ("file", "s3", "s3a", "gs", "gcs", "abfs", "abfss", "wasbs", "hdfs")


class _KnownNaming(Naming):
    def reported(self, name: str) -> ReportedName | None:
        return None if UNBOUND in name.lower() else super().reported(name)


class _OwnNaming(_KnownNaming):
    """The gateway folds case by platform, and so not in a namespace of Informatica's own."""

    def reported(self, name: str) -> ReportedName | None:
        return super().reported(name if self.platform in _KEEPS_CASE else name.upper())


class Connection(NamedTuple):
    name: str
    database: Database
    # False where its datasets are in a namespace of Informatica's own.
    is_resolved: bool

    @property
    def holds_files(self) -> bool:
        return self.database.naming.platform in _FILE_SYSTEMS

    def file(self, path: str) -> ReportedName | None:
        naming = self.database.naming
        return Naming(*naming).reported(re.sub(r"[\\/]+", "/", path))


def platform_of(kind: str) -> str | None:
    word = "".join(filter(str.isalnum, kind.lower()))
    return next((platform for each, platform in _PLATFORMS.items() if each in word), None)


def own_namespace(*parts: str) -> str:
    return f"{PLATFORM}://{'.'.join(quote(part, safe='$') for part in parts)}"


def connection(
    named: Mapping[str, ConnectionNaming],
    name: str,
    *,
    kind: str = "",
    found: Database | None = None,
    scope: str | None = None,
) -> Connection:
    """`scope` is for a name that can mean another connection elsewhere."""
    platform = platform_of(kind)
    hint = Database(Naming(platform, None)) if platform else None
    is_named = naming_of(named, name) is not None
    if database := resolved(named, name, found or (hint if is_named else None)):
        return Connection(name, database._replace(naming=_KnownNaming(*database.naming)), True)
    namespace = own_namespace(name, scope) if scope else own_namespace(name)
    return Connection(name, Database(_OwnNaming(platform or PLATFORM, namespace)), False)
