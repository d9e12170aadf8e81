"""Projects as DSS keeps them on disk, in Git, and in an unpacked export."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from lakegraph.model.errors import BadInput, LakegraphError, LimitExceeded
from lakegraph.model.text import made_storable
from lakegraph.runtime.files import Files
from lakegraph.sources.contract import Problem
from lakegraph.sources.dataiku.documents import (
    Document,
    Project,
    Recipe,
    Sort,
    Unreadable,
    name_in,
)
from lakegraph.sources.dataiku.sql import SQL_TYPES
from lakegraph.sources.dataiku.visual.recipes import VISUAL_TYPES
from lakegraph.sources.json_stream import json_values
from lakegraph.sources.problems import file_problem, line_problem, part_of
from lakegraph.sources.records import FlowName

EXPORTED = "project_config"
_FOLDERS = {Sort.DATASET: "datasets", Sort.FOLDER: "managed_folders", Sort.MODEL: "saved_models"}


class Folders:
    # Both are kept outside of projects.
    connections: Mapping[str, Any] = {}
    variables: Mapping[str, Any] = {}

    def __init__(self, path: Path, project_key: str | None, reader: Files) -> None:
        self._reader = reader
        self._roots: dict[str, Path] = {}
        if project_key and not _root_of(path):
            raise BadInput("With project_key, the path must be the folder of one project.")
        for folder in [path] if _root_of(path) else _entries(path):
            if root := _root_of(folder):
                key = project_key or self._key_of(folder)
                if self._roots.setdefault(key, root) != root:
                    raise BadInput("Two folders hold projects with the same key.")
        if not self._roots:
            raise BadInput(
                "No project is here: expected a folder with datasets/ or recipes/, "
                "or a folder of those."
            )
        self.project_keys: Sequence[str] = sorted(self._roots)

    def project(self, key: str) -> Project:
        root = self._roots[key]
        try:
            body = self._optional(root / "params.json")
            variables = self._optional(root / "variables.json")
            variables |= self._optional(root / "localvariables.json")
        except Unreadable as error:
            # They bear on what every other file says.
            raise Unreadable(error.problem._replace(part=None)) from None
        document = Document(key, body, part_of(root / "params.json"), str(root))
        project = Project(document, variables)
        for sort, folder in _FOLDERS.items():
            for file in self._json_files(root / folder):
                try:
                    project.objects[file.stem] = (sort, self._document(file, sort))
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
        return [file for file in _entries(folder) if file.suffix.lower() == ".json"]

    def _key_of(self, folder: Path) -> str:
        manifest = self._optional(folder / "export-manifest.json")
        return name_in(manifest, "originalProjectKey") or made_storable(folder.name)

    def _payload(self, recipe: Path, type_: str) -> str | None:
        """A recipe whose type was changed keeps the old type's payload beside the new one."""
        if type_ not in SQL_TYPES | VISUAL_TYPES:
            return None
        suffixes = [type_, "sql"] if type_ in SQL_TYPES else [type_]
        for file in (recipe.with_suffix(f".{suffix}") for suffix in suffixes):
            if file.exists() and (text := self._text(file)):
                if type_ in VISUAL_TYPES:
                    _only_object(file, text)
                return text
        return None

    def _document(self, file: Path, sort: Sort | None) -> Document:
        body = _only_object(file, self._text(file))
        if sort in (Sort.DATASET, None) and not name_in(body, "type"):
            raise Unreadable(file_problem(file, f"It has no type, so it is no {sort or 'recipe'}."))
        return Document(made_storable(file.stem), body, part_of(file), str(file))

    def _optional(self, file: Path) -> dict[str, Any]:
        return _only_object(file, self._text(file)) if file.exists() else {}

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
    for root in (folder / EXPORTED, folder):
        if (root / "datasets").is_dir() or (root / "recipes").is_dir():
            return root
    return None


def _entries(folder: Path) -> list[Path]:
    with suppress(FileNotFoundError, NotADirectoryError):
        return sorted(entry for entry in folder.iterdir() if not entry.name.startswith("."))
    return []
