"""Parses a reported namespace and name into a platform, a host and the parts of a name."""

import re
from enum import Enum
from typing import NamedTuple

from lakegraph.model.errors import BadInput
from lakegraph.model.partitions import shard_pattern
from lakegraph.model.paths import split_name
from lakegraph.platforms import (
    DEFAULT_PORTS,
    FILE_SYSTEMS,
    FOLDS_CASE,
    MESSAGING,
    NAME_PARTS,
    canonical_platform,
    snowflake_account,
)

_GLUE = re.compile(r"(?:arn:)?aws:glue:(.*?)/*")
# What SQLAlchemy and JDBC put after the platform, as in `mysql+pymysql` and `mariadb:sequential`.
# Any other word after a plus is an environment.
_DRIVER = re.compile(
    r"\+(?:psycopg\w*|asyncpg|pg8000|\w*mysql\w*|mariadbconnector|pyodbc|pymssql|\w*oracle\w*"
    r"|native|http|\w+_connector)(?=://)|(?::[a-z]+)+(?=://)",
    re.IGNORECASE,
)
_FINAL_DOT = re.compile(r"\.(?=:|$)")
_URI = re.compile(r"([A-Za-z][A-Za-z0-9+.-]*):(?://([^/]*))?(/.*)?", re.DOTALL)


class Address(NamedTuple):
    """A parsed namespace or file location."""

    platform: str
    host: str = ""
    folder: tuple[str, ...] = ()

    def below(self, root: "Address") -> tuple[str, ...] | None:
        """Return the rest of this path, if it is at or under `root`."""
        is_inside = self[:2] == root[:2] and self.folder[: len(root.folder)] == root.folder
        return self.folder[len(root.folder) :] if is_inside else None

    @property
    def servers(self) -> set[str]:
        """Each `host:port` in it, which identifies a server whatever a tool calls its platform."""
        port = DEFAULT_PORTS.get(self.platform)
        hosts = self.host.split(",") if self.host and not self.folder else ()
        ported = (h if _has_port(h) else port and f"{h}:{port}" for h in hosts)
        return {each for each in ported if each}

    @property
    def segments(self) -> tuple[str, ...]:
        return (self.host, *self.folder) if self.host else self.folder


class NameForm(Enum):
    """What a reported name refers to."""

    TABLE = "table"
    PATH = "path"
    TOPIC = "topic"


class ParsedName(NamedTuple):
    """A parsed name. A path is all in the address, and has no parts."""

    form: NameForm
    address: Address
    parts: tuple[str, ...] = ()


def parse_address(namespace: str) -> Address:
    return _parse_namespace(namespace)[0]


def _parse_namespace(namespace: str) -> tuple[Address, tuple[str, ...]]:
    """Parse a namespace into an address, and the database that a server's URL may end in."""
    namespace = namespace.strip().removeprefix("jdbc:") or namespace
    if glue := _GLUE.fullmatch(namespace):
        return Address("glue", glue[1]), ()
    if namespace.startswith("/"):
        return Address("file", "", _segments(namespace)), ()
    if canonical_platform(re.split("[+:]", namespace.lower())[0]) in NAME_PARTS:
        namespace = _DRIVER.sub("", namespace, count=1)
    uri = _URI.fullmatch(namespace)
    platform = canonical_platform((uri[1] if uri else namespace).lower())
    if uri is None:
        is_known = platform in FILE_SYSTEMS | MESSAGING | FOLDS_CASE or platform in NAME_PARTS
        return Address(platform if is_known else namespace), ()
    host, folder = (uri[2] or "").lower(), _segments(uri[3] or "")
    default_port = f":{DEFAULT_PORTS.get(platform)}"
    if platform in NAME_PARTS:
        hosts = host.rpartition("@")[2].split(",")
        plain = (_FINAL_DOT.sub("", each).removesuffix(default_port) for each in hosts)
        return Address(platform, ",".join(plain)), folder
    host = snowflake_account(host) if platform == "snowflake" else host.removesuffix(default_port)
    return Address(platform, "" if (platform, host) == ("file", "localhost") else host, folder), ()


def parse_name(namespace: str, name: str, *, is_table: bool) -> ParsedName:
    address, database = _parse_namespace(namespace)
    # Athena reports a table's folder as a table's name.
    if address.platform in FILE_SYSTEMS and (not is_table or "/" in name):
        is_whole = "://" in name or name.startswith(f"{address.platform}:/")
        at = (
            parse_address(name)
            if is_whole
            else address._replace(folder=address.folder + _segments(name))
        )
        return ParsedName(NameForm.PATH, at)
    if address.platform in MESSAGING:
        return ParsedName(NameForm.TOPIC, address, (name,))
    if address.platform == "glue" and name.startswith("table/") and name != "table/":
        return ParsedName(NameForm.TABLE, address, _segments(name)[1:] or (name,))
    try:
        parts = split_name(name)
    except BadInput:
        parts = (name,)
    if address.platform == "bigquery":
        parts = (*parts[:-1], shard_pattern(parts[-1]))
    missing = max(NAME_PARTS.get(address.platform, 0) - len(parts), 0)
    return ParsedName(NameForm.TABLE, address, (*database[:missing], *parts))


def _has_port(host: str) -> bool:
    return ":" in host and host.rpartition(":")[2].isdigit()


def _segments(path: str) -> tuple[str, ...]:
    return tuple(filter(None, path.split("/")))
