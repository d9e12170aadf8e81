"""Reads the content of Superset's exports: zips of YAML files, or their unpacked folders."""

import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from lakegraph.model.errors import BadInput, unwrap
from lakegraph.runtime.files import ZIP_MAGIC, Files, members
from lakegraph.sources import coerce
from lakegraph.sources.coerce import Json
from lakegraph.sources.contract import Problem
from lakegraph.sources.problems import Malformed, read_files, without_part
from lakegraph.sources.superset.content import (
    Chart,
    Connection,
    Content,
    Dashboard,
    Dataset,
    embedded,
    number,
    placed_charts,
    uuid,
)
from lakegraph.sources.superset.usage import datasets_used
from lakegraph.sources.yaml_text import load_yaml

_YAML = (".yaml", ".yml")
# The folder of each kind of file, and the key that tells it wherever it is.
_TITLE_KEYS = {
    "charts": "slice_name",
    "dashboards": "dashboard_title",
    "datasets": "table_name",
    "databases": "database_name",
}


class _Document(NamedTuple):
    entry: Json
    number: int | None
    place: str


def read_export(path: Path, reader: Files) -> Content:
    export = _Export(reader)
    # The files refer to each other, so one that fails must retire nothing.
    export.problems += map(without_part, read_files(path, [*_YAML, ".zip"], export.read))
    content = export.content()
    if not (content.charts or content.dashboards or export.has_failed):
        cause = "It holds no chart and no dashboard."
        content.problems.append(Problem(str(path), cause, is_minor=any(export.found.values())))
    return content


class _Export:
    def __init__(self, reader: Files) -> None:
        self._reader = reader
        self.problems: list[Problem] = []
        # The documents by their kind's folder, then by UUID.
        self.found: dict[str, dict[str, _Document]] = {kind: {} for kind in _TITLE_KEYS}

    def read(self, file: Path) -> Iterator[Problem]:
        data = self._reader.read_bytes(file)
        if not data.startswith(ZIP_MAGIC) and file.suffix.lower() != ".zip":
            yield from self._add(str(file), file.as_posix().removesuffix(".gz"), data)
            return
        for path, text in members(data, self._reader.limits, lambda n: n.lower().endswith(_YAML)):
            yield from self._add(", ".join((str(file), *path)), path[-1], text)

    @property
    def has_failed(self) -> bool:
        return not all(problem.is_minor for problem in self.problems)

    def content(self) -> Content:
        content = Content(problems=self.problems)
        was_whole = not self.has_failed
        for key, (entry, _, place) in self.found["datasets"].items():
            if database := self.found["databases"].get(uuid(entry.get("database_uuid")) or ""):
                name = coerce.title(database.entry.get("database_name")) or ""
                uri = coerce.text(database.entry.get("sqlalchemy_uri"))
                content.datasets[key] = Dataset(entry, Connection(name, uri))
            elif was_whole:
                cause = "No database of the export has its database_uuid."
                self.problems.append(Problem(place, cause))
        for key, (entry, id_, _) in self.found["charts"].items():
            tags, dataset = coerce.labels(entry.get("tags")), uuid(entry.get("dataset_uuid"))
            content.charts[key] = Chart(key, id_, entry, tags, dataset=dataset)
            if id_ is not None:
                content.chart_keys[id_] = key
        for key, (entry, id_, _) in self.found["dashboards"].items():
            content.dashboards[key] = _dashboard(key, id_, entry)
        if self.has_failed:
            shown = (key for each in content.dashboards.values() for key in each.charts)
            wanted = {*shown, *datasets_used(content)}
            content.unread = wanted - {*content.charts, *content.datasets}
        return content

    def _add(self, place: str, path: str, data: bytes | BadInput) -> Iterator[Problem]:
        try:
            if not (text := self._reader.decode(unwrap(data))):
                raise BadInput("The file is empty.")
            entry = coerce.mapping(load_yaml(text))
        except BadInput as error:
            line = error.line if isinstance(error, Malformed) else 0
            yield Problem(f"{place}, line {line}" if line else place, error.message)
            return
        kind = next((kind for kind, key in _TITLE_KEYS.items() if key in entry), None)
        key, name = uuid(entry.get("uuid")), PurePosixPath(path)
        # Superset writes the version after the columns or the layout, and imports nothing without.
        if kind and key and entry.get("version"):
            earlier = self.found[kind].get(key)
            # Each export of a dashboard lays its unplaced charts out under new random ids.
            if earlier and earlier.entry != entry and kind != "dashboards":
                cause = "An earlier file has the same uuid, and differs. This one is used."
                yield Problem(place, cause, is_minor=True)
            id_ = _number(name, coerce.text(entry[_TITLE_KEYS[kind]]))
            self.found[kind][key] = _Document(entry, id_, place)
        elif kind or _is_in_a_known_folder(name):
            cause = "It lacks its name, uuid or version, so it may have been cut short."
            yield Problem(place, cause)


def _dashboard(key: str, id_: int | None, entry: Json) -> Dashboard:
    places = {
        uuid(coerce.mapping(place.get("meta")).get("uuid")): place
        for place in placed_charts(entry.get("position"))
    }
    # Superset lists a chart again, with its UUID, where the layout has only its number.
    charts = {chart: place for chart, place in places.items() if chart}
    tags, metadata = coerce.labels(entry.get("tags")), embedded(entry.get("metadata"))
    return Dashboard(key, id_, entry, tags, charts=charts, metadata=metadata)


def _is_in_a_known_folder(name: PurePosixPath) -> bool:
    """Check whether a file is in its kind's folder. Datasets have one for each database."""
    is_known = name.parent.name in _TITLE_KEYS or name.parent.parent.name == "datasets"
    return is_known and name.stem not in ("metadata", "tags")


def _number(name: PurePosixPath, title: str | None) -> int | None:
    """Return the id in `Title_7`, or in `7` for a title with no ASCII. People leave it out."""
    digits = name.stem.rpartition("_")[2]
    in_name, in_title = (re.sub("[^0-9]", "", each) for each in (name.stem, title or ""))
    return number(digits) if in_name == in_title + digits else None
