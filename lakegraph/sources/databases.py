"""The database behind another tool's connection, and the names that it gives to tables."""

import re
from collections.abc import Mapping
from typing import NamedTuple, TypeAlias
from urllib.parse import unquote

from pydantic import Field

from lakegraph.model.settings import Settings
from lakegraph.platforms import DEFAULT_SCHEMAS, canonical_platform, snowflake_account
from lakegraph.sources.records import ReportedName
from lakegraph.sources.table_names import (
    PLATFORM_PATTERN,
    Namespace,
    Platform,
    SettingText,
    TableNamer,
)
from lakegraph.sql.lineage.results import TableName

_HOST = r"(?P<host>\[[0-9a-f:]+\]|[\w.-]+(?:\\\w+)?)(?::(?P<port>\d{1,5}))?"
# A password can hold any character, so all up to the last @ is taken for the login.
_ORACLE = re.compile(rf"oracle:\w+:.*@(?:tcps?:)?(?://)?{_HOST}[:/](?P<path>[\w.$#-]+)", re.I)
_URL = re.compile(
    rf"[a-z][\w+:-]*://(?:.*@)?(?:{_HOST})?(?:,[\w.:,-]*)?(?:/(?P<path>[^@]*))?", re.I | re.S
)
_OPTION = re.compile(r"[;?&]\s*(\w+)\s*=\s*([^;&]*)")


class Database(NamedTuple):
    """A database: how its tables are named, and the defaults for a name that lacks parts."""

    naming: TableNamer
    database: str | None = None
    schema: str | None = None

    @classmethod
    def on_host(
        cls, platform: str, host: str | None, database: str | None = None, schema: str | None = None
    ) -> "Database":
        """Build a database on a host, which may have a port. An invalid host is left out."""
        if host and platform == "snowflake":
            host = snowflake_account(host)
        is_host = host and re.fullmatch(_HOST, host, re.IGNORECASE)
        namespace = f"{platform}://{host}" if is_host else None
        return cls(TableNamer(platform, namespace), database or None, schema or None)

    @property
    def defaults(self) -> TableName:
        schema = self.schema or DEFAULT_SCHEMAS.get(self.naming.platform)
        return self.naming.defaults(self.database, schema)

    def table(self, *parts: str | None) -> ReportedName | None:
        """Name a table. Leading parts that are missing or empty come from the defaults."""
        if not parts or not parts[-1]:
            return None
        defaults = self.defaults
        given = (None,) * (len(defaults) + 1 - len(parts)) + parts
        known = ("",) * (len(given) - 1 - len(defaults)) + defaults + ("",)
        return self.naming.name_of(tuple(a or b for a, b in zip(given, known, strict=True)))


class ConnectionOverride(Settings):
    """A setting that says where a connection leads, over whatever its tool says."""

    platform: Platform | None = None
    namespace: Namespace | None = None
    database: SettingText | None = None
    schema_name: SettingText | None = Field(None, alias="schema")

    def apply_to(self, found: Database | None) -> Database | None:
        scheme = platform_named((self.namespace or "").partition(":")[0])
        if not (platform := self.platform or scheme or (found and found.naming.platform)):
            return None
        found = found or Database(TableNamer(platform))
        namespace = found.naming.namespace if found.naming.platform == platform else None
        return Database(
            TableNamer(platform, self.namespace or namespace),
            self.database or found.database,
            self.schema_name or found.schema,
        )


# A source's `connections` setting.
Overrides: TypeAlias = Mapping[str, ConnectionOverride]


def find_override(connections: Overrides, name: str) -> ConnectionOverride | None:
    """Look up a connection's setting, ignoring the case of its name."""
    folded = {key.casefold(): each for key, each in connections.items()}
    return connections.get(name) or folded.get(name.casefold())


def apply_override(connections: Overrides, name: str, found: Database | None) -> Database | None:
    """Return the database that the input gives for a connection, with its setting applied."""
    override = find_override(connections, name)
    return override.apply_to(found) if override else found


def platform_named(word: str) -> str | None:
    """Return the platform for a URL scheme, or for a tool's word for a kind of database."""
    word = re.split(r"[+:]", word.strip().lower())[0]
    return canonical_platform(word) if PLATFORM_PATTERN.fullmatch(word) else None


def database_at(url: str) -> Database | None:
    """Parse a JDBC or SQLAlchemy URL. Its login is not kept."""
    url = re.sub(r"^jdbc:", "", url.strip()[:10_000], flags=re.IGNORECASE)
    first_option = _OPTION.search(url)
    address = url[: first_option and first_option.start()].rstrip(";?")
    found = _ORACLE.fullmatch(address) or _URL.fullmatch(address)
    if not found or not (platform := platform_named(url)):
        return None
    options = {key.lower(): value.strip() for key, value in _OPTION.findall(url[len(address) :])}
    path = [unquote(part) for part in (found["path"] or "").split("/") if part]
    named = (options.get(key) for key in ("databasename", "database", "db", "service_name"))
    database = next(filter(None, (*named, *path[:1])), None)
    schema = options.get("currentschema") or options.get("schema") or "".join(path[1:2])
    host = found["host"] and ":".join(filter(None, (found["host"], found["port"])))
    if platform in ("sqlite", "duckdb"):
        return Database(TableNamer(platform))
    if platform == "bigquery":
        return Database(TableNamer(platform), found["host"], database)
    return Database.on_host(platform, host, database, schema.partition(",")[0])
