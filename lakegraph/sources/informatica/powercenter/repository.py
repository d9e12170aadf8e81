"""Indexes the objects in PowerCenter's exports, and reads what a session overrides."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element

from lakegraph.sources.databases import Overrides
from lakegraph.sources.informatica.settings import Connection, connection
from lakegraph.sources.informatica.syntax import Parameters
from lakegraph.sources.informatica.tracing import StepPath
from lakegraph.sources.xml_tree import line_of

ROOT = "POWERMART"

_OVERRIDES = ("SESSTRANSFORMATIONINST", "SESSIONEXTENSION")


class Folder(NamedTuple):
    """A repository folder, as one export file holds it."""

    repository: str
    name: str
    file: Path


class Definition(NamedTuple):
    """An object's XML element, and the folder that defines it."""

    element: Element
    folder: Folder

    @property
    def name(self) -> str:
        return self.element.get("NAME", "")

    @property
    def key(self) -> tuple[str, ...]:
        """The object's identity, which is the same in each file that holds it."""
        return _key(self.folder, self.element.tag, self.name)

    @property
    def place(self) -> str:
        return f"{self.folder.file}, line {line_of(self.element)}"


class Repository:
    def __init__(self) -> None:
        self._objects: dict[tuple[str, ...], list[Definition]] = defaultdict(list)

    def add(self, root: Element, file: Path) -> None:
        for element in root.iter():
            element.tag = element.tag.upper()
            if not all(map(str.isupper, element.attrib)):
                element.attrib = {name.upper(): value for name, value in element.items()}
        for repository in root.iterfind("REPOSITORY"):
            for holder in repository.iterfind("FOLDER"):
                folder = Folder(repository.get("NAME", ""), holder.get("NAME", ""), file)
                for element in holder:
                    defined = Definition(element, folder)
                    self._objects[defined.key].append(defined)

    def all(self, tag: str) -> Iterator[list[Definition]]:
        """Yield each object with this tag, as a list of its copies in every file."""
        return (copies for copies in self._objects.values() if copies[0].element.tag == tag)

    def find(self, folder: Folder, tag: str, name: str, database: str = "") -> Definition | None:
        """Find an object, directly or by shortcut. `database` tells same-named sources apart."""
        if found := self._nearest(folder, tag, name, database):
            return found
        if not (shortcut := self._nearest(folder, "SHORTCUT", name, database, tag)):
            return None
        pointer = shortcut.element.attrib
        name = pointer.get("REFOBJECTNAME", "")
        repository = pointer.get("REPOSITORYNAME") or folder.repository
        shared = Folder(repository, pointer.get("FOLDERNAME", ""), shortcut.folder.file)
        found = self._nearest(shared, tag, name, pointer.get("REFERENCEDDBD", ""))
        if not found and tag in ("SOURCE", "TARGET"):
            # The shortcut names the table, and the mapping's connectors name its columns.
            return Definition(Element(tag, NAME=name), shared)
        return found

    def _nearest(
        self, folder: Folder, tag: str, name: str, database: str, leads_to: str = ""
    ) -> Definition | None:
        fitting = [
            each
            for each in self._objects.get(_key(folder, tag, name), ())
            if not database or word(each.element, "DBDNAME") in ("", database.casefold())
            if not leads_to or _can_lead_to(each.element, leads_to)
        ]
        return min(fitting, key=lambda each: each.folder.file != folder.file, default=None)


def word(element: Element, attribute: str) -> str:
    return element.get(attribute, "").strip().casefold()


def attributes(element: Element) -> dict[str, str]:
    """Return an element's attributes, overridden by those of its partitions."""
    listed = (*element.iter("TABLEATTRIBUTE"), *element.iterfind("ATTRIBUTE"))
    listed += tuple(element.iterfind("PARTITION/ATTRIBUTE"))
    return {word(each, "NAME"): each.get("VALUE", "") for each in listed}


def _key(folder: Folder, tag: str, name: str) -> tuple[str, ...]:
    return (folder.repository.casefold(), folder.name.casefold(), tag, name.casefold())


def _can_lead_to(shortcut: Element, tag: str) -> bool:
    return tag.casefold() in (word(shortcut, "OBJECTTYPE"), word(shortcut, "OBJECTSUBTYPE"))


class ConnectionChoice(NamedTuple):
    """The connection chosen for an instance: its name, or a variable that holds the name."""

    name: str
    kind: str = ""
    is_loader: bool = False


class Session:
    """A session's overrides. `layers` are the session, then its instance in a workflow, if any."""

    def __init__(
        self, layers: list[Element], scope: str, connections: Overrides, parameters: Parameters
    ) -> None:
        self._scope = scope
        self._connections = connections
        self._parameters = parameters
        self._session_attributes = {
            name: value for each in layers for name, value in attributes(each).items()
        }
        self._attributes: dict[str, dict[str, str]] = defaultdict(dict)
        self._chosen: dict[str, ConnectionChoice] = {}
        self._partitioned: set[str] = set()
        # The connections that `$Source` and `$Target` may stand for.
        self.used: dict[str, set[ConnectionChoice]] = {"$source": set(), "$target": set()}
        for element in (each for layer in layers for each in layer if each.tag in _OVERRIDES):
            self._add(word(element, "SINSTANCENAME"), element)

    def _add(self, instance: str, element: Element) -> None:
        self._attributes[instance] |= attributes(element)
        for key in attributes(element).keys() & {"sql query", "source filter", "source filename"}:
            listed = (each for each in element.iter("ATTRIBUTE") if word(each, "NAME") == key)
            if len({each.get("VALUE") for each in listed}) > 1:
                self._partitioned.add(instance)
        for each in element.iter("CONNECTIONREFERENCE"):
            if name := each.get("VARIABLE") or each.get("CONNECTIONNAME"):
                is_loader = word(each, "CONNECTIONTYPE") == "loader"
                kind = each.get("CONNECTIONSUBTYPE", "")
                self._chosen[instance] = ConnectionChoice(name, kind, is_loader)
                break

    def attributes(self, step: StepPath) -> Mapping[str, str]:
        return self._attributes.get(_step_key(step), {})

    def chosen(self, step: StepPath) -> ConnectionChoice | None:
        return self._chosen.get(_step_key(step))

    def differs_by_partition(self, step: StepPath) -> bool:
        return _step_key(step) in self._partitioned

    def connection(self, chosen: ConnectionChoice, kind: str = "") -> Connection:
        """Resolve a connection. `kind` is the table's type of database, if the session has none."""
        name, variable = chosen.name, chosen.name.casefold()
        if variable in self.used:
            others = [each for each in self.used[variable] if each.name.casefold() != variable]
            name = self._session_attributes.get(f"{variable} connection value", "").strip() or name
            if name == chosen.name and len({each.name for each in others}) == 1:
                name = others[0].name
        name = self._parameters.bound(name).rpartition(":")[2].strip()
        known = sorted(each for choices in self.used.values() for each in choices if each.kind)
        named = (each.kind for each in known if each.name in (name, chosen.name))
        kind = chosen.kind or next(named, kind)
        scope = self._scope if name.startswith("$") else None
        return connection(self._connections, name, kind, scope=scope)


def _step_key(step: StepPath) -> str:
    return ".".join(step).casefold()
