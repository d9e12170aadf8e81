"""Takes the platform, host, database and path from a connection string, and nothing else."""

import re
from typing import NamedTuple

from lakegraph.platforms import platform_mentioned_in
from lakegraph.sources.records import ReportedName
from lakegraph.sources.ssis.expressions import UNKNOWN
from lakegraph.sources.table_names import Naming

_PAIR = re.compile(
    r"""(?:^|;)([^=;]*+)=\s*+("(?:[^"]|"")*+"?|'(?:[^']|'')*+'?|\{(?:[^}]|\}\})*+\}?|[^;]*+)"""
)
_FILE_PROVIDERS = re.compile(r"microsoft\.(?:ace|jet)\.", re.IGNORECASE)
_HOST_KEYS = ("data source", "server", "host", "hostname", "address", "addr", "dbq")
_SERVER = re.compile(r"(?:tcp:)?([\w.-]+)(\\\w+)?(?:\s*[,:]\s*(\d{1,5}))?", re.IGNORECASE)
_THIS_MACHINE = re.compile(r"^(?:\.|\(local\))(?=$|[\\,])", re.IGNORECASE)
_EASY_CONNECT = re.compile(r"(?://)?([\w.-]+(?::\d{1,5})?)/([\w.$#-]+)")
_ABSOLUTE_PATH = re.compile(r"//([\w.-]+)(/.+)|([A-Za-z]:/.+|/[^/].*)")


class Address(NamedTuple):
    platform: str | None = None
    # None unless the database is known too, or is the login's own.
    host: str | None = None
    database: str | None = None
    # Set for a workbook or an Access database.
    path: str | None = None


def address_in(text: str, kind: str, server: str | None, catalog: str | None) -> Address:
    """`kind` is the manager's CreationName. `server` and `catalog` replace those of the text."""
    pairs = {key.strip().lower(): value.strip("\"'{} \t") for key, value in _PAIR.findall(text)}
    host = server or next(filter(None, map(pairs.get, _HOST_KEYS)), "")
    database = catalog or pairs.get("initial catalog") or pairs.get("database")
    if kind.upper() == "EXCEL" or _FILE_PROVIDERS.match(pairs.get("provider", "")):
        return Address(path=host)
    driver = " ".join([kind, pairs.get("provider", ""), pairs.get("driver", "")]).lower()
    platform = platform_mentioned_in(driver)
    if platform == "oracle":
        # Anything else is an alias, which only the client's tnsnames.ora explains.
        found = _EASY_CONNECT.fullmatch(host)
        return Address(platform, *(found.groups() if found else ()))
    if UNKNOWN in (database or "") or (not database and UNKNOWN in text):
        return Address(platform)
    return Address(platform, _host(host, pairs.get("port")), database)


def file_at(path: str) -> ReportedName | None:
    """None unless the path is whole, and is the same in every run."""
    found = _ABSOLUTE_PATH.fullmatch(path.strip().replace("\\", "/"))
    if not found or any(mark in path for mark in (UNKNOWN, "*", "|")):
        return None
    if found[1]:
        return Naming("file", f"file://{found[1].lower()}").reported(found[2])
    local = found[3]
    return Naming("file", None).reported(f"/{local[0].upper()}{local[1:]}".replace("//", "/"))


def _host(text: str, port: str | None) -> str | None:
    if not (found := _SERVER.fullmatch(_THIS_MACHINE.sub("localhost", text))):
        return None
    name, instance, port = found[1], found[2] or "", found[3] or port
    # A port reaches an instance whatever its name.
    return f"{name}:{port}" if port else name + instance
