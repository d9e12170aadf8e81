"""Names the tables and files that a connection leads to."""

import re
from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import quote

from lakegraph.platforms import FILE_SYSTEMS, canonical_platform, platform_mentioned_in
from lakegraph.sources.databases import ConnectionNaming, Database, naming_of, resolved
from lakegraph.sources.informatica.parameters import UNBOUND
from lakegraph.sources.records import ReportedName
from lakegraph.sources.table_names import Naming

PLATFORM = "informatica"


class _KnownNaming(Naming):
    def reported(self, name: str) -> ReportedName | None:
        return None if UNBOUND in name.lower() else super().reported(name)


class _OwnNaming(_KnownNaming):
    """The gateway folds case by platform, and so not in a namespace of Informatica's own."""

    def reported(self, name: str) -> ReportedName | None:
        keeps_case = self.platform in ("mysql", "bigquery")
        return super().reported(name if keeps_case else name.upper())


class Connection(NamedTuple):
    name: str
    database: Database
    # False where its datasets are in a namespace of Informatica's own.
    is_resolved: bool

    @property
    def holds_files(self) -> bool:
        return canonical_platform(self.database.naming.platform) in FILE_SYSTEMS

    def file(self, path: str) -> ReportedName | None:
        naming = self.database.naming
        return Naming(*naming).reported(re.sub(r"[\\/]+", "/", path))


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
    platform = platform_mentioned_in(kind)
    hint = Database(Naming(platform, None)) if platform else None
    is_named = naming_of(named, name) is not None
    if database := resolved(named, name, found or (hint if is_named else None)):
        return Connection(name, database._replace(naming=_KnownNaming(*database.naming)), True)
    namespace = own_namespace(name, scope) if scope else own_namespace(name)
    return Connection(name, Database(_OwnNaming(platform or PLATFORM, namespace)), False)
