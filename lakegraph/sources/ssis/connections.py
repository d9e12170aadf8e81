"""Finds the database or file that each connection manager of a package leads to."""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple
from urllib.parse import quote
from xml.etree.ElementTree import Element

from lakegraph.model.errors import BadInput
from lakegraph.sources.databases import ConnectionNaming, Database
from lakegraph.sources.records import ReportedName
from lakegraph.sources.ssis.connection_strings import Address, address_in, file_at
from lakegraph.sources.ssis.elements import members, value_of
from lakegraph.sources.ssis.expressions import UNKNOWN
from lakegraph.sources.ssis.project import Project
from lakegraph.sources.ssis.settings import PLATFORM
from lakegraph.sources.ssis.variables import VariableScope
from lakegraph.sources.table_names import Naming
from lakegraph.sql.lineage.results import TableName

Warn = Callable[[Element, str], None]
_IN_PROJECT = re.compile(r"Project\.ConnectionManagers\[(.{1,200})\]")
_MAX_NAME_CHARACTERS = 200


class _UnknownPlatformNaming(Naming):
    """Names the tables of an unknown platform.

    Their SQL is parsed as T-SQL, which takes both brackets and double quotes around names.
    """

    @property
    def dialect(self) -> str:
        return "tsql"


class _FileNaming(_UnknownPlatformNaming):
    """Names a workbook's sheets or an Access file's tables. The namespace is the file's address."""

    def name_of(self, table: TableName) -> ReportedName | None:
        file = _split(self.namespace or "")
        sheet = table[-1].strip("'").removesuffix("$")
        return Naming(self.platform, file.namespace).reported(f"{file.name}/{sheet}")


class _Manager(NamedTuple):
    name: str
    # The package or project that its name is unique in.
    owner: str
    # This is None if the package refers to a connection manager that is missing.
    element: Element | None


class Connections:
    """Resolves one package's connection managers, and its project's, to databases and files."""

    def __init__(
        self,
        package: Element,
        package_id: str,
        project: Project,
        scope: VariableScope,
        settings: Mapping[str, ConnectionNaming],
        warn: Warn,
    ) -> None:
        self._package, self._package_id, self._project = package, package_id, project
        self._scope, self._warn = scope, warn
        self._settings = {key.casefold(): each for key, each in settings.items()}
        self._managers: dict[str, _Manager] = {}
        project_id = package_id.rpartition("/")[0]
        # Where a .conmgr file is missing, only a data flow tells the name that goes with its id.
        for use in package.iter("connection"):
            if found := _IN_PROJECT.fullmatch(use.get("connectionManagerRefId", "")):
                key = _key(use.get("connectionManagerID", ""))
                self._managers[key] = _Manager(found[1], project_id, None)
        for owner, elements in (
            (project_id, project.managers),
            (package_id, members(package, "ConnectionManager")),
        ):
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
            return Database(_FileNaming("file", _joined(file)))
        found = Database.on_host(address.platform or PLATFORM, address.host, address.database)
        if not address.platform or not found.naming.namespace:
            found = found._replace(naming=Naming(found.naming.platform, _own_namespace(manager)))
        if setting := self._setting(manager):
            found = setting.over(found) or found
        if found.naming.namespace == _own_namespace(manager):
            self._warn_of(manager, "server or database")
        is_unplaced = found.naming.platform == PLATFORM
        return (
            found._replace(naming=_UnknownPlatformNaming(*found.naming)) if is_unplaced else found
        )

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
        return ReportedName(_own_namespace(manager), quote(manager.name, safe=" ") or "file")

    def _find(self, references: tuple[str, ...]) -> _Manager:
        known = [manager for each in references if (manager := self._managers.get(_key(each)))]
        if defined := next((each for each in known if each.element is not None), None):
            return defined
        if self._project.has_lost_managers:
            raise BadInput("It needs a .conmgr file that cannot be read.")
        name = next(filter(None, references), "").replace(UNKNOWN, "?")[:_MAX_NAME_CHARACTERS]
        return known[0] if known else _Manager(name, self._package_id, None)

    def _setting(self, manager: _Manager) -> ConnectionNaming | None:
        keys = (f"{self._package_id}/{manager.name}", manager.name)
        return next(filter(None, (self._settings.get(key.casefold()) for key in keys)), None)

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


def _own_namespace(manager: _Manager) -> str:
    """Return a namespace unique to this connection manager.

    Many packages have a connection with the designer's default name, each for its own system.
    """
    parts = [*filter(None, manager.owner.split("/")), manager.name]
    return f"{PLATFORM}://" + ".".join(quote(part, safe="") for part in parts)


def _split(address: str) -> ReportedName:
    scheme, _, rest = address.rpartition("://")
    host, _, path = rest.partition("/")
    return ReportedName(f"{scheme or 'file'}://{host}".removesuffix("://"), f"/{path}")


def _joined(file: ReportedName) -> str:
    root = file.namespace if "://" in file.namespace else f"{file.namespace}://"
    return f"{root}/{file.name.lstrip('/')}"
