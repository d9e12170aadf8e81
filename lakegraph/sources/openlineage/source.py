"""OpenLineage events in files."""

from collections.abc import Iterator
from pathlib import Path

from lakegraph.model.errors import LakegraphError, unwrap
from lakegraph.model.settings import LocalPath
from lakegraph.runtime.files import Files, files_under
from lakegraph.sources.contract import Problem, ReadContext, SourceKind
from lakegraph.sources.file_settings import FileSettings
from lakegraph.sources.json_stream import json_values
from lakegraph.sources.openlineage.events import read_event
from lakegraph.sources.records import Record

SUFFIXES = (".json", ".jsonl", ".ndjson")


class OpenLineageSettings(FileSettings):
    path: LocalPath


def read(settings: OpenLineageSettings, context: ReadContext) -> Iterator[Record | Problem]:
    try:
        files = files_under(settings.path, SUFFIXES)
    except LakegraphError as error:
        yield Problem(str(settings.path), error.message)
        return
    for file in files:
        try:
            yield from _read_file(file, settings.files(context.limits))
        except LakegraphError as error:
            yield Problem(str(file), error.message)


def _read_file(file: Path, reader: Files) -> Iterator[Record | Problem]:
    number = 0
    for number, (line, value) in enumerate(json_values(reader.read_unicode(file)), 1):
        try:
            if record := read_event(unwrap(value)):
                yield record
        except LakegraphError as error:
            yield Problem(f"{file}, line {line} (event {number})", error.message)
    if not number:
        yield Problem(str(file), "The file holds no events.")


OPENLINEAGE = SourceKind(kind="openlineage", settings=OpenLineageSettings, read=read)
