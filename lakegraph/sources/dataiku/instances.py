"""Reads a DSS instance's projects, from its public API or from folders."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from lakegraph.model.errors import BadInput, LakegraphError, LimitExceeded
from lakegraph.model.text import made_storable
from lakegraph.runtime.files import Files, entries_of, exists, is_folder
from lakegraph.runtime.http import HttpError, WebApi, segment
from lakegraph.sources import coerce
from lakegraph.sources.coerce import Json
from lakegraph.sources.contract import Problem
from lakegraph.sources.dataiku.documents import (
    Document,
    ObjectKind,
    Project,
    Recipe,
    Unreadable,
    name_in,
)
from lakegraph.sources.dataiku.sql import SQL_TYPES
from lakegraph.sources.dataiku.visual_recipes import VISUAL_TYPES
from lakegraph.sources.json_stream import json_values
from lakegraph.sources.problems import file_problem, line_problem, part_of, suppress_status
from lakegraph.sources.records import FlowName, JobName

API_PATH = "/dip/publicapi"
_FORBIDDEN = (401, 403)
_LISTS = {
    ObjectKind.DATASET: ("datasets", "name"),
    ObjectKind.FOLDER: ("managedfolders", "id"),
    ObjectKind.MODEL: ("savedmodels", "id"),
}

_FOLDERS = {
    ObjectKind.DATASET: "datasets",
    ObjectKind.FOLDER: "managed_folders",
    ObjectKind.MODEL: "saved_models",
}


class DssServer:
    """An instance, read through its public API. None of its lists has pages."""

    def __init__(self, api: WebApi) -> None:
        self._api = api
        self._projects = self._listed("/projects/", "projectKey")
        self.project_keys: Sequence[str] = sorted(self._projects)
        self.connections: Mapping[str, Any] = self._if_allowed("/admin/connections/") or {}
        self.variables: Mapping[str, Any] = self._if_allowed("/admin/variables/") or {}

    def project(self, key: str) -> Project | None:
        root, place = f"/projects/{segment(key)}", f"Project {key}"
        try:
            lists = {kind: self._listed(f"{root}/{at}/", id_) for kind, (at, id_) in _LISTS.items()}
            variables = self._if_allowed(f"{root}/variables/")
        except HttpError as error:
            if error.status in _FORBIDDEN:
                return None
            raise Unreadable(Problem(place, error.message, part=key)) from None
        if variables is not None:
            standard, local = (coerce.mapping(variables.get(at)) for at in ("standard", "local"))
            variables = standard | local
        objects = {
            name: (kind, Document(name, body, key, f"{place}, {kind} {name}"))
            for kind, bodies in lists.items()
            for name, body in bodies.items()
        }
        return Project(Document(key, self._projects[key], key, place), variables, objects)

    def recipes(self, flow: FlowName) -> Iterator[Recipe | Problem]:
        key = flow.id
        root = f"/projects/{segment(key)}/recipes/"
        try:
            names = self._listed(root, "name")
        except HttpError as error:
            yield Problem(f"Project {key}, recipes", error.message, part=key)
            return
        causes = set()
        for name in sorted(names):
            place = f"Project {key}, recipe {name}"
            try:
                reply = coerce.mapping(self._api.get(root + segment(name)))
                cause = "The reply holds no recipe."
            except HttpError as error:
                reply, cause = {}, error.message
            if body := coerce.mapping(reply.get("recipe")):
                yield Recipe(Document(name, body, key, place), coerce.text(reply.get("payload")))
            else:
                causes.add(cause)
                yield Problem(place, cause, part=key, about=[JobName(flow, name)])
        # These name no recipe, so that they also reach an admin who cannot see those.
        yield from (Problem(f"Project {key}, some recipes", c, part=key) for c in sorted(causes))

    def _listed(self, path: str, id_: str) -> dict[str, dict[str, Any]]:
        reply = self._api.get(path)
        found = {name: each for each in coerce.mappings(reply) if (name := name_in(each, id_))}
        if not isinstance(reply, list) or len(found) != len(reply):
            raise self._api.failure("answered with something that is not the list asked for", path)
        return found

    def _if_allowed(self, path: str) -> Json | None:
        """Return None only if it is forbidden, or a brief fault would rename every table."""
        with suppress_status(*_FORBIDDEN):
            if not isinstance(reply := self._api.get(path), dict):
                raise self._api.failure("answered with something that is not an object", path)
            return reply
        return None


class Folders:
    """An instance's projects as DSS keeps them on disk, in Git, and in an unpacked export."""

    # DSS keeps both of these outside of projects.
    connections: Mapping[str, Any] = {}
    variables: Mapping[str, Any] = {}

    def __init__(self, path: Path, project_key: str | None, reader: Files) -> None:
        self._reader = reader
        self._roots: dict[str, Path] = {}
        if project_key and not _root_of(path):
            raise BadInput("With project_key, the path must be the folder of one project.")
        for folder in [path] if _root_of(path) else entries_of(path):
            if root := _root_of(folder):
                manifest = {} if project_key else self._optional(folder / "export-manifest.json")
                key = project_key or name_in(manifest, "originalProjectKey")
                key = key or made_storable(folder.name)
                if self._roots.setdefault(key, root) != root:
                    raise BadInput("Two folders hold projects with the same key.")
        if not self._roots:
            expected = "a folder with datasets/ or recipes/, or a folder of those"
            raise BadInput(f"No project is here: expected {expected}.")
        self.project_keys: Sequence[str] = sorted(self._roots)

    def project(self, key: str) -> Project:
        root = self._roots[key]
        try:
            body = self._optional(root / "params.json")
            variables = self._optional(root / "variables.json")
            variables |= self._optional(root / "localvariables.json")
        except Unreadable as error:
            # These files affect what every other file says, so nothing may be retired.
            raise Unreadable(error.problem._replace(part=None)) from None
        document = Document(key, body, part_of(root / "params.json"), str(root))
        project = Project(document, variables)
        for kind, folder in _FOLDERS.items():
            for file in self._json_files(root / folder):
                try:
                    project.objects[file.stem] = (kind, self._document(file, kind))
                except Unreadable as error:
                    project.unread.add(file.stem)
                    project.problems.append(error.problem)
        return project

    def recipes(self, flow: FlowName) -> Iterator[Recipe | Problem]:
        for file in self._json_files(self._roots[flow.id] / "recipes"):
            try:
                document = self._document(file, None)
                yield Recipe(document, self._payload(file, document.type))
            except Unreadable as error:
                yield error.problem._replace(part=part_of(file))

    def _json_files(self, folder: Path) -> list[Path]:
        self._reader.check(folder)
        return [file for file in entries_of(folder) if file.suffix.lower() == ".json"]

    def _payload(self, recipe: Path, type_: str) -> str | None:
        """Read the payload for a recipe's type. One that changed its type has the old one too."""
        if type_ not in SQL_TYPES | VISUAL_TYPES:
            return None
        suffixes = [type_, "sql"] if type_ in SQL_TYPES else [type_]
        for file in (recipe.with_suffix(f".{suffix}") for suffix in suffixes):
            if exists(file) and (text := self._text(file)):
                if type_ in VISUAL_TYPES:
                    _only_object(file, text)
                return text
        return None

    def _document(self, file: Path, kind: ObjectKind | None) -> Document:
        body = _only_object(file, self._text(file))
        if kind in (ObjectKind.DATASET, None) and not name_in(body, "type"):
            raise Unreadable(file_problem(file, f"It has no type, so it is no {kind or 'recipe'}."))
        return Document(made_storable(file.stem), body, part_of(file), str(file))

    def _optional(self, file: Path) -> dict[str, Any]:
        return _only_object(file, self._text(file)) if exists(file) else {}

    def _text(self, file: Path) -> str:
        try:
            return self._reader.decode(self._reader.read_bytes(file))
        except (BadInput, LimitExceeded) as error:
            raise Unreadable(file_problem(file, error.message)) from None


def _only_object(file: Path, text: str) -> dict[str, Any]:
    values = list(islice(json_values(text), 2))
    for line, value in values:
        if isinstance(value, LakegraphError):
            raise Unreadable(line_problem(file, line, value.message))
    if len(values) != 1 or not isinstance(body := values[0].value, dict):
        raise Unreadable(file_problem(file, "It must hold one JSON object."))
    return body


def _root_of(folder: Path) -> Path | None:
    for root in (folder / "project_config", folder):
        if is_folder(root / "datasets") or is_folder(root / "recipes"):
            return root
    return None
