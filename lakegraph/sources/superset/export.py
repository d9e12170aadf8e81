"""Reads the content of Superset's exports: zips of YAML files, or their unpacked folders."""

import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from lakegraph.model.errors import BadInput, LimitExceeded
from lakegraph.runtime.archives import ZIP_MAGIC, members
from lakegraph.runtime.files import Files, files_under
from lakegraph.sources import loose
from lakegraph.sources.contract import Problem
from lakegraph.sources.superset import bounded_yaml
from lakegraph.sources.superset.content import (
    Chart,
    Connection,
    Content,
    Dashboard,
    Dataset,
    Json,
    embedded,
    number,
    placed_charts,
    uuid,
)
from lakegraph.sources.superset.native_filters import datasets_targeted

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
    try:
        for file in files_under(path, [*_YAML, ".zip"]):
            export.read(file)
    except BadInput as error:
        export.refuse(str(path), error.message)
    content = export.content()
    if not (content.charts or content.dashboards or export.has_failed):
        cause = "It holds no chart and no dashboard."
        content.problems.append(Problem(str(path), cause, is_minor=any(export.found.values())))
    return content


class _Export:
    def __init__(self, reader: Files) -> None:
        self._reader = reader
        self._problems: list[Problem] = []
        self.has_failed = False
        # By folder, then UUID.
        self.found: dict[str, dict[str, _Document]] = {kind: {} for kind in _TITLE_KEYS}

    def refuse(self, place: str, cause: str) -> None:
        """With no part, since the files refer to each other: nothing is retired."""
        self.has_failed = True
        self._problems.append(Problem(place, cause))

    def read(self, file: Path) -> None:
        try:
            for place, name, data in self._files_in(file):
                self._add(place, PurePosixPath(name), data)
        except (BadInput, LimitExceeded) as error:
            self.refuse(str(file), error.message)

    def content(self) -> Content:
        content = Content(problems=self._problems)
        was_whole = not self.has_failed
        for key, (entry, _, place) in self.found["datasets"].items():
            if database := self.found["databases"].get(uuid(entry.get("database_uuid")) or ""):
                name = loose.title(database.entry.get("database_name")) or ""
                uri = loose.text(database.entry.get("sqlalchemy_uri"))
                content.datasets[key] = Dataset(entry, Connection(name, uri))
            elif was_whole:
                self.refuse(place, "No database of the export has its database_uuid.")
        for key, (entry, id_, _) in self.found["charts"].items():
            tags, dataset = loose.labels(entry.get("tags")), uuid(entry.get("dataset_uuid"))
            content.charts[key] = Chart(key, id_, entry, tags, dataset=dataset)
            if id_ is not None:
                content.chart_keys[id_] = key
        for key, (entry, id_, _) in self.found["dashboards"].items():
            content.dashboards[key] = _dashboard(key, id_, entry)
        if self.has_failed:
            content.unread = _missing(content)
        return content

    def _files_in(self, file: Path) -> Iterator[tuple[str, str, bytes | BadInput]]:
        data = self._reader.read_bytes(file)
        if not data.startswith(ZIP_MAGIC) and file.suffix.lower() != ".zip":
            yield str(file), file.as_posix().removesuffix(".gz"), data
            return
        for member in members(data, self._reader.limits, lambda n: n.lower().endswith(_YAML)):
            yield ", ".join((str(file), *member.path)), member.path[-1], member.data

    def _add(self, place: str, name: PurePosixPath, data: bytes | BadInput) -> None:
        try:
            if isinstance(data, BadInput):
                raise data
            if not (text := self._reader.decode(data)):
                raise BadInput("The file is empty.")
            entry = loose.mapping(bounded_yaml.load(text))
        except BadInput as error:
            line = error.line if isinstance(error, bounded_yaml.BadYaml) else None
            self.refuse(f"{place}, line {line}" if line else place, error.message)
            return
        kind = next((kind for kind, key in _TITLE_KEYS.items() if key in entry), None)
        key = uuid(entry.get("uuid"))
        # Superset writes the version after the columns or the layout, and imports nothing without.
        if kind and key and entry.get("version"):
            id_ = _number(name, loose.text(entry[_TITLE_KEYS[kind]]))
            self._keep(kind, key, _Document(entry, id_, place))
        elif kind or _is_in_a_known_folder(name):
            self.refuse(place, "It lacks its name, uuid or version, so it may have been cut short.")

    def _keep(self, kind: str, key: str, document: _Document) -> None:
        earlier = self.found[kind].get(key, document)
        # Each export of a dashboard lays its unplaced charts out under new random ids.
        if earlier.entry != document.entry and kind != "dashboards":
            cause = "An earlier file has the same uuid, and differs. This one is used."
            self._problems.append(Problem(document.place, cause, is_minor=True))
        self.found[kind][key] = document


def _dashboard(key: str, id_: int | None, entry: Json) -> Dashboard:
    places = {
        uuid(loose.mapping(place.get("meta")).get("uuid")): place
        for place in placed_charts(entry.get("position"))
    }
    return Dashboard(
        key,
        id_,
        entry,
        loose.labels(entry.get("tags")),
        # Superset lists a chart again, with its UUID, where the layout has only its number.
        charts={chart: place for chart, place in places.items() if chart},
        metadata=embedded(entry.get("metadata")),
    )


def _missing(content: Content) -> set[str]:
    wanted = {chart.dataset for chart in content.charts.values() if chart.dataset}
    for dashboard in content.dashboards.values():
        wanted.update(dashboard.charts, datasets_targeted(dashboard))
    return wanted - {*content.charts, *content.datasets}


def _is_in_a_known_folder(name: PurePosixPath) -> bool:
    """Datasets have a folder for each database."""
    is_known = name.parent.name in _TITLE_KEYS or name.parent.parent.name == "datasets"
    return is_known and name.stem not in ("metadata", "tags")


def _number(name: PurePosixPath, title: str | None) -> int | None:
    """Superset calls a file `Title_7`, or `7` if the title has no ASCII. People call it `Title`."""
    digits = name.stem.rpartition("_")[2]
    in_name, in_title = (re.sub("[^0-9]", "", each) for each in (name.stem, title or ""))
    return number(digits) if in_name == in_title + digits else None
