"""Indexes the objects of all exports by folder and name, and follows shortcuts."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element

from lakegraph.sources.xml_tree import line_of

ROOT = "POWERMART"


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
    """The objects of all the export files that were added."""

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
