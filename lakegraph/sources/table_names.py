"""Names the tables of an input that says neither which host nor which platform it is for."""

import re
from typing import Annotated, NamedTuple

from pydantic import AfterValidator, StringConstraints

from lakegraph.model.paths import qualified_name
from lakegraph.model.text import is_storable, made_storable
from lakegraph.platforms import dialect_of
from lakegraph.sources.records import ReportedName
from lakegraph.sql.lineage.results import TableName, is_path

MAX_NAME_CHARACTERS = 2_000
PLATFORM_PATTERN = re.compile(r"[a-z0-9][a-z0-9_-]{0,99}")
# Their tables are named `database.table`.
_DIALECTS_WITHOUT_SCHEMAS = (
    "clickhouse",
    "doris",
    "hive",
    "mysql",
    "spark",
    "starrocks",
    "teradata",
)


def _platform(text: str) -> str:
    platform = text.strip().lower()
    if not PLATFORM_PATTERN.fullmatch(platform):
        raise ValueError("must be one word, such as postgres or snowflake")
    return platform


def _namespace(text: str) -> str:
    # In Azure's addresses, a container stands where a user would.
    plain = re.sub(r"^(?:abfs|wasb)s?://[\w-]+@", "", text)
    if re.search(r"[@?;=\s]", plain) or not is_storable(text):
        raise ValueError("must look like postgres://db:5432, with no user, password or parameters")
    return text


SettingText = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_NAME_CHARACTERS)
]
Platform = Annotated[str, AfterValidator(_platform)]
Namespace = Annotated[SettingText, AfterValidator(_namespace)]


class TableNamer(NamedTuple):
    """Gives reported names to the tables of one platform. With no namespace, they have no host."""

    platform: str
    namespace: str | None = None

    @property
    def dialect(self) -> str | None:
        return dialect_of(self.platform)

    @property
    def reported_namespace(self) -> str:
        return self.namespace or self.platform

    def reported(self, name: str) -> ReportedName | None:
        """Return the reported name, or None if it is empty or too long to store."""
        if not 0 < len(name) <= MAX_NAME_CHARACTERS:
            return None
        return ReportedName(self.reported_namespace, made_storable(name))

    def name_of(self, table: TableName) -> ReportedName | None:
        if is_path(table):
            scheme, _, rest = table[0].partition("://")
            host, _, path = rest.partition("/")
            namespace = f"{scheme}://{host}" if host else scheme
            return TableNamer(scheme, made_storable(namespace)).reported(f"/{path}")
        return self.reported(qualified_name(part for part in table if part))

    def defaults(self, database: str | None, schema: str | None) -> TableName:
        if database and not schema and self.dialect not in _DIALECTS_WITHOUT_SCHEMAS:
            return (database, "")
        return tuple(part for part in (database, schema) if part)


def is_column_name(name: str) -> bool:
    return 0 < len(name) <= MAX_NAME_CHARACTERS and is_storable(name)
