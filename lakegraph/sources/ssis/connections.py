"""Finds the database or file that each connection manager of a package leads to."""

import re
from collections.abc import Callable
from typing import NamedTuple
from urllib.parse import quote
from xml.etree.ElementTree import Element

from lakegraph.model.errors import BadInput
from lakegraph.platforms import platform_mentioned_in
from lakegraph.sources.databases import ConnectionOverride, Database, find_override
from lakegraph.sources.records import ReportedName
from lakegraph.sources.ssis.expressions import UNKNOWN, VariableScope
from lakegraph.sources.ssis.project import PLATFORM, Project, members, value_of
from lakegraph.sources.table_names import TableNamer
from lakegraph.sql.lineage.results import TableName

Warn = Callable[[Element, str], None]
_IN_PROJECT = re.compile(r"Project\.ConnectionManagers\[(.{1,200})\]")
_MAX_NAME_CHARACTERS = 200

_PAIR = re.compile(
    r"""(?:^|;)([^=;]*+)=\s*+("(?:[^"]|"")*+"?|'(?:[^']|'')*+'?|\{(?:[^}]|\}\})*+\}?|[^;]*+)"""
)
_FILE_PROVIDERS = re.compile(r"microsoft\.(?:ace|jet)\.", re.IGNORECASE)
_HOST_KEYS = ("data source", "server", "host", "hostname", "address", "addr", "dbq")
_SERVER = re.compile(r"(?:tcp:)?([\w.-]+)(\\\w+)?(?:\s*[,:]\s*(\d{1,5}))?", re.IGNORECASE)
_THIS_MACHINE = re.compile(r"^(?:\.|\(local\))(?=$|[\\,])", re.IGNORECASE)
_EASY_CONNECT = re.compile(r"(?://)?([\w.-]+(?::\d{1,5})?)/([\w.$#-]+)")
_ABSOLUTE_PATH = re.compile(r"//([\w.-]+)(/.+)|([A-Za-z]:/.+|/[^/].*)")


class _UnknownPlatformNamer(TableNamer):
    """Parses an unknown platform's SQL as T-SQL, which takes both brackets and double quotes."""

    @property
    def dialect(self) -> str:
        return "tsql"


class _FileNamer(_UnknownPlatformNamer):
    """Names a workbook's sheets or an Access file's tables. The namespace is the file's address."""

    def name_of(self, table: TableName) -> ReportedName | None:
        file = _split(self.namespace or "")
        sheet = table[-1].strip("'").removesuffix("$")
        return TableNamer(self.platform, file.namespace).reported(f"{file.name}/{sheet}")


class _Manager(NamedTuple):
    name: str
    # The package or project that its name is unique in.
    owner: str
    # This is None if the package refers to a connection manager that is missing.
    element: Element | None


class Address(NamedTuple):
    """Where a connection string leads. Nothing else of it is kept."""

    platform: str | None = None
    # None unless the database is known too, or is the login's own.
    host: str | None = None
    database: str | None = None
    # This is set for a workbook or an Access database.
    path: str | None = None


