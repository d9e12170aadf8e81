"""Reads the mappings, mapplets, tasks and connections in IICS's export packages."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from lakegraph.model.batches import grouped
from lakegraph.model.errors import BadInput, unwrap
from lakegraph.runtime.files import Files, members
from lakegraph.sources import coerce
from lakegraph.sources.contract import Problem

MANIFEST = "exportmetadata.v2.json"
MAPPING, TASK, MAPPLET, CONNECTION = "DTEMPLATE", "MTT", "DMAPPLET", "Connection"
_HEADS = {
    "mappingtemplate.json": MAPPING,
    "mttask.json": TASK,
    "mapplettemplate.json": MAPPLET,
    "connection.json": CONNECTION,
}
_ROOT_FOLDER = "Explore"
# The files of one zip, by name.
_Files = Mapping[str, bytes | BadInput]


class Node:
    """One object of a design. A value that is missing or has the wrong shape reads as empty."""

    def __init__(self, value: object, design: "Design | None" = None) -> None:
        self.value = coerce.mapping(value)
        self._design = design
        if design and isinstance(reference := self.value.get("##ID"), int):
            self.value = design.objects.get(reference, {})

    def __bool__(self) -> bool:
        return bool(self.value)

    def __getitem__(self, key: str) -> "Node":
        return Node(self.value.get(key), self._design)

    @property
    def id(self) -> int:
        return id(self.value)

    @property
    def name(self) -> str:
        return self.text("name")

    @property
    def kind(self) -> str:
        """The short class name: `Source` for `com.informatica.(...).tmplsource.TmplSource`."""
        classes = self._design.classes if self._design else {}
        full = coerce.text(classes.get(str(self.value.get("$$class")))) or ""
        return full.rpartition(".")[2].removeprefix("Tmpl")

    @property
    def is_parameterized(self) -> bool:
        """Whether a parameter replaces one of its values, which a key ending in `$` signals."""
        return any(key.endswith("$") for key in self.value)

    def text(self, key: str) -> str:
        return (coerce.text(self.value.get(key)) or "").strip()

    def flag(self, key: str) -> bool:
        return str(self.value.get(key)).lower() == "true"

    def all(self, key: str) -> list["Node"]:
        return [Node(each, self._design) for each in coerce.mappings(self.value.get(key))]

    def properties(self, key: str) -> dict[str, str]:
        """Return the properties that are set, from a list of names and values or from an object."""
        pairs = [(each.name, each.text("value")) for each in self.all(key)]
        pairs += [(name, self[key].text(name)) for name in self[key].value]
        return {name.casefold(): value for name, value in pairs if value}


class Design:
    """A mapping's design: a JSON graph whose objects have class numbers, and refer by id."""

    def __init__(self, document: object) -> None:
        self.classes = Node(document)["metadata"]["$$classInfo"].value
        self.objects = {
            each["$$ID"]: each for each in _objects(document) if isinstance(each.get("$$ID"), int)
        }
        self.content = Node(coerce.mapping(document).get("content"), self)


def _objects(document: object) -> Iterator[dict[str, Any]]:
    waiting = [document]
    while waiting:
        if isinstance(value := waiting.pop(), dict):
            yield value
            waiting += value.values()
        elif isinstance(value, list):
            waiting += value


@dataclass
class Asset:
    """One mapping, mapplet, task or connection."""

    kind: str
    # The record that names and describes it.
    head: Node
    # This is None for a task or a connection.
    design: Design | None
    # Its project and folder.
    folder: str
    place: str
    part: str
    guid: str = ""
    organization: str = ""


class Assets:
    """The assets of all the packages that were added."""

    def __init__(self, reader: Files) -> None:
        self.reader = reader
        self.found: list[Asset] = []
        # The names of the connections, by their ids.
        self.connection_names: dict[str, str] = {}
        # The folder, id and organization of each object that a manifest lists, by type and name.
        self._listed: dict[tuple[str, str], set[tuple[str, str, str]]] = defaultdict(set)

    def add_zip(self, data: bytes, part: str) -> Iterator[Problem]:
        """Add a package or one asset, and yield a problem for each asset that cannot be read."""
        listed = members(data, self.reader.limits, _is_wanted)
        for within, in_zip in grouped(listed, lambda member: member.path[:-1]).items():
            files = {member.path[-1]: member.data for member in in_zip}
            for name in files:
                try:
                    self._add_member(name, files, (part, *within))
                except BadInput as error:
                    yield Problem(", ".join((part, *within, name)), error.message)

    def add_manifest(self, data: bytes) -> None:
        manifest = Node(_parsed(data, self.reader))
        for each in manifest.all("exportedObjects"):
            kind, name, guid = map(each.text, ("objectType", "objectName", "objectGuid"))
            folder = _folder(PurePosixPath(each.text("path")))
            self._listed[kind, name].add((folder, guid, manifest.text("sourceOrgId")))
            if kind == CONNECTION:
                self.connection_names[guid] = name

    def identified(self) -> list[Asset]:
        """Return the assets, giving older ones the ids that only a package's manifest has."""
        for asset in self.found:
            listed = self._listed.get((asset.kind, asset.head.name), set())
            same = {each for each in listed if each[1] == asset.guid} if asset.guid else listed
            if len(same) > 1:
                same = {each for each in same if each[0] == asset.folder}
            if len(same) == 1 and (asset.guid or asset.folder in ("", min(same)[0])):
                asset.folder, asset.guid, asset.organization = min(same)
        return self.found

    def _add_member(self, name: str, files: _Files, zips: tuple[str, ...]) -> None:
        content = unwrap(files[name])
        if name.lower().endswith(MANIFEST):
            self.add_manifest(content)
        elif kind := _HEADS.get(name.lower()):
            head = Node(next(iter(coerce.flattened([_parsed(content, self.reader)])), None))
            if not head.name:
                raise BadInput("The asset has no name.")
            design = _design(head, files, self.reader) if kind in (MAPPING, MAPPLET) else None
            guid = head.text("assetFrsGuid") or head.text("frsGuid") or head.text("federatedId")
            folder = _folder(PurePosixPath(zips[-1]).parent, is_on_disk=len(zips) == 1)
            self.found.append(Asset(kind, head, design, folder, ", ".join(zips), zips[0], guid))


def guid_in(reference: str) -> str:
    """Return the id in a reference such as `saas:@1hDCAxOjSE3dorseZpp2Mt`."""
    return reference.removeprefix("saas:").removeprefix("@")


def _design(head: Node, files: _Files, reader: Files) -> Design:
    content = files.get(f"bin/{head.text('templateId')}.bin")
    design = Design(_parsed(content, reader)) if isinstance(content, bytes) else None
    if not design or not design.content:
        raise BadInput("The asset's design is missing, or is in a form that is not known.")
    return design


def _folder(path: PurePosixPath, *, is_on_disk: bool = False) -> str:
    if _ROOT_FOLDER in path.parts:
        return "/".join(path.parts[path.parts.index(_ROOT_FOLDER) + 1 :])
    return "" if is_on_disk else "/".join(path.parts).strip("/")


def _is_wanted(name: str) -> bool:
    return name.lower() in _HEADS or name.startswith("bin/") or name.lower().endswith(MANIFEST)


def _parsed(data: bytes, reader: Files) -> object:
    try:
        return json.loads(reader.decode(data))
    except json.JSONDecodeError as error:
        raise BadInput(f"This is not JSON, at line {error.lineno}, column {error.colno}.") from None
    except (ValueError, RecursionError):
        raise BadInput("The JSON is nested too deeply, or has a number too long.") from None
