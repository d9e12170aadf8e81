"""What an IICS connection's own record says of where it leads. Its login is not kept."""

import re
from collections.abc import Iterable, Mapping

from lakegraph.platforms import platform_mentioned_in
from lakegraph.sources.databases import ConnectionNaming, Database, database_at
from lakegraph.sources.informatica.connections import Connection, connection
from lakegraph.sources.informatica.iics.assets import guid_in
from lakegraph.sources.informatica.iics.designs import Node

_SNOWFLAKE_OPTION = re.compile(r"\b(db|schema)=([^&;]+)", re.IGNORECASE)


class Connections:
    def __init__(
        self,
        records: Iterable[tuple[str, Node]],
        names: Mapping[str, str],
        settings: Mapping[str, ConnectionNaming],
    ) -> None:
        self._records = dict(records)
        self._names = names
        self._settings = settings

    def get(self, reference: str, kind: str = "") -> Connection | None:
        """One that no file names goes by its id."""
        if not (guid := guid_in(reference)):
            return None
        record = self._records.get(guid, Node(None))
        said = record.properties("connParams")
        kinds = (said.get("connection type", ""), *map(record.text, ("instanceName", "type")), kind)
        kind = next((each for each in kinds if platform_mentioned_in(each)), "")
        name = record.name or self._names.get(guid) or guid
        return connection(self._settings, name, kind=kind, found=_database(record, said, kind))

    def has_files(self, reference: str) -> bool:
        return self._records.get(guid_in(reference), Node(None)).text("type") == "CSVFile"


def _database(record: Node, said: Mapping[str, str], kind: str) -> Database | None:
    def first(*keys: str) -> str:
        return next(filter(None, (record.text(key) or said.get(key) for key in keys)), "")

    platform, database, schema = (
        platform_mentioned_in(kind),
        first("database"),
        first("schema", "schemaname"),
    )
    if found := database_at(first("jdbcUrl", "jdbcurl", "jdbc url", "connectionstring")):
        return found._replace(schema=schema or found.schema)
    if platform == "snowflake":
        pairs = _SNOWFLAKE_OPTION.findall(said.get("additionalparam", ""))
        options = {key.lower(): value for key, value in pairs}
        found = Database.on_host(
            platform, first("account"), options.get("db"), options.get("schema")
        )
    elif platform:
        host, port = first("host", "host name"), str(record.value.get("port") or "")
        port = port if port.isdecimal() else said.get("port", "")
        if platform == "oracle":
            database, schema = first("service", "database"), schema or record.text("username")
        found = Database.on_host(platform, f"{host}:{port}" if port else host, database, schema)
    return found if found and found.naming.namespace else None