class Connections:
    """Resolves one package's connection managers, and its project's, to databases and files."""

    def __init__(
        self, package: Element, package_id: str, project: Project, scope: VariableScope, warn: Warn
    ) -> None:
        self._package, self._package_id, self._project = package, package_id, project
        self._scope, self._warn = scope, warn
        self._managers: dict[str, _Manager] = {}
        project_id = package_id.rpartition("/")[0]
        # Where a .conmgr file is missing, only a data flow tells the name that goes with its id.
        for use in package.iter("connection"):
            if found := _IN_PROJECT.fullmatch(use.get("connectionManagerRefId", "")):
                key = _key(use.get("connectionManagerID", ""))
                self._managers[key] = _Manager(found[1], project_id, None)
        in_package = members(package, "ConnectionManager")
        for owner, elements in ((project_id, project.managers), (package_id, in_package)):
            for each in elements:
                manager = _Manager(value_of(each, "ObjectName")[:_MAX_NAME_CHARACTERS], owner, each)
                keys = [value_of(each, "DTSID"), each.get("refId"), manager.name]
                if owner == project_id:
                    keys.append(f"Project.ConnectionManagers[{manager.name}]")
                self._managers |= {_key(key): manager for key in keys if key}

    def database(self, *references: str) -> Database:
        manager = self._find(references)
        address = self._address(manager)
        if address.path is not None:
            file = self._file(manager, address.path)
            return Database(_FileNamer("file", _joined(file)))
        found = Database.on_host(address.platform or PLATFORM, address.host, address.database)
        if not address.platform or not found.naming.namespace:
            found = found._replace(
                naming=TableNamer(found.naming.platform, _private_namespace(manager))
            )
        if setting := self._setting(manager):
            found = setting.apply_to(found) or found
        if found.naming.namespace == _private_namespace(manager):
            self._warn_of(manager, "server or database")
        if found.naming.platform == PLATFORM:
            return found._replace(naming=_UnknownPlatformNamer(*found.naming))
        return found

    def file(self, *references: str) -> ReportedName:
        manager = self._find(references)
        return self._file(manager, self._connection_string(manager))

    def _file(self, manager: _Manager, path: str) -> ReportedName:
        if (setting := self._setting(manager)) and setting.namespace:
            return _split(setting.namespace)
        if file := file_at(path):
            return file
        is_in_memory = not path and self._kind(manager) == "CACHE"
        if not is_in_memory:
            self._warn_of(manager, "file")
        return ReportedName(_private_namespace(manager), quote(manager.name, safe=" ") or "file")

    def _find(self, references: tuple[str, ...]) -> _Manager:
        known = [manager for each in references if (manager := self._managers.get(_key(each)))]
        if defined := next((each for each in known if each.element is not None), None):
            return defined
        if self._project.has_lost_managers:
            raise BadInput("It needs a .conmgr file that cannot be read.")
        name = next(filter(None, references), "").replace(UNKNOWN, "?")[:_MAX_NAME_CHARACTERS]
        return known[0] if known else _Manager(name, self._package_id, None)

    def _setting(self, manager: _Manager) -> ConnectionOverride | None:
        connections, qualified = self._project.connections, f"{self._package_id}/{manager.name}"
        return find_override(connections, qualified) or find_override(connections, manager.name)

    def _address(self, manager: _Manager) -> Address:
        server = self._property(manager, "ServerName") or self._property(manager, "ExcelFilePath")
        catalog = self._property(manager, "InitialCatalog")
        text, kind = self._connection_string(manager), self._kind(manager)
        address = address_in(text, kind, server, catalog)
        if not address.platform and address.path is None:
            # A run may choose another server, but keeps the kind of database.
            saved = address_in(_saved_string(manager), kind, UNKNOWN, UNKNOWN)
            return address._replace(platform=saved.platform, host=None, path=saved.path)
        return address

    def _kind(self, manager: _Manager) -> str:
        return "" if manager.element is None else value_of(manager.element, "CreationName")

    def _connection_string(self, manager: _Manager) -> str:
        return self._property(manager, "ConnectionString", _saved_string(manager))

    def _property(self, manager: _Manager, name: str, saved: str = "") -> str:
        element = manager.element
        value = saved if element is None else self._scope.property(element, name, saved)
        if UNKNOWN in value and self._project.has_lost_parameters:
            raise BadInput("It needs a Project.params file that cannot be read.")
        return value

    def _warn_of(self, manager: _Manager, what: str) -> None:
        cause = f'A connection\'s {what} is not known. Set connections."{manager.name}".namespace.'
        in_package = manager.element if manager.owner == self._package_id else None
        self._warn(self._package if in_package is None else in_package, cause)


def _key(reference: str) -> str:
    return reference.removesuffix(":external").casefold()


def _saved_string(manager: _Manager) -> str:
    data = None if manager.element is None else manager.element.find("ObjectData/*")
    return "" if data is None else value_of(data, "ConnectionString")


def _private_namespace(manager: _Manager) -> str:
    """Return a namespace for this manager alone, since many packages use one default name."""
    parts = [*filter(None, manager.owner.split("/")), manager.name]
    return f"{PLATFORM}://" + ".".join(quote(part, safe="") for part in parts)


def _split(address: str) -> ReportedName:
    scheme, _, rest = address.rpartition("://")
    host, _, path = rest.partition("/")
    return ReportedName(f"{scheme or 'file'}://{host}".removesuffix("://"), f"/{path}")


def _joined(file: ReportedName) -> str:
    root = file.namespace if "://" in file.namespace else f"{file.namespace}://"
    return f"{root}/{file.name.lstrip('/')}"


def address_in(text: str, kind: str, server: str | None, catalog: str | None) -> Address:
    """Parse a connection string of a `kind` of manager. `server` and `catalog` override it."""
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
    """Name a file, or return None unless its path is absolute and the same in every run."""
    found = _ABSOLUTE_PATH.fullmatch(path.strip().replace("\\", "/"))
    if not found or any(mark in path for mark in (UNKNOWN, "*", "|")):
        return None
    if found[1]:
        return TableNamer("file", f"file://{found[1].lower()}").reported(found[2])
    local = found[3]
    return TableNamer("file").reported(f"/{local[0].upper()}{local[1:]}".replace("//", "/"))


def _host(text: str, port: str | None) -> str | None:
    if not (found := _SERVER.fullmatch(_THIS_MACHINE.sub("localhost", text))):
        return None
    name, instance, port = found[1], found[2] or "", found[3] or port
    # A port reaches an instance whatever its name.
    return f"{name}:{port}" if port else name + instance
