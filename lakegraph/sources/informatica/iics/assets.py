"""The mappings, mapplets, tasks and connections of export packages."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from lakegraph.model.errors import BadInput
from lakegraph.runtime.archives import members
from lakegraph.runtime.files import Files
from lakegraph.sources import loose
from lakegraph.sources.informatica.iics.designs import Design, Node

MANIFEST = "exportmetadata.v2.json"
MAPPING, TASK, MAPPLET, CONNECTION = "DTEMPLATE", "MTT", "DMAPPLET", "Connection"
_HEADS = {
    "mappingtemplate.json": MAPPING,
    "mttask.json": TASK,
    "mapplettemplate.json": MAPPLET,
    "connection.json": CONNECTION,
}
_ROOT_FOLDER = "Explore"


@dataclass
class Asset:
    kind: str
    # The record that names and describes it.
    head: Node
    # A task and a connection have none.
    design: Design | None
    # Its project and folder.
    folder: str
    place: str
    part: str
    guid: str = ""
    organization: str = ""

    @property
    def name(self) -> str:
        return self.head.name


@dataclass
class Assets:
    reader: Files
    found: list[Asset] = field(default_factory=list)
    # The names of the connections, by their ids.
    connection_names: dict[str, str] = field(default_factory=dict)
    # By type and name: each listed object's folder, id and organization.
    _listed: dict[tuple[str, str], set[tuple[str, str, str]]] = field(
        default_factory=lambda: defaultdict(set)
    )

    def add_zip(self, data: bytes, place: str, part: str) -> Iterator[tuple[str, BadInput]]:
        """A package or one asset. It gives the place of each asset that cannot be read."""
        by_zip: dict[tuple[str, ...], dict[str, bytes | BadInput]] = defaultdict(dict)
        for member in members(data, self.reader.limits, _is_wanted):
            by_zip[member.path[:-1]][member.path[-1]] = member.data
        for within, files in by_zip.items():
            its_place = ", ".join((place, *within))
            for name, content in files.items():
                try:
                    self._add_member(name, content, files, (place, *within), part)
                except BadInput as error:
                    yield f"{its_place}, {name}", error

    def add_manifest(self, data: bytes) -> None:
        manifest = Node(_parsed(data, self.reader))
        for each in manifest.all("exportedObjects"):
            kind, name, guid = map(each.text, ("objectType", "objectName", "objectGuid"))
            folder = _folder(PurePosixPath(each.text("path")))
            self._listed[kind, name].add((folder, guid, manifest.text("sourceOrgId")))
            if kind == CONNECTION:
                self.connection_names[guid] = name

    def identified(self) -> list[Asset]:
        """Older assets do not hold their own ids, which only a package's manifest gives."""
        for asset in self.found:
            listed = self._listed.get((asset.kind, asset.name), set())
            same = {each for each in listed if each[1] == asset.guid} if asset.guid else listed
            if len(same) > 1:
                same = {each for each in same if each[0] == asset.folder}
            if len(same) == 1 and (asset.guid or asset.folder in ("", min(same)[0])):
                asset.folder, asset.guid, asset.organization = min(same)
        return self.found

    def _add_member(
        self,
        name: str,
        content: bytes | BadInput,
        beside: dict[str, bytes | BadInput],
        zips: tuple[str, ...],
        part: str,
    ) -> None:
        if isinstance(content, BadInput):
            raise content
        if name.lower().endswith(MANIFEST):
            self.add_manifest(content)
        elif kind := _HEADS.get(name.lower()):
            head = Node(next(iter(loose.flattened([_parsed(content, self.reader)])), None))
            if not head.name:
                raise BadInput("The asset has no name.")
            design = _design(head, beside, self.reader) if kind in (MAPPING, MAPPLET) else None
            guid = head.text("assetFrsGuid") or head.text("frsGuid") or head.text("federatedId")
            folder = _folder(PurePosixPath(zips[-1]).parent, is_on_disk=len(zips) == 1)
            self.found.append(Asset(kind, head, design, folder, ", ".join(zips), part, guid))


def guid_in(reference: str) -> str:
    """As in `saas:@1hDCAxOjSE3dorseZpp2Mt`."""
    return reference.removeprefix("saas:").removeprefix("@")


def _design(head: Node, beside: dict[str, bytes | BadInput], reader: Files) -> Design:
    content = beside.get(f"bin/{head.text('templateId')}.bin")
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
